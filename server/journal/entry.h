// The header of a journal entry, and a walk over its records. Nothing here has shared state.
#ifndef STATEHIVE_SERVER_JOURNAL_ENTRY_H_
#define STATEHIVE_SERVER_JOURNAL_ENTRY_H_

#include <cstddef>

#include "engine/base/duration.h"
#include "engine/value/bytes.h"
#include "server/store/store.h"

namespace statehive {

// An entry is the time of its commit, in this many bytes, and then records.
inline constexpr size_t kEntryHeaderBytes = 8;
inline Micros TimeOfEntry(const JournalEntry& entry) {
  return static_cast<Micros>(ByteReader(*entry.bytes).Word());
}
inline ByteReader RecordsOf(const JournalEntry& entry) {
  ByteReader in(*entry.bytes);
  in.Word();
  return in;
}

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_ENTRY_H_
