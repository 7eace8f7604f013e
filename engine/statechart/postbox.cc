#include "engine/statechart/postbox.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/lifecycle/child.h"
#include "engine/statechart/compiled_chart.h"

namespace statehive {
namespace {

// Each waiting event is stored as an array with these fields. The earliest event comes first.
enum PostedField : uint8_t { kPostedDue, kPostedId, kPostedName, kPostedData };

constexpr int64_t kPostCost = 20;

Micros DueTimeOf(const Value& posted) {
  return static_cast<Micros>(posted.items()[kPostedDue].number());
}

// Reads the waiting events. If a pause has delayed the postbox's timer, it delays them all as much.
std::vector<Value> LoadPosted(const Chart::Postbox& postbox, const StepContext& context) {
  const absl::Span<const Value> stored = context.variable(postbox.waiting->slot).items();
  std::vector<Value> events(stored.begin(), stored.end());
  const Micros shift =
      events.empty() ? 0 : Postponement(context, postbox.timer, DueTimeOf(events[0]));
  if (shift == 0) return events;
  for (Value& event : events) {
    event.SetItem(kPostedDue, Value::Number(static_cast<double>(DueTimeOf(event) + shift)));
  }
  return events;
}

void StorePosted(const Chart::Postbox& postbox, std::vector<Value> events, StepContext& context) {
  context.Spend(kPostCost + std::ssize(events));
  SetDeadline(context.row(), postbox.timer, events.empty() ? kNever : DueTimeOf(events[0]));
  Value stored = events.empty() ? Value() : Value::Array(std::move(events));
  context.Fail(CheckValueLimits(stored));
  context.Assign(postbox.waiting->slot, std::move(stored));
}

class ChartWithPostbox final : public Statechart {
 public:
  using Statechart::Statechart;

  Outcome Step(const Input& input, StepContext& context) const override {
    const Chart::Postbox& postbox = chart().postbox;
    const bool is_own_timer = input.kind == Input::Kind::kTimer && input.index == postbox.timer;
    const Outcome outcome = is_own_timer ? Outcome::kApplied : Statechart::Step(input, context);
    const auto is_over = [&] {
      return input.kind == Input::Kind::kStop || IsFinished(context.row().status());
    };
    while (!context.failed() && !is_over()) {
      std::vector<Value> events = LoadPosted(postbox, context);
      if (events.empty() || DueTimeOf(events[0]) > context.now()) break;
      const Value next = events[0];
      events.erase(events.begin());
      StorePosted(postbox, std::move(events), context);
      context.Raise(next.items()[kPostedName], next.items()[kPostedData]);
      if (!context.failed()) context.TakeRaised();
      if (!context.failed()) Statechart::Step({Input::Kind::kEvent}, context);
    }
    if (is_over()) StorePosted(postbox, {}, context);
    return outcome;
  }
};

}  // namespace

void PostEvent(const Chart::Postbox& postbox, Micros delay, const Value& id, const Value& name,
               const Value& data, StepContext& context) {
  const Micros due = context.now() + delay;
  std::vector<Value> events = LoadPosted(postbox, context);
  events.insert(std::ranges::upper_bound(events, due, {}, DueTimeOf),
                Value::Array({Value::Number(static_cast<double>(due)), id, name, data}));
  StorePosted(postbox, std::move(events), context);
}

void CancelPosted(const Chart::Postbox& postbox, const Value& id, StepContext& context) {
  std::vector<Value> events = LoadPosted(postbox, context);
  std::erase_if(events, [&](const Value& event) { return event.items()[kPostedId] == id; });
  StorePosted(postbox, std::move(events), context);
}

std::unique_ptr<Machine> MakeChartWithPostbox(MachineParts parts, Chart chart) {
  return std::make_unique<ChartWithPostbox>(std::move(parts), std::move(chart));
}

}  // namespace statehive
