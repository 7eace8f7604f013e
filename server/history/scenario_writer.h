// Writes an instance's history as a scenario file, which holds its definition too and so runs
// anywhere. This function keeps no state.
#ifndef STATEHIVE_SERVER_HISTORY_SCENARIO_WRITER_H_
#define STATEHIVE_SERVER_HISTORY_SCENARIO_WRITER_H_

#include <string>

#include "absl/status/statusor.h"
#include "engine/replay/rehearsal.h"
#include "engine/time/clock.h"

namespace statehive {

// FAILED_PRECONDITION unless the changes begin with the creation, and have no gap.
absl::StatusOr<std::string> WriteScenario(absl::Span<const PastStep> steps, const Clock& clock);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_SCENARIO_WRITER_H_
