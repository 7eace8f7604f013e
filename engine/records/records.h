// The records of instances, of which journal entries and checkpoints are mostly made.
// docs/storage-format.md gives their bytes.
//
// Nothing here is shared between threads.
#ifndef STATEHIVE_ENGINE_RECORDS_RECORDS_H_
#define STATEHIVE_ENGINE_RECORDS_RECORDS_H_

#include <cstdint>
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
};

struct Record {
  bool is_change() const { return kind == RecordKind::kChange || kind == RecordKind::kDeletion; }
  // Of a state, change, deletion, request, or a message that was held or taken.
  absl::string_view instance_id() const { return ByteReader(body).Text(); }

  RecordKind kind;
  absl::string_view body;
};

inline size_t BeginRecord(ByteWriter& out, RecordKind kind) {
  const size_t begin = out.BeginSized();
  out.Byte(static_cast<uint8_t>(kind));
  return begin;
}
inline void EndRecord(ByteWriter& out, size_t begin) { out.EndSized(begin); }
inline Record ReadRecord(ByteReader& in) {
  ByteReader record(in.Text());
  const auto kind = static_cast<RecordKind>(record.Byte());
  if (!record.ok()) in.Reject();
  return {kind, record.rest()};
}

// An instance as it stands at some moment.
struct InstanceView {
  absl::string_view id;
  const Definition* definition = nullptr;
  RowView row;
};

void WriteStateRecord(ByteWriter& out, const InstanceView& instance, Micros time);

// A copy of an instance, which may be passed to another thread.
struct InstanceSnapshot {
  InstanceView view() const { return {id, definition.get(), row.view()}; }

  std::string id;
  DefinitionPtr definition;
  OwnedRow row;
};

// Writes a state record followed by the transient variables. Snapshots are never stored.
void WriteSnapshot(ByteWriter& out, const InstanceView& instance);
InstanceSnapshot ReadSnapshot(ByteReader& in, DefinitionCache& definitions);

// What a step did, beyond what comparing its rows would tell.
struct StepSummary {
  static StepSummary Of(const Stepper& stepper) {
    const StepContext& context = stepper.context();
    return {&stepper.cause(),        context.detail(),  context.effects(),
            context.effect_values(), stepper.deleted(), context.notes()};
  }

  const Cause* cause = nullptr;
  absl::string_view detail;
  absl::Span<const Effect> effects;
  absl::Span<const Value> effect_values;
  bool deleted = false;
  absl::Span<const Note> notes;
};
// For a migration, `before` has the layout of `old_definition`. Otherwise that is null.
void WriteChangeRecord(ByteWriter& out, const InstanceView& after, Micros time, RowView before,
                       const Definition* old_definition, const StepSummary& step);

// A record read back. Its views point into the record's bytes. Reuse one to save allocations.
struct StoredChange {
  // Reads the id, definition, time and row, which state records have too. Recovery needs no more.
  bool ReadState(const Record& record, DefinitionCache& definitions);
  // Reads the rest of a change record. Call it after ReadState.
  bool ReadStep(DefinitionCache& definitions);

  InstanceView after() const { return {id, definition, after_row.view()}; }
  // Only the status, states and variables are from before the step; the rest is from after it.
  InstanceView before() const { return {id, old_definition, before_row.view()}; }

  absl::string_view id;
  const Definition* definition = nullptr;
  Micros time = 0;
  OwnedRow after_row;
  bool deleted = false;

  const Definition* old_definition = nullptr;
  OwnedRow before_row;
  Cause cause;
  absl::string_view detail;
  std::vector<Effect> effects;
  std::vector<Value> effect_values;
  std::vector<Note> notes;

 private:
  bool ReadCause(ByteReader& in, uint8_t flags);
  void ReadNotes(ByteReader& in, uint8_t flags);

  absl::string_view unread_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_RECORDS_RECORDS_H_
