// Warns when a reactive node restarts a task at every tick, which halts the next task before it can
// finish.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_RESTART_CHECK_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_RESTART_CHECK_H_

#include <vector>

#include "engine/behavior/node.h"
#include "engine/formats/behavior/tree_element.h"

namespace statehive {

class RestartCheck {
 public:
  explicit RestartCheck(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  // Call it for each node, after its children.
  void Note(const TreeElement& element, bool is_task, const BehaviorNode& node);

 private:
  struct TaskUsage {
    const TreeElement* any = nullptr;     // A task at or below the node.
    const TreeElement* always = nullptr;  // A task that starts whenever the node does.
  };

  Diagnostics& diagnostics_;
  std::vector<TaskUsage> usages_;  // By node.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_RESTART_CHECK_H_
