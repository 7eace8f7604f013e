// A definition as people read it: its states and transitions, with their texts and their places in
// the files. Diagrams, analysis and coverage all work from this. It is made on request, by
// Machine::Describe, in time linear in the definition; running a machine never needs it.
#ifndef STATEHIVE_ENGINE_STEP_OUTLINE_H_
#define STATEHIVE_ENGINE_STEP_OUTLINE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/base/diagnostics.h"
#include "engine/row/layout.h"

namespace statehive {

class Describable;

// Its locations and pointers are valid as long as the machine that gave it.
struct Outline {
  enum class Kind : uint8_t { kStatechart, kStateTree, kBehaviorTree };
  using Texts = std::vector<std::string>;

  struct Task {
    std::string text;  // Such as `MoveTo`, `wait 2s` or `tick: hp += 1`.
    // The definitions that it runs. Uses of one file may share one, so walk each only once.
    std::vector<const Describable*> embedded;
    bool sustained = false;  // In a state tree: it goes on when its state is selected again.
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
    std::string name;  // Its own, with no escapes. Empty for the root and for an unnamed node.
    std::string path;  // As instances spell it. Of nodes, only a leaf that can run has one.
    int parent = kNone;
    std::vector<int> children;
    Location location;
    const void* key = nullptr;  // What a Trail knows it by.
    Texts tags;
    bool accepting = false;
    std::vector<Task> tasks;

    // In a statechart. `initial` is where a compound state starts, or a history with no memory.
    std::vector<int> initial;
    Texts entry;
    Texts exit;

    // In a state tree. `select` is inOrder, self, random, utility or weighted.
    Texts guards;  // All must hold.
    std::string required_event;
    std::string select;
    std::string utility;

    // In a behavior tree.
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
      // These are of state trees.
      kTick,
      kSucceeded,
      kFailed,
      kCompleted,
    };
    // The trigger in words, such as `open`, `after 5s`, `always`, `done: Charge` or `tick`.
    std::string TriggerText() const;

    int source = kRoot;
    std::vector<int> targets;  // With none and no `ends`, it stays.
    bool or_later = false;     // nextSelectable: the target's later siblings are tried after it.
    std::string ends;          // `succeeded` or `failed`, when it ends a state tree or a subtree.
    Trigger trigger = Trigger::kEvent;
    // A name or a wildcard. For a statechart's other triggers, the name of its internal event.
    std::string event;
    std::string task;  // For kTaskDone and kTaskError.
    std::string delay;
    Texts guards;              // All must hold.
    bool guards_vary = false;  // Whether testing them twice in a row can give two answers.
    Texts actions;
    bool reenters = false;    // Whether, in a statechart, it leaves the source if that is a target.
    int priority = 1;         // In a state tree, from 0 for low to 4 for critical.
    bool of_subtree = false;  // It is on a link, and was written on the root of the subtree.
    // A handler at the top of a tree's file. These run before the transitions, and beside them.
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
  bool is_scxml = false;  // Events then match by prefix, in document order.
  // In document order, the root first. They are numbered as in the Layout, except in a behavior
  // tree, where the root stands for the file and its one child is the top node.
  std::vector<State> states;
  // By source, and within a source in the order of being tried, priorities aside.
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
