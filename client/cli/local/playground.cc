#include "client/cli/local/playground.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "proto/mapping/responses.h"
#include "server/query/queries.h"
#include "server/store/memory_store.h"

namespace statehive::cli {
namespace {

Result ResultOf(const absl::Status& status) {
  Result result;
  if (!status.ok()) result.Fail(status);
  return result;
}

Filter FilterOfId(absl::string_view id) {
  Filter filter;
  filter.ids.emplace(id);
  return filter;
}

}  // namespace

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

absl::StatusOr<std::unique_ptr<Playground>> Playground::Open(HiveOptions options) {
  options.shards = 1;
  return Open(std::make_unique<MemoryStore>(), std::move(options));
}

absl::StatusOr<std::unique_ptr<Playground>> Playground::Open(std::unique_ptr<Store> store,
                                                             HiveOptions options) {
  options.manual_clock = true;
  options.retention.age = kNever;
  auto runtime = Supervisor::Open(std::move(store), std::move(options));
  if (!runtime.ok()) return runtime.status();
  auto playground = std::make_unique<Playground>();
  playground->runtime_ = *std::move(runtime);
  absl::StatusOr<std::unique_ptr<Watch>> watch = Watch::Start(playground->runtime_->hive(), {});
  if (!watch.ok()) return watch.status();
  playground->watch_ = *std::move(watch);
  return playground;
}

absl::StatusOr<Hive::Put> Playground::Put(absl::string_view name, DefinitionSource source) {
  return runtime_->hive()->PutDefinition(name, std::move(source), /*validate_only=*/false);
}

Result Playground::Apply(Command command) {
  Batch batch;
  batch.commands.push_back(std::move(command));
  runtime_->hive()->Apply(batch);
  return std::move(batch.result(0));
}

Result Playground::Create(absl::string_view definition, absl::string_view id,
                          const Value& variables, std::optional<int64_t> seed) {
  return Apply({.kind = Command::Kind::kCreate,
                .id = id,
                .name = definition,
                .data = variables,
                .extras = std::make_shared<Command::Extras>(Command::Extras{.seed = seed})});
}

Result Playground::EndTask(absl::string_view id, absl::string_view task, bool succeeded,
                           const Value& output) {
  std::vector<std::string> others;
  if (const std::optional<InstanceSnapshot> instance = Look(id)) {
    for (const PendingTask& pending : PendingTasks(instance->row.view())) {
      const std::string& name = instance->definition->layout().tasks[pending.task].public_name;
      if (name == task) {
        return Apply({.kind = succeeded ? Command::Kind::kSucceed : Command::Kind::kFail,
                      .id = id,
                      .data = output,
                      .number = pending.id});
      }
      others.push_back(Quote(name));
    }
  }
  return ResultOf(absl::NotFoundError(absl::StrCat("no task ", Quote(task), " is pending",
                                                   others.empty() ? "" : "; it waits for ",
                                                   absl::StrJoin(others, ", "))));
}

Result Playground::Advance(Micros duration) {
  return ResultOf(runtime_->hive()->AdvanceClock(duration, [] { return false; }).status());
}

Result Playground::Tick(int count) {
  const Clock& clock = runtime_->hive()->clock();
  const Micros until = clock.TimeOfTick(clock.FirstTickAfter(clock.Now()) + count - 1);
  return Advance(std::max<Micros>(until - clock.Now(), 0));
}

v1::SendEventResponse Playground::Report(const Result& result, absl::string_view id) {
  v1::SendEventResponse response;
  response.set_outcome(static_cast<v1::Outcome>(result.outcome));
  if (result.details != nullptr) response.set_message(result.details->message);
  if (const std::optional<InstanceSnapshot> instance = Look(id)) {
    FillInstance(instance->view(), *response.mutable_instance());
  }
  if (const absl::Status read = AddUnreadChanges(response); !read.ok()) {
    response.set_outcome(v1::OUTCOME_ERROR);
    response.set_message(std::string(read.message()));
  }
  return response;
}

std::optional<InstanceSnapshot> Playground::Look(absl::string_view id) {
  absl::StatusOr<InstancePage> page = ListInstances(*runtime_->hive(), FilterOfId(id), 1, "");
  if (!page.ok() || page->instances.empty()) return std::nullopt;
  return std::move(page->instances.front());
}

absl::StatusOr<bool> Playground::Holds(absl::string_view id, absl::string_view expression) {
  Filter filter = FilterOfId(id);
  filter.where = std::string(expression);
  if (const std::optional<InstanceSnapshot> instance = Look(id)) {
    filter.definition = instance->definition->name;
  }
  const absl::StatusOr<InstanceCount> count = CountInstances(*runtime_->hive(), filter);
  if (!count.ok()) return count.status();
  if (!count->errors.empty()) return count->errors.listed.front().second;
  return count->total > 0;
}

absl::Status Playground::AddUnreadChanges(v1::SendEventResponse& response) {
  struct Collector final : Watch::Reader {
    bool OnCurrent(const InstanceView&) override { return true; }
    bool OnChange(const StoredChange& change, bool) override {
      FillChange(change, *response->add_changes());
      return true;
    }
    v1::SendEventResponse* response = nullptr;
  } collector;
  collector.response = &response;
  absl::StatusOr<bool> caught_up = false;
  while (caught_up.ok() && !*caught_up) caught_up = watch_->Read(collector);
  return caught_up.status();
}

}  // namespace statehive::cli
