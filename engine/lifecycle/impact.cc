#include "engine/lifecycle/impact.h"

namespace statehive {
namespace {

bool SameValue(const Value& a, const Value& b) { return a.bits() == b.bits() || a == b; }

}  // namespace

Impact CompareRows(RowView before, RowView after) {
  const Layout& layout = after.layout();
  const auto words_differ = [&](int begin, int end) {
    uint64_t difference = 0;
    for (int word = begin; word < end; ++word) {
      difference |= before.words()[word] ^ after.words()[word];
    }
    return difference != 0;
  };
  const auto values_differ = [&](int begin, int end) {
    for (int slot = begin; slot < end; ++slot) {
      if (!SameValue(before.variable(slot), after.variable(slot))) return true;
    }
    return false;
  };
  if (words_differ(0, layout.engine_word) || values_differ(0, 1)) return Impact::kVisible;
  if (values_differ(1, layout.hidden_slot)) return Impact::kVariables;
  if (words_differ(layout.engine_word, layout.values_word) ||
      values_differ(layout.hidden_slot, layout.transient_slot)) {
    return Impact::kHidden;
  }
  return values_differ(layout.transient_slot, layout.variables.size()) ? Impact::kTransient
                                                                       : Impact::kNothing;
}

}  // namespace statehive
