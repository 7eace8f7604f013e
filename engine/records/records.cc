#include "engine/records/records.h"

#include <algorithm>

#include "engine/row/limits.h"
#include "engine/row/rare_fields.h"
#include "engine/value/value_patch.h"

namespace statehive {
namespace {

// The low four bits of a change's flags are the kind of its cause.
constexpr uint8_t kCauseKindMask = 15;
constexpr uint8_t kHasCauseDetails = 16;
constexpr uint8_t kWasMigrated = 32;
constexpr uint8_t kHasNotes = 64;
constexpr uint8_t kHasInputAndTrace = 128;
constexpr size_t kTimeBytes = 7;

// What a large variable is written against in a whole row: the value that the instance was created
// with, or else the default. The rare fields must be in the row already.
const Value& OriginOf(int slot, RowView row, const Definition& definition) {
  static const Value kNoOrigin;
  if (slot == Layout::kRareFieldsSlot) return kNoOrigin;
  const Value* given =
      GetRareField(row, RareField::kInitialVariables).Find(row.layout().variables[slot]);
  if (given != nullptr) return *given;
  return definition.large_defaults.empty() ? kNoOrigin : definition.large_defaults[slot];
}

void WriteWords(ByteWriter& out, RowView row, Micros time) {
  const int plain_words = row.layout().values_word;
  const uint64_t* words = row.words();
  char* next = out.Room(plain_words * kMaxPackedBytes);
  for (int word = 0; word < plain_words; ++word) next = PutPacked(next, words[word], time);
  out.Keep(next);
}

// Gives how many bytes the variables took.
size_t WriteRow(ByteWriter& out, RowView row, const Definition& definition, Micros time) {
  WriteWords(out, row, time);
  const size_t start = out.size();
  for (int slot = 0; slot < row.layout().transient_slot; ++slot) {
    const Value& value = row.variable(slot);
    IsWorthPatching(value) ? WritePatch(out, OriginOf(slot, row, definition), value)
                           : out.Data(value);
  }
  return out.size() - start;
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
  return begin;
}

RecordKind KindOf(const StepSummary& step) {
  return step.deleted ? RecordKind::kDeletion : RecordKind::kChange;
}

// A large old value is a patch of the same variable in `known`, which the reader has.
void WriteDifference(ByteWriter& out, RowView before, RowView after, RowView known) {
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
    WritePatch(out, known.variable(slot), old_value);
  }
  out.Byte(0);
}

// Writes a step up to what was before it.
void WriteStep(ByteWriter& out, const StepSummary& step, bool was_migrated) {
  const Cause& cause = *step.cause;
  const absl::string_view name = cause.symbol == kNone ? cause.name : absl::string_view();
  const bool has_details = !name.empty() || !cause.data.is_undefined() || !cause.sender.empty() ||
                           !step.detail.empty() || cause.completed_task_id != 0;
  const bool is_traced = step.trace != nullptr && step.trace->is_string();
  const bool has_more = is_traced || !cause.input.is_undefined() || !step.caller.empty();
  char* next = out.Room((3 + step.effects.size()) * kMaxVarintBytes);
  *next++ =
      static_cast<char>(static_cast<uint8_t>(cause.kind) | (has_details ? kHasCauseDetails : 0) |
                        (was_migrated ? kWasMigrated : 0) | (step.notes.empty() ? 0 : kHasNotes) |
                        (has_more ? kHasInputAndTrace : 0));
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
  if (!has_more) return;
  out.Data(cause.input);
  if (!step.caller.empty()) {
    out.Data(Value::Bool(true));  // No trace is a boolean.
    out.Text(step.caller);
  }
  is_traced ? out.Data(*step.trace) : out.Byte(0);
}

void ReadWords(ByteReader& in, MutableRow row, Micros time) {
  ByteReader reader = in;  // A copy can stay in registers.
  for (int word = 0; word < row.layout().values_word; ++word)
    row.words()[word] = reader.Packed(time);
  in = reader;
}

void ReadRow(ByteReader& in, MutableRow row, const Definition& definition, Micros time) {
  ReadWords(in, row, time);
  for (int slot = 0; slot < row.layout().transient_slot; ++slot) {
    if (StartsWithPatch(in)) {
      ApplyPatch(in, row.values()[slot] = OriginOf(slot, row, definition));
    } else {
      row.values()[slot] = in.Data();
    }
  }
  if (!IsWellFormed(row)) in.Reject();
}

void ReadDifference(ByteReader& in, MutableRow before, RowView known) {
  const Layout& layout = before.layout();
  before.set_status(static_cast<RunStatus>(in.Below(kRunStatusCount)));
  for (int word = Layout::kStatesWord; word < layout.timers_word; ++word) {
    before.words()[word] ^= in.Packed(0);
  }
  for (int slot = in.Index(layout.transient_slot); slot != kNone;
       slot = in.Index(layout.transient_slot)) {
    ApplyPatch(in, before.values()[slot] = known.variable(slot));
  }
  if (!IsWellFormed(before)) in.Reject();
}

}  // namespace

