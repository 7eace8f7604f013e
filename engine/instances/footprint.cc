#include "engine/instances/footprint.h"

#include <algorithm>

#include "engine/row/rare_fields.h"

namespace statehive {

Footprint Footprint::Of(RowView row, const MachineParts& parts) {
  constexpr int64_t kIdAndIndexBytes = 48;
  const auto size_of = [](const Value& value) {
    return value.on_heap() ? static_cast<int64_t>(value.byte_size()) : 0;
  };
  int64_t own = 0;
  int64_t shared = 0;
  int64_t given = 0;
  for (int slot = 1; slot < parts.layout.variables.size(); ++slot) {
    const Value& value = row.variable(slot);
    (value.bits() == parts.defaults[slot].bits() ? shared : own) += size_of(value);
  }
  if (row.variable(Layout::kRareFieldsSlot).on_heap()) {
    own += static_cast<int64_t>(GrowingRareBytes(row)) +
           size_of(GetRareField(row, RareField::kParent)) +
           size_of(GetRareField(row, RareField::kSequences));
    given = size_of(GetRareField(row, RareField::kInitialVariables));
  }
  // The variables given at creation are kept for a restart, and are shared until they change.
  const int64_t fixed = kIdAndIndexBytes + 8 * int64_t{parts.layout.row_words};
  return {fixed + std::max(own, given), std::max<int64_t>(own - given, 0),
          fixed + own + shared + given};
}

}  // namespace statehive
