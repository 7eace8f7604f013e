// A compiled definition, and the interface that each engine implements. A step is a pure function
// of a row and an input: it uses no clock, thread or I/O.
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

#include "absl/container/btree_map.h"
#include "absl/status/status.h"
#include "engine/row/identity.h"
#include "engine/step/calendar.h"
#include "engine/step/constructs.h"
#include "engine/step/nodes.h"
#include "engine/step/outline.h"
#include "engine/step/step_context.h"
#include "engine/step/systems.h"
#include "engine/step/task.h"
#include "engine/value/value_type.h"

namespace statehive {

// The numbers are stored, and match the API's.
enum class Outcome : uint8_t {
  kApplied = 1,
  kUnhandled = 2,
  kGuardRefused = 3,
  kError = 4,
  kStale = 5
};

class ChildTask;
class Machine;

// The timers and tasks that a migration did not carry over, which the engine has to start.
struct Additions {
  std::vector<bool> timers;  // By timer number: whether it is new to this instance.
  std::vector<bool> tasks;
};

// What a machine is stepped with. The event, or a task's output, is in StepContext::event().
struct Input {
  enum class Kind : uint8_t {
    kStart,
    kEvent,
    kTimer,          // The timer `index` has fired and is no longer armed.
    kTaskSucceeded,  // A worker, a wait or a timeout ended the task `index`.
    kTaskFailed,
    kVariables,
    kTick,
    kStop,
    kFault,  // Go to the fault state. Gives kUnhandled if that is not possible.
    // After a migration: enter missing child states and start the additions. Runs no action.
    kAdopt,
  };
  Kind kind = Kind::kEvent;
  int index = kNone;
  const Additions* additions = nullptr;  // For kAdopt.
  bool no_retry = false;  // For kTaskFailed, on its way to the task of a child machine.
};

// The first place where a definition names something that its clients must know about.
struct Mention {
  enum class Kind : uint8_t {
    kTask,  // A remote task.
    kAction,
    kInput,  // A guard or a delay that nothing defines.
    kVariable,
    kRaisedEvent,
    kSpawnedDefinition,
  };
  Kind kind = Kind::kTask;
  std::string name;
  Location location;
};

// What `contextTypes` and `events` declare.
struct Types {
  struct Variable {
    const VariableRef* ref = nullptr;
    ValueType type;
  };

  const ValueType* OfVariable(int slot) const;  // Null if it has none.
  const ValueType* OfEvent(absl::string_view name) const;
  // Gives `data` its defaults. INVALID_ARGUMENT if it does not fit. Adds to `work` as Misfit does.
  absl::Status FitEvent(absl::string_view name, Value& data, int64_t& work) const;

  std::vector<Variable> variables;
  absl::btree_map<std::string, ValueType> events;  // Each is an object of the event's fields.
};

// The parts that every kind of machine has. Moving this keeps pointers to the elements of its
// containers valid.
struct MachineParts {
  struct Expiry {
    int timer = kNone;
    Micros after = 0;
  };

  // How long history is kept. Zero leaves that to the server.
  struct Retention {
    Micros transitions = 0;
    Micros others = 0;
  };

  Layout layout;
  std::vector<Value> defaults;  // By slot.
  std::vector<bool> settable;   // By slot: whether clients may write it.
  Conditions invariants;
  std::vector<std::unique_ptr<Task>> tasks;  // Numbered as in Layout::tasks.
  std::unique_ptr<const Systems> systems;    // Null without tag rules and systems.
  std::unique_ptr<const Types> types;        // Null if it declares none.
  std::vector<Calendar> calendars;
  std::vector<const ChildTask*> children;  // The tasks that run a child machine which takes events.
  // By timer: the embedding task that gets it, as in Task::owner. Timers past the end have no
  // owner.
  std::vector<const Task*> timer_owners;
  std::unique_ptr<std::vector<WriteWatch>> watches;  // Null when there are none.
  bool open = false;  // Whether clients may set variables that the definition does not name.
  int random_slot = kNone;
  Expiry after_done;
  Expiry after_idle;
  bool ticks = false;  // Whether the machine, apart from its systems, acts on ticks.
  bool sends = false;
  bool spawns = false;
  bool may_store_nan = false;  // True for SCXML, which follows ECMAScript.
  int postbox_timer = kNone;   // Set if anything can be put off; see postbox.h.
  WallTimeRules wall_time;
  Micros outage_grace = 0;
  Retention retention;
  bool has_cpp_nodes = false;

  std::vector<Identity> identities;
  // Each machine that runs inside this one, with the hidden variable that holds its row.
  std::vector<std::pair<const VariableRef*, const Machine*>> packed_children;
  size_t longest_name_bytes = 0;  // Of the longest state path or action name.
  // What the definition expects from its clients.
  std::vector<std::string> events;
  std::vector<std::string> input_guards;
  std::vector<std::string> input_delays;  // Those of `input_guards` that are read as delays.
  std::vector<Mention> mentions;

  std::vector<Location> state_locations;  // By state.
  std::set<std::string> source_paths;     // Owns the paths that each Location points to.

  std::deque<Program> programs;
  std::deque<VariableRef> variable_refs;
  std::deque<int> tag_refs;
  std::vector<std::unique_ptr<ConditionNode>> condition_nodes;
};

// Immutable; shared by all instances and threads.
class Machine : public Describable {
 public:
  explicit Machine(MachineParts parts);

  const MachineParts& parts() const { return parts_; }
  const Layout& layout() const { return parts_.layout; }
  // Whether even a step that changes only variables has invariants, types, hooks or timers to mind.
  bool checks_every_step() const { return checks_every_step_; }

  // Writes only to `context`. If `context` has failed afterwards, the caller rolls it back.
  virtual Outcome Step(const Input& input, StepContext& context) const = 0;
  // The events that the active states have a transition for, sorted.
  virtual std::vector<std::string> AllowedEvents(RowView row) const = 0;
  // False if a step with kVariables does nothing, unless an event has been raised.
  virtual bool ReactsToVariables() const { return true; }
  // Fails if the active states cannot be active together. Called after a migration.
  virtual absl::Status Validate(RowView row) const;

 private:
  MachineParts parts_;
  bool checks_every_step_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_MACHINE_H_
