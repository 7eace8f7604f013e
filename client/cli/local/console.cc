#include "client/cli/local/console.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/step/event_data.h"
#include "engine/value/json.h"
#include "proto/mapping/responses.h"

namespace statehive::cli {
namespace {

// Takes a word off the front of `line`, with a shell's quotes and backslashes.
absl::StatusOr<std::string> TakeWord(absl::string_view& line) {
  std::string word;
  char quote = 0;
  size_t at = 0;
  for (; at < line.size() && (quote != 0 || !absl::ascii_isspace(line[at])); ++at) {
    const char next = at + 1 < line.size() ? line[at + 1] : '\0';
    if (line[at] == '\\' && next != 0 &&
        (quote == 0 || (quote == '"' && (next == '"' || next == '\\')))) {
      word += line[++at];
    } else if (line[at] == quote) {
      quote = 0;
    } else if (quote == 0 && (line[at] == '"' || line[at] == '\'')) {
      quote = line[at];
    } else {
      word += line[at];
    }
  }
  line = absl::StripLeadingAsciiWhitespace(line.substr(at));
  if (quote != 0) return absl::InvalidArgumentError("a quote is not closed");
  if (word.empty())
    return absl::InvalidArgumentError(absl::StrCat("a name is missing; ", Console::kCommandsHelp));
  return word;
}

// Parses a JSON object; empty text gives an undefined Value. With `any_value`, as for an event's
// data or a task's output, other JSON values are accepted too.
absl::StatusOr<Value> ObjectOrNothing(absl::string_view json, bool any_value = false) {
  if (json.empty()) return Value();
  // Allow the single quotes that the JSON would need in a shell.
  if (json.size() > 1 && json.front() == '\'' && json.back() == '\'')
    json = json.substr(1, json.size() - 2);
  absl::StatusOr<Value> value = ParseJson(json);
  if (value.ok() && any_value && value->depth() < kMaxValueDepth) return WrapEventData(*value);
  if (value.ok() && value->is_object()) return value;
  return absl::InvalidArgumentError(absl::StrCat(Quote(json),
                                                 " is not a JSON object such as {\"hp\": 10}",
                                                 value.ok() ? "" : ": ", value.status().message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Console>> Console::Open(absl::string_view name,
                                                       DefinitionSource source,
                                                       const WorldOptions& options) {
  auto playground = std::make_unique<Playground>(options);
  const absl::StatusOr<PutResult> put = playground->world().Load(name, std::move(source));
  if (!put.ok()) return put.status();
  auto console = std::make_unique<Console>();
  console->playground_ = std::move(playground);
  FillResponse(*put, console->loaded_);
  return console;
}

absl::StatusOr<v1::SendEventResponse> Console::Start(absl::string_view variables_json,
                                                     std::optional<int64_t> seed) {
  const absl::StatusOr<Value> variables = ObjectOrNothing(variables_json);
  if (!variables.ok()) return variables.status();
  const Result result = playground_->Create(loaded_.definition().name(), id(), *variables, seed);
  if (absl::IsInvalidArgument(result.status())) return result.status();
  return playground_->Report(result, id());
}

absl::StatusOr<v1::SendEventResponse> Console::Do(absl::string_view line) {
  if (!IsValidUtf8(line)) return absl::InvalidArgumentError("the line is not UTF-8 text");
  const absl::StatusOr<Result> result = Interpret(line);
  if (!result.ok()) return result.status();
  return playground_->Report(*result, id());
}

absl::StatusOr<Result> Console::Interpret(absl::string_view line) {
  const absl::StatusOr<std::string> verb = TakeWord(line);
  if (!verb.ok()) return verb.status();
  if (*verb == "send" || *verb == "set") {
    const absl::StatusOr<std::string> event = *verb == "send" ? TakeWord(line) : std::string();
    if (!event.ok()) return event.status();
    const absl::StatusOr<Value> data = ObjectOrNothing(line, /*any_value=*/*verb == "send");
    if (!data.ok()) return data.status();
    if (*verb == "set" && line.empty())
      return absl::InvalidArgumentError("set takes a JSON object");
    return playground_->Apply(
        {.kind = *verb == "send" ? Command::Kind::kEvent : Command::Kind::kSet,
         .id = id(),
         .name = *event,
         .data = *data});
  }
  if (*verb == "complete") return Complete(line);
  if (*verb == "tag") return Tag(line);
  if (*verb == "tick") return Tick(line);
  if (*verb == "advance") {
    if (LooksLikeDate(line)) return playground_->AdvanceTo(line);
    const absl::StatusOr<Micros> duration = ParseDuration(line);
    if (!duration.ok()) return duration.status();
    return playground_->Advance(*duration);
  }
  for (const Control control :
       {Control::kPause, Control::kResume, Control::kStop, Control::kRestart}) {
    if (*verb != ControlName(control)) continue;
    return playground_->Apply({.kind = Command::Kind::kControl,
                               .id = id(),
                               .name = line,
                               .number = static_cast<int>(control)});
  }
  return absl::InvalidArgumentError(absl::StrCat("no command ", Quote(*verb), "; ", kCommandsHelp));
}

absl::StatusOr<Result> Console::Complete(absl::string_view arguments) {
  const absl::StatusOr<std::string> name = TakeWord(arguments);
  if (!name.ok()) return name.status();
  const std::string verdict = TakeWord(arguments).value_or("");
  if (verdict != "success" && verdict != "failure") {
    return absl::InvalidArgumentError("after the task's name comes success or failure");
  }
  const absl::StatusOr<Value> output = ObjectOrNothing(arguments, /*any_value=*/true);
  if (!output.ok()) return output.status();
  return playground_->EndTask(id(), *name, verdict == "success", *output);
}

absl::StatusOr<Result> Console::Tick(absl::string_view count) {
  int ticks = 1;
  if (!count.empty() && (!absl::SimpleAtoi(count, &ticks) || ticks < 0)) {
    return absl::InvalidArgumentError("tick takes a whole number of ticks");
  }
  return playground_->Tick(ticks);
}

absl::StatusOr<Result> Console::Tag(absl::string_view line) {
  std::vector<std::string> words;
  do {
    absl::StatusOr<std::string> word = TakeWord(line);
    if (!word.ok()) return word.status();
    words.push_back(*std::move(word));
  } while (!line.empty());
  const std::optional<Value> changes = ToTagChanges(words);
  if (!changes.has_value()) {
    return absl::InvalidArgumentError("tag takes +NAME to add and -NAME to remove");
  }
  return playground_->Apply({.kind = Command::Kind::kTags, .id = id(), .data = *changes});
}

}  // namespace statehive::cli
