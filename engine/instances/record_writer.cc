#include "engine/instances/record_writer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "engine/row/rare_fields.h"
#include "engine/value/value_patch.h"

namespace statehive {
namespace {

// A chain gets one link for this many bytes of its row, so writing the row again costs each link
// about this much. Longer chains would write less, but a reader who starts late walks them all.
constexpr int64_t kRowBytesForALink = 256;
// A chain also ends once its links take this many times the bytes of the row.
constexpr int64_t kRowsForAChain = 4;
// An edit becomes the next base once it would repeat more than this.
constexpr size_t kMaxRepeatedBytes = 128;

}  // namespace

void RecordWriter::NoteCommitted(uint64_t offset) {
  for (const uint64_t key : based_in_buffer_) {
    const auto found = chains_.find(key);
    if (found == chains_.end() || !found->second.base.in_same_entry) continue;
    found->second.base = {offset + found->second.base.offset};
  }
  based_in_buffer_.clear();
  records_.Clear();
}

void RecordWriter::BeginChain(const RowRef& ref, size_t start, size_t variable_bytes) {
  const auto bytes = static_cast<int64_t>(variable_bytes);
  ref.table->chained.Set(ref.handle.row, true);
  chains_[ref.key()] = {
      log_end_, {start, /*in_same_entry=*/true}, bytes / kRowBytesForALink, kRowsForAChain * bytes};
  based_in_buffer_.push_back(ref.key());
}

void RecordWriter::WriteState(const RowRef& ref, Micros time, RowView before) {
  ref.table->unsaved.Set(ref.handle.row, true);
  WriteWithCare(ref, time, before, nullptr, nullptr);
}

bool RecordWriter::WriteEdit(const RowRef& ref, Chain& chain, Micros time, RowView before,
                             const StepSummary* step) {
  const RowView row = ref.row();
  const size_t repeated = chain.changed.size();
  bool changes_a_large_value = false;
  for (int slot = 0; slot < row.layout().transient_slot; ++slot) {
    if (before.variable(slot).bits() == row.variable(slot).bits()) continue;
    changes_a_large_value = changes_a_large_value || IsWorthPatching(before.variable(slot));
    if (std::count(chain.changed.begin(), chain.changed.begin() + repeated, slot) == 0)
      chain.changed.push_back(slot);
  }
  size_t bytes = 0;
  for (const int slot : chain.changed) {
    changes_a_large_value = changes_a_large_value || IsWorthPatching(row.variable(slot));
    bytes += row.variable(slot).byte_size();
  }

  const size_t start = records_.size();
  const bool needs_base =
      WriteEditRecord(records_, ref.view(), time, before, step, chain.base, chain.changed);
  has_written_edits_ = true;
  if (changes_a_large_value || bytes > kMaxRepeatedBytes) {
    if (!chain.base.in_same_entry) based_in_buffer_.push_back(ref.key());
    chain.base = {start, /*in_same_entry=*/true};
    chain.changed.clear();
    --chain.links_left;
    chain.bytes_left -= static_cast<int64_t>(records_.size() - start);
  }
  return needs_base;
}

void RecordWriter::WriteWithCare(const RowRef& ref, Micros time, RowView before,
                                 const Definition* old_definition, const StepSummary* step) {
  Chain* chain = ref.table->chained.contains(ref.handle.row) ? &chains_[ref.key()] : nullptr;
  const size_t start = records_.size();
  bool needs_base = false;
  // Recovery needs the last task id of a deleted instance, even if it has dropped the row by then.
  const bool must_be_whole =
      step != nullptr && step->deleted && GetRareInteger(ref.row(), RareField::kLastTaskId) > 0;
  if (chain != nullptr && !must_be_whole && chain->root >= oldest_base_ && chain->links_left > 0 &&
      chain->bytes_left > 0) {
    needs_base = WriteEdit(ref, *chain, time, before, step);
  } else {
    EndChain(ref);
    MaybeBeginChain(ref, start,
                    step == nullptr ? WriteStateRecord(records_, ref.view(), time)
                                    : WriteChangeRecord(records_, ref.view(), time, before,
                                                        old_definition, *step));
  }
  if (copies_ == nullptr || step == nullptr) return;
  ByteWriter whole;
  if (needs_base) WriteChangeRecord(whole, ref.view(), time, before, old_definition, *step);
  const absl::string_view copy = needs_base ? whole.view() : records_.view().substr(start);
  copies_->append(copy.data(), copy.size());
}

}  // namespace statehive
