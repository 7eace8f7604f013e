#include "engine/verify/model/model.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/records/filter.h"
#include "engine/verify/model/fixed.h"
#include "engine/verify/model/role.h"

namespace statehive::verify {
namespace {

absl::Status ErrorAt(const VerifySpec::Text& text, absl::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat(text.where, ": ", message));
}

bool HasOwnTimers(const Machine& machine) {
  const MachineParts& parts = machine.parts();
  // Tag rules bring a timer for durations that only a client could give.
  const bool posts =
      parts.systems == nullptr ||
      std::ranges::any_of(parts.programs, [](const Program& code) { return code.uses().delays; });
  return std::ranges::any_of(parts.layout.timers, [&](const Layout::Timer& timer) {
    using enum Layout::Timer::Kind;
    return timer.kind != kLease && timer.kind != kCalendar && (timer.kind != kPostbox || posts);
  });
}

class ModelBuilder {
 public:
  explicit ModelBuilder(Model& model) : model_(model), problem_(model.problem) {}

  absl::Status Build() {
    for (const Problem::Definition& definition : problem_.definitions) {
      absl::StatusOr<Role> role = MakeRole(definition, problem_.spec.tries, model_.gaps);
      if (!role.ok()) return role.status();
      model_.spawns |= role->machine->parts().spawns;
      model_.roles.push_back(*std::move(role));
    }
    for (const SetupStep& step : problem_.setup) {
      if (step.move.kind != Move::Kind::kCreate) continue;
      if (model_.FindRole(step.move.name) == kNone)
        return absl::InvalidArgumentError("the setup names no definition " + Quote(step.move.name));
      last_created_ = step.id;
    }
    for (int role = 0; role < std::ssize(model_.roles); ++role)
      AddSpec(problem_.definitions[role].loaded.verify, role);
    AddSpec(problem_.spec, kNone);
    for (int at = 0; at < std::ssize(model_.assumptions); ++at) Attach(at);
    SetTimes();
    NoteOutputsOfChildren();
    model_.fixed = ListWhatIsFixed(model_);
    return status_;
  }

 private:
  // kNone for an instance that may be spawned.
  int RoleOfInstance(const VerifySpec::Text& text) {
    for (const SetupStep& step : problem_.setup) {
      if (step.move.kind == Move::Kind::kCreate && step.id == text.id)
        return model_.FindRole(step.move.name);
    }
    if (!model_.spawns) status_.Update(ErrorAt(text, "the setup creates no " + Quote(text.id)));
    return kNone;
  }

  absl::StatusOr<Program> Compile(const VerifySpec::Text& text, const Role& role) const {
    absl::StatusOr<Program> program = CompileCondition(text.text, role.machine->layout());
    if (!program.ok()) return ErrorAt(text, program.status().message());
    if (program->uses().random) return ErrorAt(text, "a condition cannot use random()");
    for (const auto& [name, slot] : program->uses().variables) {
      if (std::ranges::count(role.ignored, slot) > 0)
        return ErrorAt(text, absl::StrCat(Quote(name), " is under `ignore`, so it cannot be read"));
    }
    return program;
  }

  // `id` is for the expressions that name no instance, when they are not of a `role`.
  Predicate Compile(const VerifySpec::Condition& condition, int role, const std::string& id) {
    Predicate predicate;
    for (const VerifySpec::Text& text : condition) {
      Term& term = predicate.emplace_back(Term{text});
      if (role == kNone && text.id.empty()) term.text.id = id;
      const int only = role != kNone ? role : RoleOfInstance(term.text);
      term.programs.resize(model_.roles.size());
      absl::Status error;
      for (int next = 0; next < std::ssize(model_.roles); ++next) {
        if (only != kNone && next != only) continue;
        absl::StatusOr<Program> program = Compile(text, model_.roles[next]);
        error.Update(program.status());
        if (program.ok()) term.programs[next] = *std::move(program);
      }
      if (std::ranges::none_of(term.programs, &std::optional<Program>::has_value))
        status_.Update(error);
    }
    return predicate;
  }

  void AddSpec(const VerifySpec& spec, int role) {
    const auto compile = [&](const VerifySpec::Condition& condition) {
      return Compile(condition, role, last_created_);
    };
    for (const auto& never : spec.never)
      model_.rules.push_back({Rule::Kind::kNever, role, compile(never)});
    for (const auto& reach : spec.reach)
      model_.rules.push_back({Rule::Kind::kReach, role, compile(reach)});
    for (const auto& [trigger, goal, within] : spec.leads_to)
      model_.rules.push_back({Rule::Kind::kLeadsTo, role, compile(trigger), compile(goal), within});
    for (const auto& [command, during] : spec.assumptions) {
      model_.assumptions.push_back(
          {command, command.id.empty() ? role : RoleOfInstance(command),
           Compile(during, role, command.id.empty() ? last_created_ : command.id)});
    }
    model_.no_dead_end |= spec.no_dead_end;
    model_.latency = spec.latency.value_or(model_.latency);
    if (spec.in_flight.has_value()) model_.in_flight = spec.in_flight;
  }

