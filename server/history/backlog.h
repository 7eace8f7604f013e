// Moves a subscription's changes out of the journal before that is trimmed, and drops them once
// they are acknowledged. A subscriber that keeps within the retention never has a backlog.
//
// A chunk of a backlog is compressed. For each change it has a varint position, a byte lane, and a
// text with the bytes of its Change.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_HISTORY_BACKLOG_H_
#define STATEHIVE_SERVER_HISTORY_BACKLOG_H_

#include "server/history/subscription.h"

namespace statehive {

// Does a bounded amount for one subscription. Gives whether there is more to do at once.
absl::StatusOr<bool> TendBacklog(Hive& hive, Subscription subscription);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_BACKLOG_H_