size_t WriteStateRecord(ByteWriter& out, const InstanceView& instance, Micros time) {
  const size_t begin = BeginInstanceRecord(out, RecordKind::kState, instance, time);
  const size_t variable_bytes = WriteRow(out, instance.row, *instance.definition, time);
  EndRecord(out, begin);
  return variable_bytes;
}

void WriteSnapshot(ByteWriter& out, const InstanceView& instance) {
  WriteStateRecord(out, instance, instance.row.transition_time());
  const Layout& layout = instance.row.layout();
  for (int slot = layout.transient_slot; slot < layout.variables.size(); ++slot) {
    out.Data(instance.row.variable(slot));
  }
}

InstanceSnapshot ReadSnapshot(ByteReader& in, DefinitionCache& definitions) {
  InstanceSnapshot snapshot;
  ReadSnapshot(in, definitions, snapshot);
  return snapshot;
}

void ReadSnapshot(ByteReader& in, DefinitionCache& definitions, InstanceSnapshot& snapshot) {
  ByteReader record(ReadRecord(in).body);
  const absl::string_view id = record.Text();
  snapshot.id.assign(id.data(), id.size());
  snapshot.definition = definitions.Find(record.Varint());
  if (snapshot.definition != nullptr) {
    const Layout& layout = snapshot.definition->layout();
    const MutableRow row = snapshot.row.Reuse(layout);
    ReadRow(record, row, *snapshot.definition, static_cast<Micros>(record.Word(kTimeBytes)));
    for (int slot = layout.transient_slot; slot < layout.variables.size(); ++slot) {
      row.values()[slot] = in.Data();
    }
  }
  if (snapshot.definition == nullptr || !record.ok()) in.Reject();
}

size_t WriteChangeRecord(ByteWriter& out, const InstanceView& after, Micros time, RowView before,
                         const Definition* old_definition, const StepSummary& step) {
  const size_t begin = BeginInstanceRecord(out, KindOf(step), after, time);
  const size_t variable_bytes = WriteRow(out, after.row, *after.definition, time);
  WriteStep(out, step, /*was_migrated=*/old_definition != nullptr);
  if (old_definition != nullptr) {
    out.Varint(old_definition->id);
    WriteRow(out, before, *old_definition, time);
  } else {
    WriteDifference(out, before, after.row, after.row);
  }
  EndRecord(out, begin);
  return variable_bytes;
}

bool WriteEditRecord(ByteWriter& out, const InstanceView& after, Micros time, RowView before,
                     const StepSummary* step, BaseLink base, absl::Span<const int> slots) {
  const auto kind = static_cast<uint8_t>(step == nullptr ? RecordKind::kState : KindOf(*step));
  const size_t begin =
      BeginInstanceRecord(out, static_cast<RecordKind>(kind | kEditFlag), after, time);
  out.Word(base.word());
  WriteWords(out, after.row, time);
  const size_t variables = out.BeginSized();
  bool needs_base = false;
  for (const int slot : slots) {
    const bool was_large = IsWorthPatching(before.variable(slot));
    needs_base = needs_base || was_large;
    out.Varint(slot);
    was_large ? WritePatch(out, before.variable(slot), after.row.variable(slot))
              : out.Data(after.row.variable(slot));
  }
  out.EndSized(variables);
  out.Byte(needs_base ? 1 : 0);
  if (step != nullptr) {
    WriteStep(out, *step, /*was_migrated=*/false);
    WriteDifference(out, before, after.row, before);
  }
  EndRecord(out, begin);
  return needs_base;
}

absl::string_view BaseLinkBytes(const Record& record) {
  ByteReader in(record.body);
  in.Text();
  in.Varint();
  in.Raw(kTimeBytes);
  return in.Raw(sizeof(uint64_t));
}

