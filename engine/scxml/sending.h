// The SCXML event processor: <send>, <cancel>, and what passes between a chart and its children.
// A child takes an event at once. Whatever comes back waits in the parent's queue.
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
// Tells the parent that a top-level final state has been left.
Instruction ReportDoneInstruction(Payload done_data);

// kNever when no send is waiting.
Micros NextDelayedDeadline(const Session& session, const StepContext& context);
// Sends the earliest delayed event, if it is due by `limit`.
bool SendDelayedEvent(const Session& session, Micros limit, StepContext& context);

// The target that reaches a session.
Value SessionAddress(absl::string_view session_id);
std::string ChildSessionId(const Invocation& invocation, const StepContext& context);
// done.invoke.ID or error.invoke.ID.
ScxmlEvent EndOfInvocation(const Value& invoke_id, bool succeeded, Value data);
// The child must be running.
Outcome SendToChild(const Session& session, const Invocation& invocation, const ScxmlEvent& event,
                    StepContext& context);
void HearFromChild(const Session& session, const Invocation& invocation,
                   const Child::Result& result, StepContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SCXML_SENDING_H_
