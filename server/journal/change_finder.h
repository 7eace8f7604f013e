// Reads again from the journal the changes that a remembered result only refers to.
#ifndef STATEHIVE_SERVER_JOURNAL_CHANGE_FINDER_H_
#define STATEHIVE_SERVER_JOURNAL_CHANGE_FINDER_H_

#include "engine/records/catalog.h"
#include "engine/world/command.h"
#include "server/journal/journal.h"

namespace statehive {

// Fills in the result's records, and gives whether it found them all. It does not if they are not
// yet durable, or are past the retention.
bool FindChanges(Journal& journal, const Catalog& catalog, absl::string_view id, Result& result);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_CHANGE_FINDER_H_
