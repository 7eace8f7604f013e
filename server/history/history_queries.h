// Answers the questions about one instance's past. Thread-safe. These calls block.
#ifndef STATEHIVE_SERVER_HISTORY_HISTORY_QUERIES_H_
#define STATEHIVE_SERVER_HISTORY_HISTORY_QUERIES_H_

#include <string>

#include "absl/status/statusor.h"
#include "server/hive/hive.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {

// Writes the bytes of a ReadHistoryResponse to `out`.
absl::Status ReadHistory(Hive& hive, const v1::ReadHistoryRequest& request, ByteWriter& out,
                         const AccessScope* scope = nullptr);
absl::Status ExplainChange(Hive& hive, const v1::ExplainChangeRequest& request,
                           v1::ExplainChangeResponse& response, const AccessScope* scope = nullptr);
// Runs the instance's history of the last `duration` on the version that `migration` names. Gives
// where it would have gone otherwise, or an empty text.
absl::StatusOr<std::string> RehearseMigration(Hive& hive, absl::string_view id,
                                              const Command& migration, Micros duration,
                                              const AccessScope* scope = nullptr);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_HISTORY_QUERIES_H_
