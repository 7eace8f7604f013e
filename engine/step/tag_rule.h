// The rule that a definition gives for one tag.
#ifndef STATEHIVE_ENGINE_STEP_TAG_RULE_H_
#define STATEHIVE_ENGINE_STEP_TAG_RULE_H_

#include <vector>

#include "engine/base/duration.h"
#include "engine/expr/compile/program.h"
#include "engine/row/layout.h"

namespace statehive {

inline constexpr int kMaxStacks = 255;

// A tag's stack limit, duration, conflicts with other tags, and hooks.
struct TagRule {
  int max_stacks = 1;
  int timer = kNone;  // Set if the tag has a duration.
  Micros duration = 0;
  std::vector<int> blocked_by;
  std::vector<int> removes;
  const Program* on_add = nullptr;
  const Program* on_remove = nullptr;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_TAG_RULE_H_
