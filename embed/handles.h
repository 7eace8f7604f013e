// Gives each instance of a world with one shard a handle, which follows it from row to row. A
// handle is the number of a place here, with the generation of that place in its upper half.
//
// Not thread-safe.
#ifndef STATEHIVE_EMBED_HANDLES_H_
#define STATEHIVE_EMBED_HANDLES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "embed/include/statehive.h"
#include "engine/instances/id_index.h"

namespace statehive::embed {

class Handles {
 public:
  // The handle that Add will give next.
  statehive_instance Next() const {
    if (free_.empty()) return HandleOf(places_.size(), 1);
    return HandleOf(free_.back(), places_[free_.back()].generation);
  }
  statehive_instance Add(RowHandle row, void* user) {
    const statehive_instance handle = Next();
    if (free_.empty()) {
      places_.push_back({kNoRow, 1});
      users_.emplace_back();
    } else {
      free_.pop_back();
    }
    this->user(handle) = user;
    Move(handle, row);
    return handle;
  }
  void Move(statehive_instance handle, RowHandle row) {
    LeaveRow(handle);
    places_[PlaceOf(handle)].row = row.bits();
    if (row.table >= by_row_.size()) by_row_.resize(row.table + 1);
    std::vector<statehive_instance>& rows = by_row_[row.table];
    while (row.row >= rows.size()) rows.push_back(0);
    rows[row.row] = handle;
  }
  void Remove(statehive_instance handle) {
    LeaveRow(handle);
    // A place that has run out of generations is not used again.
    if (++places_[PlaceOf(handle)].generation != 0) free_.push_back(PlaceOf(handle));
  }

  // Nothing for a handle that is stale or made up.
  std::optional<RowHandle> Find(statehive_instance handle) const {
    if (PlaceOf(handle) >= places_.size()) return std::nullopt;
    const Place place = places_[PlaceOf(handle)];
    if (place.generation != handle >> 32 || place.row == kNoRow) return std::nullopt;
    return RowHandle::FromBits(place.row);
  }
  void Prefetch(statehive_instance handle) const {
    if (PlaceOf(handle) < places_.size()) PrefetchLine(&places_[PlaceOf(handle)]);
  }
  void*& user(statehive_instance handle) { return users_[PlaceOf(handle)]; }
  statehive_instance Of(RowHandle row) const { return by_row_[row.table][row.row]; }
  // By row, for a table that has had one. A free row has 0.
  absl::Span<const statehive_instance> OfTable(uint32_t table) const { return by_row_[table]; }

 private:
  static constexpr uint64_t kNoRow = (uint64_t{1} << RowHandle::kBits) - 1;
  struct Place {
    uint64_t row : RowHandle::kBits;
    uint64_t generation : 64 - RowHandle::kBits;
  };

  static uint32_t PlaceOf(statehive_instance handle) { return static_cast<uint32_t>(handle); }
  static statehive_instance HandleOf(uint64_t place, uint64_t generation) {
    return generation << 32 | place;
  }
  void LeaveRow(statehive_instance handle) {
    if (const std::optional<RowHandle> row = Find(handle)) by_row_[row->table][row->row] = 0;
    places_[PlaceOf(handle)].row = kNoRow;
  }

  std::vector<Place> places_;
  std::vector<void*> users_;  // By place.
  std::vector<uint32_t> free_;
  std::vector<std::vector<statehive_instance>> by_row_;  // By table.
};

}  // namespace statehive::embed

#endif  // STATEHIVE_EMBED_HANDLES_H_
