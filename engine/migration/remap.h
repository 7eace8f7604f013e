// Carries an instance over to another layout. It serves both a migration to another version and a
// store that an older compiler laid out.
#ifndef STATEHIVE_ENGINE_MIGRATION_REMAP_H_
#define STATEHIVE_ENGINE_MIGRATION_REMAP_H_

#include "absl/status/statusor.h"
#include "engine/migration/correspondence.h"

namespace statehive {

// Writes into `context`'s row whatever of `old` has a counterpart there. It fails when an active
// state has none, or when something that is in use could be more than one thing there.
absl::StatusOr<Additions> Remap(RowView old, const Correspondence& matches, StepContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_MIGRATION_REMAP_H_
