#ifndef STATEHIVE_SERVER_HIVE_OPTIONS_H_
#define STATEHIVE_SERVER_HIVE_OPTIONS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/base/duration.h"
#include "engine/step/nodes.h"
#include "engine/step/trail.h"
#include "engine/time/clock.h"

namespace statehive {

class Cluster;
class Hive;

inline constexpr int kMaxShards = 256;

// How much history to keep. Whichever bound is reached first applies.
struct Retention {
  Micros age = kNever;
  uint64_t bytes = UINT64_MAX;
};

// Reads `24h`, `1GiB` or `24h,1GiB`.
absl::StatusOr<Retention> ParseRetention(absl::string_view text);
// Reads `512MiB`, `2GB` and the like.
absl::StatusOr<uint64_t> ParseByteSize(absl::string_view text);

enum class LogLevel : uint8_t { kInfo, kWarning, kError };

struct HiveOptions {
  int threads = 1;
  int shards = 64;  // For a new store; an old one keeps its own count.
  int tick_rate = 60;
  bool manual_clock = false;
  bool sleep = true;  // Whether to skip the ticks that could change nothing.
  // The time that clients should see. It may jump. The manual clock does not use it.
  std::function<Micros()> wall_time = WallMicros;
  Retention retention = {24 * 3600 * kSecond, uint64_t{1} << 30};
  Micros dedup_window = 600 * kSecond;
  size_t dedup_bytes = size_t{1} << 30;
  size_t max_queued_commands = 1'000'000;
  int64_t max_instances = 100'000'000;
  // A limit on resident memory. The runtime's other budgets are shares of it.
  uint64_t max_memory = UINT64_MAX;
  // For tests, which cannot choose what their process uses. By default the system is asked.
  std::function<uint64_t()> resident_bytes;
  Micros stuck_after =
      10 * kSecond;  // A worker that is busy with one thing for this long is stuck.
  NodeRegistry nodes;
  // Gets what an operator should know, a line at a time, on any thread.
  std::function<void(LogLevel, absl::string_view line)> log = [](LogLevel, absl::string_view) {};
  // Gets the reasoning behind each step, a line at a time, on the worker threads.
  std::function<void(absl::string_view line)> explain;
  Trail* trail = nullptr;  // With `explain` and one thread: gathers what the steps reach.
  // Told when the store has failed or a worker is stuck, and with OK when the runtime serves again.
  std::function<void(const absl::Status&)> on_health_change;
  // Needed with a shared store. It is called for each hive, which is as yet empty and stopped.
  std::function<std::unique_ptr<Cluster>(Hive&)> make_cluster;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_OPTIONS_H_
