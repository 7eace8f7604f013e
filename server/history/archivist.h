// Copies the history of this server's shards from the journal into the archive, before it is
// trimmed.
//
// It takes all that is of a definition with a `retention`. Of the others it takes those that write
// little. One that floods has only the journal, so it costs the archive nothing and pushes nobody
// out.
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_HISTORY_ARCHIVIST_H_
#define STATEHIVE_SERVER_HISTORY_ARCHIVIST_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "server/history/manifest.h"

namespace statehive {

class Archivist {
 public:
  explicit Archivist(Hive& hive) : hive_(hive) {}

  // Does a bounded amount. Gives whether there is more to do at once.
  absl::StatusOr<bool> Step();
  // How much of the journal is kept only because it is not archived yet.
  uint64_t bytes_behind() const;

 private:
  // What one definition may still write, and have archived.
  struct Allowance {
    bool Take(size_t bytes, Micros now);

    bool is_unlimited = false;
    int64_t used = 0;
    Micros time = 0;
    bool floods = false;
    bool was_left_out = false;  // Since the last segment.
  };

  absl::Status Begin(std::vector<int> shards);
  bool FollowsClosely() const;
  absl::Status ReadOn(Position end);
  absl::Status Take(const JournalEntry& entry, const Record& record);
  Allowance* AllowanceOf(uint64_t definition_id);
  absl::Status Flush();

  Hive& hive_;
  std::vector<int> shards_;
  std::vector<Position>
      cursors_;  // By shard, as stored. The highest value for those of other nodes.
  Position flushed_ = 0;
  Position next_ = 0;
  Position latest_cursor_ = 0;
  Micros flushed_at_ = 0;
  uint64_t catalog_generation_ = 0;
  std::optional<ItemMaker> maker_;
  absl::node_hash_map<std::string, Allowance> allowances_;  // By name.
  absl::flat_hash_map<uint64_t, Allowance*> by_id_;
  std::pair<uint64_t, Allowance*> last_allowance_ = {UINT64_MAX, nullptr};
  std::vector<Item> items_;
  size_t item_bytes_ = 0;
  absl::btree_map<uint64_t, Manifest::Purge> purges_;
};

// The shards that this server serves just now.
std::vector<int> OwnShards(const Hive& hive);
// Makes the policies those of the definitions' newest versions.
void UpdatePolicies(const Catalog& catalog, Manifest& manifest);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_ARCHIVIST_H_
