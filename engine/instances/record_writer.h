// Writes the records of a partition's rows into its buffer.
//
// A small row is written whole each time. A large one is written whole once, and then as edits,
// each of which names the record that it builds on. So that readers need not follow a long chain of
// those, or one that leads out of the history that is kept, it is written whole again now and then.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_INSTANCES_RECORD_WRITER_H_
#define STATEHIVE_ENGINE_INSTANCES_RECORD_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "engine/instances/shard.h"
#include "engine/records/records.h"

namespace statehive {

class RecordWriter {
 public:
  // What has been written since the world's owner last took it.
  ByteWriter& records() { return records_; }

  // These two are for an owner that keeps the records in a log. Until then all rows are whole.
  // The next records will lie at `end` or later, and may build on those from `oldest_base` on.
  void SetLog(uint64_t end, uint64_t oldest_base) {
    log_end_ = end;
    oldest_base_ = oldest_base;
  }
  // Empties the buffer, whose first record is at `offset` in the log.
  void NoteCommitted(uint64_t offset);
  bool has_written_edits() const { return has_written_edits_; }

  // `before` is the row as its last record has it. For a migration it is of `old_definition`.
  void WriteChange(const RowRef& ref, Micros time, RowView before, const Definition* old_definition,
                   const StepSummary& step) {
    ref.table->unsaved.Set(ref.handle.row, true);
    if (copies_ != nullptr || ref.table->chained.contains(ref.handle.row)) [[unlikely]] {
      return WriteWithCare(ref, time, before, old_definition, &step);
    }
    const size_t start = records_.size();
    MaybeBeginChain(ref, start,
                    WriteChangeRecord(records_, ref.view(), time, before, old_definition, step));
  }
  void WriteState(const RowRef& ref, Micros time, RowView before);

  // While `copies` is set, each change is added to it too, in a form that needs no other record.
  void CopyChangesTo(std::string* copies) { copies_ = copies; }

  // Call it for a row that is removed, or that has changed without a record.
  void EndChain(const RowRef& ref) {
    if (ref.table->chained.Set(ref.handle.row, false) != 0) chains_.erase(ref.key());
  }

 private:
  static constexpr size_t kLeastBytesForEdits = 256;

  struct Chain {
    uint64_t root = 0;  // The whole record lies here, or a little later.
    BaseLink base;      // What the next edit builds on.
    int64_t links_left = 0;
    int64_t bytes_left = 0;
    // The small variables that have changed since the base. Each edit repeats them, so that
    // counting beside a large value does not make the chain longer.
    absl::InlinedVector<int, 4> changed;
  };

  void MaybeBeginChain(const RowRef& ref, size_t start, size_t variable_bytes) {
    if (variable_bytes >= kLeastBytesForEdits && oldest_base_ != UINT64_MAX)
      BeginChain(ref, start, variable_bytes);
  }
  void BeginChain(const RowRef& ref, size_t start, size_t variable_bytes);
  // A null `step` makes a state record.
  void WriteWithCare(const RowRef& ref, Micros time, RowView before,
                     const Definition* old_definition, const StepSummary* step);
  // Gives whether the record needs its base.
  bool WriteEdit(const RowRef& ref, Chain& chain, Micros time, RowView before,
                 const StepSummary* step);

  ByteWriter records_;
  uint64_t log_end_ = 0;
  uint64_t oldest_base_ = UINT64_MAX;
  bool has_written_edits_ = false;
  std::string* copies_ = nullptr;
  absl::flat_hash_map<uint64_t, Chain> chains_;  // By RowRef::key.
  std::vector<uint64_t> based_in_buffer_;        // The chains whose base is not committed yet.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_RECORD_WRITER_H_
