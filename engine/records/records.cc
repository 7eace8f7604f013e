#include "engine/records/records.h"

#include <algorithm>

#include "engine/row/limits.h"

namespace statehive {
namespace {

// The low four bits of a change's flags are the kind of its cause.
constexpr uint8_t kCauseKindMask = 15;
constexpr uint8_t kHasCauseDetails = 16;
constexpr uint8_t kWasMigrated = 32;
constexpr uint8_t kHasNotes = 64;
constexpr size_t kTimeBytes = 7;

void WriteRow(ByteWriter& out, RowView row, Micros time) {
  const Layout& layout = row.layout();
  const int plain_words = layout.values_word;
  const uint64_t* words = row.words();
  char* next = out.Room(plain_words * kMaxPackedBytes);
  for (int word = 0; word < plain_words; ++word) next = PutPacked(next, words[word], time);
  out.Keep(next);
  for (int slot = 0; slot < layout.transient_slot; ++slot) out.Data(row.variable(slot));
}

size_t BeginInstanceRecord(ByteWriter& out, RecordKind kind, const InstanceView& instance,
                           Micros time) {
  const size_t begin = BeginRecord(out, kind);
  char* next = out.Room(instance.id.size() + 3 * kMaxVarintBytes);
  next = PutVarint(next, instance.id.size());
  std::memcpy(next, instance.id.data(), instance.id.size());
  next = PutVarint(next + instance.id.size(), instance.definition->id);
  std::memcpy(next, &time, sizeof(time));
  out.Keep(next + kTimeBytes);
  WriteRow(out, instance.row, time);
  return begin;
}

void WriteDifference(ByteWriter& out, RowView before, RowView after) {
  const Layout& layout = after.layout();
  char* next = out.Room(1 + layout.timers_word * kMaxPackedBytes);
  *next++ = static_cast<char>(before.status());
  for (int word = Layout::kStatesWord; word < layout.timers_word; ++word) {
    next = PutPacked(next, before.words()[word] ^ after.words()[word], 0);
  }
  out.Keep(next);
  for (int slot = 0; slot < layout.transient_slot; ++slot) {
    const Value& old_value = before.variable(slot);
    if (old_value.bits() == after.variable(slot).bits()) continue;
    out.Index(slot);
    out.Data(old_value);
  }
  out.Byte(0);
}

void ReadRow(ByteReader& in, MutableRow row, Micros time) {
  const Layout& layout = row.layout();
  for (int word = 0; word < layout.values_word; ++word) row.words()[word] = in.Packed(time);
  for (int slot = 0; slot < layout.transient_slot; ++slot) row.values()[slot] = in.Data();
  if (!IsWellFormed(row)) in.Reject();
}

void ReadDifference(ByteReader& in, MutableRow before) {
  const Layout& layout = before.layout();
  before.set_status(static_cast<RunStatus>(in.Below(kRunStatusCount)));
  for (int word = Layout::kStatesWord; word < layout.timers_word; ++word) {
    before.words()[word] ^= in.Packed(0);
  }
  for (int slot = in.Index(layout.transient_slot); slot != kNone;
       slot = in.Index(layout.transient_slot)) {
    before.values()[slot] = in.Data();
  }
  if (!IsWellFormed(before)) in.Reject();
}

}  // namespace

void WriteStateRecord(ByteWriter& out, const InstanceView& instance, Micros time) {
  EndRecord(out, BeginInstanceRecord(out, RecordKind::kState, instance, time));
}

void WriteSnapshot(ByteWriter& out, const InstanceView& instance) {
  WriteStateRecord(out, instance, instance.row.transition_time());
  const Layout& layout = instance.row.layout();
  for (int slot = layout.transient_slot; slot < layout.variables.size(); ++slot) {
    out.Data(instance.row.variable(slot));
  }
}

InstanceSnapshot ReadSnapshot(ByteReader& in, DefinitionCache& definitions) {
  ByteReader record(ReadRecord(in).body);
  InstanceSnapshot snapshot{std::string(record.Text()), definitions.Find(record.Varint())};
  if (snapshot.definition != nullptr) {
    const Layout& layout = snapshot.definition->layout();
    const MutableRow row = snapshot.row.Reset(layout);
    ReadRow(record, row, static_cast<Micros>(record.Word(kTimeBytes)));
    for (int slot = layout.transient_slot; slot < layout.variables.size(); ++slot) {
      row.values()[slot] = in.Data();
    }
  }
  if (snapshot.definition == nullptr || !record.ok()) in.Reject();
  return snapshot;
}

void WriteChangeRecord(ByteWriter& out, const InstanceView& after, Micros time, RowView before,
                       const Definition* old_definition, const StepSummary& step) {
  const size_t begin = BeginInstanceRecord(
      out, step.deleted ? RecordKind::kDeletion : RecordKind::kChange, after, time);
  const Cause& cause = *step.cause;
  const absl::string_view name = cause.symbol == kNone ? cause.name : absl::string_view();
  const bool has_details = !name.empty() || !cause.data.is_undefined() || !cause.sender.empty() ||
                           !step.detail.empty() || cause.completed_task_id != 0;
  char* next = out.Room((3 + step.effects.size()) * kMaxVarintBytes);
  *next++ = static_cast<char>(
      static_cast<uint8_t>(cause.kind) | (has_details ? kHasCauseDetails : 0) |
      (old_definition != nullptr ? kWasMigrated : 0) | (step.notes.empty() ? 0 : kHasNotes));
  next = PutVarint(next, cause.symbol + 1);
  next = PutVarint(next, step.effects.size());
  for (const Effect& effect : step.effects) {
    next = PutVarint(next, effect.symbol << 2 | static_cast<int>(effect.kind));
  }
  out.Keep(next);
  for (const Value& value : step.effect_values) out.Data(value);
  if (has_details) {
    out.Text(name);
    out.Data(cause.data);
    out.Text(cause.sender);
    out.Text(step.detail);
    out.Varint(cause.completed_task_id);
  }
  if (!step.notes.empty()) out.Varint(step.notes.size());
  for (const Note& note : step.notes) {
    out.Varint(note.symbol << 2 | static_cast<int>(note.kind));
    out.Varint(note.task_id);
  }
  if (old_definition != nullptr) {
    out.Varint(old_definition->id);
    WriteRow(out, before, time);
  } else {
    WriteDifference(out, before, after.row);
  }
  EndRecord(out, begin);
}

bool StoredChange::ReadState(const Record& record, DefinitionCache& definitions) {
  ByteReader in(record.body);
  deleted = record.kind == RecordKind::kDeletion;
  id = in.Text();
  definition = definitions.Find(in.Varint()).get();
  time = static_cast<Micros>(in.Word(kTimeBytes));
  if (definition == nullptr || id.empty() || id.size() > kMaxIdBytes) return false;
  ReadRow(in, after_row.Reset(definition->layout()), time);
  unread_ = in.rest();
  return in.ok() && after_row.view().status() != RunStatus::kAbsent;
}

bool StoredChange::ReadCause(ByteReader& in, uint8_t flags) {
  const Layout& layout = definition->layout();
  cause = {static_cast<Cause::Kind>(flags & kCauseKindMask)};
  size_t symbols = 0;
  if (cause.kind == Cause::Kind::kEvent) symbols = layout.events.size();
  if (cause.kind == Cause::Kind::kTimer) symbols = layout.timers.size();
  if (cause.kind == Cause::Kind::kTask) symbols = layout.tasks.size();
  if (cause.kind == Cause::Kind::kControl) symbols = static_cast<size_t>(Control::kDelete) + 1;
  cause.symbol = in.Index(symbols);

  effects.resize(in.Count());
  size_t value_count = 0;
  for (Effect& effect : effects) {
    const int packed = in.Below(INT32_MAX);
    effect = {static_cast<Effect::Kind>(packed & 3), packed >> 2};
    if (effect.kind == Effect::Kind::kActionWithValues) {
      value_count += 2;
    } else if (effect.symbol >=
               (effect.kind == Effect::Kind::kAction ? layout.actions : layout.paths).size()) {
      return false;
    }
  }
  effect_values.resize(value_count);
  for (size_t next = 0; next < value_count; ++next) {
    effect_values[next] = in.Data();
    if (next % 2 == 0 && !effect_values[next].is_string()) return false;
  }

  detail = {};
  if ((flags & kHasCauseDetails) != 0) {
    cause.name = in.Text();
    cause.data = in.Data();
    cause.sender = in.Text();
    detail = in.Text();
    cause.completed_task_id = static_cast<int64_t>(in.Varint());
  }
  return in.ok();
}

void StoredChange::ReadNotes(ByteReader& in, uint8_t flags) {
  const Layout& layout = definition->layout();
  notes.resize((flags & kHasNotes) != 0 ? in.Count() : 0);
  for (Note& note : notes) {
    const int packed = in.Below(INT32_MAX);
    note = {static_cast<Note::Kind>(packed & 3), packed >> 2, static_cast<int64_t>(in.Varint())};
    const bool is_of_tag = note.kind == Note::Kind::kTagRenewed;
    if (note.kind > Note::Kind::kTagRenewed ||
        note.symbol >= (is_of_tag ? layout.tags.size() : std::ssize(layout.tasks))) {
      in.Reject();
    }
  }
}

bool StoredChange::ReadStep(DefinitionCache& definitions) {
  ByteReader in(unread_);
  const uint8_t flags = in.Byte();
  if (!ReadCause(in, flags)) return false;
  ReadNotes(in, flags);
  old_definition = (flags & kWasMigrated) != 0 ? definitions.Find(in.Varint()).get() : definition;
  if (old_definition == nullptr) return false;
  const MutableRow before = before_row.Reset(old_definition->layout());
  if ((flags & kWasMigrated) != 0) {
    ReadRow(in, before, time);
  } else {
    before.CopyFrom(after_row.view());
    ReadDifference(in, before);
  }
  return in.ok();
}

}  // namespace statehive
