#include "engine/instances/table.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <tuple>
#include <utility>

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
  const Layout& layout = machine_.layout();
  if (copies_ == nullptr) Grow(copies_, copy_words());
  std::copy(source.words() + first_copied_word_, source.words() + layout.values_word, copy_of(row));
  std::uninitialized_copy_n(&source.variable(0), layout.variables.size(), copied_values(row));
}

void Table::DropCopy(uint32_t row) {
  std::destroy_n(copied_values(row), machine_.layout().variables.size());
}

void Table::WidenCopies(uint32_t ticked_row, RowView before_tick) {
  const uint64_t* const before = before_tick.words();
  const auto first = static_cast<int>(
      std::mismatch(before, before + first_copied_word_, row(ticked_row).words()).first - before);
  if (copies_ != nullptr) {
    const size_t words = machine_.layout().row_words - first;
    Slab wider;
    Grow(wider, static_cast<int>(words));
    unpublished_.ForEach([&](uint32_t next) {
      const RowView whole = LastPublished(next, next == ticked_row ? before_tick : row(next));
      std::copy_n(whole.words() + first, words, wider.get() + next * words);
    });
    copies_ = std::move(wider);
  }
  first_copied_word_ = first;
}

RowView Table::LastPublished(uint32_t row, RowView noted) const {
  last_published_.resize(machine_.layout().row_words);
  std::copy_n(copy_of(row), copy_words(),
              std::copy_n(noted.words(), first_copied_word_, last_published_.data()));
  return {machine_.layout(), last_published_.data()};
}

void Table::Shrink() {
  if (unpublished_.size() == 0) copies_.reset();
}

uint32_t Table::Add(absl::string_view id) {
  if (free_.empty() && end_ == capacity_) {
    capacity_ += std::max<uint32_t>(capacity_ / 4, 2);
    Grow(slab_, slot_words_);
    if (copies_ != nullptr) Grow(copies_, copy_words());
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
