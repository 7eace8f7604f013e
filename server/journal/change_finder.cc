#include "server/journal/change_finder.h"

#include <vector>

#include "server/journal/base_reader.h"

namespace statehive {

bool FindChanges(Journal& journal, const Catalog& catalog, absl::string_view id, Result& result) {
  constexpr size_t kReadBytes = 64 << 10;
  // Only other threads' and nodes' commits lie between the position and the changes.
  constexpr Position kFarthest = 256 << 20;
  if (!journal.CatchUp().ok()) return false;
  BaseReader bases(journal, /*memory=*/4 << 20);
  Result::Details& details = *result.details;
  DefinitionCache definitions(catalog);
  StoredChange change;
  ByteWriter found;
  int64_t wanted = result.revision - details.change_count + 1;
  for (Position next = details.changes_from; next < details.changes_from + kFarthest;) {
    const absl::StatusOr<std::vector<JournalEntry>> entries = journal.Read(next, kReadBytes);
    if (!entries.ok() || entries->empty()) return false;
    for (const JournalEntry& entry : *entries) {
      for (ByteReader in = RecordsOf(entry); !in.empty();) {
        const Record record = ReadRecord(in);
        if (!record.is_change() || record.instance_id() != id ||
            !change.ReadState(record, definitions) ||
            change.after_row.view().revision() != wanted) {
          continue;
        }
        if (change.edit.has_value() && !bases.Complete(entry, definitions, change).ok())
          return false;
        if (!change.ReadStep(definitions)) return false;
        change.WriteWhole(found);
        if (wanted++ < result.revision) continue;
        details.records = found.ToString();
        return true;
      }
      next = entry.end();
    }
  }
  return false;
}

}  // namespace statehive
