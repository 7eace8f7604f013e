// Reads whole shards, on this node or on others.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_DISPATCH_SCANNER_H_
#define STATEHIVE_SERVER_DISPATCH_SCANNER_H_

#include <vector>

#include "server/dispatch/routes.h"
#include "server/dispatch/worker_pool.h"

namespace statehive {

class Scanner {
 public:
  Scanner(WorkerPool& workers, RouteTable& routes) : workers_(workers), routes_(routes) {}

  // Reads the shards side by side, wherever they are, and blocks until what it saw is durable.
  absl::StatusOr<std::vector<ScanResult>> Scan(absl::Span<const int> shards,
                                               const ScanRequest& request);
  // UNAVAILABLE unless this node serves the shard. `request` must last until `done` is called.
  void ScanHere(int shard, const ScanRequest& request, ScanDone done);

 private:
  WorkerPool& workers_;
  RouteTable& routes_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_SCANNER_H_
