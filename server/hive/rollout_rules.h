// What a put, a verdict and a delete may do, given a definition's rollouts. A refusal is
// FAILED_PRECONDITION, and says what to do instead.
//
// These functions keep no state. The catalog must not change while one runs.
#ifndef STATEHIVE_SERVER_HIVE_ROLLOUT_RULES_H_
#define STATEHIVE_SERVER_HIVE_ROLLOUT_RULES_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "engine/records/catalog.h"

namespace statehive {

enum class Verdict : uint8_t { kPromote, kRollBack };

// The stable version or the canary, if it has the content of `source`, or else null.
DefinitionPtr FindCurrent(const Catalog& catalog, absl::string_view name,
                          const DefinitionSource& source);

absl::Status CheckNoRollout(const Catalog& catalog, absl::string_view name);
// Refuses the content of a canary that was withdrawn in favour of today's stable version.
absl::Status CheckNotWithdrawn(const Catalog& catalog, absl::string_view name,
                               const DefinitionSource& source);
// A canary needs a stable version beside it. Any other new version must pass the two checks above,
// so that a program which puts its files at every start neither ends a trial nor undoes a rollback.
absl::Status CheckNewVersion(const Catalog& catalog, absl::string_view name,
                             const DefinitionSource& source, bool is_canary);
// Refuses to delete one of a rollout's two versions, or the last that is not withdrawn.
absl::Status CheckSpare(const Catalog& catalog, absl::string_view name, int version);

// Withdraws the canary that `version` replaces.
Rollout WithCanary(Rollout rollout, int version, uint32_t share);
// `canary` is as for Definitions::FinishRollout.
absl::StatusOr<Rollout> AfterVerdict(const Catalog& catalog, absl::string_view name,
                                     Verdict verdict, int canary);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_ROLLOUT_RULES_H_
