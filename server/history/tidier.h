// Keeps the archive small and quick to search: it merges segments, drops what has expired or been
// purged, and makes room fairly. In a cluster, the node that serves shard 0 does it.
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_HISTORY_TIDIER_H_
#define STATEHIVE_SERVER_HISTORY_TIDIER_H_

#include <atomic>

#include "server/history/manifest.h"

namespace statehive {

class Tidier {
 public:
  // Long work ends early once `stopping` is set.
  Tidier(Hive& hive, const std::atomic<bool>& stopping) : hive_(hive), stopping_(stopping) {}

  // Does one job, given a fresh manifest. Gives whether there may be another.
  absl::StatusOr<bool> Step(Manifest manifest);

 private:
  void MakeRoom(Manifest& manifest) const;
  // The time of the newest purge that it is time to carry out, or -1.
  Micros DuePurges(const Manifest& manifest) const;
  // Segments that are next to each other. Empty if none needs it.
  absl::Span<const Segment> ChooseMerge(const Manifest& manifest) const;
  absl::Status Merge(Manifest& manifest, std::vector<Segment> inputs);
  // Applies `change` to the newest manifest, as long as the merge is still this node's.
  absl::Status WriteForMerge(Manifest& manifest, const std::vector<Blob>& blobs,
                             absl::FunctionRef<void(Manifest&)> change);
  absl::Status DeleteGarbage(Manifest& manifest);
  absl::Status Scrub(Manifest& manifest);

  Hive& hive_;
  const std::atomic<bool>& stopping_;
};

// How long after a purge the journal is trimmed past it.
Micros PurgeDelay(const Retention& retention);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_TIDIER_H_
