#include "engine/migration/correspondence.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

using StateAndName = std::pair<int, std::string>;

class CorrespondenceMaker {
 public:
  CorrespondenceMaker(const Layout& from, absl::Span<const Identity> old, const MachineParts& to,
                      StateMap state_map)
      : from_(from),
        to_(to.layout),
        old_(old),
        fresh_(to.identities),
        matches_(old.size(), kNone),
        result_{std::move(state_map)} {}

  Correspondence Make() {
    MatchStates();
    MatchKeys();
    result_.timers = MatchEntries(from_.timers, to_.timers);
    result_.tasks = MatchEntries(from_.tasks, to_.tasks);
    result_.slots = MatchEntries(from_.slots, to_.slots);
    for (const Layout::Slot& slot : from_.slots) {
      const auto own = old_by_key_.find(StateAndName(slot.state, slot.name));
      result_.significant_bits.push_back(
          own == old_by_key_.end() ? 0xff : old_[own->second].significant_bits);
    }
    for (const std::string& name : from_.variables.names()) MatchVariable(name);
    return std::move(result_);
  }

 private:
  // Identities can match only within a group: those with one parent and state, or all the leaves of
  // a behavior tree.
  using Groups = std::map<std::pair<int, int>, std::vector<const Identity*>>;
  static constexpr std::pair<int, int> kLeaves = {kNone, kNone};

  // The groups are sorted by parent, so a parent is matched before its children.
  static Groups GroupsOf(absl::Span<const Identity> identities) {
    Groups groups;
    for (const Identity& part : identities) {
      groups[part.is_state() ? kLeaves : std::pair(part.parent, part.state)].push_back(&part);
    }
    return groups;
  }

  void MatchGroup(const std::vector<const Identity*>& old,
                  const std::vector<const Identity*>& fresh) {
    const std::vector<int> positions = MatchIdentities(old, fresh);
    for (size_t at = 0; at < old.size(); ++at) {
      matches_[old[at] - old_.data()] =
          positions[at] < 0 ? positions[at]
                            : static_cast<int>(fresh[positions[at]] - fresh_.data());
    }
  }

  // The new state that the state map gives for `old_state`, directly or through an ancestor.
  // Nothing if the map names neither.
  std::optional<int> MappedState(int old_state) const {
    const absl::string_view path = from_.paths[old_state];
    for (int above = old_state; above != kRoot; above = from_.states[above].parent) {
      const auto entry = result_.state_map.find(from_.paths[above]);
      if (entry == result_.state_map.end()) continue;
      if (entry->second.empty()) return kNone;
      // An SCXML state's path is its id, which stays the same when an ancestor is renamed.
      if (above != old_state && !absl::StartsWith(path, entry->first + ".")) continue;
      return to_.paths.Find(absl::StrCat(entry->second, path.substr(entry->first.size())));
    }
    return std::nullopt;
  }

  void MatchStates() {
    for (const std::string& path : from_.paths.names())
      result_.states.push_back(to_.paths.Find(path));
    if (!fresh_groups_[kLeaves].empty()) {
      MatchGroup(old_groups_[kLeaves], fresh_groups_[kLeaves]);
      for (const Identity* leaf : old_groups_[kLeaves]) {
        const int match = matches_[leaf - old_.data()];
        result_.states[leaf->state] = match < 0 ? match : fresh_[match].state;
      }
    }
    for (int state = kRoot; state < from_.paths.size(); ++state) {
      result_.states[state] = MappedState(state).value_or(result_.states[state]);
    }
  }

  void MatchKeys() {
    for (const auto& [group, old] : old_groups_) {
      if (group == kLeaves) continue;
      const auto [parent, state] = group;
      const int new_parent = parent == kNone ? kNone : matches_[parent];
      if (parent == kNone || new_parent >= 0) {
        MatchGroup(old, fresh_groups_[{new_parent, result_.states[state]}]);
      }
      for (const Identity* part : old) {
        const int number = static_cast<int>(part - old_.data());
        old_by_key_[{state, part->key}] = number;
        if (new_parent == kAmbiguous) matches_[number] = kAmbiguous;
      }
    }
  }

