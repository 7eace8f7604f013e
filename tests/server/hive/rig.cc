#include "tests/server/hive/rig.h"

#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

Value DataOf(absl::string_view json) { return json.empty() ? Value() : ParseJson(json).value(); }

class Collector : public Watch::Reader {
 public:
  Collector(std::vector<Seen>& seen, size_t limit) : seen_(seen), room_(limit) {}

  bool has_room() const { return room_ > 0; }
  bool OnCurrent(const InstanceView& instance) override {
    seen_.push_back({std::string(instance.id), instance.row.revision(), Show(instance.row), true});
    return --room_ > 0;
  }
  bool OnChange(const StoredChange& change, bool left_filter) override {
    const RowView row = change.after().row;
    const Cause& cause = change.cause;
    const bool has_symbol = cause.kind == Cause::Kind::kEvent && cause.symbol != kNone;
    seen_.push_back({std::string(change.id), row.revision(), change.deleted ? "deleted" : Show(row),
                     false, left_filter, cause.kind,
                     has_symbol ? row.layout().events[cause.symbol] : std::string(cause.name)});
    return --room_ > 0;
  }

 private:
  std::vector<Seen>& seen_;
  size_t room_;
};

}  // namespace

Command Create(absl::string_view id, absl::string_view definition, absl::string_view json) {
  return {.kind = Command::Kind::kCreate, .id = id, .name = definition, .data = DataOf(json)};
}

Command Event(absl::string_view id, absl::string_view name, absl::string_view json) {
  return {.kind = Command::Kind::kEvent, .id = id, .name = name, .data = DataOf(json)};
}

Command Order(absl::string_view id, Control control) {
  return {.kind = Command::Kind::kControl, .id = id, .number = static_cast<int>(control)};
}

Command With(Command command, Command::Extras extras) {
  command.extras = std::make_shared<Command::Extras>(std::move(extras));
  return command;
}

std::vector<std::string> Ids(absl::string_view prefix, int count) {
  std::vector<std::string> ids(count);
  for (int number = 0; number < count; ++number) ids[number] = absl::StrCat(prefix, number);
  return ids;
}

std::string Show(RowView row) {
  const Layout& layout = row.layout();
  std::string text(RunStatusName(row.status()));
  for (const int leaf : row.ActiveLeaves()) absl::StrAppend(&text, " ", layout.paths[leaf]);
  for (int slot = 1; slot < layout.hidden_slot; ++slot) {
    absl::StrAppend(&text, " ", layout.variables[slot], "=", ToJson(row.variable(slot)));
  }
  return text;
}

