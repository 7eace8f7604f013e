#include "engine/scxml/sending.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/row/limits.h"
#include "engine/step/event_data.h"
#include "engine/step/postbox.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

constexpr int64_t kExternalEventCost = 20;
// A child's session id is the parent's id, this separator, and the invocation's id.
constexpr char kSessionSeparator = '#';

struct Destination {
  enum class Kind : uint8_t { kSelf, kInternal, kParent, kChild, kInstance };
  Kind kind = Kind::kSelf;
  const Invocation* invocation = nullptr;
  absl::string_view instance;
};

absl::StatusOr<Destination> FindDestination(const Session& session, absl::string_view target,
                                            const StepContext& context) {
  if (target.empty()) return Destination{Destination::Kind::kSelf};
  if (target == "#_internal") return Destination{Destination::Kind::kInternal};
  if (target == "#_parent" && session.is_child) return Destination{Destination::Kind::kParent};
  absl::string_view rest = target;
  if (absl::ConsumePrefix(&rest, "statehive:") && !rest.empty() && rest.size() <= kMaxIdBytes) {
    return Destination{.kind = Destination::Kind::kInstance, .instance = rest};
  }
  if (!absl::StartsWith(target, "#_")) {
    return absl::FailedPreconditionError(
        absl::StrCat(Quote(target),
                     " is not a target; write #_internal, #_parent, #_ and an invoke's id, or "
                     "statehive: and an instance's id"));
  }
  const absl::string_view own_id = context.id();
  const bool by_session = absl::ConsumePrefix(&rest, "#_scxml_");
  if (by_session && rest == own_id) return Destination{Destination::Kind::kSelf};
  if (by_session && session.is_child && rest == own_id.substr(0, own_id.rfind(kSessionSeparator))) {
    return Destination{Destination::Kind::kParent};
  }
  for (const Invocation& invocation : session.invocations) {
    if (invocation.RunningChild(context.row()) == nullptr) continue;
    if (by_session ? rest == ChildSessionId(invocation, context)
                   : target.substr(2) == invocation.CurrentIdText(context.row())) {
      return Destination{Destination::Kind::kChild, &invocation};
    }
  }
  return absl::UnavailableError(absl::StrCat("no running session is at ", Quote(target)));
}

void Enqueue(const Session& session, const ScxmlEvent& event, StepContext& context) {
  if (!context.Spend(kExternalEventCost)) return;
  Value& queue = context.mutable_variable(session.queue->slot);
  if (queue.is_undefined()) queue = Value::Array();
  queue.Append(event.Pack());
}

void SendToParent(const ScxmlEvent& event, StepContext& context) {
  context.Send(Value::String("#_parent"), event.name, event.Pack());
}

void Dispatch(const Session& session, const Destination& destination, ScxmlEvent event,
              StepContext& context) {
  if (destination.kind == Destination::Kind::kInternal) {
    event.type = ScxmlEvent::Type::kInternal;
  } else {
    event.origin = SessionAddress(context.id());
  }
  switch (destination.kind) {
    case Destination::Kind::kSelf:
      return Enqueue(session, event, context);
    case Destination::Kind::kInternal:
      return context.Raise(event.name, event.Pack());
    case Destination::Kind::kParent:
      return SendToParent(event, context);
    case Destination::Kind::kChild:
      SendToChild(session, *destination.invocation, event, context);
      return;
    case Destination::Kind::kInstance:
      return context.Send(Value::String(destination.instance), event.name,
                          WrapEventData(event.data));
  }
}

struct DelayedSend {
  // A snapshot that was edited may hold anything.
  static bool IsSound(const Value& packed) {
    const absl::Span<const Value> items = packed.items();
    return items.size() == 3 && items[0].is_number() && std::abs(items[0].number()) < 0x1p60 &&
           items[1].is_string();
  }
  static Micros DeadlineOf(const Value& packed) {
    return IsSound(packed) ? static_cast<Micros>(packed.items()[0].number()) : 0;
  }
  Value Pack() const {
    return Value::Array({Value::Number(static_cast<double>(deadline)), target, event});
  }

  Micros deadline = 0;
  Value target;
  Value event;  // Packed.
};

