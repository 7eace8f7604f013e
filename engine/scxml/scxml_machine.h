// The Machine that runs an SCXML chart. It wraps each macrostep of the statechart engine with what
// SCXML adds: setting `_event`, starting invocations and draining the external queue.
#ifndef STATEHIVE_ENGINE_SCXML_SCXML_MACHINE_H_
#define STATEHIVE_ENGINE_SCXML_SCXML_MACHINE_H_

#include <memory>

#include "engine/scxml/session.h"
#include "engine/statechart/chart.h"

namespace statehive {

// Sets the system variables. It must be the root's first entry action.
Instruction StartSessionInstruction(const Session& session);
// Sets `_event` to the raised event that the chart is about to handle.
Instruction BindRaisedInstruction(const Session& session);
// Stops the child or task of `invocation`. It must be an exit action of the invoking state.
Instruction EndInvocationInstruction(const Invocation& invocation);

std::unique_ptr<Machine> MakeScxmlChart(MachineParts parts, Chart chart,
                                        std::unique_ptr<const Session> session);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_SCXML_SCXML_MACHINE_H_
