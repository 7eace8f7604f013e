#include "client/cli/local/playground.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "os/time_zones.h"
#include "proto/mapping/responses.h"

namespace statehive::cli {
namespace {

WorldOptions WithTimeZones(WorldOptions options) {
  options.nodes.find_time_zone = FindSystemTimeZone;
  return options;
}

}  // namespace

Result ResultOf(const absl::Status& status) {
  Result result;
  if (!status.ok()) result.Fail(status);
  return result;
}

std::string TaskKey(const Layout& layout, int task) {
  return absl::StrCat(layout.paths[layout.tasks[task].state], "/", layout.tasks[task].name);
}

Playground::Playground(const WorldOptions& options) : world_(WithTimeZones(options)) {}

std::optional<Value> ToTagChanges(const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  Value add = Value::Array();
  Value remove = Value::Array();
  for (const std::string& word : words) {
    if (!word.starts_with('+') && !word.starts_with('-')) return std::nullopt;
    (word.front() == '+' ? add : remove).Append(Value::String(word.substr(1)));
  }
  return Value::Array({add, remove});
}

Result Playground::Create(absl::string_view definition, absl::string_view id,
                          const Value& variables, std::optional<int64_t> seed) {
  return Apply({.kind = Command::Kind::kCreate,
                .id = id,
                .name = definition,
                .data = variables,
                .extras = std::make_shared<Command::Extras>(Command::Extras{.seed = seed})});
}

Result Playground::ApplyToTask(absl::string_view task, Command command, int nth) {
  std::vector<std::string> others;
  if (const std::optional<InstanceSnapshot> instance = world_.Look(command.id)) {
    for (const PendingTask& pending : PendingTasks(instance->row.view())) {
      const Layout& layout = instance->definition->layout();
      const std::string& name = layout.tasks[pending.task].public_name;
      command.number = pending.id;
      if ((name == task || TaskKey(layout, pending.task) == task) && --nth == 0)
        return Apply(std::move(command));
      others.push_back(Quote(name));
    }
  }
  return ResultOf(absl::NotFoundError(absl::StrCat("no task ", Quote(task), " is pending",
                                                   others.empty() ? "" : "; it waits for ",
                                                   absl::StrJoin(others, ", "))));
}

Result Playground::EndTask(absl::string_view id, absl::string_view task, bool succeeded,
                           const Value& output, bool no_retry, int nth) {
  return ApplyToTask(
      task,
      {.kind = succeeded ? Command::Kind::kSucceed : Command::Kind::kFail,
       .id = id,
       .data = output,
       .extras = std::make_shared<Command::Extras>(Command::Extras{.no_retry = no_retry})},
      nth);
}

Result Playground::AdvanceTo(absl::string_view date) {
  const absl::StatusOr<absl::Time> time = ParseDate(date, absl::UTCTimeZone());
  if (!time.ok()) return ResultOf(time.status());
  if (absl::ToUnixMicros(*time) >= now()) return Advance(absl::ToUnixMicros(*time) - now());
  return ResultOf(absl::InvalidArgumentError(absl::StrCat("the clock is already past ", date)));
}

Result Playground::Advance(Micros duration) { return ResultOf(world_.Advance(duration)); }

Result Playground::Tick(int count) {
  const Clock& clock = world_.clock();
  const Micros until = clock.TimeOfTick(clock.FirstTickAfter(clock.Now()) + count - 1);
  return Advance(std::max<Micros>(until - clock.Now(), 0));
}

v1::SendEventResponse Playground::Report(const Result& result, absl::string_view id) {
  v1::SendEventResponse response;
  response.set_outcome(static_cast<v1::Outcome>(result.outcome));
  if (result.details != nullptr) response.set_message(result.details->message);
  if (const std::optional<InstanceSnapshot> instance = world_.Look(id)) {
    FillInstance(instance->view(), *response.mutable_instance());
  }
  world_.DrainChanges(
      [&](const StoredChange& change) { FillChange(change, *response.add_changes()); });
  return response;
}

absl::StatusOr<bool> Playground::Holds(absl::string_view id, absl::string_view expression) {
  const std::optional<InstanceSnapshot> instance = world_.Look(id);
  const Filter filter{.definition = instance.has_value() ? instance->definition->name : "",
                      .where = std::string(expression)};
  if (absl::Status checked = filter.Check(world_.catalog()); !checked.ok()) return checked;
  Matcher matcher(filter);
  const bool holds = instance.has_value() && matcher.Matches(instance->view(), now());
  if (!matcher.errors().empty()) return matcher.errors().listed.front().second;
  return holds;
}

}  // namespace statehive::cli
