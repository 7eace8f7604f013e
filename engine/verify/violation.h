// A broken rule, with the moves that break it and their times.
#ifndef STATEHIVE_ENGINE_VERIFY_VIOLATION_H_
#define STATEHIVE_ENGINE_VERIFY_VIOLATION_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/verify/mover.h"
#include "engine/verify/state_store.h"

namespace statehive::verify {

struct TraceStep {
  std::string id;
  Move move;
  int role = kNone;  // Of the instance, if there is one before the move.
  Micros time = 0;
  std::vector<double> chances;  // A delay is in milliseconds.
  Outcome outcome = Outcome::kApplied;
};

struct Violation {
  // Of those that are found at one level, the first kind has the shortest trace.
  enum class Kind : uint8_t { kNever, kLate, kFailure, kDeadEnd, kUnreached };

  Kind kind = Kind::kFailure;
  std::string message;
  std::vector<TraceStep> trace;  // Empty for kUnreached.
  bool has_times = false;        // If not, no times were found at which the moves can come.
  // The instance that it is about, and for kNever and kLate, the condition or the goal.
  std::string id;
  const Predicate* predicate = nullptr;
};

// An obligation whose time can run out in the snapshot, or null.
const Obligation* FindOverdue(const Snapshot& snapshot);
bool LeadsTo(const Model& model, const Edge& edge, const StateRecord& record);
// `path` leads from the start to a state that has a flaw of this kind.
Violation Retrace(const Model& model, const std::vector<StateRecord>& path, Violation::Kind kind);

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_VIOLATION_H_
