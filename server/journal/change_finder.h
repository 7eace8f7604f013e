// Reads a duplicate's changes back from the journal, since a remembered result holds only their
// position. Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_CHANGE_FINDER_H_
#define STATEHIVE_SERVER_JOURNAL_CHANGE_FINDER_H_

#include "engine/records/catalog.h"
#include "engine/world/command.h"
#include "server/journal/journal.h"

namespace statehive {

// Fills in the result's records. Returns false if the changes are not yet durable, or are past the
// retention.
bool FindChanges(Journal& journal, const Catalog& catalog, absl::string_view id, Result& result);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_CHANGE_FINDER_H_
