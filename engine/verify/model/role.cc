#include "engine/verify/model/role.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/analysis/flaws.h"
#include "engine/base/text.h"
#include "engine/step/event_data.h"
#include "engine/verify/model/domain.h"
#include "engine/verify/model/plain_row.h"

namespace statehive::verify {
namespace {

constexpr absl::string_view kHowToBound =
    "an enum, or the type integer with a minimum and a maximum";

bool IsBounded(const ValueType& type) {
  const auto is_limited = [](const ValueType::Range& range) {
    return range.least > -0x1p1023 || range.most < 0x1p1023;
  };
  return !type.choices.empty() || is_limited(type.number) || is_limited(type.length) ||
         is_limited(type.count) || std::ranges::any_of(type.items, IsBounded) ||
         std::ranges::any_of(type.members, IsBounded);
}

class RoleBuilder {
 public:
  RoleBuilder(const Problem::Definition& definition, std::set<std::string>& gaps)
      : definition_(definition),
        spec_(definition.loaded.verify),
        machine_(*definition.loaded.machine),
        parts_(machine_.parts()),
        outline_(machine_.Describe()),
        gaps_(gaps),
        role_{definition.loaded.name, &machine_, RowCodec(machine_)} {}

  absl::StatusOr<Role> Build(const std::vector<VerifySpec::Text>& tries) {
    role_.has_shared_timers = HasSharedTimers(machine_);
    role_.keeps_initial_variables = outline_.is_scxml;
    AddIgnored();
    AddInputs();
    AddEventsOf(machine_);
    FindEventsOfStates();
    for (const std::unique_ptr<Task>& task : parts_.tasks) AddTask(*task);
    for (const auto& [task, values] : spec_.outputs) {
      if (std::ranges::count(parts_.layout.tasks, task.text, &Layout::Task::public_name) == 0)
        Refuse(task, "there is no task " + Quote(task.text));
    }
    for (const VerifySpec::Text& text : spec_.tries) AddTry(text);
    for (const VerifySpec::Text& text : tries) AddTry(text, /*is_own=*/false);
    NoteScxmlEventData();
    if (parts_.has_cpp_nodes) gaps_.insert("C++ nodes may read the world outside");
    if (!status_.ok()) return status_;
    return std::move(role_);
  }

 private:
  void Refuse(const VerifySpec::Text& text, absl::string_view message) {
    status_.Update(absl::InvalidArgumentError(absl::StrCat(text.where, ": ", message)));
  }

  const ValueType* TypeOf(int slot) const {
    return parts_.types == nullptr ? nullptr : parts_.types->OfVariable(slot);
  }
  bool IsIgnored(int slot) const { return std::ranges::count(role_.ignored, slot) > 0; }

  int SlotOf(const VerifySpec::Text& name) {
    const int slot = parts_.layout.FindPublicVariable(name.text);
    if (slot == kNone) {
      Refuse(name, absl::StrCat("no variable ", Quote(name.text),
                                DidYouMean(name.text, parts_.layout.PublicVariableNames())));
    }
    return slot;
  }

  void AddIgnored() {
    for (const VerifySpec::Text& name : spec_.ignore) {
      if (const int slot = SlotOf(name); slot != kNone) role_.ignored.push_back(slot);
    }
    role_.facts = FindCodeFacts(machine_, role_.ignored);
    for (const int slot : role_.ignored) {
      const auto note = [&](absl::string_view why) {
        gaps_.insert(
            absl::StrCat(Quote(parts_.layout.variables[slot]), " is under `ignore`, but ", why));
      };
      if (role_.facts.ignored_but_read.contains(slot)) note("a guard or other code reads it");
      if (TypeOf(slot) != nullptr && IsBounded(*TypeOf(slot)))
        note("a step fails if it passes the bounds of its type");
      if (parts_.after_idle.timer != kNone) note("a change to it puts off deleteAfterIdle");
    }
  }

  void AddInput(int slot, bool is_guard, bool changes) {
    if (slot == kNone || std::ranges::count(role_.inputs, slot, &Role::Input::slot) > 0) return;
    const Domain domain =
        TypeOf(slot) != nullptr ? DomainOf(*TypeOf(slot))
        : is_guard || parts_.defaults[slot].is_bool()
            ? Domain{{Value::Bool(false), Value::Bool(true)}}
            : Domain{{parts_.defaults[slot].is_undefined() ? Value::Number(1000)
                                                           : parts_.defaults[slot]},
                     /*is_whole=*/false};
    Role::Input& input = role_.inputs.emplace_back(Role::Input{slot, domain.values, changes});
    if (IsIgnored(slot)) {
      input.values.resize(std::min<size_t>(input.values.size(), 1));
      input.changes = false;
    } else if (!domain.is_whole) {
      input.gap =
          absl::StrCat("the variable ", Quote(parts_.layout.variables[slot]),
                       " has too many values to try; under `contextTypes`, give it ", kHowToBound);
      if (changes) gaps_.insert(input.gap);
    }
  }