  // The new state and name of the timer, task, slot or variable `name` of `state`. The new state
  // may be kNone or kAmbiguous.
  StateAndName Renamed(int state, const std::string& name) const {
    if (result_.states[state] < 0) return {kNone, ""};
    for (size_t end = name.size(); end != 0 && end != std::string::npos;
         end = name.rfind('/', end - 1)) {
      const auto owner = old_by_key_.find(StateAndName(state, name.substr(0, end)));
      if (owner == old_by_key_.end()) continue;
      const int match = matches_[owner->second];
      if (match < 0) return {match, ""};
      return {result_.states[state], fresh_[match].key + name.substr(end)};
    }
    return {result_.states[state], name};
  }

  template <typename Entry>
  std::vector<int> MatchEntries(const std::vector<Entry>& old,
                                const std::vector<Entry>& fresh) const {
    absl::flat_hash_map<StateAndName, int> numbers;
    for (int at = 0; at < std::ssize(fresh); ++at) numbers[{fresh[at].state, fresh[at].name}] = at;
    std::vector<int> matches;
    matches.reserve(old.size());
    for (const Entry& entry : old) {
      const StateAndName renamed = Renamed(entry.state, entry.name);
      const auto found = numbers.find(renamed);
      matches.push_back(found != numbers.end() ? found->second : std::min(renamed.first, kNone));
    }
    return matches;
  }

  // A hidden variable's name is a NUL, its state's path, a slash and its own name. The slash is
  // optional for a variable of the root.
  void MatchVariable(const std::string& name) {
    int& match = result_.variables.emplace_back(to_.variables.Find(name));
    int& state = result_.variable_states.emplace_back(kRoot);
    if (name.size() < 2 || name.front() != '\0') return;
    size_t start = 1;
    for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
      if (const int found = from_.paths.Find(name.substr(1, end - 1)); found != kNone) {
        state = found;
        start = end + 1;
      }
    }
    const auto [new_state, new_name] = Renamed(state, name.substr(start));
    match = new_state < 0 ? new_state
                          : to_.variables.Find(absl::StrCat(name.substr(0, 1), to_.paths[new_state],
                                                            start == 1 ? "" : "/", new_name));
  }

  const Layout& from_;
  const Layout& to_;
  absl::Span<const Identity> old_;
  absl::Span<const Identity> fresh_;
  Groups old_groups_ = GroupsOf(old_);
  Groups fresh_groups_ = GroupsOf(fresh_);
  std::vector<int> matches_;  // By old identity.
  absl::flat_hash_map<StateAndName, int> old_by_key_;
  Correspondence result_;
};

// Whether a row that was packed by `from` means the same in `to`.
bool ReadsSameRows(const MachineParts& from, const MachineParts& to) {
  const Correspondence same = Correspondence::Of(from, to, {});
  const auto is_identity = [](const std::vector<int>& matches) {
    return std::ranges::equal(matches, std::views::iota(0, static_cast<int>(matches.size())));
  };
  return same.rearranged_children.empty() && is_identity(same.states) && is_identity(same.timers) &&
         is_identity(same.tasks) && is_identity(same.slots);
}

}  // namespace

Correspondence Correspondence::Of(const MachineParts& from, const MachineParts& to,
                                  StateMap state_map) {
  Correspondence result =
      CorrespondenceMaker(from.layout, from.identities, to, std::move(state_map)).Make();
  result.old_defaults = from.defaults;
  absl::flat_hash_map<int, const Machine*> children;
  for (const auto& [variable, machine] : to.packed_children) children[variable->slot] = machine;
  absl::flat_hash_map<std::pair<const Machine*, const Machine*>, bool> compared;
  for (const auto& [variable, machine] : from.packed_children) {
    const auto child = children.find(result.variables[variable->slot]);
    if (child == children.end()) continue;
    const auto [verdict, is_new] = compared.try_emplace({machine, child->second});
    if (is_new) verdict->second = ReadsSameRows(machine->parts(), child->second->parts());
    if (!verdict->second) result.rearranged_children.push_back(variable->slot);
  }
  return result;
}

Correspondence Correspondence::ByName(const Layout& from, const MachineParts& to) {
  return CorrespondenceMaker(from, {}, to, {}).Make();
}

}  // namespace statehive
