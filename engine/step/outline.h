// Describes a definition for people: its states and transitions, with their texts and their places
// in the files. Diagrams, analysis and coverage all work from it. Machine::Describe makes one on
// request, in time linear in the definition. Running a machine never needs one.
#ifndef STATEHIVE_ENGINE_STEP_OUTLINE_H_
#define STATEHIVE_ENGINE_STEP_OUTLINE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/base/diagnostics.h"
#include "engine/row/layout.h"

namespace statehive {

class Describable;

// An outline's locations and pointers are valid as long as the machine that made it.
struct Outline {
  enum class Kind : uint8_t { kStatechart, kStateTree, kBehaviorTree };
  using Texts = std::vector<std::string>;

  struct Task {
    std::string text;  // Such as `MoveTo`, `wait 2s` or `tick: hp += 1`.
    // The definitions that the task runs. Several tasks may point to the same one, so visit each
    // only once.
    std::vector<const Describable*> embedded;
    bool sustained = false;  // In a state tree: keeps running when its state is reselected.
  };

  // A state, or a node of a behavior tree.
  struct State {
    enum class Type : uint8_t {
      kAtomic,
      kCompound,
      kParallel,
      kFinal,
      kShallowHistory,
      kDeepHistory,
      // The nodes of a behavior tree.
      kControl,
      kDecorator,
      kSubtree,
      kCondition,
      kAction,
    };
    bool is_history() const { return type == Type::kShallowHistory || type == Type::kDeepHistory; }

    Type type = Type::kAtomic;
    // The state's own name, unescaped. Empty for the root and for an unnamed node.
    std::string name;
    // As the API shows it. In a behavior tree, only a leaf that can stay running has a path.
    std::string path;
    int parent = kNone;
    std::vector<int> children;
    Location location;
    const void* key = nullptr;  // Identifies the state in a Trail.
    Texts tags;
    bool accepting = false;
    bool fails = false;  // A final state with `status: failed`.
    std::vector<Task> tasks;

    // For statecharts. `initial` is where a compound state starts, or where a history state leads
    // before it has recorded anything.
    std::vector<int> initial;
    Texts entry;
    Texts exit;

    // For state trees. `select` is inOrder, self, random, utility or weighted.
    Texts guards;  // All must hold.
    std::string required_event;
    std::string select;
    std::string utility;

    // For behavior trees.
    std::string node;  // Its type, such as `Sequence`, or the name of its task or subtree.
    Texts ports;       // Such as `msec=5s` or `if: hp < 30`.
  };

  struct Transition {
    enum class Trigger : uint8_t {
      kEvent,
      kAlways,
      kAfter,
      kDone,  // The source has reached a final state.
      kTaskDone,
      kTaskError,
      // Only state trees have these.
      kTick,
      kSucceeded,
      kFailed,
      kCompleted,
    };
    // The trigger in words, such as `open`, `after 5s`, `always`, `done: Charge` or `tick`.
    std::string TriggerText() const;

    int source = kRoot;
    std::vector<int> targets;  // With no target and no `ends`, the machine stays where it is.
    bool or_later = false;     // nextSelectable: the target's later siblings are tried after it.
    std::string ends;          // `succeeded` or `failed`, when it ends a state tree or a subtree.
    Trigger trigger = Trigger::kEvent;
    // An event's name or a wildcard. For a statechart's other triggers, the name of the internal
    // event.
    std::string event;
    std::string task;  // For kTaskDone and kTaskError.
    std::string delay;
    Texts guards;              // All must hold.
    bool guards_vary = false;  // Whether the guards can differ between two tests in a row.
    Texts actions;
    // In a statechart: a source that is also a target is exited and entered again.
    bool reenters = false;
    int priority = 1;  // In a state tree, from 0 for low to 4 for critical.
    // Written on the root of a subtree, and attached to the state that links to it.
    bool of_subtree = false;
    // True for a handler at the top of a tree's file. Handlers run before transitions, and do not
    // keep a transition from being taken.
    bool is_handler = false;
    Location location;
    const void* key = nullptr;
  };

  bool Contains(int ancestor, int state) const;
  // The path, or for a node its type and name.
  std::string Label(int state) const;
  // Such as `closed --open [unlocked]--> opening`.
  std::string Label(const Transition& transition) const;

  Kind kind = Kind::kStatechart;
  bool is_scxml = false;  // If so, events match by prefix, in document order.
  // In document order, the root first. States are numbered as in the Layout, except in a behavior
  // tree: there the root stands for the file, and its one child is the top node.
  std::vector<State> states;
  // Sorted by source, then in the order in which they are tried, ignoring priorities.
  std::vector<Transition> transitions;
  int fault_state = kNone;
  Texts evaluators;
  Texts tag_rules;  // Such as `Poison: lasts 5s; stacks to 3`.
  Texts systems;    // Such as `drown: with Swim; every 1s; do hp -= 1`.
};

class Describable {
 public:
  virtual ~Describable() = default;
  virtual Outline Describe() const = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_OUTLINE_H_