std::vector<DelayedSend> LoadDelayed(const Session& session, const StepContext& context) {
  std::vector<DelayedSend> sends;
  for (const Value& entry : context.variable(session.delayed->slot).items()) {
    if (DelayedSend::IsSound(entry))
      sends.push_back({DelayedSend::DeadlineOf(entry), entry.items()[1], entry.items()[2]});
  }
  if (sends.empty()) return sends;
  const Micros postponement = Postponement(context, session.delay_timer, sends.front().deadline);
  for (DelayedSend& send : sends) send.deadline += postponement;
  return sends;
}

void StoreDelayed(const Session& session, const std::vector<DelayedSend>& sends,
                  StepContext& context) {
  context.Spend(static_cast<int64_t>(sends.size()));
  Value list = sends.empty() ? Value() : Value::Array();
  for (const DelayedSend& send : sends) list.Append(send.Pack());
  context.Fail(CheckValueLimits(list));
  context.Assign(session.delayed->slot, std::move(list));
  SetDeadline(context.row(), session.delay_timer, sends.empty() ? kNever : sends.front().deadline);
}

void AddDelayed(const Session& session, const DelayedSend& send, StepContext& context) {
  // Most sends are due after all the others, so append without rebuilding the list.
  const absl::Span<const Value> others = context.variable(session.delayed->slot).items();
  if (!others.empty() && DelayedSend::DeadlineOf(others.back()) <= send.deadline &&
      Postponement(context, session.delay_timer, DelayedSend::DeadlineOf(others.front())) == 0) {
    Value& list = context.mutable_variable(session.delayed->slot);
    list.Append(send.Pack());
    context.Fail(CheckValueLimits(list));
    return SetDeadline(context.row(), session.delay_timer,
                       DelayedSend::DeadlineOf(list.items()[0]));
  }
  std::vector<DelayedSend> sends = LoadDelayed(session, context);
  sends.insert(std::ranges::upper_bound(sends, send.deadline, {}, &DelayedSend::deadline), send);
  StoreDelayed(session, sends, context);
}

std::string TextOf(const Program* program, StepContext& context) {
  if (program == nullptr) return "";
  const Value value = program->Evaluate(context);
  return value.is_undefined() ? "" : ToText(value);
}

absl::Status CheckSend(const Destination& destination, absl::string_view type,
                       const ScxmlEvent& event, Micros delay) {
  std::string fault;
  if (!type.empty() && !IsScxmlSendType(type)) {
    fault = absl::StrCat("the send type ", Quote(type), " is not supported; leave it out");
  } else if (!event.name.truthy() || event.name.string().size() > kMaxNameBytes) {
    fault = absl::StrCat("a send needs an event, whose name has at most ", kMaxNameBytes, " bytes");
  } else if (destination.kind == Destination::Kind::kInternal && delay > 0) {
    fault = "a send to #_internal cannot have a delay";
  }
  return fault.empty() ? absl::OkStatus() : absl::FailedPreconditionError(fault);
}

void PerformSend(const Session& session, const SendElement& element, const Value& id,
                 StepContext& context) {
  const std::string type = TextOf(element.type, context);
  const std::string target = TextOf(element.target, context);
  const ScxmlEvent event{.name = Value::String(TextOf(element.event, context)),
                         .data = element.payload.Evaluate(context),
                         .send_id = id};
  const Micros delay = Delay{.program = element.delay}.Evaluate(context);
  const absl::StatusOr<Destination> destination = FindDestination(session, target, context);
  // An empty target, such as the origin of a client's event, must fail and not mean the chart
  // itself.
  if (element.target != nullptr && target.empty()) {
    context.Fail(
        absl::UnavailableError(absl::StrCat(Quote(element.target->source()), " gives no target")));
  }
  context.Fail(CheckSend(destination.value_or(Destination()), type, event, delay));
  // A delayed event may be for a child that has not started yet, so check its target when it is
  // due.
  const bool may_come = delay > 0 && absl::IsUnavailable(destination.status()) &&
                        !absl::StartsWith(target, "#_scxml_");
  if (!may_come) context.Fail(destination.status());
  if (context.failed()) return;
  if (delay == 0) return Dispatch(session, *destination, event, context);
  AddDelayed(session, {context.now() + delay, Value::String(target), event.Pack()}, context);
}

}  // namespace

