#include "server/history/item.h"

#include <algorithm>
#include <utility>

#include "engine/instances/id_index.h"
#include "server/history/compression.h"

namespace statehive {
namespace {

constexpr size_t kRecordTimeBytes = 7;
constexpr uint8_t kIsTransition = 64;
constexpr uint8_t kBeginsAnInstance = 128;

// How a word is written. The numbers are stored.
enum WordCode : uint8_t { kAsInLast, kOneRevisionBack, kFromTime, kPlain };

uint64_t Zigzag(int64_t number) {
  return static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
}
int64_t Unzigzag(uint64_t bits) { return static_cast<int64_t>(bits >> 1 ^ -(bits & 1)); }

// Leaving a state and entering it again, as a heartbeat does to reset a timer, does not count.
bool IsTransition(const StoredChange& change) {
  const RowView before = change.before_row.view();
  const RowView after = change.after_row.view();
  const auto is_action = [](const Effect& effect) { return effect.kind >= Effect::Kind::kAction; };
  return change.deleted || change.old_definition != change.definition ||
         before.status() != after.status() || change.cause.kind == Cause::Kind::kTask ||
         change.cause.kind == Cause::Kind::kControl ||
         !std::equal(before.words() + Layout::kStatesWord,
                     before.words() + after.layout().timers_word,
                     after.words() + Layout::kStatesWord) ||
         std::ranges::any_of(change.effects, is_action);
}

}  // namespace

std::string Item::ToRecord() const {
  ByteWriter out;
  const size_t begin = BeginRecord(out, kind);
  out.Text(id);
  out.Varint(definition);
  out.Raw({reinterpret_cast<const char*>(&time), kRecordTimeBytes});
  for (const uint64_t word : words) out.Keep(PutPacked(out.Room(kMaxPackedBytes), word, time));
  out.Raw(rest);
  EndRecord(out, begin);
  return std::move(out).Release();
}

absl::StatusOr<Item> ItemMaker::Make(const JournalEntry& entry, Record record) {
  const auto damaged = [] { return absl::DataLossError("a record of the journal is damaged"); };
  ByteReader head(record.body);
  Item item{.id = std::string(head.Text()),
            .kind = record.kind,
            .definition = static_cast<uint32_t>(head.Varint())};
  item.hash = HashId(item.id);
  const Definition* definition = definitions_.Find(item.definition).get();
  if (definition == nullptr) return absl::OutOfRangeError("its definition is forgotten");
  if (record.is_row()) {
    if (!change_.ReadState(record, definitions_)) return damaged();
    if (absl::Status found =
            record.is_edit ? bases_.Complete(entry, definitions_, change_) : absl::OkStatus();
        !found.ok())
      return found;
    if (record.is_change() && !change_.ReadStep(definitions_)) return damaged();
    item.is_transition = record.is_change() && IsTransition(change_);
  }
  if (record.is_row() && record.is_edit) {
    whole_.Clear();
    if (record.is_change()) {
      change_.WriteWhole(whole_);
    } else {
      WriteStateRecord(whole_, change_.after(), change_.time);
    }
    ByteReader written(whole_.view());
    record = ReadRecord(written);
  }
  ByteReader in(record.body);
  in.Text();
  in.Varint();
  item.time = static_cast<Micros>(in.Word(kRecordTimeBytes));
  item.words.resize(record.is_row() ? definition->layout().values_word : 1);
  for (uint64_t& word : item.words) word = in.Packed(item.time);
  item.rest = std::string(in.rest());
  if (!in.ok()) return damaged();
  return item;
}

void ChunkWriter::Add(const Item& item) {
  const bool begins = item.id != last_.id;
  if (begins) ids_.Text(last_.id = item.id);
  times_.Varint(Zigzag(item.time - std::exchange(last_.time, item.time)));
  bodies_.Byte(static_cast<uint8_t>(item.kind) | (item.is_transition ? kIsTransition : 0) |
               (begins ? kBeginsAnInstance : 0));
  bodies_.Varint(item.definition);
  bodies_.Varint(item.words.size());
  last_.words.resize(item.words.size());
  for (size_t at = 0; at < item.words.size(); ++at) {
    const uint64_t word = item.words[at];
    const uint64_t last = std::exchange(last_.words[at], word);
    const uint64_t from_time = Zigzag(static_cast<int64_t>(word - item.time));
    if (word == last || word == last - 8) {
      bodies_.Byte(word == last ? kAsInLast : kOneRevisionBack);
    } else {
      bodies_.Byte(from_time < word ? kFromTime : kPlain);
      bodies_.Varint(std::min(from_time, word));
    }
  }
  bodies_.Text(item.rest);
}

std::string ChunkWriter::Finish() {
  ByteWriter out;
  for (const ByteWriter* column : {&ids_, &times_, &bodies_}) out.Text(Compress(column->view()));
  *this = {};
  return std::move(out).Release();
}

absl::StatusOr<std::vector<Item>> ReadChunk(absl::string_view chunk, absl::string_view only_id) {
  const auto damaged = [] {
    return absl::DataLossError("the archived history is damaged; restore it from a backup");
  };
  ByteReader in(chunk);
  const std::optional<std::string> id_bytes = Decompress(in.Text());
  std::vector<Item> items;
  if (id_bytes.has_value() &&
      id_bytes->find(only_id.data(), 0, only_id.size()) == std::string::npos)
    return items;
  const std::optional<std::string> time_bytes = Decompress(in.Text());
  const std::optional<std::string> body_bytes = Decompress(in.Text());
  if (!id_bytes.has_value() || !time_bytes.has_value() || !body_bytes.has_value()) return damaged();

  ByteReader ids(*id_bytes);
  ByteReader times(*time_bytes);
  ByteReader bodies(*body_bytes);
  for (Item item; !bodies.empty();) {
    const uint8_t flags = bodies.Byte();
    if ((flags & kBeginsAnInstance) != 0) item.hash = HashId(item.id = std::string(ids.Text()));
    item.kind = static_cast<RecordKind>(flags % kIsTransition);
    item.is_transition = (flags & kIsTransition) != 0;
    item.time = static_cast<Micros>(static_cast<uint64_t>(item.time) + Unzigzag(times.Varint()));
    item.definition = static_cast<uint32_t>(bodies.Varint());
    item.words.resize(bodies.Count());
    for (uint64_t& word : item.words) {
      const uint8_t code = bodies.Byte();
      if (code == kOneRevisionBack) word -= 8;
      if (code == kFromTime) word = static_cast<uint64_t>(item.time) + Unzigzag(bodies.Varint());
      if (code == kPlain) word = bodies.Varint();
    }
    const absl::string_view rest = bodies.Text();
    if (item.words.empty()) return damaged();
    if (only_id.empty() || item.id == only_id) items.emplace_back(item).rest = std::string(rest);
  }
  if (!ids.ok() || !times.ok() || !bodies.ok()) return damaged();
  return items;
}

}  // namespace statehive