bool ApplyEdit(absl::string_view variables, MutableRow row) {
  ByteReader in(variables);
  while (!in.empty()) ApplyPatch(in, row.values()[in.Below(row.layout().transient_slot)]);
  return in.ok() && IsWellFormed(row);
}

void Refusal::Write(ByteWriter& out) const {
  const size_t begin = BeginInstanceRecord(out, RecordKind::kRefusal, {id, definition}, time);
  out.Keep(PutPacked(out.Room(kMaxPackedBytes), static_cast<uint64_t>(revision) << 3, time));
  out.Text(event);
  out.Data(data);
  out.Text(sender);
  out.Byte(static_cast<uint8_t>(outcome));
  out.Text(message);
  out.Data(trace);
  if (!caller.empty()) out.Text(caller);
  EndRecord(out, begin);
}

bool Refusal::Read(const Record& record, DefinitionCache& definitions) {
  ByteReader in(record.body);
  id = in.Text();
  definition = definitions.Find(in.Varint()).get();
  time = static_cast<Micros>(in.Word(kTimeBytes));
  *this = {id,        definition, time,      static_cast<int64_t>(in.Packed(time) >> 3),
           in.Text(), in.Data(),  in.Text(), static_cast<Outcome>(in.Byte()),
           in.Text(), in.Data()};
  if (!in.empty()) caller = in.Text();
  return in.ok() && definition != nullptr && record.kind == RecordKind::kRefusal;
}

void WritePurgeRecord(ByteWriter& out, absl::string_view id, int64_t revision) {
  const size_t begin = BeginRecord(out, RecordKind::kPurge);
  out.Text(id);
  out.Varint(revision);
  EndRecord(out, begin);
}

bool StoredChange::ReadState(const Record& record, DefinitionCache& definitions) {
  ByteReader in(record.body);
  deleted = record.kind == RecordKind::kDeletion;
  id = in.Text();
  definition = definitions.Find(in.Varint()).get();
  time = static_cast<Micros>(in.Word(kTimeBytes));
  if (definition == nullptr || id.empty() || id.size() > kMaxIdBytes) return false;
  const MutableRow row = after_row.Reset(definition->layout());
  has_base_ = false;
  edit.reset();
  if (record.is_edit) {
    const BaseLink base = BaseLink::FromWord(in.Word());
    ReadWords(in, row, time);
    const absl::string_view variables = in.Text();
    edit = {base, in.Byte() != 0, variables};
    if (!ApplyEdit(edit->needs_base ? "" : variables, row)) return false;
  } else {
    ReadRow(in, row, *definition, time);
  }
  unread_ = in.rest();
  return in.ok() && row.status() != RunStatus::kAbsent;
}

bool StoredChange::SetBase(RowView base) {
  const Layout& layout = definition->layout();
  if (base.layout().row_words != layout.row_words ||
      base.layout().values_word != layout.values_word)
    return false;
  has_base_ = true;
  base_row_.Reset(layout).CopyFrom(base);
  const MutableRow row = after_row.row();
  for (int slot = 0; slot < layout.transient_slot; ++slot) row.values()[slot] = base.variable(slot);
  return ApplyEdit(edit->variables, row);
}

void StoredChange::WriteWhole(ByteWriter& out) const {
  WriteChangeRecord(out, after(), time, before_row.view(),
                    old_definition == definition ? nullptr : old_definition,
                    {&cause, detail, effects, effect_values, deleted, notes, &trace, caller});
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
  if (edit.has_value() && edit->needs_base && !has_base_) return false;
  ByteReader in(unread_);
  const uint8_t flags = in.Byte();
  if (!ReadCause(in, flags)) return false;
  ReadNotes(in, flags);
  if ((flags & kHasInputAndTrace) != 0) cause.input = in.Data();
  trace = (flags & kHasInputAndTrace) != 0 ? in.Data() : Value();
  caller = {};
  if (trace.is_bool()) {
    caller = in.Text();
    trace = in.Data();
  }
  old_definition = (flags & kWasMigrated) != 0 ? definitions.Find(in.Varint()).get() : definition;
  if (old_definition == nullptr) return false;
  const MutableRow before = before_row.Reset(old_definition->layout());
  if ((flags & kWasMigrated) != 0) {
    ReadRow(in, before, *old_definition, time);
  } else {
    before.CopyFrom(after_row.view());
    ReadDifference(in, before, (has_base_ ? base_row_ : after_row).view());
  }
  return in.ok();
}

}  // namespace statehive
