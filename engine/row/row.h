// An instance's state: a fixed number of words, read through its Layout.
#ifndef STATEHIVE_ENGINE_ROW_ROW_H_
#define STATEHIVE_ENGINE_ROW_ROW_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "engine/base/duration.h"
#include "engine/row/layout.h"
#include "engine/value/value.h"

namespace statehive {

// The numbers are stored, and match the API's.
enum class RunStatus : uint8_t {
  kAbsent = 0,
  kRunning = 1,
  kPaused = 2,
  kSucceeded = 3,
  kFailed = 4,
  kStopped = 5,
  kFaulted = 6,
};
inline constexpr int kRunStatusCount = 7;

absl::string_view RunStatusName(RunStatus status);
inline bool IsFrozen(RunStatus status) {
  return status == RunStatus::kPaused || status == RunStatus::kFaulted;
}
inline bool IsFinished(RunStatus status) {
  return status >= RunStatus::kSucceeded && status <= RunStatus::kStopped;
}

using StateList = absl::InlinedVector<int, 8>;

struct ArmedTimer {
  int timer = kNone;
  Micros deadline = kNever;
};

// Reads a row that it does not own.
class RowView {
 public:
  RowView() = default;
  RowView(const Layout& layout, const uint64_t* words) : layout_(&layout), words_(words) {}

  const Layout& layout() const { return *layout_; }
  const uint64_t* words() const { return words_; }

  int64_t revision() const { return static_cast<int64_t>(words_[Layout::kRevisionWord] >> 3); }
  RunStatus status() const { return static_cast<RunStatus>(words_[Layout::kRevisionWord] & 7); }
  Micros transition_time() const { return time_at(Layout::kTransitionTimeWord); }
  Micros entered_time(int state) const { return time_at(layout_->states[state].entered_word); }
  const Value& variable(int slot) const {
    return reinterpret_cast<const Value*>(words_ + layout_->values_word)[slot];
  }

  bool IsActive(int state) const {
    return (words_[Layout::kStatesWord + (state >> 6)] >> (state & 63) & 1) != 0;
  }
  // The first active state in [begin, end), or kNone.
  int FirstActive(int begin, int end) const {
    for (; begin < end; begin = (begin | 63) + 1) {
      const uint64_t bits = words_[Layout::kStatesWord + (begin >> 6)] >> (begin & 63);
      if (bits == 0) continue;
      const int state = begin + std::countr_zero(bits);
      return state < end ? state : kNone;
    }
    return kNone;
  }
  // The last active state in [begin, end), or kNone.
  int LastActive(int begin, int end) const {
    for (int last = end - 1; last >= begin; last = (last & ~63) - 1) {
      const uint64_t bits = words_[Layout::kStatesWord + (last >> 6)] << (63 - (last & 63));
      if (bits == 0) continue;
      const int state = last - std::countl_zero(bits);
      return state >= begin ? state : kNone;
    }
    return kNone;
  }
  int ActiveChild(int state) const { return FirstActive(state + 1, layout_->states[state].end); }
  // Visits the active states in document order, the root included.
  template <typename Visit>
  void ForEachActive(Visit visit) const {
    for (int word = 0; word < layout_->state_words; ++word) {
      for (uint64_t bits = words_[Layout::kStatesWord + word]; bits != 0; bits &= bits - 1) {
        visit(word * 64 + std::countr_zero(bits));
      }
    }
  }
  // Visits the active states that have no active child, but never the root.
  template <typename Visit>
  void ForEachActiveLeaf(Visit visit) const {
    int last = kRoot;
    ForEachActive([&](int state) {
      if (last != kRoot && layout_->states[state].parent != last) visit(last);
      last = state;
    });
    if (last != kRoot) visit(last);
  }
  StateList ActiveLeaves() const;
  std::vector<int> Tags() const;  // In order of their numbers.
  // Whether the tag was added, or an active state grants it.
  bool HasTag(int tag) const {
    return added_stacks(tag) > 0 ||
           (layout_->states_grant_tags &&
            std::ranges::any_of(layout_->granting_states[tag],
                                [&](int state) { return IsActive(state); }));
  }
  int added_stacks(int tag) const {
    return reinterpret_cast<const uint8_t*>(words_ + layout_->tags_word)[tag];
  }
  int Stacks(int tag) const { return std::max(added_stacks(tag), HasTag(tag) ? 1 : 0); }
  uint64_t TagBits() const;  // A bit for each of the first 64 tags, set if it is held.
  bool IsAccepting() const;

