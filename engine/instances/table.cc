#include "engine/instances/table.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <tuple>

namespace statehive {

int Table::IdWords(size_t id_bytes) {
  // Few sizes, so that ids such as light-9 and light-10 share a table. 5 fits a UUID.
  for (const size_t words : {2, 3, 5, 8, 16}) {
    if (id_bytes < 8 * words) return static_cast<int>(words);
  }
  return 32;
}

Table::Table(DefinitionStats& stats, int id_words)
    : stats_(stats),
      machine_(*stats.definition->machine),
      id_words_(id_words),
      slot_words_(1 + id_words + machine_.layout().row_words) {}

Table::~Table() {
  for (uint32_t next = 0; next < end_; ++next) {
    MarkPublished(next);
    row(next).Clear();
  }
}

void Table::Grow(Slab& slab, int words_per_row) const {
  void* grown = std::realloc(slab.get(), sizeof(uint64_t) * words_per_row * capacity_);
  if (grown == nullptr) throw std::bad_alloc();
  std::ignore = slab.release();
  slab.reset(static_cast<uint64_t*>(grown));
}

void Table::KeepCopy(uint32_t row, RowView source) {
  const int words = machine_.layout().row_words;
  if (copies_ == nullptr) Grow(copies_, words);
  std::fill_n(copy_of(row).words(), words, 0);
  copy_of(row).CopyFrom(source);
}

void Table::Shrink() {
  if (unpublished_.size() == 0) copies_.reset();
}

uint32_t Table::Add(absl::string_view id) {
  if (free_.empty() && end_ == capacity_) {
    capacity_ += std::max<uint32_t>(capacity_ / 4, 2);
    Grow(slab_, slot_words_);
    if (copies_ != nullptr) Grow(copies_, machine_.layout().row_words);
    for (RowSet* rows : {&awake, &unsaved, &chained, &unpublished_}) rows->Resize(capacity_);
    if (machine_.layout().tags.size() > 0) {
      tag_bits_.reserve(capacity_);
      tag_bits_.resize(capacity_);
    }
  }
  uint32_t row = end_;
  if (free_.empty()) {
    ++end_;
  } else {
    row = free_.back();
    free_.pop_back();
  }
  std::fill_n(slot(row), slot_words_, 0);
  alarm(row) = kNever;
  auto* bytes = reinterpret_cast<char*>(slot(row) + 1);
  bytes[0] = static_cast<char>(id.size());
  std::memcpy(bytes + 1, id.data(), id.size());
  return row;
}

void Table::Remove(uint32_t row) {
  MarkPublished(row);
  this->row(row).Clear();
  NoteTags(row);
  alarm(row) = kNever;
  free_.push_back(row);
}

}  // namespace statehive
