#include "server/history/scenario_writer.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "engine/base/text.h"
#include "engine/row/rare_fields.h"
#include "engine/value/json.h"
#include "engine/world/replay.h"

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
          Literal(cause.symbol == kNone ? "" : layout.tasks[cause.symbol].public_name);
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

std::string ExpectationOf(const StoredChange& change) {
  if (change.deleted) return "expect: {exists: false}";
  const RowView row = change.after().row;
  const Layout& layout = row.layout();
  std::vector<std::string> leaves;
  for (const int leaf : row.ActiveLeaves()) leaves.push_back(Literal(layout.paths[leaf]));
  Value variables = Value::Object();
  for (int slot = 1; slot < layout.hidden_slot; ++slot) {
    const Value& value = row.variable(slot);
    if (value == change.before().row.variable(slot) || value.byte_size() > kMaxExpectedBytes ||
        ParseJson(ToJson(value)).value_or(Value()) != value)
      continue;
    if (!value.is_undefined()) variables.Set(layout.variables[slot], value);
  }
  return absl::StrCat("expect: {state: [", absl::StrJoin(leaves, ", "), "]",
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

absl::StatusOr<std::string> WriteScenario(absl::Span<const StoredChange* const> changes,
                                          const Clock& clock) {
  const StoredChange& first = *changes.front();
  if (first.cause.kind != Cause::Kind::kCreate) {
    return absl::FailedPreconditionError(
        absl::StrCat("a scenario begins with the creation of ", Quote(first.id),
                     ", which is no longer kept; give its definition a longer `retention`"));
  }
  absl::StatusOr<std::string> text = HeadOf(first, clock);
  Micros now = first.time;
  for (size_t at = 0; text.ok() && at < changes.size(); ++at) {
    const StoredChange& change = *changes[at];
    const int64_t revision = change.after().row.revision();
    if (change.cause.kind == Cause::Kind::kMigrate ||
        revision != first.after().row.revision() + static_cast<int64_t>(at)) {
      absl::StrAppend(&*text, "# It ends here, since ",
                      change.cause.kind == Cause::Kind::kMigrate
                          ? "the instance was migrated"
                          : "what followed is no longer kept",
                      ".\n");
      break;
    }
    // Of all that time brings about at one moment, only the outcome can be seen.
    const StoredChange* next = at + 1 < changes.size() ? changes[at + 1] : nullptr;
    const bool is_of_time = IsOfTime(change.cause);
    if (is_of_time && next != nullptr && IsOfTime(next->cause) && next->time <= change.time)
      continue;
    const std::string expectation =
        absl::StrCat("\n      ", ExpectationOf(change), "  # r", revision, "\n");
    if (change.time > now || is_of_time)
      absl::StrAppend(&*text,
                      "    - advance: ", FormatDuration(std::max<Micros>(change.time - now, 0)),
                      is_of_time ? expectation : "\n");
    now = std::max(now, change.time);
    if (!is_of_time) absl::StrAppend(&*text, "    - ", CommandOf(change), expectation);
  }
  return text;
}

}  // namespace statehive
