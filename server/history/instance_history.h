// Reads what is kept of one instance's history, from the journal and from the archive.
//
// Thread-safe. These calls block.
#ifndef STATEHIVE_SERVER_HISTORY_INSTANCE_HISTORY_H_
#define STATEHIVE_SERVER_HISTORY_INSTANCE_HISTORY_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/history/item.h"
#include "server/hive/hive.h"

namespace statehive {

// Visits the items newest first, until `visit` gives false. There may be gaps between them.
// With a `scope`, it passes over those from when the id had a definition outside that.
absl::Status WalkHistory(Hive& hive, absl::string_view id, const AccessScope* scope,
                         absl::FunctionRef<bool(Item&&)> visit);

// An item, read. It cannot be copied, since its views point into itself.
struct ReadItem {
  // Null if it is damaged, or its definition is forgotten.
  static std::unique_ptr<ReadItem> Of(const Item& item, DefinitionCache& definitions);

  RecordKind kind = RecordKind::kState;
  std::string record;
  StoredChange change;  // Of a state, it has only the row.
  Refusal refusal;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_INSTANCE_HISTORY_H_
