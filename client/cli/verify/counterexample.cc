#include "client/cli/verify/counterexample.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/local/playground.h"
#include "client/cli/output/print.h"
#include "client/cli/output/text.h"
#include "client/cli/scenario/runner.h"
#include "engine/base/text.h"
#include "engine/step/event_data.h"
#include "engine/value/json.h"

namespace statehive::cli {
namespace {

using MoveKind = verify::Move::Kind;

std::string YamlText(absl::string_view text) { return ToJson(Value::String(text)); }

// As `statehive run` reads a word.
std::string ShellWord(const std::string& name) {
  if (name.find_first_of(" \t\"'\\") == std::string::npos) return name;
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

class TraceWriter {
 public:
  struct Step {
    std::string yaml;  // The keys of its map.
    std::string words;
  };

  TraceWriter(const verify::Model& model, const verify::Violation& violation)
      : model_(model), violation_(violation) {
    for (const verify::Role& role : model.roles) {
      const MachineParts& parts = role.machine->parts();
      by_hand_ |= parts.ticks || parts.systems != nullptr || parts.sends || parts.spawns;
    }
    const auto is_another = [&](const verify::TraceStep& step) {
      return !step.id.empty() && step.id != violation.trace.front().id;
    };
    has_several_ = std::ranges::any_of(violation.trace, is_another);
    by_hand_ |= has_several_;
    for (const verify::TraceStep& step : violation.trace) Add(step);
    AddExpectations();
  }

  bool by_hand() const { return by_hand_; }
  const std::vector<Step>& steps() const { return steps_; }

 private:
  void Advance(const verify::TraceStep& step) {
    const Micros gap = step.time - std::exchange(now_, step.time);
    if (gap == 0 && (by_hand_ || step.move.kind != MoveKind::kFire)) return;
    const std::string duration = gap == 0 ? "0s" : FormatDuration(gap);
    // In `run`, `tick` moves the clock itself.
    const bool is_implied = step.move.kind == MoveKind::kTick && gap <= model_.tick_period;
    steps_.push_back({"advance: " + duration, is_implied ? "" : "advance " + duration});
  }

  std::string NameOfTask(const verify::TraceStep& step) const {
    if (step.move.number == kNone) return step.move.name;
    const Layout& layout = model_.roles[step.role].machine->layout();
    return std::ranges::count(layout.tasks, step.move.name, &Layout::Task::public_name) > 1
               ? TaskKey(layout, step.move.number)
               : step.move.name;
  }

  static Step TagStep(const verify::Move& move) {
    std::vector<std::string> changes;
    for (const size_t list : {0, 1}) {
      for (const Value& tag : move.data.items()[list].items())
        changes.push_back(absl::StrCat(list == 0 ? "+" : "-", tag.string()));
    }
    const auto as_yaml = [](std::string* out, const std::string& word) { *out += YamlText(word); };
    return {absl::StrCat("tag: [", absl::StrJoin(changes, ", ", as_yaml), "]",
                         move.duration > 0 ? ", for: " + FormatDuration(move.duration) : ""),
            "tag " + absl::StrJoin(changes, " ")};
  }

  Step CommandOf(const verify::TraceStep& step) const {
    const verify::Move& move = step.move;
    const std::string data = move.data.is_undefined() ? "" : ToJson(UnwrapEventData(move.data));
    const auto with_data = [&](absl::string_view before) {
      return data.empty() ? "" : absl::StrCat(before, data);
    };
    switch (move.kind) {
      case MoveKind::kCreate:
        return {absl::StrCat("create: ", YamlText(step.id), ", definition: ", YamlText(move.name),
                             with_data(", vars: ")),
                absl::StrCat(has_several_ ? "" : "# ", "create", with_data(" --vars "))};
      case MoveKind::kSend:
        return {absl::StrCat("send: ", YamlText(move.name), with_data(", data: ")),
                absl::StrCat("send ", ShellWord(move.name), with_data(" "))};
      case MoveKind::kSet:
        return {"set: " + data, "set " + data};
      case MoveKind::kTag:
        return TagStep(move);
      case MoveKind::kClaim:
        return {absl::StrCat("claim: ", YamlText(NameOfTask(step)), ", for: 3650d"),
                "# a worker claims " + move.name};
      case MoveKind::kComplete:
      case MoveKind::kFail: {
        const bool fails = move.kind == MoveKind::kFail;
        return {absl::StrCat(fails ? "fail: " : "complete: ", YamlText(NameOfTask(step)),
                             with_data(", output: "), move.no_retry ? ", noRetry: true" : ""),
                absl::StrCat("complete ", ShellWord(NameOfTask(step)),
                             fails ? " failure" : " success", with_data(" "))};
      }
      case MoveKind::kControl:
        return {"control: " + WordsOf(move), WordsOf(move)};
      case MoveKind::kFire:
        return {"fire: " + YamlText(step.id), has_several_ ? "fire its timers" : ""};
      case MoveKind::kCalendar:
        return {"advance: 0s", absl::StrCat("# ", move.name, " goes off")};
      case MoveKind::kTick:
        return {"tick: 1", "tick"};
      case MoveKind::kDeliver:
        return {"deliver: " + YamlText(move.name),
                absl::StrCat(has_several_ ? "" : "# ", "deliver ", move.data.string(), " from ",
                             move.name)};
      case MoveKind::kWait:
        break;
    }
    return {};
  }

  void Add(const verify::TraceStep& step) {
    Advance(step);
    const MoveKind kind = step.move.kind;
    if (kind == MoveKind::kWait) return;
    if (kind != MoveKind::kFire || by_hand_) {
      Step& added = steps_.emplace_back(CommandOf(step));
      if (has_several_ && kind != MoveKind::kCreate && kind != MoveKind::kFire)
        absl::StrAppend(&added.yaml, ", id: ", YamlText(step.id));
      if (has_several_) added.words = absl::StrCat(step.id, ": ", added.words);
    }
    std::string& yaml = steps_.back().yaml;
    const auto as_json = [](std::string* out, double one) { *out += ToJson(Value::Number(one)); };
    if (!step.chances.empty())
      absl::StrAppend(&yaml, ", chance: [", absl::StrJoin(step.chances, ", ", as_json), "]");
    const bool fails_here =
        &step == &violation_.trace.back() && violation_.kind == verify::Violation::Kind::kFailure;
    if (step.outcome != Outcome::kApplied && !fails_here) {
      absl::StrAppend(&yaml, ", expect: {outcome: ",
                      step.outcome == Outcome::kUnhandled ? "unhandled}" : "refused}");
    }
  }

  std::string ExpectationOf(const verify::Term& term, bool holds) const {
    const std::string& text = term.text.text;
    return absl::StrCat("{id: ", YamlText(term.text.id.empty() ? violation_.id : term.text.id),
                        ", where: ", YamlText(holds ? text : absl::StrCat("!(", text, ")")), "}");
  }

  // A scenario expects by itself that its commands are applied, and that no instance freezes.
  void ExpectNoFailure() {
    const verify::TraceStep& last = violation_.trace.back();
    const std::string id = YamlText(last.id);
    if (last.move.kind < MoveKind::kFire) return;
    if (last.role == kNone)
      return steps_.push_back({absl::StrCat("expect: {id: ", id, ", exists: true}")});
    const Outline outline = model_.roles[last.role].machine->Describe();
    if (outline.fault_state == kNone) return;
    const std::string where =
        absl::StrCat("!In(", YamlText(outline.Label(outline.fault_state)), ")");
    steps_.push_back({absl::StrCat("expect: {id: ", id, ", where: ", YamlText(where), "}")});
  }

  void AddExpectations() {
    using enum verify::Violation::Kind;
    if (violation_.kind == kFailure) return ExpectNoFailure();
    if (violation_.kind == kDeadEnd) {
      return steps_.push_back(
          {absl::StrCat("expect: {id: ", YamlText(violation_.id), ", status: succeeded}")});
    }
    std::vector<std::string> all;
    for (const verify::Term& term : *violation_.predicate) {
      const bool is_last = &term == &violation_.predicate->back();
      all.push_back(ExpectationOf(term, violation_.kind == kLate || !is_last));
      if (violation_.kind == kNever) steps_.push_back({"expect: " + all.back()});
    }
    if (violation_.kind == kLate)
      steps_.push_back({absl::StrCat("expect: [", absl::StrJoin(all, ", "), "]")});
  }

  const verify::Model& model_;
  const verify::Violation& violation_;
  bool by_hand_ = false;
  bool has_several_ = false;
  Micros now_ = 0;
  std::vector<Step> steps_;
};

std::string HeadOfScenario(const Subject& subject, bool by_hand, const std::string& path) {
  const auto add_path = [&](std::string* out, const std::string& file) {
    std::error_code error;
    const std::filesystem::path folder = std::filesystem::absolute(path, error).parent_path();
    const std::string relative = std::filesystem::proximate(file, folder, error);
    *out += YamlText(error ? file : relative);
  };
  std::string head = "definition:\n";
  for (const ScenarioFile::Use& use : subject.uses) {
    head += "  - {file: ";
    add_path(&head, use.path);
    if (!use.with_paths.empty())
      absl::StrAppend(&head, ", with: [", absl::StrJoin(use.with_paths, ", ", add_path), "]");
    absl::StrAppend(&head, ", name: ", YamlText(use.name), "}\n");
  }
  // At the very start of 1970, systems take a tick to have been run already.
  if (by_hand) {
    absl::StrAppend(&head, "byHand: true\nstartTime: 1970-01-02\ntickRate: ",
                    subject.model->problem.tick_rate, "\n");
  }
  return head + "scenarios:\n  counterexample:\n";
}

absl::StatusOr<Playback> PlayText(const verify::Model& model, const std::string& scenario) {
  const absl::StatusOr<ScenarioFile> file = ReadScenarioFile({"counterexample.yaml", scenario});
  if (!file.ok()) return file.status();
  std::vector<DefinitionSource> sources;
  sources.reserve(model.problem.definitions.size());
  for (const auto& definition : model.problem.definitions) sources.push_back(definition.source);
  return PlayFirstScenario(*file, sources);
}

}  // namespace

Counterexample MakeCounterexample(const Subject& subject, const verify::Violation& violation,
                                  const std::string& path) {
  const TraceWriter writer(*subject.model, violation);
  Counterexample result{absl::StrCat("# From `statehive verify`. ", Printable(violation.message),
                                     "\n", HeadOfScenario(subject, writer.by_hand(), path))};
  for (const TraceWriter::Step& step : writer.steps())
    absl::StrAppend(&result.scenario, "    - {", step.yaml, "}\n");

  const Playback playback = PlayText(*subject.model, result.scenario).value_or(Playback());
  const std::vector<TraceWriter::Step>& steps = writer.steps();
  // A step that fails may freeze its instance, and then the expectation after it is not reached.
  const bool may_end_early = violation.kind == verify::Violation::Kind::kFailure &&
                             steps.back().yaml.starts_with("expect");
  const auto is_calendar = [](const auto& step) { return step.move.kind == MoveKind::kCalendar; };
  result.is_confirmed = violation.has_times && !playback.failure.empty() &&
                        playback.steps.size() + (may_end_early ? 1 : 0) >= steps.size() &&
                        std::ranges::none_of(violation.trace, is_calendar);
  for (size_t at = 0; at < steps.size(); ++at) {
    if (!steps[at].words.empty()) result.lines.push_back(Printable(steps[at].words));
    if (!result.is_confirmed || at >= playback.steps.size()) continue;
    for (const v1::Change& change : playback.steps[at].changes) {
      std::string line = FormatChange(change);
      line.pop_back();
      result.lines.push_back("  # " + line.substr(line.find("  ") + 2));  // Without its time.
    }
  }
  return result;
}

}  // namespace statehive::cli