  void AddInputs() {
    for (const std::string& name : parts_.input_guards) {
      AddInput(parts_.layout.FindPublicVariable(name),
               /*is_guard=*/std::ranges::count(parts_.input_delays, name) == 0, /*changes=*/true);
    }
    for (const VerifySpec::Text& name : spec_.set) {
      const int slot = SlotOf(name);
      if (slot != kNone && !parts_.settable[slot])
        Refuse(name, Quote(name.text) + " is computed by an evaluator; name its inputs");
      AddInput(slot, /*is_guard=*/false, /*changes=*/true);
    }
    if (parts_.types == nullptr) return;
    for (const auto& [ref, type] : parts_.types->variables) {
      if (type.required) AddInput(ref->slot, /*is_guard=*/false, /*changes=*/false);
    }
  }

  // Elsewhere, even an event that no transition takes lets `always` transitions, evaluators or
  // child machines run.
  bool OnlyTransitionsTakeEvents() const {
    using Transition = Outline::Transition;
    return outline_.kind == Outline::Kind::kStatechart && !outline_.is_scxml &&
           parts_.packed_children.empty() && parts_.systems == nullptr &&
           std::ranges::count(outline_.transitions, Transition::Trigger::kAlways,
                              &Transition::trigger) == 0;
  }

  void FindEventsOfStates() {
    const bool is_selective = OnlyTransitionsTakeEvents();
    const size_t words = role_.event_words = (role_.events.size() + 63) / 64;
    role_.events_of_states.resize(parts_.layout.states.size() * words);
    for (size_t event = 0; event < role_.events.size(); ++event) {
      const auto mark = [&](int state) {
        role_.events_of_states[state * words + event / 64] |= uint64_t{1} << (event % 64);
      };
      if (!is_selective) mark(kRoot);
      for (const Outline::Transition& transition : outline_.transitions) {
        if (is_selective && EventMatches(transition.event, role_.events[event].name))
          mark(transition.source);
      }
    }
  }

  void AddData(Role::Event& event) {
    Domain domain{{Value()}};
    if (event.type != nullptr && !event.type->members.empty()) {
      // One value will do for a field that nothing reads.
      ValueType type = *event.type;
      for (ValueType& field : type.members) {
        const Domain values = DomainOf(field);
        if (!role_.facts.ReadsField(field.name) && !values.values.empty()) {
          field.choices = {values.values.front()};
        } else if (!values.is_whole) {
          event.gap =
              absl::StrCat("the field ", Quote(field.name), " of the event ", Quote(event.name),
                           " has too many values to try; give it ", kHowToBound);
        }
      }
      domain = DomainOf(type);
      if (event.gap.empty() && !domain.is_whole)
        event.gap = absl::StrCat("the event ", Quote(event.name), " has too many values to try");
    } else if (event.type == nullptr && (role_.facts.whole_data || !role_.facts.fields.empty())) {
      event.gap = absl::StrCat("the data of the event ",
                               Quote(event.pattern.empty() ? event.name : event.pattern),
                               " is read; under `events`, give each of its fields ", kHowToBound);
    }
    for (Value& data : domain.values)
      event.moves.push_back({Move::Kind::kSend, event.name, std::move(data)});
  }

  void AddEvent(const std::string& written, const Machine& machine) {
    if (written.starts_with("statehive.") || written.starts_with("xstate.")) return;
    Role::Event event{written};
    if (IsEventWildcard(written)) {
      event.pattern = written;
      event.name.back() = '_';
    }
    if (std::ranges::count(role_.events, event.name, &Role::Event::name) > 0) return;
    for (const Types* types : {machine.parts().types.get(), parts_.types.get()}) {
      if (types != nullptr && types->OfEvent(event.name) != nullptr)
        event.type = types->OfEvent(event.name);
    }
    AddData(event);
    role_.events.push_back(std::move(event));
  }

  void AddEventsOf(const Machine& machine) {
    for (const std::string& name : machine.parts().events) AddEvent(name, machine);
    if (const Types* types = machine.parts().types.get()) {
      for (const auto& [name, type] : types->events) AddEvent(name, machine);
    }
    for (const auto& [packed, child] : machine.parts().packed_children) AddEventsOf(*child);
  }

  std::vector<Value> OutputsOf(const Task& task, const std::string& name, Role::Task& added) {
    std::vector<Value> outputs;
    for (const auto& [declared, values] : spec_.outputs) {
      if (declared.text != name) continue;
      for (const Value& value : values.items()) outputs.push_back(WrapEventData(value));
    }
    if (!outputs.empty()) return outputs;
    added.gap = absl::StrCat("the output of the task ", Quote(name),
                             " is read; list its values under `verify.outputs`");
    if (task.output != nullptr && !IsIgnored(task.output->slot)) {
      const ValueType* type = TypeOf(task.output->slot);
      const Domain domain = type == nullptr ? Domain{.is_whole = false} : DomainOf(*type);
      std::ranges::transform(domain.values, std::back_inserter(outputs), WrapEventData);
      added.has_typed_output = domain.is_whole;
      if (!domain.is_whole) gaps_.insert(added.gap);
    }
    outputs.emplace_back();
    return outputs;
  }

