// A state tree as a loader builds it for MakeStateTree, with its subtrees expanded in place. States
// are numbered as in the Layout.
#ifndef STATEHIVE_ENGINE_STATETREE_TREE_H_
#define STATEHIVE_ENGINE_STATETREE_TREE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/step/machine.h"

namespace statehive {

struct Tree {
  struct TaskUse {
    const Task* task = nullptr;
    int status_slot = kNone;
    bool background = false;
    bool sustain = false;
  };
  struct Transition {
    // Bits, so that one search can ask for several.
    enum Trigger : uint8_t { kTick = 1, kEvent = 2, kSucceeded = 4, kFailed = 8 };
    enum class Goal : uint8_t { kState, kNextSelectable, kSucceed, kFail, kStay };
    static constexpr int kPriorityCount = 5;

    int source = kRoot;
    uint8_t triggers = 0;
    std::string event;  // A name or a wildcard.
    Conditions conditions;
    Goal goal = Goal::kStay;
    // For kState, the target. For kSucceed and kFail, the link or the root that ends.
    int target = kNone;
    bool holds_completions = false;  // Written with `target: none`, which postpones completions.
    int priority = 1;
    Actions actions;
    // Written on the root of a subtree, and attached to the state that links to it.
    bool of_subtree = false;
    int timer = kNone;  // Set if the transition has a delay.
    Delay delay;
    Delay jitter;
    const VariableRef* delayed_event = nullptr;
    Location location;
  };
  struct Parameter {
    const VariableRef* variable = nullptr;
    Template value;
  };
  struct State {
    enum class Select : uint8_t { kInOrder, kSelf, kRandom, kUtility, kWeighted };
    Conditions conditions;
    std::string required_event;
    std::vector<Parameter> parameters;  // Set if the state links to a subtree.
    Conditions subtree_conditions;      // The subtree's own, which can read the parameters.
    Select select = Select::kInOrder;
    const Program* utility = nullptr;
    bool complete_on_all = false;
    std::vector<TaskUse> tasks;
    std::vector<Transition> transitions;
  };
  struct Evaluator {
    std::string name;
    const VariableRef* variable = nullptr;
    const Program* value = nullptr;
    const Program* start = nullptr;
    const Program* tick = nullptr;
    const Program* stop = nullptr;
    std::unique_ptr<EvaluatorNode> node;
  };

  std::vector<State> states;
  std::vector<Evaluator> evaluators;
  std::vector<TaskUse> global_tasks;
  std::vector<Reaction> reactions;
};

std::unique_ptr<Machine> MakeStateTree(MachineParts parts, Tree tree);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATETREE_TREE_H_