  // The armed timers are sorted by deadline, then by order of arming. Past the last, `timer` is
  // kNone.
  ArmedTimer armed(int position) const {
    if (position >= layout_->timer_capacity) return {};
    const uint64_t* entry = words_ + layout_->timers_word + 2 * position;
    if (entry[1] == 0) return {};
    return {static_cast<int>(entry[1] - 1), static_cast<Micros>(entry[0])};
  }
  // The timer's position for armed(), or kNone.
  int FindArmed(int timer) const {
    for (int position = 0;; ++position) {
      const int found = armed(position).timer;
      if (found == timer) return position;
      if (found == kNone) return kNone;
    }
  }
  Micros next_deadline() const { return IsFrozen(status()) ? kNever : armed(0).deadline; }

 private:
  Micros time_at(int word) const { return static_cast<Micros>(words_[word]); }

  const Layout* layout_ = nullptr;
  const uint64_t* words_ = nullptr;
};

class MutableRow : public RowView {
 public:
  MutableRow() = default;
  MutableRow(const Layout& layout, uint64_t* words) : RowView(layout, words) {}

  uint64_t* words() const { return const_cast<uint64_t*>(RowView::words()); }
  Value* values() const { return reinterpret_cast<Value*>(words() + layout().values_word); }
  uint8_t& byte_slot(int slot) const {
    return reinterpret_cast<uint8_t*>(words())[layout().slots[slot].offset];
  }
  uint64_t* word_slot(int slot) const { return words() + layout().slots[slot].offset; }

  void set_revision(int64_t revision) const { SetHeader(revision, status()); }
  void set_status(RunStatus status) const { SetHeader(revision(), status); }
  void SetActive(int state, bool active) const {
    uint64_t& word = words()[Layout::kStatesWord + (state >> 6)];
    const uint64_t bit = uint64_t{1} << (state & 63);
    word = active ? word | bit : word & ~bit;
  }

  void set_added_stacks(int tag, int stacks) const {
    // Write the whole word, since reading a word just after writing part of it stalls the
    // processor.
    uint64_t& word = words()[layout().tags_word + tag / 8];
    const int shift = 8 * (tag % 8);
    word = (word & ~(uint64_t{0xff} << shift)) | static_cast<uint64_t>(stacks) << shift;
  }

  // Replaces the deadline if the timer is already armed.
  void Arm(int timer, Micros deadline) const;
  void Cancel(int timer) const;
  void CancelAllTimers() const;
  void ShiftTimers(Micros delay) const;

  // Releases the values and zeroes every word.
  void Clear() const;
  void CopyFrom(RowView other) const;

 private:
  void SetHeader(int64_t revision, RunStatus status) const {
    words()[Layout::kRevisionWord] =
        static_cast<uint64_t>(revision) << 3 | static_cast<uint64_t>(status);
  }
};

// A row that owns its words, outside any table. It may outlive its layout.
class OwnedRow {
 public:
  OwnedRow() = default;
  explicit OwnedRow(RowView source) { Reset(source.layout()).CopyFrom(source); }
  OwnedRow(OwnedRow&& other) noexcept { *this = std::move(other); }
  OwnedRow& operator=(OwnedRow&& other) noexcept;
  ~OwnedRow() { ReleaseValues(); }

  // Makes this an all-zero row of `layout`.
  MutableRow Reset(const Layout& layout);
  // The same, but a row of that shape keeps its words: for a caller that writes all, or none.
  MutableRow Reuse(const Layout& layout) {
    if (std::ssize(words_) != layout.row_words ||
        std::cmp_not_equal(values_word_, layout.values_word))
      return Reset(layout);
    layout_ = &layout;
    return row();
  }
  RowView view() const { return {*layout_, words_.data()}; }
  MutableRow row() { return {*layout_, words_.data()}; }

 private:
  void ReleaseValues();

  const Layout* layout_ = nullptr;
  size_t values_word_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_ROW_ROW_H_
