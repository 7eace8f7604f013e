// Lets a migration recognize a task, a leaf, a node or a system in another version. A Layout's keys
// cannot do that, since they number unnamed parts in order, and an edit shifts the numbers.
// Identities are made when a definition is compiled, and are never stored.
#ifndef STATEHIVE_ENGINE_ROW_IDENTITY_H_
#define STATEHIVE_ENGINE_ROW_IDENTITY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "engine/row/layout.h"

namespace statehive {

struct Identity {
  bool is_state() const { return key.empty(); }

  // The part owns the timers, tasks, slots and hidden variables of `state` that are named `key` or
  // `key/…`. A leaf of a behavior tree is itself a state, and has no key.
  int state = kRoot;
  std::string key;
  // Such as `task/MoveTo`, `wait` or `Sequence`. Parts match only within a family.
  std::string family;
  std::string name;  // Empty unless the author gave it one.

  // Hashes, which are compared only within one process.
  uint64_t content = 0;     // Everything written in the part except its name.
  uint64_t shape = 0;       // The content that an edit is likely to leave alone.
  uint64_t place = 0;       // In a behavior tree: the nodes above it.
  uint64_t guards = 0;      // In a behavior tree: the conditions that lead to it.
  uint64_t neighbours = 0;  // In a behavior tree: the nodes before and after it.

  int parent = kNone;  // The index of the identity that embeds this one.
  // The bits of the part's byte slot that cannot be recomputed if a migration drops them.
  uint8_t significant_bits = 0xff;
};

// Given instead of an index when there are candidates, but nothing shows which is the match.
inline constexpr int kAmbiguous = -2;

// For each of `old`, its position in `candidates`, kNone if it is gone, or kAmbiguous.
std::vector<int> MatchIdentities(absl::Span<const Identity* const> old,
                                 absl::Span<const Identity* const> candidates);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_ROW_IDENTITY_H_
