// The step that moves an instance to another version of its definition.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_MIGRATE_H_
#define STATEHIVE_ENGINE_LIFECYCLE_MIGRATE_H_

#include "engine/lifecycle/tag_driver.h"
#include "engine/migration/correspondence.h"
#include "engine/step/machine.h"

namespace statehive {

// Fills the clear row of `context` from `old`, then sets `variables`. Runs no entry or exit action.
// Fails the step if the instance has no place in `machine`.
void MigrateInstance(const Machine& machine, StepContext& context, TagDriver& tags, RowView old,
                     const Correspondence& matches, const Value& variables);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_MIGRATE_H_
