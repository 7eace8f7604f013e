// The limit that watches and waits have together.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_WATCH_ROOM_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_WATCH_ROOM_H_

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "server/rpc/handlers/handlers.h"

namespace statehive {

// The call must have been counted already.
inline absl::Status CheckRoomToWatch(const Call& call) {
  constexpr int64_t kBytesWhenIdle = 32 << 10;  // With gRPC's share, and a margin.
  constexpr int64_t kLeastLimit = 4000;
  const auto limit = std::max(
      kLeastLimit, static_cast<int64_t>(call.hive->options().max_memory / 4 / kBytesWhenIdle));
  const int64_t count = call.stats.watchers + call.stats.waits;
  if (count > limit) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server has its limit of ", limit,
                     " watchers and waits; share a watch, or raise --max-memory"));
  }
  // A slow watcher fills several buffers, some of them gRPC's.
  const auto bytes_when_slow = static_cast<int64_t>(8 * call.hive->feed().bytes_for_each());
  const MemoryLimit& memory = call.hive->memory();
  return memory.MayGrow(call.stats.watchers * bytes_when_slow + call.stats.waits * kBytesWhenIdle)
             ? absl::OkStatus()
             : memory.Refusal("it takes no more watchers or waits");
}

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_WATCH_ROOM_H_
