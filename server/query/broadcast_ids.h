// Batch ids for the broadcasts of a node, so that a batch for a node which fails can be sent again.
// A broadcast takes over the client id of an earlier one. Its first batches then acknowledge that
// one's last, and so the results that are remembered do not pile up.
//
// Not thread-safe, but any number may exist at once.
#ifndef STATEHIVE_SERVER_QUERY_BROADCAST_IDS_H_
#define STATEHIVE_SERVER_QUERY_BROADCAST_IDS_H_

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "engine/world/batch.h"

namespace statehive {

class BroadcastIds {
 public:
  BroadcastIds() {
    const std::lock_guard lock(mutex_);
    if (unused_.empty())
      unused_.push_back({absl::StrCat("broadcast ", absl::Uniform<uint64_t>(absl::BitGen()))});
    client_ = std::move(unused_.back());
    unused_.pop_back();
  }
  BroadcastIds(const BroadcastIds&) = delete;
  BroadcastIds& operator=(const BroadcastIds&) = delete;
  ~BroadcastIds() {
    const std::lock_guard lock(mutex_);
    unused_.push_back(std::move(client_));
  }

  // Says that no batch so far will be sent again.
  void AcknowledgeAll() { answered_through_ = client_.sequence; }
  BatchId Next() { return {client_.id, ++client_.sequence, answered_through_}; }

 private:
  struct Client {
    std::string id;
    int64_t sequence;
  };

  inline static std::mutex mutex_;  // Guards `unused_`.
  inline static std::vector<Client> unused_;
  Client client_{};
  int64_t answered_through_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_QUERY_BROADCAST_IDS_H_
