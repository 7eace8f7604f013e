// Remembers the last sequence number from each source of events, to tell which events are stale.
#ifndef STATEHIVE_ENGINE_LIFECYCLE_SEQUENCES_H_
#define STATEHIVE_ENGINE_LIFECYCLE_SEQUENCES_H_

#include <cstdint>

#include "engine/step/step_context.h"

namespace statehive {

// Past this many, the source that has been silent longest is forgotten.
inline constexpr size_t kMaxEventSources = 1000;

bool IsStale(RowView row, absl::string_view source, int64_t sequence);
void StoreSequence(StepContext& context, absl::string_view source, int64_t sequence);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_LIFECYCLE_SEQUENCES_H_
