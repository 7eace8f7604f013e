#include "engine/row/identity.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"

namespace statehive {
namespace {

// The hashes that two identities can have in common, as bits.
enum Clue : uint8_t { kContent = 1, kShape = 2, kPlace = 4, kGuards = 8, kNeighbours = 16 };
// Twins are parts that differ in nothing but, perhaps, their place.
constexpr int kTwins = kContent | kGuards | kNeighbours;

// The sets of clues to match by, from the strongest evidence to the weakest.
constexpr int kClueSets[] = {kTwins | kPlace,
                             kTwins,
                             kContent | kGuards,
                             kContent | kNeighbours,
                             kContent | kPlace,
                             kContent,
                             kPlace | kGuards | kNeighbours,
                             kShape | kPlace | kGuards,
                             kShape | kPlace,
                             kPlace | kGuards,
                             kShape,
                             kPlace,
                             kGuards,
                             0};

class IdentityMatcher {
 public:
  IdentityMatcher(absl::Span<const Identity* const> old, absl::Span<const Identity* const> fresh)
      : old_(old), fresh_(fresh), matches_(old.size(), kNone), taken_(fresh.size()) {}

  std::vector<int> Match() {
    for (const bool by_name : {true, false}) {
      for (const int clues : kClueSets) PairUp(clues, by_name);
    }
    MarkAmbiguous();
    return std::move(matches_);
  }

 private:
  struct Group {
    std::vector<int> old;
    std::vector<int> fresh;
  };

  static uint64_t Signature(const Identity& part, int clues, bool by_name) {
    const auto use = [&](Clue clue, uint64_t hash) { return (clues & clue) != 0 ? hash : 0; };
    // A named leaf stays the same leaf when it gets another task.
    const bool any_family = by_name && part.is_state();
    return absl::HashOf(any_family ? "" : part.family, by_name ? part.name : "",
                        use(kContent, part.content), use(kShape, part.shape),
                        use(kPlace, part.place), use(kGuards, part.guards),
                        use(kNeighbours, part.neighbours));
  }

  // Whether two parts that do not share a name may be matched on `clues` alone.
  static bool MayBeSame(const Identity& old, const Identity& fresh, int clues) {
    if (old.is_state()) return old.name.empty() && (clues & (kContent | kPlace | kGuards)) != 0;
    return (clues & kContent) != 0 || old.name.empty() || fresh.name.empty();
  }

  void PairUp(int clues, bool by_name) {
    absl::flat_hash_map<uint64_t, Group> groups;
    for (int at = 0; at < std::ssize(old_); ++at) {
      if (matches_[at] != kNone || (by_name && old_[at]->name.empty())) continue;
      groups[Signature(*old_[at], clues, by_name)].old.push_back(at);
    }
    for (int at = 0; at < std::ssize(fresh_) && !groups.empty(); ++at) {
      const auto group = groups.find(Signature(*fresh_[at], clues, by_name));
      if (!taken_[at] && group != groups.end()) group->second.fresh.push_back(at);
    }
    for (const auto& [signature, group] : groups) {
      const bool as_many = group.old.size() == group.fresh.size();
      // Twins are paired in order. In a behavior tree that needs equally many on each side;
      // elsewhere twins are interchangeable.
      const bool in_order =
          (clues & kTwins) == kTwins && (as_many || old_[group.old[0]]->place == 0);
      if (!in_order && !(as_many && group.old.size() == 1)) continue;
      for (size_t at = 0; at < std::min(group.old.size(), group.fresh.size()); ++at) {
        if (!by_name && !MayBeSame(*old_[group.old[at]], *fresh_[group.fresh[at]], clues)) continue;
        matches_[group.old[at]] = group.fresh[at];
        taken_[group.fresh[at]] = true;
      }
    }
  }

  void MarkAmbiguous() {
    absl::flat_hash_set<absl::string_view> families;
    absl::flat_hash_set<absl::string_view> unnamed_families;
    absl::flat_hash_set<absl::string_view> names;
    absl::flat_hash_set<uint64_t> surroundings;
    for (size_t at = 0; at < fresh_.size(); ++at) {
      if (taken_[at]) continue;
      families.insert(fresh_[at]->family);
      (fresh_[at]->name.empty() ? unnamed_families.insert(fresh_[at]->family)
                                : names.insert(fresh_[at]->name));
      surroundings.insert(Signature(*fresh_[at], kGuards | kNeighbours, false));
    }
    for (size_t at = 0; at < old_.size(); ++at) {
      const Identity& part = *old_[at];
      if (matches_[at] == kNone) {
        const bool has_candidate =
            part.name.empty() ? families.contains(part.family)
                              : names.contains(part.name) ||
                                    (!part.is_state() && unnamed_families.contains(part.family));
        if (has_candidate) matches_[at] = kAmbiguous;
      } else if (part.is_state() && part.name.empty()) {
        // The leaf's content matched at another place, but an unmatched leaf now stands at its old
        // place. Either could be the counterpart.
        const uint64_t around = Signature(part, kGuards | kNeighbours, false);
        if (around != Signature(*fresh_[matches_[at]], kGuards | kNeighbours, false) &&
            part.guards != fresh_[matches_[at]]->guards && surroundings.contains(around)) {
          matches_[at] = kAmbiguous;
        }
      }
    }
  }

  absl::Span<const Identity* const> old_;
  absl::Span<const Identity* const> fresh_;
  std::vector<int> matches_;
  std::vector<bool> taken_;
};

}  // namespace

std::vector<int> MatchIdentities(absl::Span<const Identity* const> old,
                                 absl::Span<const Identity* const> candidates) {
  return IdentityMatcher(old, candidates).Match();
}

}  // namespace statehive
