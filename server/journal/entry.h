// The headers of journal entries and of checkpoints. Nothing here has shared state.
#ifndef STATEHIVE_SERVER_JOURNAL_ENTRY_H_
#define STATEHIVE_SERVER_JOURNAL_ENTRY_H_

#include <cstddef>
#include <string>

#include "absl/strings/str_cat.h"
#include "engine/base/duration.h"
#include "engine/value/bytes.h"
#include "server/store/store.h"

namespace statehive {

// An entry is the time of its commit, in this many bytes, and then records.
inline constexpr size_t kEntryHeaderBytes = 8;
inline Micros TimeOfEntry(const JournalEntry& entry) {
  return static_cast<Micros>(ByteReader(*entry.bytes).Word());
}

// A checkpoint's bytes are a position, a time, and records.
inline constexpr absl::string_view kCheckpointPrefix = "checkpoint/";
inline std::string CheckpointKey(int shard) { return absl::StrCat(kCheckpointPrefix, shard); }

struct CheckpointInfo {
  Position position = 0;  // The checkpoint holds all that earlier entries did to its shard.
  size_t bytes = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_ENTRY_H_