Instruction SendInstruction(const Session& session, SendElement element) {
  return [&session, element = std::move(element)](StepContext& context) {
    Value id = element.id;
    if (element.id_location != nullptr) {
      id = Value::String(absl::StrCat("#send.", session.NextNumber(context)));
      element.id_location->Set(context, id);
    }
    PerformSend(session, element, id, context);
    return RecoverFromError(context, id);
  };
}

Instruction CancelInstruction(const Session& session, const Program* send_id) {
  return [&session, send_id](StepContext& context) {
    const Value id = Value::String(TextOf(send_id, context));
    if (session.delayed == nullptr || context.failed()) return true;
    std::vector<DelayedSend> sends = LoadDelayed(session, context);
    std::erase_if(sends, [&](const DelayedSend& send) {
      return ScxmlEvent::Unpack(send.event).send_id == id;
    });
    StoreDelayed(session, sends, context);
    return true;
  };
}

Instruction ReportDoneInstruction(Payload done_data) {
  return [done_data = std::move(done_data)](StepContext& context) {
    const Value invoke_id =
        Value::String(context.id().substr(context.id().rfind(kSessionSeparator) + 1));
    SendToParent(
        EndOfInvocation(invoke_id, /*succeeded=*/true, done_data.EvaluateLeniently(context)),
        context);
    return true;
  };
}

Micros NextDelayedDeadline(const Session& session, const StepContext& context) {
  const std::vector<DelayedSend> sends = LoadDelayed(session, context);
  return sends.empty() ? kNever : sends.front().deadline;
}

bool SendDelayedEvent(const Session& session, Micros limit, StepContext& context) {
  std::vector<DelayedSend> sends = LoadDelayed(session, context);
  if (sends.empty() || sends.front().deadline > limit) return false;
  const DelayedSend due = sends.front();
  sends.erase(sends.begin());
  StoreDelayed(session, sends, context);
  const ScxmlEvent event = ScxmlEvent::Unpack(due.event);
  const absl::StatusOr<Destination> destination =
      FindDestination(session, due.target.string(), context);
  context.Fail(destination.status());
  if (destination.ok()) Dispatch(session, *destination, event, context);
  RecoverFromError(context, event.send_id);
  return true;
}

Value SessionAddress(absl::string_view session_id) {
  return Value::String(absl::StrCat("#_scxml_", session_id));
}

std::string ChildSessionId(const Invocation& invocation, const StepContext& context) {
  return absl::StrCat(context.id(), absl::string_view(&kSessionSeparator, 1),
                      invocation.CurrentIdText(context.row()));
}

ScxmlEvent EndOfInvocation(const Value& invoke_id, bool succeeded, Value data) {
  return {.name = Value::String(
              absl::StrCat(succeeded ? "done" : "error", ".invoke.", ToText(invoke_id))),
          .type = ScxmlEvent::Type::kPlatform,
          .data = std::move(data),
          .invoke_id = invoke_id};
}

Outcome SendToChild(const Session& session, const Invocation& invocation, const ScxmlEvent& event,
                    StepContext& context) {
  const Child::Result result =
      invocation.RunningChild(context.row())
          ->Step(context, ChildSessionId(invocation, context), {Input::Kind::kEvent},
                 {.name = event.name.string(), .data = event.Pack()});
  HearFromChild(session, invocation, result, context);
  return result.outcome;
}

void HearFromChild(const Session& session, const Invocation& invocation,
                   const Child::Result& result, StepContext& context) {
  const Value id = invocation.CurrentId(context.row());
  for (const Message& message : result.to_parent) {
    ScxmlEvent event = ScxmlEvent::Unpack(message.data);
    event.invoke_id = id;
    Enqueue(session, event, context);
  }
  if (result.status == RunStatus::kFailed)
    Enqueue(session, EndOfInvocation(id, /*succeeded=*/false, Value()), context);
}

}  // namespace statehive
