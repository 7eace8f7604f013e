// Converts a census to a GetStatsResponse. These functions keep no state.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_STATS_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_STATS_H_

#include "server/query/census.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {

void FillStats(const Census& census, const Clock& clock, bool by_version,
               v1::GetStatsResponse& out);
// Adds the figures of another node.
void AddStats(const v1::GetStatsResponse& other, v1::GetStatsResponse& total);
// For a token with a scope: takes out the figures that others have added to.
void WithholdSharedStats(v1::GetStatsResponse& stats);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_STATS_H_
