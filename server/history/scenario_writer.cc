#include "server/history/scenario_writer.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "engine/base/text.h"
#include "engine/replay/reenact.h"
#include "engine/row/rare_fields.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

constexpr size_t kMaxExpectedBytes = 200;

// JSON is YAML too, so users' text stays text.
std::string Literal(absl::string_view text) { return ToJson(Value::String(text)); }

std::string DateOf(Micros time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", absl::FromUnixMicros(time), absl::UTCTimeZone());
}

std::string Option(absl::string_view key, const Value& value) {
  return value.is_undefined() ? "" : absl::StrCat("\n      ", key, ": ", ToJson(value));
}
std::string Option(absl::string_view key, absl::string_view text) {
  return text.empty() ? "" : Option(key, Value::String(text));
}
std::string DurationOption(absl::Span<const Value> input) {
  return input.size() < 3 || !input[2].is_number()
             ? ""
             : absl::StrCat("\n      for: ", static_cast<int64_t>(input[2].number()), "us");
}

std::string TagsOf(absl::Span<const Value> input) {
  std::vector<std::string> words;
  for (size_t list = 0; list < std::min<size_t>(input.size(), 2); ++list) {
    for (const Value& tag : input[list].items())
      words.push_back(
          Literal(absl::StrCat(list == 0 ? "+" : "-", tag.is_string() ? tag.string() : "")));
  }
  return absl::StrCat("tag: [", absl::StrJoin(words, ", "), "]", DurationOption(input));
}

// Tells the task from older pending ones of its name.
std::string NthOption(const StoredChange& change) {
  const Cause& cause = change.cause;
  const Layout& layout = change.definition->layout();
  const Value& first = cause.input.items().empty() ? Value() : cause.input.items().front();
  const int64_t id =
      first.is_number() ? static_cast<int64_t>(first.number()) : cause.completed_task_id;
  int nth = 1;
  for (const PendingTask& task : PendingTasks(change.before().row)) {
    if (task.id == id || cause.symbol == kNone) break;
    if (layout.tasks[task.task].public_name == layout.tasks[cause.symbol].public_name) ++nth;
  }
  return nth == 1 ? "" : Option("nth", Value::Number(nth));
}

// Empty for what a scenario need not repeat.
std::string CommandOf(const StoredChange& change) {
  const Cause& cause = change.cause;
  const Layout& layout = change.definition->layout();
  const RowView row = change.after().row;
  switch (cause.kind) {
    case Cause::Kind::kCreate: {
      const Value& seed = GetRareField(row, RareField::kSeed);
      return absl::StrCat("create: ", Literal(change.id),
                          Option("vars", GetRareField(row, RareField::kInitialVariables)),
                          Option("seed", seed));
    }
    case Cause::Kind::kEvent: {
      const absl::string_view name =
          cause.symbol == kNone ? cause.name : layout.events[cause.symbol];
      const bool is_notice = name == "statehive.undelivered" && cause.sender.empty();
      return absl::StrCat("send: ", Literal(name), Option("data", cause.data),
                          Option("from", is_notice ? change.id : cause.sender));
    }
    case Cause::Kind::kVariables:
      return "set: " + ToJson(VariablesGiven(change));
    case Cause::Kind::kTags:
      return TagsOf(cause.input.items());
    case Cause::Kind::kTask: {
      const std::string task =
          Literal(cause.symbol == kNone ? "" : layout.tasks[cause.symbol].public_name) +
          NthOption(change);
      if (cause.input.is_array())
        return absl::StrCat("claim: ", task, DurationOption(cause.input.items()));
      return absl::StrCat(cause.input.is_bool() ? "fail: " : "complete: ", task,
                          Option("output", cause.data),
                          cause.input.truthy() ? "\n      noRetry: true" : "");
    }
    case Cause::Kind::kControl:
      return absl::StrCat("control: ", ControlName(static_cast<Control>(std::max(cause.symbol, 0))),
                          Option("reason", change.detail));
    default:
      return "";
  }
}

const char* OutcomeKey(Outcome outcome) {
  if (outcome == Outcome::kApplied) return "outcome: applied";
  return outcome == Outcome::kUnhandled ? "outcome: unhandled" : "outcome: refused";
}

std::string DeclinedStepOf(const Refusal& refusal) {
  if (refusal.event.empty()) return "set: " + ToJson(refusal.data);
  return absl::StrCat("send: ", Literal(refusal.event), Option("data", refusal.data),
                      Option("from", refusal.sender), "\n      expect: {",
                      OutcomeKey(refusal.outcome), "}");
}

