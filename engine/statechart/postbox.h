// Queues the events that a native chart sends to itself, with XState's `send` or a delayed `raise`.
// Each is handled once it is due and the current macrostep has finished.
#ifndef STATEHIVE_ENGINE_STATECHART_POSTBOX_H_
#define STATEHIVE_ENGINE_STATECHART_POSTBOX_H_

#include <memory>

#include "engine/statechart/chart.h"

namespace statehive {

// `id` is a string, or undefined for an event that cannot be cancelled.
void PostEvent(const Chart::Postbox& postbox, Micros delay, const Value& id, const Value& name,
               const Value& data, StepContext& context);
void CancelPosted(const Chart::Postbox& postbox, const Value& id, StepContext& context);

std::unique_ptr<Machine> MakeChartWithPostbox(MachineParts parts, Chart chart);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATECHART_POSTBOX_H_