  // Tells each move whether the assumption is about it.
  void Attach(int number) {
    const Assumption& assumption = model_.assumptions[number];
    const std::string& start = assumption.command.text;
    std::vector<std::string> known;
    bool is_used = false;
    const auto offer = [&](const std::string& words, std::vector<int>& assumptions) {
      if (known.empty() || known.back() != words) known.push_back(words);
      if (words != start && !words.starts_with(start + " ")) return;
      assumptions.push_back(number);
      is_used = true;
    };
    const auto offer_all = [&](std::vector<Move>& moves) {
      for (Move& move : moves) offer(WordsOf(move), move.assumptions);
    };
    for (int next = 0; next < std::ssize(model_.roles); ++next) {
      if (assumption.role != kNone && assumption.role != next) continue;
      Role& role = model_.roles[next];
      for (Role::Event& event : role.events) offer_all(event.moves);
      for (Role::Task& task : role.tasks) offer_all(task.moves);
      offer_all(role.others);
      for (Role::Input& input : role.inputs)
        offer("set " + role.machine->layout().variables[input.slot], input.assumptions);
    }
    if (is_used) return;
    const std::string advice = DidYouMean(start, known);
    status_.Update(ErrorAt(
        assumption.command,
        absl::StrCat("no command that is tried starts with ", Quote(start),
                     advice.empty() ? "; they are: " + JoinNamesBriefly(known, false) : advice)));
  }

  void SetTimes() {
    const bool is_timed =
        std::ranges::count(model_.rules, Rule::Kind::kLeadsTo, &Rule::kind) > 0 ||
        std::ranges::any_of(problem_.setup,
                            [](const SetupStep& step) { return step.move.duration > 0; }) ||
        std::ranges::any_of(model_.roles,
                            [](const Role& role) { return HasOwnTimers(*role.machine); });
    if (!is_timed) model_.latency = kNever;
    if (is_timed) model_.tick_period = (kSecond + problem_.tick_rate - 1) / problem_.tick_rate;
  }

  // A parent hears of all its child's variables when that ends.
  void NoteOutputsOfChildren() {
    const auto reads_output = [](const Role& role) {
      return role.machine->parts().spawns && role.facts.ReadsField("output");
    };
    if (std::ranges::none_of(model_.roles, reads_output)) return;
    for (const Role& role : model_.roles) {
      if (role.ignored.empty() || role.name == problem_.setup.front().move.name) continue;
      model_.gaps.insert(absl::StrCat("a parent may read the variables that ", Quote(role.name),
                                      " has under `ignore`, in its output"));
    }
  }

  Model& model_;
  const Problem& problem_;
  std::string last_created_;
  absl::Status status_;
};

}  // namespace

std::string WordsOf(const Move& move) {
  switch (move.kind) {
    case Move::Kind::kCreate:
      return "create";
    case Move::Kind::kSend:
      return "send " + move.name;
    case Move::Kind::kSet:
      return "set";
    case Move::Kind::kTag:
      return "tag " + move.name;
    case Move::Kind::kClaim:
      return "claim " + move.name;
    case Move::Kind::kComplete:
      return absl::StrCat("complete ", move.name, " success");
    case Move::Kind::kFail:
      return absl::StrCat("complete ", move.name, " failure");
    case Move::Kind::kControl:
      return std::string(ControlName(static_cast<Control>(move.number)));
    case Move::Kind::kTick:
      return "tick";
    default:
      return "";
  }
}

std::string TextOf(const Predicate& predicate) {
  return absl::StrJoin(predicate, " and ", [](std::string* out, const Term& term) {
    absl::StrAppend(out, Quote(term.text.text), term.text.id.empty() ? "" : " of ", term.text.id);
  });
}

absl::StatusOr<std::unique_ptr<const Model>> Model::Of(Problem problem) {
  auto model = std::make_unique<Model>(Model{.problem = std::move(problem)});
  if (absl::Status built = ModelBuilder(*model).Build(); !built.ok()) return built;
  return model;
}

int Model::FindRole(absl::string_view name) const {
  const auto found = std::ranges::find(roles, name, &Role::name);
  return found == roles.end() ? kNone : static_cast<int>(found - roles.begin());
}

}  // namespace statehive::verify