  // Follows a task that stands for one of a child machine.
  static bool MayRetry(const Machine& machine, const std::string& name) {
    const auto retries = [&](const std::unique_ptr<Task>& task) {
      return task->retry_timer != kNone && machine.layout().tasks[task->index].public_name == name;
    };
    return std::ranges::any_of(machine.parts().tasks, retries) ||
           std::ranges::any_of(machine.parts().packed_children,
                               [&](const auto& child) { return MayRetry(*child.second, name); });
  }

  static bool StoresOutput(const Machine& child, const std::string& name) {
    const auto stores = [&](const std::unique_ptr<Task>& task) {
      return task->output != nullptr && child.layout().tasks[task->index].public_name == name;
    };
    return std::ranges::any_of(child.parts().tasks, stores) ||
           std::ranges::any_of(child.parts().packed_children, [&](const auto& inner) {
             return StoresOutput(*inner.second, name);
           });
  }

  void AddTask(const Task& task) {
    Role::Task& added = role_.tasks.emplace_back();
    if (!task.remote) return;
    const std::string& name = parts_.layout.tasks[task.index].public_name;
    for (const Value& output : OutputsOf(task, name, added)) {
      added.moves.push_back({Move::Kind::kComplete, name, output, task.index});
      added.moves.push_back({Move::Kind::kFail, name, output, task.index});
      if (MayRetry(machine_, name))
        added.moves.push_back({Move::Kind::kFail, name, output, task.index, /*no_retry=*/true});
    }
    // A claim matters only in that it starts this timer.
    if (task.attempt_timer != kNone)
      added.moves.push_back({Move::Kind::kClaim, name, Value(), task.index});
    for (const auto& [packed, child] : parts_.packed_children) {
      if (!added.gap.empty() && StoresOutput(*child, name)) gaps_.insert(added.gap);
    }
  }

  void AddTry(const VerifySpec::Text& text, bool is_own = true) {
    const auto add = [&](Move move) {
      if (std::ranges::count(role_.others, WordsOf(move), WordsOf) == 0)
        role_.others.push_back(std::move(move));
    };
    if (absl::string_view tag = text.text; absl::ConsumePrefix(&tag, "tag ")) {
      const absl::Status found = FindTagByName(parts_.layout, tag).status();
      if (!found.ok()) return is_own ? Refuse(text, found.message()) : void();
      const Value one = Value::Array({Value::String(tag)});
      add({Move::Kind::kTag, absl::StrCat("+", tag), Value::Array({one, Value::Array()})});
      return add({Move::Kind::kTag, absl::StrCat("-", tag), Value::Array({Value::Array(), one})});
    }
    using enum Control;
    for (const Control control : {kPause, kStop, kRestart, kDelete}) {
      if (text.text != ControlName(control)) continue;
      add({.kind = Move::Kind::kControl, .number = static_cast<int>(control)});
      if (control == kPause)
        add({.kind = Move::Kind::kControl, .number = static_cast<int>(kResume)});
      if (control == kPause && parts_.after_idle.timer != kNone)
        gaps_.insert("a pause is not covered together with deleteAfterIdle");
      role_.keeps_initial_variables |= control == kRestart;
      return;
    }
    Refuse(text, "`try` takes pause, stop, restart, delete and `tag NAME`");
  }

  // SCXML copies the whole event into a variable, so there is no telling which data it reads.
  void NoteScxmlEventData() {
    bool has_scxml = false;
    cli::ForEachOutline(machine_, [&](const Outline& outline) { has_scxml |= outline.is_scxml; });
    const bool has_wildcard = std::ranges::any_of(
        role_.events, [](const Role::Event& event) { return !event.pattern.empty(); });
    const bool has_outside_data =
        !role_.events.empty() ||
        std::ranges::any_of(role_.tasks, [](const Role::Task& task) { return !task.gap.empty(); });
    if (!has_scxml || !has_outside_data) return;
    for (const auto* files : {&definition_.source.files, &definition_.source.with_files}) {
      for (const SourceFile& file : *files) {
        const absl::string_view text = file.bytes;
        for (size_t at = text.find("_event"); at != absl::string_view::npos;
             at = text.find("_event", at + 1)) {
          if ((at > 0 && absl::ascii_isalnum(text[at - 1])) ||
              (!has_wildcard && absl::StartsWith(text.substr(at), "_event.name"))) {
            continue;
          }
          gaps_.insert(file.path + " reads _event, and SCXML cannot declare what that may hold");
        }
      }
    }
  }

  const Problem::Definition& definition_;
  const VerifySpec& spec_;
  const Machine& machine_;
  const MachineParts& parts_;
  const Outline outline_;
  std::set<std::string>& gaps_;
  Role role_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Role> MakeRole(const Problem::Definition& definition,
                              const std::vector<VerifySpec::Text>& tries,
                              std::set<std::string>& gaps) {
  return RoleBuilder(definition, gaps).Build(tries);
}

}  // namespace statehive::verify
