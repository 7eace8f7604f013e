// Describes what an SCXML chart has besides its states: system variables, the external queue,
// delayed sends and invocations. All instances share one Session. Their own data is in hidden
// variables, which exist only if the chart needs them.
#ifndef STATEHIVE_ENGINE_SCXML_SESSION_H_
#define STATEHIVE_ENGINE_SCXML_SESSION_H_

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "engine/lifecycle/child.h"
#include "engine/scxml/content.h"
#include "engine/scxml/event.h"

namespace statehive {

struct Invocation {
  struct Candidate {
    std::string source;  // Chosen if Invocation::source evaluates to this.
    Child child;
  };

  // Null unless a child is running.
  const Child* RunningChild(RowView row) const {
    for (const Candidate& candidate : candidates) {
      if (candidate.child.IsRunning(row)) return &candidate.child;
    }
    return nullptr;
  }
  const Value& CurrentId(RowView row) const { return row.variable(current_id->slot); }

  absl::string_view CurrentIdText(RowView row) const {
    return CurrentId(row).is_string() ? CurrentId(row).string() : "";
  }

  int state = kRoot;
  Value id;  // Undefined if each run gets a generated id.
  const Assignee* id_location = nullptr;
  const Program* type = nullptr;    // Null for SCXML, or when there is a task.
  const Program* source = nullptr;  // Null if the child is fixed, and not computed.
  std::vector<Candidate> candidates;
  const Task* task = nullptr;  // A remote task, which runs in place of a child.
  Payload params;
  bool autoforward = false;
  Block finalize;
  // Holds the id of the current run. It is undefined before the start, and null if the start
  // failed.
  const VariableRef* current_id = nullptr;
};

struct Session {
  // A number that the instance has not used yet.
  uint64_t NextNumber(const StepContext& context) const {
    return ++*context.row().word_slot(counter_slot);
  }

  bool is_child = false;  // Whether another SCXML chart invokes this one.
  Value name;
  // The system variables. Each is null unless the chart mentions it.
  const VariableRef* event = nullptr;
  const VariableRef* name_variable = nullptr;
  const VariableRef* id_variable = nullptr;
  const VariableRef* io_processors = nullptr;

  const VariableRef* queue = nullptr;    // Packed events. Unset between steps.
  const VariableRef* delayed = nullptr;  // [deadline, target, packed event], earliest first.
  int delay_timer = kNone;
  int counter_slot = kNone;
  std::deque<Invocation> invocations;  // In document order.
  // The <data> elements that are set at the start. A migration runs those whose variable is still
  // unset.
  std::vector<std::pair<const VariableRef*, Block>> early_data;

  std::deque<Function> functions;
  std::deque<Assignee> assignees;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SCXML_SESSION_H_
