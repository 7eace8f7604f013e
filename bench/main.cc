// Measures the runtime in process, and prints one JSON object. bench/run.py drives it.
//
//   statehive-bench events FILE EVENT INSTANCES ROUNDS
//   statehive-bench memory FILE INSTANCES
//   statehive-bench ticks FILE INSTANCES SECONDS [SLEEPER_FILE SLEEPERS]
//   statehive-bench idle FILE INSTANCES SECONDS
//   statehive-bench tags FILE INSTANCES

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "bench/fleet.h"
#include "bench/tags.h"
#include "engine/value/json.h"

namespace statehive::bench {
namespace {

HiveOptions OnEveryCore() {
  HiveOptions options;
options.threads = static_cast<int>(std::thread::hardware_concurrency());
return options;
}

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }



Value Figure(absl::string_view name, double number) {
  Value figures = Value::Object();
  figures.Set(name, Value::Number(number));
  return figures;
}

Value MeasureEvents(const std::string& path, const std::string& event, int count, int rounds) {
  Fleet fleet(OnEveryCore());
  fleet.Create(fleet.Put(path), "machine", 0, count);
  std::vector<std::string> ids(count);
  for (int number = 0; number < count; ++number) ids[number] = absl::StrCat("machine-", number);
  // Visiting instances in order of creation would flatter the caches.
  std::ranges::shuffle(ids, std::mt19937(1));
  const Micros started = SteadyMicros();
  const double cpu_before = CpuSeconds();
  fleet.Send(ids, {.kind = Command::Kind::kEvent, .name = event}, rounds);
  const double events = static_cast<double>(count) * rounds;
  Value figures = Figure("eventsPerSecond", events / ToSeconds(SteadyMicros() - started));
  figures.Set("cpuNanoseconds", Value::Number((CpuSeconds() - cpu_before) * 1e9 / events));
  Value states = Value::Object();
  for (const auto& [state, instances] : fleet.Count({}).by_leaf) {
    states.Set(state, Value::Number(static_cast<double>(instances)));
  }
  figures.Set("states", states);
  return figures;
}

// The second half pays for nothing that the process needs only once.
Value MeasureMemory(const std::string& path, int count) {
  HiveOptions options = OnEveryCore();
  options.manual_clock = true;
  Fleet fleet(options);
  const std::string definition = fleet.Put(path);
  const int half = count / 2;
  fleet.Create(definition, "light", 0, half);
  fleet.Advance(kSecond / 10);
  const auto before = static_cast<double>(ResidentBytes());
  fleet.Create(definition, "light", half, half);
  fleet.Advance(kSecond / 10);
  return Figure("bytesPerInstance", (static_cast<double>(ResidentBytes()) - before) / half);
}

// All that the process spends, timers, transitions and records included, over the ticks.
Value MeasureTicks(const std::string& path, int count, int seconds, const std::string& sleeper_path,
                   int sleepers) {
  HiveOptions options;
options.manual_clock = true;
  Fleet fleet(options);
  const std::string definition = fleet.Put(path);
  fleet.Create(definition, "npc", 0, count);
  if (sleepers > 0) fleet.Create(fleet.Put(sleeper_path), "sleeper", 0, sleepers);
  fleet.Advance(kSecond);
  const double cpu_before = CpuSeconds();
  fleet.Advance(seconds * kSecond);
  const double cpu = CpuSeconds() - cpu_before;
  if (fleet.Count({.definition = definition, .status = RunStatus::kRunning}).total != count) {
    Require(absl::InternalError("some instances stopped running"));
  }
  return Figure("tickNanoseconds", cpu * 1e9 / count / seconds / options.tick_rate);
}

Value MeasureIdle(const std::string& path, int count, int seconds) {
  Fleet fleet(OnEveryCore());
  fleet.Create(fleet.Put(path), "sleeper", 0, count);
  absl::SleepFor(absl::Milliseconds(500));  // Each takes one tick to find that it can sleep.
  const double cpu_before = CpuSeconds();
  absl::SleepFor(absl::Seconds(seconds));
  return Figure("percentOfACore", (CpuSeconds() - cpu_before) * 100 / seconds);
}

Value Measure(std::vector<std::string> words) {
  words.resize(6, "0");
  const auto number = [&](size_t position) { return std::stoi(words[position]); };
  if (words[0] == "events") return MeasureEvents(words[1], words[2], number(3), number(4));
  if (words[0] == "memory") return MeasureMemory(words[1], number(2));
  if (words[0] == "ticks") return MeasureTicks(words[1], number(2), number(3), words[4], number(5));
  if (words[0] == "idle") return MeasureIdle(words[1], number(2), number(3));
  if (words[0] == "tags") return MeasureTags(words[1], number(2));
  Require(absl::InvalidArgumentError("the measurements are events, memory, ticks, idle and tags"));
  return {};
}

}  // namespace
}  // namespace statehive::bench

int main(int argc, char** argv) {
  std::cout << statehive::ToJson(statehive::bench::Measure({argv + 1, argv + argc})) << '\n';
  return EXIT_SUCCESS;
}
