// Copies an instance into a row of another layout. Used by migrations, and to read rows that an
// older release laid out.
#ifndef STATEHIVE_ENGINE_MIGRATION_REMAP_H_
#define STATEHIVE_ENGINE_MIGRATION_REMAP_H_

#include "absl/status/statusor.h"
#include "engine/migration/correspondence.h"

namespace statehive {

// Copies each part of `old` that has a counterpart into the row of `context`. Fails if an active
// state has no counterpart, or if the counterpart of something in use is ambiguous.
absl::StatusOr<Additions> Remap(RowView old, const Correspondence& matches, StepContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_MIGRATION_REMAP_H_
