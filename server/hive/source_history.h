// What the store remembers of a definition's content besides its versions, so that --definitions
// can tell a file that is new from one that it has seen.
//
// Nothing here has shared state.
#ifndef STATEHIVE_SERVER_HIVE_SOURCE_HISTORY_H_
#define STATEHIVE_SERVER_HIVE_SOURCE_HISTORY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/loader.h"
#include "server/store/store.h"

namespace statehive {

// Hashes the files' bytes, but not their paths.
uint64_t HashContent(const DefinitionSource& source);

// Shortens absolute paths to what the files need to find each other, so that the client's own
// folders are not stored.
DefinitionSource WithoutLocalFolders(DefinitionSource source);

struct SourceHistory {
  static constexpr absl::string_view kKeyPrefix = "source/";

  // Empty if the store has none for that definition.
  static absl::StatusOr<SourceHistory> Read(Store& store, absl::string_view name);
  Blob ToBlob(absl::string_view name) const;

  // Both are from HashContent.
  uint64_t last_in_folder = 0;  // What --definitions last found; 0 for nothing.
  std::vector<uint64_t> deleted;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_SOURCE_HISTORY_H_
