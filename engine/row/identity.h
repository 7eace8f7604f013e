// What a migration knows a task, a leaf, a node or a system by. The keys in a Layout number the
// unnamed ones in order, so in another version the same key may mean something else. Identities
// are made when a definition is compiled, and are never stored.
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

  // Its timers, tasks, slots and hidden variables are those of `state` that are called `key`, or
  // `key/…`. A leaf of a behavior tree has no key: it is the state.
  int state = kRoot;
  std::string key;
  std::string family;  // Such as `task/MoveTo`, `wait` or `Sequence`. Only the same can match.
  std::string name;    // Empty unless the author gave it one.

  // Hashes, which are compared only within one process.
  uint64_t content = 0;     // All that is written in it but its name.
  uint64_t shape = 0;       // The part of that which an edit is likely to leave alone.
  uint64_t place = 0;       // In a behavior tree: the nodes above it,
  uint64_t guards = 0;      // the conditions that lead to it,
  uint64_t neighbours = 0;  // and the nodes before and after it.

  int parent = kNone;  // The identity of what embeds it.
  // The bits of its byte slot that cannot be worked out again if they are not carried over.
  uint8_t significant_bits = 0xff;
};

// In place of a number: there are candidates, and no telling which is the one.
inline constexpr int kAmbiguous = -2;

// For each of `old`, its position in `candidates`, kNone if it is gone, or kAmbiguous.
std::vector<int> MatchIdentities(absl::Span<const Identity* const> old,
                                 absl::Span<const Identity* const> candidates);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_ROW_IDENTITY_H_
