// A compiled definition: a pure step over a row, with no clock, thread or I/O in it.
#ifndef STATEHIVE_ENGINE_STEP_MACHINE_H_
#define STATEHIVE_ENGINE_STEP_MACHINE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "engine/row/identity.h"
#include "engine/step/constructs.h"
#include "engine/step/nodes.h"
#include "engine/step/outline.h"
#include "engine/step/step_context.h"
#include "engine/step/systems.h"
#include "engine/step/task.h"

namespace statehive {

// The numbers are stored, and are those of the API.
enum class Outcome : uint8_t { kApplied = 1, kUnhandled = 2, kGuardRefused = 3, kError = 4 };

class ChildTask;
class Machine;

// What a row lacks after it has been carried over from another layout.
struct Additions {
  std::vector<bool> timers;  // By number: whether the old layout had no such timer.
  std::vector<bool> tasks;
};

// An event, or a task's output, is in StepContext::event().
struct Input {
  enum class Kind : uint8_t {
    kStart,
    kEvent,
    kTimer,          // `index` fired, and is disarmed.
    kTaskSucceeded,  // `index` ended from outside: by a worker, a wait or a timeout.
    kTaskFailed,
    kVariables,
    kTick,
    kStop,
    kFault,  // Go to the fault state; unhandled when there is none to go to.
    kAdopt,  // Complete the active states, and start what is new in them. Runs no action.
  };
  Kind kind = Kind::kEvent;
  int index = kNone;
  const Additions* additions = nullptr;  // For kAdopt.
};

// The first place where a definition names something that concerns its clients.
struct Mention {
  enum class Kind : uint8_t {
    kTask,  // A remote one.
    kAction,
    kInput,  // A guard or a delay that nothing defines.
    kVariable,
    kRaisedEvent,
  };
  Kind kind = Kind::kTask;
  std::string name;
  Location location;
};

// What every kind of machine has. Containers keep their elements in place when this is moved.
struct MachineParts {
  struct Expiry {
    int timer = kNone;
    Micros after = 0;
  };

  Layout layout;
  std::vector<Value> defaults;  // By slot.
  std::vector<bool> settable;   // By slot: whether clients may write it.
  Conditions invariants;
  std::vector<std::unique_ptr<Task>> tasks;  // As in the layout.
  std::unique_ptr<const Systems> systems;    // Null without tag rules and systems.
  std::vector<const ChildTask*> children;    // Those of the tasks that take events.
  // By timer, as Task::owner; those past the end have none.
  std::vector<const Task*> timer_owners;
  std::unique_ptr<std::vector<WriteWatch>> watches;  // Null when there are none.
  bool open = false;  // Whether clients may set variables that the definition does not name.
  int random_slot = kNone;
  Expiry after_done;
  Expiry after_idle;
  bool ticks = false;  // Whether the machine itself ever does anything on a tick.
  bool sends = false;
  bool may_store_nan = false;  // In SCXML, which follows ECMAScript.
  std::vector<Identity> identities;
  // Each machine that runs inside this one, with the hidden variable that holds its row.
  std::vector<std::pair<const VariableRef*, const Machine*>> packed_children;
  size_t longest_name_bytes = 0;  // Among paths and actions.
  // What the definition takes from its clients.
  std::vector<std::string> events;
  std::vector<std::string> input_guards;
  std::vector<Mention> mentions;

  std::vector<Location> state_locations;  // By state.
  std::set<std::string> source_paths;     // What the machine's locations point into.

  std::deque<Program> programs;
  std::deque<VariableRef> variable_refs;
  std::deque<int> tag_refs;
  std::vector<std::unique_ptr<ConditionNode>> condition_nodes;
};

// Immutable; shared by all instances and threads.
class Machine : public Describable {
 public:
  explicit Machine(MachineParts parts) : parts_(std::move(parts)) {}

  const MachineParts& parts() const { return parts_; }
  const Layout& layout() const { return parts_.layout; }

  // Writes only to `context`. When that has failed, the caller rolls it back.
  virtual Outcome Step(const Input& input, StepContext& context) const = 0;
  // The events that the active states have a transition for, sorted.
  virtual std::vector<std::string> AllowedEvents(RowView row) const = 0;
  // Whether the active states can be active together; asked after a migration.
  virtual absl::Status Validate(RowView row) const;

 private:
  MachineParts parts_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_MACHINE_H_
