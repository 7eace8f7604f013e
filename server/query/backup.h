// A whole store as one stream of bytes: its definitions, its instances and its retained history.
//
// Backups may run on any thread. A restore needs the store to itself.
#ifndef STATEHIVE_SERVER_QUERY_BACKUP_H_
#define STATEHIVE_SERVER_QUERY_BACKUP_H_

#include <istream>

#include "absl/functional/function_ref.h"
#include "server/hive/hive.h"

namespace statehive {

// The hive goes on serving meanwhile, and the backup is of one moment near its end. `write` gives
// false to cancel.
absl::Status WriteBackup(Hive& hive, absl::FunctionRef<bool(absl::string_view)> write);

// `store` must be empty, and stays so unless all of `backup` is sound. The result is a store of
// its own, which refuses the resume tokens of the one that was backed up.
absl::Status RestoreBackup(std::istream& backup, Store& store);
// Replaces one shard's checkpoint with the backup's. FAILED_PRECONDITION unless the backup is of
// this store, and the journal still has all that came after, so that nothing is lost.
absl::Status RestoreCheckpoint(std::istream& backup, int shard, Store& store);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_QUERY_BACKUP_H_
