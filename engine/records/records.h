// The records of instances, of which journal entries and checkpoints are mostly made.
// docs/storage-format.md gives their bytes.
//
// Nothing here is shared between threads.
#ifndef STATEHIVE_ENGINE_RECORDS_RECORDS_H_
#define STATEHIVE_ENGINE_RECORDS_RECORDS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/lifecycle/stepper.h"
#include "engine/records/catalog.h"
#include "engine/value/bytes.h"

namespace statehive {

// These numbers are stored, so never change them.
enum class RecordKind : uint8_t {
  kState = 1,  // A row, with nothing to tell watchers.
  kChange = 2,
  kDeletion = 3,
  kRequest = 4,
  kBatch = 5,
  kMessageSent = 6,
  kDelivery = 7,
  kShardTotals = 8,
  kMessageHeld = 9,
  kMessageTaken = 10,
  kAcknowledgement = 11,
  kCheckpointSummary = 12,
  kCheckpointPart = 13,
  kRefusal = 14,
  kPurge = 15,
};

// Added to the kind of a state, change or deletion that holds only the variables that differ from
// an earlier record's.
inline constexpr uint8_t kEditFlag = 64;

struct Record {
  bool is_row() const { return kind == RecordKind::kState || is_change(); }
  bool is_change() const { return kind == RecordKind::kChange || kind == RecordKind::kDeletion; }
  // Of a state, change, deletion, request, or a message that was held or taken.
  absl::string_view instance_id() const { return ByteReader(body).Text(); }

  RecordKind kind;
  absl::string_view body;
  bool is_edit = false;
};

inline size_t BeginRecord(ByteWriter& out, RecordKind kind) {
  const size_t begin = out.BeginSized();
  out.Byte(static_cast<uint8_t>(kind));
  return begin;
}
inline void EndRecord(ByteWriter& out, size_t begin) { out.EndSized(begin); }
inline Record ReadRecord(ByteReader& in) {
  ByteReader record(in.Text());
  const uint8_t kind = record.Byte();
  if (!record.ok()) in.Reject();
  return {static_cast<RecordKind>(kind & ~kEditFlag), record.rest(), (kind & kEditFlag) != 0};
}

// An instance as it stands at some moment.
struct InstanceView {
  absl::string_view id;
  const Definition* definition = nullptr;
  RowView row;
};

// Gives how many bytes the variables took.
size_t WriteStateRecord(ByteWriter& out, const InstanceView& instance, Micros time);

// A copy of an instance, which may be passed to another thread.
struct InstanceSnapshot {
  InstanceView view() const { return {id, definition.get(), row.view()}; }

  std::string id;
  DefinitionPtr definition;
  OwnedRow row;
};

// Writes a state record followed by the transient variables.
void WriteSnapshot(ByteWriter& out, const InstanceView& instance);
InstanceSnapshot ReadSnapshot(ByteReader& in, DefinitionCache& definitions);
// The same, into an earlier one, which saves allocations.
void ReadSnapshot(ByteReader& in, DefinitionCache& definitions, InstanceSnapshot& snapshot);

// What a step did, beyond what comparing its rows would tell.
struct StepSummary {
  static StepSummary Of(const Stepper& stepper, absl::string_view caller = {}) {
    const StepContext& context = stepper.context();
    return {&stepper.cause(),  context.detail(), context.effects(), context.effect_values(),
            stepper.deleted(), context.notes(),  &context.trace(),  caller};
  }

  const Cause* cause = nullptr;
  absl::string_view detail;
  absl::Span<const Effect> effects;
  absl::Span<const Value> effect_values;
  bool deleted = false;
  absl::Span<const Note> notes;
  const Value* trace = nullptr;
  absl::string_view caller;  // The name of the token that the step's command came with.
};
// For a migration, `before` has the layout of `old_definition`. Otherwise that is null.
// Gives how many bytes the variables took.
size_t WriteChangeRecord(ByteWriter& out, const InstanceView& after, Micros time, RowView before,
                         const Definition* old_definition, const StepSummary& step);

// Where the record is that an edit builds on. It is always in the same log.
struct BaseLink {
  static BaseLink FromWord(uint64_t word) { return {word >> 1, (word & 1) != 0}; }
  uint64_t word() const { return offset << 1 | (in_same_entry ? 1 : 0); }

  uint64_t offset = 0;  // From the start of the log, or from the first record of the same entry.
  bool in_same_entry = false;
};

// Writes a change or, with a null `step`, a state, with only the variables in `slots`. Those that
// were large in `before` are as they are in the base, and are written as patches. Gives whether
// there were any such.
bool WriteEditRecord(ByteWriter& out, const InstanceView& after, Micros time, RowView before,
                     const StepSummary* step, BaseLink base, absl::Span<const int> slots);
// The word of an edit record that holds its BaseLink. Empty if the record is damaged.
absl::string_view BaseLinkBytes(const Record& record);
// Applies StoredChange::Edit::variables to a row that has the base's variables. False if damaged.
bool ApplyEdit(absl::string_view variables, MutableRow row);

// An event that made no change: it was declined, its step failed, or what it did is hidden.
// With no `event`, it is a setting of variables whose effect is hidden.
struct Refusal {
  void Write(ByteWriter& out) const;
  // Its views then point into the record's bytes.
  bool Read(const Record& record, DefinitionCache& definitions);

  absl::string_view id;
  const Definition* definition = nullptr;
  Micros time = 0;
  int64_t revision = 0;
  absl::string_view event;
  Value data;  // Null if it was too large to keep.
  absl::string_view sender;
  Outcome outcome = Outcome::kError;
  absl::string_view message;
  Value trace;
  absl::string_view caller;
};

// Asks that the instance's history be erased, up to and with that revision.
void WritePurgeRecord(ByteWriter& out, absl::string_view id, int64_t revision);

// A record read back. Its views point into the record's bytes. Reuse one to save allocations.
struct StoredChange {
  struct Edit {
    BaseLink base;
    // If false, the rows show what changed even without the base, which has the other variables.
    bool needs_base = false;
    absl::string_view variables;
  };

  // Reads the id, definition, time and row, which state records have too. Recovery needs no more.
  bool ReadState(const Record& record, DefinitionCache& definitions);
  // Fills in an edit's variables from the row of its base. Call it before ReadStep.
  bool SetBase(RowView base);
  // Reads the rest of a change record. Call it after ReadState.
  bool ReadStep(DefinitionCache& definitions);

  // Writes the change again, as a record that needs no other.
  void WriteWhole(ByteWriter& out) const;

  InstanceView after() const { return {id, definition, after_row.view()}; }
  // Only the status, states and variables are from before the step; the rest is from after it.
  InstanceView before() const { return {id, old_definition, before_row.view()}; }

  absl::string_view id;
  const Definition* definition = nullptr;
  Micros time = 0;
  OwnedRow after_row;
  std::optional<Edit> edit;
  bool deleted = false;
  const Definition* old_definition = nullptr;
  OwnedRow before_row;
  Cause cause;
  absl::string_view detail;
  std::vector<Effect> effects;
  std::vector<Value> effect_values;
  std::vector<Note> notes;
  Value trace;
  absl::string_view caller;

 private:
  bool ReadCause(ByteReader& in, uint8_t flags);
  void ReadNotes(ByteReader& in, uint8_t flags);

  absl::string_view unread_;
  OwnedRow base_row_;
  bool has_base_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_RECORDS_RECORDS_H_
