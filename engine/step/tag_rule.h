#ifndef STATEHIVE_ENGINE_STEP_TAG_RULE_H_
#define STATEHIVE_ENGINE_STEP_TAG_RULE_H_

#include <vector>

#include "engine/base/duration.h"
#include "engine/expr/compile/program.h"
#include "engine/row/layout.h"

namespace statehive {

inline constexpr int kMaxStacks = 255;

// What adding a tag, and its coming and going, brings about.
struct TagRule {
  int max_stacks = 1;
  int timer = kNone;  // With a duration.
  Micros duration = 0;
  std::vector<int> blocked_by;
  std::vector<int> removes;
  const Program* on_add = nullptr;
  const Program* on_remove = nullptr;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_TAG_RULE_H_
