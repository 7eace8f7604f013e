#include "engine/scxml/scxml_machine.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/scxml/sending.h"
#include "engine/statechart/compiled_chart.h"
#include "engine/step/describe.h"
#include "engine/step/event_data.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

void BindEvent(const Session& session, const ScxmlEvent& event, StepContext& context) {
  Value object = event.ToObject();
  context.Fail(CheckValueLimits(object));
  context.Assign(session.event->slot, std::move(object));
}

// Runs one step of a session: a macrostep for the input, then one for each event that the chart
// sent itself or got from a child meanwhile.
class SessionStep {
 public:
  SessionStep(const Session& session, const CompiledChart& chart, StepContext& context)
      : session_(session), chart_(chart), context_(context), row_(context.row()) {}

  Outcome Take(const Input& input) {
    Outcome outcome = Outcome::kApplied;
    switch (input.kind) {
      case Input::Kind::kEvent:
        outcome = HandleExternal(Arrival());
        break;
      case Input::Kind::kTimer:
      case Input::Kind::kTaskSucceeded:
      case Input::Kind::kTaskFailed:
        outcome = input.kind == Input::Kind::kTimer && input.index == session_.delay_timer
                      ? SendDueEvents()
                      : PassToInvocation(input);
        break;
      case Input::Kind::kAdopt:
        Adopt();
        [[fallthrough]];
      default:
        outcome = RunMacrostep(chart_, input, context_);
        if (input.kind != Input::Kind::kStop) Settle();
    }
    if (input.kind != Input::Kind::kStop) DrainQueue();
    Clear(session_.event);
    Clear(session_.queue);
    if (input.kind == Input::Kind::kStop || IsFinished(row_.status())) Clear(session_.delayed);
    context_.mutable_event() = {};
    return outcome;
  }

 private:
  bool IsOver() const { return context_.failed() || IsFinished(row_.status()); }
  void Clear(const VariableRef* variable) {
    if (variable != nullptr) context_.Assign(variable->slot, Value());
  }

  ScxmlEvent Arrival() const {
    ScxmlEvent event = ScxmlEvent::From(context_.event(), ScxmlEvent::Type::kExternal);
    if (context_.event().name == "statehive.undelivered") {
      event.name = Value::String("error.communication");
      event.type = ScxmlEvent::Type::kPlatform;
    }
    return event;
  }

  Outcome HandleExternal(ScxmlEvent event) {
    event_ = std::move(event);
    const absl::string_view name = event_.name.string();
    context_.mutable_event() = {row_.layout().events.Find(name), name, event_.data};
    if (session_.event != nullptr) BindEvent(session_, event_, context_);
    bool taken_by_child = false;
    for (const Invocation& invocation : session_.invocations) {
      if (!invocation.CurrentId(row_).is_string()) continue;
      if (invocation.CurrentId(row_) == event_.invoke_id) RunBlock(invocation.finalize, context_);
      if (invocation.autoforward && invocation.RunningChild(row_) != nullptr) {
        taken_by_child |= SendToChild(session_, invocation, event_, context_) == Outcome::kApplied;
      }
    }
    const Outcome outcome = RunMacrostep(chart_, {Input::Kind::kEvent}, context_);
    Settle();
    return taken_by_child ? Outcome::kApplied : outcome;
  }

  // Starts the invocations of the active states after a macrostep. If a start raises an error, that
  // begins another macrostep.
  void Settle() {
    while (!IsOver()) {
      for (const Invocation& invocation : session_.invocations) {
        if (row_.IsActive(invocation.state) && invocation.CurrentId(row_).is_undefined())
          Start(invocation);
      }
      if (!context_.has_raised()) return;
      RunMacrostep(chart_, {Input::Kind::kVariables}, context_);
    }
  }

  void DrainQueue() {
    if (session_.queue == nullptr) return;
    while (!IsOver() && !context_.variable(session_.queue->slot).is_undefined()) {
      const Value events = std::move(context_.mutable_variable(session_.queue->slot));
      for (const Value& packed : events.items()) {
        if (IsOver()) return;
        ScxmlEvent event = ScxmlEvent::Unpack(packed);
        if (context_.explaining()) context_.Explain(absl::StrCat("event ", event.name.string()));
        HandleExternal(std::move(event));
        if (context_.budget_left() < 0) NameLoop();
      }
    }
  }

  void NameLoop() {
    const absl::Status error = context_.TakeError();
    context_.Fail(absl::ResourceExhaustedError(
        absl::StrCat(error.message(), "; the last event that it sent itself was ",
                     Quote(event_.name.string()))));
  }

  // Sends due events one at a time, since handling one may cancel the next.
  Outcome SendDueEvents() {
    const Micros due = NextDelayedDeadline(session_, context_);
    while (!IsOver() && SendDelayedEvent(session_, due, context_)) {
      Settle();
      DrainQueue();
    }
    return Outcome::kApplied;
  }

  Outcome PassToInvocation(const Input& input) {
    for (const Invocation& invocation : session_.invocations) {
      const Child* child = invocation.RunningChild(row_);
      if (child != nullptr && child->Owns(input)) {
        HearFromChild(
            session_, invocation,
            child->Step(context_, ChildSessionId(invocation, context_), input, context_.event()),
            context_);
      } else if (input.kind != Input::Kind::kTimer && invocation.task != nullptr &&
                 invocation.task->index == input.index) {
        return HandleExternal(EndOfInvocation(invocation.CurrentId(row_),
                                              input.kind == Input::Kind::kTaskSucceeded,
                                              UnwrapEventData(context_.event().data)));
      }
    }
    return Outcome::kApplied;
  }

