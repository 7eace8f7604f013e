#include "engine/instances/stats.h"

#include <algorithm>

namespace statehive {
namespace {

constexpr size_t kMaxDenseStates = 64;

// Finds the exited leaf that shares most ancestors with `leaf`. `left` is in descending order.
int NearestLeaf(const Layout& layout, const StateList& left, int leaf) {
  for (int above = leaf; above != kNone; above = layout.states[above].parent) {
    const auto* found = std::ranges::upper_bound(left, layout.states[above].end, std::greater());
    if (found != left.end() && *found >= above) return *found;
  }
  return left.front();
}

}  // namespace

DefinitionStats::DefinitionStats(DefinitionPtr counted, Account& owner)
    : definition(std::move(counted)),
      account(&owner),
      state_count_(definition->layout().states.size()) {
  time_in_state.resize(state_count_);
  if (state_count_ <= kMaxDenseStates) dense_transitions_.resize(state_count_ * state_count_);
}

void DefinitionStats::CountStep(absl::Span<const Effect> effects) {
  int exits = 0;
  int entries = 0;
  int from = kNone;
  int to = kNone;
  for (const Effect& effect : effects) {
    if (effect.kind == Effect::Kind::kExit) {
      time_in_state[effect.symbol].Add(std::max<Micros>(effect.time_in_state, 0));
      from = effect.symbol;
      exits += 1 + entries;  // An exit after an entry rules out the simple case below.
    } else if (effect.kind == Effect::Kind::kEnter) {
      to = effect.symbol;
      ++entries;
    }
  }
  if (exits == 1 && entries == 1) {
    CountTransition(from, to);
  } else if (exits > 0 && entries > 0) {
    CountLeafMoves(effects);
  }
}

// Exits come from the leaves upward and entries from the top down, a run of each per microstep.
void DefinitionStats::CountLeafMoves(absl::Span<const Effect> effects) {
  const Layout& layout = definition->layout();
  StateList left;
  int last_exit = kNone;
  int last_entry = kNone;
  const auto arrive = [&] {
    if (last_entry != kNone && !left.empty()) {
      CountTransition(NearestLeaf(layout, left, last_entry), last_entry);
    }
  };
  for (const Effect& effect : effects) {
    if (effect.kind == Effect::Kind::kExit) {
      if (last_entry != kNone) {
        arrive();
        left.clear();
        last_entry = last_exit = kNone;
      }
      if (last_exit == kNone || layout.states[last_exit].parent != effect.symbol) {
        left.push_back(effect.symbol);
      }
      last_exit = effect.symbol;
    } else if (effect.kind == Effect::Kind::kEnter) {
      if (layout.states[effect.symbol].parent != last_entry) arrive();
      last_entry = effect.symbol;
    }
  }
  arrive();
}

void NamedStats::AddCounts(const auto& other) {
  for (size_t outcome = 0; outcome < events.size(); ++outcome)
    events[outcome] += other.events[outcome];
  faults += other.faults;
  deferred_steps += other.deferred_steps;
  undelivered_sends += other.undelivered_sends;
}

void NamedStats::Add(const DefinitionStats& stats) {
  const SymbolTable& paths = stats.definition->layout().paths;
  stats.ForEachTransition(
      [&](int from, int to, uint64_t count) { transitions[{paths[from], paths[to]}] += count; });
  for (int state = 1; state < paths.size(); ++state) {
    const StateHistogram& stays = stats.time_in_state[state];
    if (stays.counts != StateHistogram().counts) time_in_state[paths[state]].Merge(stays);
  }
  AddCounts(stats);
}

void NamedStats::Add(const NamedStats& other) {
  for (const auto& [pair, count] : other.transitions) transitions[pair] += count;
  for (const auto& [state, stays] : other.time_in_state) time_in_state[state].Merge(stays);
  AddCounts(other);
}

}  // namespace statehive
