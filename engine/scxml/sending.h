// The SCXML event processor: <send>, <cancel>, and the events between a chart and its children. A
// child handles an event at once. Events from a child wait in the parent's external queue.
#ifndef STATEHIVE_ENGINE_SCXML_SENDING_H_
#define STATEHIVE_ENGINE_SCXML_SENDING_H_

#include <string>

#include "engine/scxml/session.h"

namespace statehive {

// Each program is null when the element has no such attribute.
struct SendElement {
  const Program* event = nullptr;
  const Program* target = nullptr;
  const Program* type = nullptr;
  const Program* delay = nullptr;
  Value id;
  const Assignee* id_location = nullptr;
  Payload payload;
};

Instruction SendInstruction(const Session& session, SendElement element);
Instruction CancelInstruction(const Session& session, const Program* send_id);
// Sends done.invoke.ID to the parent, when the child leaves a top-level final state.
Instruction ReportDoneInstruction(Payload done_data);

// Returns kNever if no delayed send is waiting.
Micros NextDelayedDeadline(const Session& session, const StepContext& context);
// Sends the earliest delayed event if it is due by `limit`, and returns whether it was.
bool SendDelayedEvent(const Session& session, Micros limit, StepContext& context);

// Returns the <send> target that reaches a session.
Value SessionAddress(absl::string_view session_id);
std::string ChildSessionId(const Invocation& invocation, const StepContext& context);
// Returns the event done.invoke.ID or error.invoke.ID.
ScxmlEvent EndOfInvocation(const Value& invoke_id, bool succeeded, Value data);
// Steps the child, which must be running, with `event`.
Outcome SendToChild(const Session& session, const Invocation& invocation, const ScxmlEvent& event,
                    StepContext& context);
void HearFromChild(const Session& session, const Invocation& invocation,
                   const Child::Result& result, StepContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SCXML_SENDING_H_
