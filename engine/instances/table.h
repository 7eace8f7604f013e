// The rows of one shard that have the same definition and about the same length of id, side by
// side in one slab. A row keeps its number for as long as it lives; its address may change when
// another is added.
//
// Not thread-safe: a table belongs to one shard.
#ifndef STATEHIVE_ENGINE_INSTANCES_TABLE_H_
#define STATEHIVE_ENGINE_INSTANCES_TABLE_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "engine/base/prefetch.h"
#include "engine/instances/stats.h"
#include "engine/records/definition.h"
#include "engine/records/records.h"

namespace statehive {

class RowSet {
 public:
  void Resize(size_t rows) { words_.resize((rows + 63) / 64); }
  bool contains(uint32_t row) const { return (words_[row / 64] >> (row % 64) & 1) != 0; }
  // Returns the change in size: -1, 0 or 1.
  int Set(uint32_t row, bool member) {
    if (contains(row) == member) return 0;
    words_[row / 64] ^= uint64_t{1} << (row % 64);
    size_ += member ? 1 : -1;
    return member ? 1 : -1;
  }
  int size() const { return size_; }
  void Clear() {
    std::fill(words_.begin(), words_.end(), 0);
    size_ = 0;
  }
  // `visit` may remove the row that it is given.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (size_t word = 0; size_ > 0 && word < words_.size(); ++word) {
      for (uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
        visit(static_cast<uint32_t>(word * 64 + std::countr_zero(bits)));
      }
    }
  }

  // The first member from `row` on, or kNoRow.
  static constexpr uint32_t kNoRow = UINT32_MAX;
  uint32_t NextFrom(uint32_t row) const {
    for (; size_ > 0 && row / 64 < words_.size(); row = (row | 63) + 1) {
      if (const uint64_t bits = words_[row / 64] >> (row % 64)) return row + std::countr_zero(bits);
    }
    return kNoRow;
  }

 private:
  std::vector<uint64_t> words_;
  int size_ = 0;
};

class Table {
 public:
  static constexpr uint32_t kMaxRows = 1 << 24;
  // How many words are set aside for an id of this length, including its length byte.
  static int IdWords(size_t id_bytes);

  Table(DefinitionStats& stats, int id_words);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  const DefinitionPtr& definition() const { return stats_.definition; }
  const Machine& machine() const { return machine_; }
  DefinitionStats& stats() const { return stats_; }
  Account& account() const { return *stats_.account; }
  uint32_t size() const { return end_ - static_cast<uint32_t>(free_.size()); }
  uint32_t end() const { return end_; }  // Rows below this are in use or clear.

  // Gives a clear row.
  uint32_t Add(absl::string_view id);
  void Remove(uint32_t row);

  absl::string_view id(uint32_t row) const {
    const auto* bytes = reinterpret_cast<const char*>(slot(row) + 1);
    return {bytes + 1, static_cast<uint8_t>(bytes[0])};
  }
  MutableRow row(uint32_t row) const { return {machine_.layout(), slot(row) + 1 + id_words_}; }
  bool holds(uint32_t row) const {
    return row < end_ && this->row(row).status() != RunStatus::kAbsent;
  }
  InstanceView view(uint32_t row) const { return {id(row), definition().get(), this->row(row)}; }
  // When the timer wheel will next look at the row; never later than its first deadline.
  Micros& alarm(uint32_t row) const { return *reinterpret_cast<Micros*>(slot(row)); }
  void Prefetch(uint32_t row) const {
    PrefetchLine(slot(row));
    PrefetchLine(slot(row) + std::min(slot_words_ - 1, 8));
    PrefetchLine(slot(row) + slot_words_ - 1);
    if (!tag_bits_.empty()) PrefetchLine(&tag_bits_[row]);
  }

  // A copy of each row's RowView::TagBits, so that a query by tags reads a word a row. It is empty
  // for a definition without tags.
  const std::vector<uint64_t>& tag_bits() const { return tag_bits_; }
  void NoteTags(uint32_t row) {
    if (!tag_bits_.empty()) tag_bits_[row] = this->row(row).TagBits();
  }
  void NoteTag(uint32_t row, int tag, bool held) {
    if (tag < 64) tag_bits_[row] = (tag_bits_[row] & ~(uint64_t{1} << tag)) | uint64_t{held} << tag;
  }

  // The rows that ticks have changed since their last record. What they were then is kept.
  const RowSet& unpublished() const { return unpublished_; }
  // `noted` is the row as of its last MarkUnpublished. The view lasts until the next call.
  RowView LastPublished(uint32_t row, RowView noted) const;
  // Call it after each tick that has changed the row and left no record.
  void MarkUnpublished(uint32_t row, RowView before_tick) {
    const uint64_t* const before = before_tick.words();
    if (!std::equal(before, before + first_copied_word_, this->row(row).words())) [[unlikely]]
      WidenCopies(row, before_tick);
    if (unpublished_.Set(row, true) != 0) KeepCopy(row, before_tick);
  }
  void MarkPublished(uint32_t row) {
    if (unpublished_.Set(row, false) != 0) DropCopy(row);
  }
  // Frees the copies of last published rows, if none is in use.
  void Shrink();

  RowSet awake;
  RowSet unsaved;  // The rows that have had a record since a checkpoint last took them.
  RowSet chained;  // The rows whose next record may be an edit; see RecordWriter.

 private:
  struct Free {
    void operator()(uint64_t* words) const { std::free(words); }
  };

  using Slab = std::unique_ptr<uint64_t, Free>;

  void Grow(Slab& slab, int words_per_row) const;
  void KeepCopy(uint32_t row, RowView source);
  void DropCopy(uint32_t row);
  void WidenCopies(uint32_t ticked_row, RowView before_tick);
  int copy_words() const { return machine_.layout().row_words - first_copied_word_; }
  uint64_t* copy_of(uint32_t row) const {
    return copies_.get() + static_cast<size_t>(row) * copy_words();
  }
  Value* copied_values(uint32_t row) const {
    return reinterpret_cast<Value*>(copy_of(row) + machine_.layout().values_word -
                                    first_copied_word_);
  }
  uint64_t* slot(uint32_t row) const {
    return slab_.get() + static_cast<size_t>(row) * slot_words_;
  }

  DefinitionStats& stats_;
  const Machine& machine_;
  const int id_words_;
  const int slot_words_;
  // From realloc, which can grow it without copying and without touching the new part.
  Slab slab_;
  Slab copies_;  // Null until one is needed, and written only where rows are unpublished.
  // A copy holds only the end of its row: the variables, until a tick changes an earlier word.
  int first_copied_word_ = machine_.layout().values_word;
  mutable std::vector<uint64_t> last_published_;  // Borrows its values from a copy.
  RowSet unpublished_;
  uint32_t capacity_ = 0;
  uint32_t end_ = 0;
  std::vector<uint32_t> free_;
  std::vector<uint64_t> tag_bits_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_TABLE_H_
