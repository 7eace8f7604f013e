// Lists what a definition expects from its clients, each with the first place that names it.
#ifndef STATEHIVE_ENGINE_ANALYSIS_NEEDS_H_
#define STATEHIVE_ENGINE_ANALYSIS_NEEDS_H_

#include <string>
#include <vector>

#include "engine/step/machine.h"

namespace statehive::cli {

struct Need {
  std::string kind;  // event, task, action, input or variable.
  std::string name;
  std::string note;   // For people; often empty.
  Location location;  // Valid as long as the machine.
};

// Sorted by kind, in the order listed at Need::kind.
std::vector<Need> ListNeeds(const Machine& machine);

}  // namespace statehive::cli

#endif  // STATEHIVE_ENGINE_ANALYSIS_NEEDS_H_