std::string ExpectationOf(const StoredChange& change, bool with_variables) {
  if (change.deleted) return "expect: {exists: false}";
  const RowView row = change.after().row;
  const Layout& layout = row.layout();
  std::vector<std::string> leaves;
  for (const int leaf : row.ActiveLeaves()) leaves.push_back(Literal(layout.paths[leaf]));
  Value variables = Value::Object();
  for (int slot = 1; with_variables && slot < layout.hidden_slot; ++slot) {
    const Value& value = row.variable(slot);
    if (value == change.before().row.variable(slot) || value.byte_size() > kMaxExpectedBytes ||
        ParseJson(ToJson(value)).value_or(Value()) != value)
      continue;
    if (!value.is_undefined()) variables.Set(layout.variables[slot], value);
  }
  const Cause& cause = change.cause;
  const std::string outcome =
      cause.kind == Cause::Kind::kEvent && cause.input.is_number()
          ? absl::StrCat(OutcomeKey(static_cast<Outcome>(cause.input.number())), ", ")
          : "";
  return absl::StrCat("expect: {", outcome, "state: [", absl::StrJoin(leaves, ", "), "]",
                      row.status() == RunStatus::kRunning
                          ? ""
                          : absl::StrCat(", status: ", RunStatusName(row.status())),
                      variables.members().empty() ? "" : ", variables: " + ToJson(variables), "}");
}

absl::StatusOr<std::string> HeadOf(const StoredChange& creation, const Clock& clock) {
  const DefinitionSource& source = creation.definition->source;
  if (source.files.empty())
    return absl::FailedPreconditionError("the version that it was created on has been deleted");
  std::vector<std::string> with;
  std::string files;
  for (const std::vector<SourceFile>* list : {&source.files, &source.with_files}) {
    for (const SourceFile& file : *list) {
      if (!IsValidUtf8(file.bytes))
        return absl::FailedPreconditionError(
            absl::StrCat(Quote(file.path), " is not in UTF-8, so a scenario cannot hold it"));
      if (list == &source.with_files) with.push_back(Literal(file.path));
      absl::StrAppend(&files, "  ", Literal(file.path), ": ", Literal(file.bytes), "\n");
    }
  }
  return absl::StrCat(
      "# To try another definition on this history, delete `files`, and give its path as `file`.\n",
      "definition: {name: ", Literal(creation.definition->name),
      ", file: ", Literal(source.files.front().path),
      with.empty() ? "" : absl::StrCat(", with: [", absl::StrJoin(with, ", "), "]"), "}\nfiles:\n",
      files, "alone: true\ntickRate: ", clock.tick_rate(),
      "\nstartTime: ", DateOf(clock.ToWall(creation.time)), "\nscenarios:\n  what happened:\n");
}

}  // namespace

absl::StatusOr<std::string> WriteScenario(absl::Span<const PastStep> steps, const Clock& clock) {
  const StoredChange* first = steps.front().change;
  if (first == nullptr || first->cause.kind != Cause::Kind::kCreate) {
    return absl::FailedPreconditionError(
        "a scenario begins with the instance's creation, which is no longer kept; give its "
        "definition a longer `retention`");
  }
  if (first->cause.is_import()) {
    return absl::FailedPreconditionError(
        "a scenario begins with the instance's creation, but this one was imported");
  }
  absl::StatusOr<std::string> text = HeadOf(*first, clock);
  const auto is_of_time = [](const PastStep& step) {
    return step.change != nullptr && IsOfTime(step.change->cause);
  };
  Micros now = first->time;
  int64_t revision = first->after().row.revision() - 1;
  for (size_t at = 0; text.ok() && at < steps.size(); ++at) {
    const PastStep& step = steps[at];
    const bool follows = step.change != nullptr ? step.change->after().row.revision() == ++revision
                                                : step.declined->revision == revision;
    if (!follows || (step.change != nullptr && step.change->cause.kind == Cause::Kind::kMigrate)) {
      absl::StrAppend(&*text, "# It ends here, since ",
                      follows ? "the instance was migrated" : "what followed is no longer kept",
                      ".\n");
      break;
    }
    // Of all that time brings about at one moment, only the outcome can be seen.
    if (is_of_time(step) && at + 1 < steps.size() && is_of_time(steps[at + 1]) &&
        steps[at + 1].time() <= step.time())
      continue;
    if (step.time() > now || is_of_time(step))
      absl::StrAppend(
          &*text, "    - advance: ", FormatDuration(std::max<Micros>(step.time() - now, 0)), "\n");
    now = std::max(now, step.time());
    if (step.change == nullptr) {
      absl::StrAppend(&*text, "    - ", DeclinedStepOf(*step.declined), "\n");
      continue;
    }
    if (!is_of_time(step)) absl::StrAppend(&*text, "    - ", CommandOf(*step.change), "\n");
    // A tick follows a timer of the same moment, and its variables may be in the next change.
    const bool tick_follows = is_of_time(step) && at + 1 < steps.size() &&
                              is_of_time(steps[at + 1]) &&
                              step.change->cause.kind == Cause::Kind::kTimer &&
                              steps[at + 1].change->cause.kind == Cause::Kind::kTick;
    absl::StrAppend(&*text, "      ", ExpectationOf(*step.change, !tick_follows), "  # r", revision,
                    "\n");
  }
  return text;
}

}  // namespace statehive
