#include "bench/tags.h"

#include <algorithm>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/fleet.h"

namespace statehive::bench {
namespace {

double Nanoseconds(absl::FunctionRef<void()> work) {
  const Micros started = SteadyMicros();
  work();
  return static_cast<double>(SteadyMicros() - started) * 1000;
}

Command AddTagCommand(absl::string_view tag) {
  return {.kind = Command::Kind::kTags,
          .data = Value::Array({Value::Array({Value::String(tag)}), Value()})};
}

// Does what a system's addTag or removeTag does to a row, without the rest of its step. That is
// fair to EnTT, which writes no record; but with no record, the caller must remove what it adds.
void ChangeByHandle(const std::vector<RowRef>& rows, int tag, bool add) {
  constexpr size_t kLookahead = 16;
  StepContext context;
  for (size_t next = 0; next < rows.size(); ++next) {
    const RowRef& coming = rows[std::min(next + kLookahead, rows.size() - 1)];
    coming.table->Prefetch(coming.handle.row);
    const RowRef& ref = rows[next];
    context.Begin(ref.row(), {}, 0);
    context.BufferTagChanges();
    add ? context.AddTag(tag) : context.RemoveTag(tag);
    context.ApplyBufferedTagChanges();
    ref.table->NoteTags(ref.handle.row);
  }
}

void MeasureByHandle(WorkerThread& worker, Value& figures) {
  std::vector<RowRef> rows;
  for (Shard& shard : worker.partition().shards()) {
    shard.ForEachRow([&](const RowRef& ref) { rows.push_back(ref); });
  }
  const int tag = rows.front().row().layout().tags.Find("Burning");
  std::mt19937 random(1);
  for (const bool add : {true, false}) {
    std::ranges::shuffle(rows, random);
    figures.Set(add ? "addNanoseconds" : "removeNanoseconds",
                Value::Number(Nanoseconds([&] { ChangeByHandle(rows, tag, add); }) /
                              static_cast<double>(rows.size())));
  }
}

}  // namespace

Value MeasureTags(const std::string& path, int count) {
  HiveOptions options;
  options.manual_clock = true;
  Fleet fleet(options);
  fleet.Create(fleet.Put(path), "npc", 0, count);
  const auto ids_where = [&](auto is_wanted) {
    std::vector<std::string> ids;
    for (int number = 0; number < count; ++number) {
      if (is_wanted(number)) ids.push_back(absl::StrCat("npc-", number));
    }
    std::ranges::shuffle(ids, std::mt19937(1));
    return ids;
  };
  fleet.Send(ids_where([](int number) { return number % 10 < 3; }), AddTagCommand("Poison"), 1);
  fleet.Send(ids_where([](int number) { return number / 10 % 10 < 3; }), AddTagCommand("Confusion"),
             1);

  Value figures = Value::Object();
  const auto note = [&](absl::string_view name, double number) {
    figures.Set(name, Value::Number(number));
  };
  int64_t matches = 0;
  const Filter poisoned_only = {.with_tags = {"Poison"}, .without_tags = {"Confusion"}};
  note("queryMilliseconds", Nanoseconds([&] { matches = fleet.Count(poisoned_only).total; }) / 1e6);
  note("matches", static_cast<double>(matches));
  Require(fleet.hive().workers().OnEveryWorker(
      [&](WorkerThread& worker, int) { MeasureByHandle(worker, figures); }));

  const std::vector<std::string> all = ids_where([](int) { return true; });
  note("commandsPerSecond",
       1e9 * count / Nanoseconds([&] { fleet.Send(all, AddTagCommand("Flicker"), 1); }));
  constexpr int kTicks = 6;
  note("stepNanoseconds",
       Nanoseconds([&] { fleet.Advance(kTicks * kSecond / 60); }) / kTicks / count);
  return figures;
}

}  // namespace statehive::bench
