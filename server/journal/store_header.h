// The header that identifies a store and its format, and helpers for reading blobs.
//
// These functions keep no state.
#ifndef STATEHIVE_SERVER_JOURNAL_STORE_HEADER_H_
#define STATEHIVE_SERVER_JOURNAL_STORE_HEADER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/store/store.h"

namespace statehive {

// Raise this, and teach recovery the old one, whenever stored bytes change their meaning.
inline constexpr uint64_t kFormatVersion = 2;

struct StoreHeader {
  static constexpr absl::string_view kKey = "header";

  // For a new store.
  static StoreHeader Make(int shard_count);
  // FAILED_PRECONDITION when it is of a newer release.
  static absl::StatusOr<StoreHeader> Decode(absl::string_view bytes);
  Blob ToBlob(uint64_t format = kFormatVersion) const;

  uint64_t store_id = 0;  // Tells the resume tokens of one store from those of another.
  int shard_count = 0;
};

absl::StatusOr<std::optional<std::string>> ReadBlob(Store& store, absl::string_view key);
// The first blob with the prefix whose key is not below `from`.
absl::StatusOr<std::optional<Blob>> ReadNextBlob(Store& store, absl::string_view prefix,
                                                 std::string from);
absl::StatusOr<std::vector<Blob>> ReadAllBlobs(Store& store, absl::string_view prefix);
absl::StatusOr<bool> IsEmpty(Store& store);
// A new header if the store is empty.
absl::StatusOr<StoreHeader> ReadHeader(Store& store, int shard_count_if_new);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_STORE_HEADER_H_
