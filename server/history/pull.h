// PullChanges: takes a member's acknowledgement, gives it its share of the lanes, and reads their
// next changes. All that it knows of the member is in the subscription and in the receipt.
//
// Thread-safe. The call blocks.
#ifndef STATEHIVE_SERVER_HISTORY_PULL_H_
#define STATEHIVE_SERVER_HISTORY_PULL_H_

#include "absl/functional/function_ref.h"
#include "server/history/subscription.h"

namespace statehive {

// Writes the bytes of a PullChangesResponse to `out`.
absl::Status PullChanges(Hive& hive, const v1::PullChangesRequest& request,
                         absl::FunctionRef<bool()> is_cancelled, ByteWriter& out,
                         const AccessScope* scope = nullptr);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_PULL_H_
