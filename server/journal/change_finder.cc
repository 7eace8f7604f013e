#include "server/journal/change_finder.h"

#include <vector>

namespace statehive {

bool FindChanges(Journal& journal, const Catalog& catalog, absl::string_view id, Result& result) {
  constexpr size_t kReadBytes = 64 << 10;
  // Only other threads' and nodes' commits lie between the position and the changes.
  constexpr Position kFarthest = 64 << 20;
  Result::Details& details = *result.details;
  DefinitionCache definitions(catalog);
  StoredChange change;
  std::string found;
  int64_t wanted = result.revision - details.change_count + 1;
  for (Position next = details.changes_from; next < details.changes_from + kFarthest;) {
    const absl::StatusOr<std::vector<JournalEntry>> entries = journal.Read(next, kReadBytes);
    if (!entries.ok() || entries->empty()) return false;
    for (const JournalEntry& entry : *entries) {
      for (ByteReader in(absl::string_view(*entry.bytes).substr(kEntryHeaderBytes)); !in.empty();) {
        const absl::string_view from_here = in.rest();
        const Record record = ReadRecord(in);
        if (!record.is_change() || record.instance_id() != id ||
            !change.ReadState(record, definitions) ||
            change.after_row.view().revision() != wanted) {
          continue;
        }
        found.append(from_here.data(), from_here.size() - in.rest().size());
        if (wanted++ < result.revision) continue;
        details.records = std::move(found);
        return true;
      }
      next = entry.end();
    }
  }
  return false;
}

}  // namespace statehive
