// A subscription as it is stored. It is one blob, which is only ever swapped, so any node can serve
// any of its members, and nothing about it is lost with a node.
//
// Instances fall into lanes by their ids. Each lane has a position up to which its changes are
// acknowledged, and is with at most one member at a time, which keeps each instance's order.
//
// A Subscription is a plain copy, with no locking.
#ifndef STATEHIVE_SERVER_HISTORY_SUBSCRIPTION_H_
#define STATEHIVE_SERVER_HISTORY_SUBSCRIPTION_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/hive/hive.h"
#include "server/query/watch.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {

inline constexpr int kLanes = 64;
using LaneSet = uint64_t;  // A bit for each.
inline int LaneOfId(absl::string_view id) { return static_cast<int>(HashId(id) >> 58); }

struct Subscription {
  enum class Health : uint8_t { kSound, kBroken, kDeleted };  // The numbers are stored.
  struct Member {
    uint64_t id = 0;
    uint64_t turn = 0;  // The receipt that it will bring next has this.
    uint64_t call = 0;  // Tells its latest call from an earlier try.
    Micros lease_end = 0;
    LaneSet lanes = 0;
  };

  static constexpr absl::string_view kPrefix = "reader/subscription/";
  // NOT_FOUND if there is none within `scope`. One that is being deleted is given.
  static absl::StatusOr<Subscription> Read(Hive& hive, absl::string_view name,
                                           const AccessScope* scope = nullptr);
  static absl::StatusOr<std::vector<Subscription>> ReadAll(Hive& hive);
  // Stores it, with the other blobs. ABORTED if it has changed since it was read.
  absl::Status Write(Hive& hive, std::vector<Blob> blobs = {});

  // The oldest position that any of these lanes has yet to acknowledge.
  Position OldestOf(LaneSet lanes) const;
  // From here on its changes are only in the journal.
  Position journal_from() const { return std::max(spilled_to, OldestOf(~LaneSet{0})); }
  uint64_t max_backlog_bytes() const;
  // Of the chunks of its backlog. A chunk's key has the position at which it ends.
  std::string BacklogPrefix() const;
  std::string BacklogKey(Position end) const;
  // Watches for its changes from `from` on. `hive` must outlive the watch.
  absl::StatusOr<std::unique_ptr<Watch>> WatchFrom(Hive& hive, Position from) const;

  v1::Subscription settings;
  uint64_t id = 0;  // Tells it from an earlier one of that name.
  Health health = Health::kSound;
  Position spilled_to = 0;  // The backlog has all its changes from before this.
  uint64_t backlog_bytes = 0;
  std::array<Position, kLanes> acknowledged{};
  std::vector<Member> members;

  std::string stored;  // Its bytes when it was read or written.
};

// Writes a change as a subscriber gets it: the bytes of a Change.
void WriteDelivery(const StoredChange& change, bool left_filter, const Clock& clock,
                   ByteWriter& out);

// For a caller with a `scope`, there are only the subscriptions whose own scopes lie within that.
absl::Status PutSubscription(Hive& hive, v1::Subscription settings,
                             const AccessScope* scope = nullptr);
absl::Status DeleteSubscription(Hive& hive, absl::string_view name,
                                const AccessScope* scope = nullptr);
// Deletes the backlog of one that is marked as deleted, and then the subscription itself.
absl::Status FinishDeleting(Hive& hive, const Subscription& deleted);
absl::Status ListSubscriptions(Hive& hive, v1::ListSubscriptionsResponse& response,
                               const AccessScope* scope = nullptr);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_SUBSCRIPTION_H_
