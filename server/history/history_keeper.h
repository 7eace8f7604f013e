// Runs the work that outlasts the journal, each kind on a thread of its own so that none holds up
// another: archiving, tidying the archive, and the backlogs of subscriptions.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_HISTORY_HISTORY_KEEPER_H_
#define STATEHIVE_SERVER_HISTORY_HISTORY_KEEPER_H_

#include <memory>
#include <string>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "server/hive/hive.h"

namespace statehive {

// For HiveOptions::make_keeper.
std::unique_ptr<Keeper> MakeHistoryKeeper(Hive& hive);

// For the metrics.
struct HistoryFigures {
  struct OfDefinition {
    Micros age = 0;  // Of its oldest change that is kept.
    double archived_bytes = 0;
  };

  Micros journal_age = 0;
  absl::btree_map<std::string, OfDefinition> definitions;
};
absl::StatusOr<HistoryFigures> MeasureHistory(Hive& hive);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_HISTORY_KEEPER_H_
