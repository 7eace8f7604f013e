// The settings of a world. They do not change once it is made, so worlds can share them.
#ifndef STATEHIVE_ENGINE_INSTANCES_OPTIONS_H_
#define STATEHIVE_ENGINE_INSTANCES_OPTIONS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "engine/base/duration.h"
#include "engine/step/nodes.h"
#include "engine/step/trail.h"

namespace statehive {

class Fences;
class StepObserver;

inline constexpr int kMaxShards = 256;

struct WorldOptions {
  int threads = 1;  // A server has one world per thread; they split the limits below evenly.
  int shards = 1;
  int tick_rate = 60;
  bool sends = true;  // If false, what instances send and spawn goes nowhere.
  bool sleep = true;  // Whether to skip the ticks that could change nothing.
  Micros dedup_window = 600 * kSecond;
  size_t dedup_bytes = size_t{1} << 30;
  size_t max_queued_commands = 1'000'000;
  size_t piece_bytes = 256 << 10;  // About how large the pieces of a checkpoint are.
  int64_t max_instances = 100'000'000;
  // A limit on what `resident_bytes` gives. The other budgets for memory are shares of it.
  uint64_t max_memory = UINT64_MAX;
  std::function<uint64_t()> resident_bytes;
  NodeRegistry nodes;
  // Gets the reasoning behind each step, a line at a time, on the thread that drives the world.
  std::function<void(absl::string_view line)> explain;
  Trail* trail = nullptr;  // Gathers the states and transitions that steps reach.
  Probe* probe = nullptr;
  bool by_hand = false;  // Its owner fires the timers, ticks, and delivers the messages.
  // Sees each step as it is kept. The world then writes no records, which makes it quicker and
  // smaller. It ignores `max_memory`, and a tick that changes only variables takes no revision.
  StepObserver* observer = nullptr;
  // Gives the present fences, or null if there are none. Call Partition::FollowFences after a
  // change.
  std::function<std::shared_ptr<Fences>()> fences = [] { return nullptr; };
  // Hears of each command or message that a scope has stopped. `caller` is a token's name, if any.
  std::function<void(absl::string_view caller, absl::string_view what, const absl::Status& why)>
      on_refusal = [](absl::string_view, absl::string_view, const absl::Status&) {};
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_OPTIONS_H_