void WaitUntil(const std::function<bool()>& is_so) {
  const Micros deadline = SteadyMicros() + 30 * kSecond;
  while (!is_so()) {
    ASSERT_LT(SteadyMicros(), deadline) << "waited in vain";
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

testing::Matcher<absl::Status> IsError(absl::StatusCode code, const std::string& text) {
  return testing::AllOf(
      testing::Property(&absl::Status::code, code),
      testing::ResultOf([](const absl::Status& status) { return status.ToString(); },
                        testing::HasSubstr(text)));
}

absl::Status ReadWatch(Watch& watch, std::vector<Seen>& seen, size_t limit) {
  for (Collector collector(seen, limit); collector.has_room();) {
    const absl::StatusOr<bool> caught_up = watch.Read(collector);
    if (caught_up.value_or(true)) return caught_up.status();
  }
  return absl::OkStatus();
}

Rig::Rig() {
  options.threads = 2;
  options.shards = 4;
  options.tick_rate = 10;
  options.manual_clock = true;
}

absl::Status Rig::TryStart() {
  supervisor.reset();
  store->SetPower(true);
  absl::StatusOr<std::unique_ptr<Supervisor>> opened = Supervisor::Open(store, options);
  if (!opened.ok()) return opened.status();
  supervisor = *std::move(opened);
  return absl::OkStatus();
}

void Rig::Crash() {
  store->SetPower(false);
  supervisor.reset();
}

void Rig::CrashAndRestart() {
  Crash();
  Start();
}

void Rig::OutgrowJournal() {
  const Position end = hive()->journal().durable();
  Put("{id: padding, context: {count: 0}, on: {add: {do: count += 1}}}");
  Try(Create("padding", "padding"));
  const std::string filler = absl::StrCat("\"", std::string(2000, 'x'), "\"");
  WaitUntil([&] {
    Do(Event("padding", "add", filler));
    // An idle worker thread would take up to a second to notice that a checkpoint is due.
    EXPECT_EQ(hive()->workers().OnEveryWorker([](WorkerThread&, int) {}), absl::OkStatus());
    const std::vector<JournalEntry> oldest = store->ReadJournal(0, 1).value();
    return oldest.empty() || oldest.front().start > end;
  });
}

void Rig::WriteMegabytes(absl::string_view id, int count) {
  Command add = Event(id, "add");
  add.data = Value::String(std::string(1 << 19, 'x'));
  for (; count > 0; --count) Apply({add, add});
}

DefinitionPtr Rig::Put(absl::string_view yaml) {
  return hive()
      ->definitions()
      .Put("", {{{"test.yaml", std::string(yaml)}}}, false)
      .value()
      .definition;
}

std::vector<Result> Rig::Apply(std::vector<Command> commands, std::optional<BatchId> id) {
  Submission batch;
  batch.commands = std::move(commands);
  batch.id = id;
  hive()->Apply(batch);
  std::vector<Result> results(batch.commands.size());
  for (size_t index = 0; index < results.size(); ++index) {
    if (batch.results.refusal().ok()) {
      results[index] = std::move(batch.results[index]);
    } else {
      results[index].Fail(batch.results.refusal());
    }
  }
  return results;
}

Result Rig::Try(Command command) { return std::move(Apply({std::move(command)}).front()); }

int64_t Rig::Do(Command command) {
  const Result result = Try(std::move(command));
  EXPECT_EQ(result.outcome, Outcome::kApplied) << result.details->message;
  return result.revision;
}

void Rig::DoAll(const std::vector<std::string>& ids, const Command& command) {
  std::vector<Command> commands(ids.size(), command);
  for (size_t index = 0; index < ids.size(); ++index) commands[index].id = ids[index];
  for (const Result& result : Apply(std::move(commands))) {
    ASSERT_EQ(result.outcome, Outcome::kApplied) << result.details->message;
  }
}

absl::Status Rig::TryAdvance(Micros duration) {
  return hive()->AdvanceClock(duration, [] { return false; }).status();
}

absl::StatusOr<InstanceSnapshot> Rig::Get(absl::string_view id) {
  Submission batch;
  batch.commands = {{.id = id}};
  batch.return_instances = true;
  hive()->Apply(batch);
  Result& result = batch.results[0];
  if (!result.status().ok()) return result.status();
  return *std::move(result.details->instance);
}

std::string Rig::State(absl::string_view id) {
  const absl::StatusOr<InstanceSnapshot> instance = Get(id);
  return instance.ok() ? Show(instance->row.view())
                       : absl::StatusCodeToString(instance.status().code());
}

double Rig::Number(absl::string_view id, absl::string_view variable) {
  const InstanceSnapshot instance = Get(id).value();
  const RowView row = instance.row.view();
  return row.variable(row.layout().FindPublicVariable(variable)).number();
}

std::vector<Seen> Rig::History(const std::string& id) {
  std::vector<Seen> seen;
  const std::unique_ptr<Watch> watch = StartWatch(
      {.filter = {.ids = {id}}, .start = WatchSpec::Start::kOldest, .stop_when_caught_up = true});
  EXPECT_EQ(ReadWatch(*watch, seen), absl::OkStatus());
  return seen;
}

}  // namespace statehive
