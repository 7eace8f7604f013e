// The Cluster of a server that has its store to itself. Thread-safe.
#ifndef STATEHIVE_SERVER_HIVE_SINGLE_SERVER_H_
#define STATEHIVE_SERVER_HIVE_SINGLE_SERVER_H_

#include <utility>
#include <vector>

#include "server/hive/cluster.h"
#include "server/journal/countdown.h"
#include "server/journal/journal.h"

namespace statehive {

class SingleServer final : public Cluster {
 public:
  SingleServer(Catalog& catalog, Journal& journal) : catalog_(catalog), journal_(journal) {}

  absl::Status Join() override { return absl::OkStatus(); }
  void Leave() override {}
  int CountDamagedShards() const override { return 0; }
  absl::StatusOr<int64_t> SyncCatalog() override { return 0; }

  absl::Status StoreDefinitions(int64_t, const CatalogChange& change) override {
    if (change.blobs.empty()) return absl::OkStatus();
    absl::Status stored =
        Await([&](Journal::Done done) { journal_.PutBlobs(change.blobs, std::move(done)); });
    if (!stored.ok()) return stored;
    catalog_.Publish(change.definitions, change.rollouts);
    return absl::OkStatus();
  }

  absl::Status SetClosedDefinitions(const std::vector<int>& ids) override {
    catalog_.SetClosed(ids);
    return absl::OkStatus();
  }

 private:
  Catalog& catalog_;
  Journal& journal_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_SINGLE_SERVER_H_
