// The settings of a server, apart from its store and its network.
//
// They do not change once the server runs, so threads can share them.
#ifndef STATEHIVE_SERVER_HIVE_OPTIONS_H_
#define STATEHIVE_SERVER_HIVE_OPTIONS_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "engine/instances/options.h"
#include "os/clocks.h"
#include "os/memory.h"
#include "server/journal/retention.h"

namespace statehive {

class Cluster;
class Hive;
class Keeper;
class ShardHost;

enum class LogLevel : uint8_t { kInfo, kWarning, kError };

// `shards` is only for a new store; an old one keeps its own count.
struct HiveOptions : WorldOptions {
  HiveOptions() {
    shards = 64;
    resident_bytes = ResidentBytes;
  }

  bool manual_clock = false;
  // The time that clients should see. It may jump. The manual clock does not use it.
  std::function<Micros()> wall_time = WallMicros;
  Retention retention = {24 * 3600 * kSecond, uint64_t{1} << 30};
  // A worker thread that is busy with one thing for this long counts as stuck.
  Micros stuck_after = 10 * kSecond;
  // Gets what an operator should know, a line at a time, on any thread.
  std::function<void(LogLevel, absl::string_view line)> log = [](LogLevel, absl::string_view) {};
  // Told when the store has failed or a worker thread is stuck, and with OK when that is over.
  std::function<void(const absl::Status&)> on_health_change;
  // Needed with a shared store. It is called for each hive, before that has started.
  std::function<std::unique_ptr<Cluster>(ShardHost&)> make_cluster;
  // Without it the only history is the journal. It is called for each hive, once that has joined.
  std::function<std::unique_ptr<Keeper>(Hive&)> make_keeper;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_OPTIONS_H_
