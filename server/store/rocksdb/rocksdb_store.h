// The store in a folder on a local disk. store.h says which calls may overlap.
#ifndef STATEHIVE_SERVER_STORE_ROCKSDB_ROCKSDB_STORE_H_
#define STATEHIVE_SERVER_STORE_ROCKSDB_ROCKSDB_STORE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/store/store.h"

namespace statehive {

// Makes the folder if need be. FAILED_PRECONDITION when another process has it or it holds
// something else, and DATA_LOSS when it is damaged anywhere but in its last write.
absl::StatusOr<std::unique_ptr<Store>> OpenRocksDbStore(const std::string& folder);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_STORE_ROCKSDB_ROCKSDB_STORE_H_
