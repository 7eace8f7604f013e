// Finds what a definition's code reads in a way that can matter. It does not matter in a statement
// that only writes a variable which is left out, or only publishes an action.
#ifndef STATEHIVE_ENGINE_VERIFY_MODEL_CODE_FACTS_H_
#define STATEHIVE_ENGINE_VERIFY_MODEL_CODE_FACTS_H_

#include <set>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "engine/step/machine.h"

namespace statehive::verify {

struct CodeFacts {
  bool ReadsField(const std::string& field) const { return whole_data || fields.contains(field); }

  std::set<int> ignored_but_read;  // Slots.
  std::set<std::string> fields;    // Of `event.data`.
  bool whole_data = false;         // It uses `event.data` other than by a field's name.
  bool clock = false;
  bool dt = false;
  // Whether it uses random() other than as in `random() < 0.3` and `Math.floor(random() * 6)`.
  bool raw_random = false;
  std::vector<double> fractions;  // A value of random() for each way that those can come out.
};

// Covers the machines that run inside `machine` too. `ignored` has slots.
CodeFacts FindCodeFacts(const Machine& machine, absl::Span<const int> ignored);

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_MODEL_CODE_FACTS_H_
