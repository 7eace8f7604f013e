// What an SCXML chart has beyond its states: the system variables, the queue of external events,
// delayed sends and invocations. All that differs between instances is in hidden variables, which
// only a chart that needs them has.
#ifndef STATEHIVE_ENGINE_SCXML_SESSION_H_
#define STATEHIVE_ENGINE_SCXML_SESSION_H_

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "engine/scxml/content.h"
#include "engine/scxml/event.h"
#include "engine/step/child.h"

namespace statehive {

struct Invocation {
  struct Candidate {
    std::string source;  // What `source` must give for this one to be chosen.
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

  int state = kRoot;
  Value id;  // Undefined when each run gets a new one.
  const Assignee* id_location = nullptr;
  const Program* type = nullptr;    // Null for SCXML, or when there is a task.
  const Program* source = nullptr;  // Null when the chart says which.
  std::vector<Candidate> candidates;
  const Task* task = nullptr;  // Remote, in place of a child.
  Payload params;
  bool autoforward = false;
  Block finalize;
  // Undefined until it is started, and null if that went wrong.
  const VariableRef* current_id = nullptr;
};

struct Session {
  // A number that the instance has not used yet.
  uint64_t NextNumber(const StepContext& context) const {
    return ++*context.row().word_slot(counter_slot);
  }

  bool is_child = false;  // Of another SCXML chart.
  Value name;
  // Null unless the chart names them.
  const VariableRef* event = nullptr;
  const VariableRef* name_variable = nullptr;
  const VariableRef* id_variable = nullptr;
  const VariableRef* io_processors = nullptr;

  const VariableRef* queue = nullptr;    // Packed events. Unset between steps.
  const VariableRef* delayed = nullptr;  // [deadline, target, packed event], earliest first.
  int delay_timer = kNone;
  int counter_slot = kNone;
  std::deque<Invocation> invocations;  // In document order.
  // Each <data> that is bound at the start, for an instance that comes from a version without it.
  std::vector<std::pair<const VariableRef*, Block>> early_data;

  std::deque<Function> functions;
  std::deque<Assignee> assignees;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SCXML_SESSION_H_
