// Where each shard is served, as of one moment.
#ifndef STATEHIVE_SERVER_DISPATCH_ROUTES_H_
#define STATEHIVE_SERVER_DISPATCH_ROUTES_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "engine/world/scan.h"

namespace statehive {

using ScanDone = absl::AnyInvocable<void(absl::StatusOr<ScanResult>)>;

// The way to another node. No call blocks, and the node takes them in the order that they are made.
// Thread-safe.
class Peer {
 public:
  virtual ~Peer() = default;
  // Fills in the share's results. After an error, its commands may or may not have been applied.
  virtual void Run(const BatchShare& share, Journal::Done done) = 0;
  virtual void Scan(int shard, const ScanRequest& request, ScanDone done) = 0;
  virtual void Post(const MessageBatch& messages) = 0;  // It may be lost.
};

struct Routes {
  int64_t version = 0;
  // A number below the count of workers is one of those; the rest count on through `peers`.
  std::vector<uint16_t> place_of_shard;
  std::vector<std::shared_ptr<Peer>> peers;  // Null for the place of shards that no node serves.
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_ROUTES_H_
