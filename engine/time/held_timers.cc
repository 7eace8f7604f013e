#include "engine/time/held_timers.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "engine/row/rare_fields.h"

namespace statehive {
namespace {

Value TimeValue(Micros time) { return Value::Number(static_cast<double>(time)); }

absl::Span<const Value> NoteOf(RowView row) {
  return GetRareField(row, RareField::kArmedOnHold).items();
}

absl::flat_hash_set<uint64_t> NotedDeadlines(RowView row) {
  absl::flat_hash_set<uint64_t> noted;
  for (const Value& deadline : NoteOf(row).subspan(NoteOf(row).empty() ? 0 : 1))
    noted.insert(deadline.bits());
  return noted;
}

const WallHistory::Hold* EndedHoldOf(RowView row, const WallHistory& history) {
  if (NoteOf(row).empty()) return nullptr;
  const auto hold =
      std::ranges::find(history.holds, NoteOf(row).front(),
                        [](const WallHistory::Hold& each) { return TimeValue(each.start); });
  return hold == history.holds.end() || hold->end == kNever ? nullptr : &*hold;
}

}  // namespace

void NoteTimersArmedOnHold(Micros hold_start, RowView before, MutableRow after) {
  const absl::flat_hash_set<uint64_t> noted = NotedDeadlines(before);
  absl::flat_hash_set<Micros> older;
  for (int at = 0; before.armed(at).timer != kNone; ++at) {
    const Micros deadline = before.armed(at).deadline;
    if (!noted.contains(TimeValue(deadline).bits())) older.insert(deadline);
  }
  std::vector<Value> note = {TimeValue(hold_start)};
  for (int at = 0; after.armed(at).timer != kNone; ++at) {
    if (!older.contains(after.armed(at).deadline))
      note.push_back(TimeValue(after.armed(at).deadline));
  }
  SetRareField(after.values()[Layout::kRareFieldsSlot], RareField::kArmedOnHold,
               note.size() == 1 ? Value() : Value::Array(std::move(note)));
}

bool HasTimersToLengthen(RowView row, const WallHistory& history) {
  return EndedHoldOf(row, history) != nullptr;
}

void LengthenTimers(MutableRow row, const WallHistory& history) {
  const Micros gap = EndedHoldOf(row, history)->gap;
  const absl::flat_hash_set<uint64_t> noted = NotedDeadlines(row);
  std::vector<ArmedTimer> timers;
  // Frozen instances are skipped: resuming adds the whole frozen time, which includes the gap.
  for (int at = 0; !IsFrozen(row.status()) && row.armed(at).timer != kNone; ++at) {
    if (noted.contains(TimeValue(row.armed(at).deadline).bits())) timers.push_back(row.armed(at));
  }
  for (const ArmedTimer& armed : timers) row.Arm(armed.timer, armed.deadline + gap);
  SetRareField(row.values()[Layout::kRareFieldsSlot], RareField::kArmedOnHold, Value());
}

}  // namespace statehive
