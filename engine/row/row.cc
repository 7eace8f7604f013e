#include "engine/row/row.h"

#include <algorithm>
#include <array>

namespace statehive {

absl::string_view RunStatusName(RunStatus status) {
  static constexpr std::array<absl::string_view, kRunStatusCount> kNames = {
      "absent", "running", "paused", "succeeded", "failed", "stopped", "faulted"};
  return kNames[static_cast<int>(status)];
}

StateList RowView::ActiveLeaves() const {
  StateList leaves;
  ForEachActiveLeaf([&](int state) { leaves.push_back(state); });
  return leaves;
}

std::vector<int> RowView::Tags() const {
  std::vector<int> tags;
  for (int tag = 0; tag < layout_->tags.size(); ++tag) {
    if (HasTag(tag)) tags.push_back(tag);
  }
  return tags;
}

uint64_t RowView::TagBits() const {
  uint64_t bits = 0;
  for (int word = std::min(layout_->timers_word - layout_->tags_word, 8) - 1; word >= 0; --word) {
    // Sets the top bit of each byte that is not zero, then gathers those eight bits.
    constexpr uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f;
    const uint64_t stacks = words_[layout_->tags_word + word];
    const uint64_t added = (((stacks & kLowBits) + kLowBits) | stacks) & ~kLowBits;
    bits = bits << 8 | (added * 0x0002040810204081) >> 56;
  }
  if (!layout_->states_grant_tags) return bits;
  ForEachActive([&](int state) {
    for (const int tag : layout_->states[state].tags) bits |= tag < 64 ? uint64_t{1} << tag : 0;
  });
  return bits;
}

bool RowView::IsAccepting() const {
  bool accepting = false;
  ForEachActive([&](int state) { accepting = accepting || layout_->states[state].accepting; });
  return accepting;
}

void MutableRow::Arm(int timer, Micros deadline) const {
  Cancel(timer);
  uint64_t* entries = words() + layout().timers_word;
  int position = 0;
  while (armed(position).timer != kNone) ++position;
  if (position == layout().timer_capacity) return;  // Only a forged snapshot leaves no room.
  for (; position > 0 && armed(position - 1).deadline > deadline; --position) {
    std::copy_n(entries + 2 * (position - 1), 2, entries + 2 * position);
  }
  entries[2 * position] = static_cast<uint64_t>(deadline);
  entries[2 * position + 1] = static_cast<uint64_t>(timer) + 1;
}

void MutableRow::Cancel(int timer) const {
  int position = FindArmed(timer);
  if (position == kNone) return;
  uint64_t* entries = words() + layout().timers_word;
  for (; armed(position + 1).timer != kNone; ++position) {
    std::copy_n(entries + 2 * (position + 1), 2, entries + 2 * position);
  }
  entries[2 * position] = 0;
  entries[2 * position + 1] = 0;
}

void MutableRow::CancelAllTimers() const {
  std::fill_n(words() + layout().timers_word, 2 * layout().timer_capacity, 0);
}

void MutableRow::ShiftTimers(Micros delay) const {
  for (int position = 0; armed(position).timer != kNone; ++position) {
    words()[layout().timers_word + 2 * position] += static_cast<uint64_t>(delay);
  }
}

void MutableRow::Clear() const {
  std::fill_n(values(), layout().variables.size(), Value());
  std::fill_n(words(), layout().values_word, 0);
}

void MutableRow::CopyFrom(RowView other) const {
  std::copy_n(other.words(), layout().values_word, words());
  for (int slot = 0; slot < layout().variables.size(); ++slot) {
    if (values()[slot].bits() != other.variable(slot).bits()) values()[slot] = other.variable(slot);
  }
}

OwnedRow& OwnedRow::operator=(OwnedRow&& other) noexcept {
  std::swap(layout_, other.layout_);
  std::swap(values_word_, other.values_word_);
  words_.swap(other.words_);
  return *this;
}

MutableRow OwnedRow::Reset(const Layout& layout) {
  ReleaseValues();
  layout_ = &layout;
  values_word_ = layout.values_word;
  words_.assign(layout.row_words, 0);
  return {layout, words_.data()};
}

void OwnedRow::ReleaseValues() {
  for (size_t word = values_word_; word < words_.size(); ++word) {
    reinterpret_cast<Value&>(words_[word]) = Value();
  }
}

}  // namespace statehive