  void Start(const Invocation& invocation) {
    const Value id = invocation.id.is_undefined()
                         ? Value::String(absl::StrCat(row_.layout().paths[invocation.state], ".",
                                                      session_.NextNumber(context_)))
                         : invocation.id;
    if (invocation.id_location != nullptr) invocation.id_location->Set(context_, id);
    const Child* child = invocation.task == nullptr ? ChooseChild(invocation) : nullptr;
    const Value params = invocation.params.Evaluate(context_);
    const bool ready = RecoverFromError(context_);
    context_.Assign(invocation.current_id->slot, ready ? id : Value::Null());
    if (!ready) return;
    if (child == nullptr) {
      context_.StartTask(invocation.task->index, params);
      return;
    }
    Value variables = Value::Object();
    for (const auto& [name, value] : params.members()) {
      if (child->machine().layout().FindPublicVariable(name.string()) != kNone)
        variables.Set(name.string(), value);
    }
    HearFromChild(session_, invocation,
                  child->Start(context_, ChildSessionId(invocation, context_), variables),
                  context_);
  }

  // Returns null, and fails the step, if no candidate matches.
  const Child* ChooseChild(const Invocation& invocation) {
    if (invocation.type != nullptr) {
      const std::string type = ToText(invocation.type->Evaluate(context_));
      if (!IsScxmlInvokeType(type)) {
        context_.Fail(absl::FailedPreconditionError(absl::StrCat(
            "typeexpr gives ", Quote(type), "; for a task, write its type in `type`")));
      }
    }
    if (invocation.source == nullptr) return &invocation.candidates.front().child;
    const std::string source = ToText(invocation.source->Evaluate(context_));
    for (const Invocation::Candidate& candidate : invocation.candidates) {
      if (candidate.source == absl::StripPrefix(source, "file:")) return &candidate.child;
    }
    context_.Fail(absl::FailedPreconditionError(absl::StrCat(
        "cannot invoke ", Quote(source),
        "; a chart's file name or its text must be written in the chart that invokes it")));
    return nullptr;
  }

  void Adopt() {
    for (const Invocation& invocation : session_.invocations) {
      if (row_.IsActive(invocation.state)) continue;
      Clear(invocation.current_id);
      for (const Invocation::Candidate& candidate : invocation.candidates)
        candidate.child.Forget(context_);
    }
    StartSessionInstruction(session_)(context_);
    for (const auto& [variable, block] : session_.early_data) {
      if (context_.variable(variable->slot).is_undefined()) RunBlock(block, context_);
    }
    context_.DropRaised();
  }

  const Session& session_;
  const CompiledChart& chart_;
  StepContext& context_;
  MutableRow row_;
  ScxmlEvent event_;  // The latest external event. The context points to its name.
};

class ScxmlChart final : public Statechart {
 public:
  ScxmlChart(MachineParts parts, Chart chart, std::unique_ptr<const Session> session)
      : Statechart(std::move(parts), std::move(chart)),
        session_(std::move(session)),
        is_plain_(session_->event == nullptr && session_->queue == nullptr) {}

  Outcome Step(const Input& input, StepContext& context) const override {
    if (is_plain_ && input.kind != Input::Kind::kAdopt)
      return RunMacrostep(chart(), input, context);
    return SessionStep(*session_, chart(), context).Take(input);
  }

  absl::Status Validate(RowView row) const override {
    absl::Status status = Statechart::Validate(row);
    for (const Invocation& invocation : session_->invocations) {
      const Child* child = invocation.RunningChild(row);
      if (child != nullptr && row.IsActive(invocation.state)) status.Update(child->Validate(row));
    }
    return status;
  }

  Outline Describe() const override {
    Outline outline = Statechart::Describe();
    for (const Invocation& invocation : session_->invocations) {
      Outline::Task task{invocation.id.is_string() ? std::string(invocation.id.string()) : "scxml"};
      if (invocation.task != nullptr) task = DescribeTask(*invocation.task, layout());
      for (const Invocation::Candidate& candidate : invocation.candidates) {
        task.embedded.push_back(&candidate.child.machine());
      }
      outline.states[invocation.state].tasks.push_back(std::move(task));
    }
    return outline;
  }

 private:
  std::unique_ptr<const Session> session_;
  bool is_plain_;
};

}  // namespace

Instruction StartSessionInstruction(const Session& session) {
  return [&session](StepContext& context) {
    if (session.name_variable != nullptr) context.Assign(session.name_variable->slot, session.name);
    if (session.id_variable != nullptr) context.Assign(session.id_variable->slot, context.Self());
    if (session.io_processors == nullptr) return true;
    Value processor = Value::Object();
    processor.Set("location", SessionAddress(context.id()));
    Value processors = Value::Object();
    processors.Set(kScxmlProcessor, processor);
    processors.Set("scxml", processor);
    context.Assign(session.io_processors->slot, std::move(processors));
    return true;
  };
}

Instruction BindRaisedInstruction(const Session& session) {
  return [&session](StepContext& context) {
    BindEvent(session, ScxmlEvent::From(context.event(), ScxmlEvent::Type::kInternal), context);
    return true;
  };
}

Instruction EndInvocationInstruction(const Invocation& invocation) {
  return [&invocation](StepContext& context) {
    // What a cancelled child sends its parent is dropped.
    if (const Child* child = invocation.RunningChild(context.row())) {
      child->Step(context, ChildSessionId(invocation, context), {Input::Kind::kStop}, {});
    }
    if (invocation.task != nullptr) invocation.task->End(context);
    context.Assign(invocation.current_id->slot, Value());
    return true;
  };
}

std::unique_ptr<Machine> MakeScxmlChart(MachineParts parts, Chart chart,
                                        std::unique_ptr<const Session> session) {
  chart.scxml_order = true;
  return std::make_unique<ScxmlChart>(std::move(parts), std::move(chart), std::move(session));
}

}  // namespace statehive
