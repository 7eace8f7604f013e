// One record of an instance's history, in a form that needs no other record, and the chunks in
// which the archive stores many. docs/storage-format.md gives their bytes.
//
// Nothing here is shared between threads.
#ifndef STATEHIVE_SERVER_HISTORY_ITEM_H_
#define STATEHIVE_SERVER_HISTORY_ITEM_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "engine/records/records.h"
#include "server/journal/base_reader.h"

namespace statehive {

struct Item {
  int64_t revision() const { return static_cast<int64_t>(words.front() >> 3); }
  bool is_change() const { return kind == RecordKind::kChange || kind == RecordKind::kDeletion; }
  // Gives the whole record again, with its length.
  std::string ToRecord() const;

  uint64_t hash = 0;  // Of the id.
  std::string id;
  RecordKind kind = RecordKind::kState;
  // Whether it changes more than variables and deadlines. Such changes may be kept for longer.
  bool is_transition = false;
  uint32_t definition = 0;
  Micros time = 0;
  absl::InlinedVector<uint64_t, 10> words;  // Of the row. A refusal has only the first.
  std::string rest;                         // The bytes that follow the words.
};

inline bool IsOfHistory(const Record& record) {
  return record.is_row() || record.kind == RecordKind::kRefusal;
}

// Turns the journal's records into items.
class ItemMaker {
 public:
  ItemMaker(Journal& journal, DefinitionCache definitions, size_t memory)
      : definitions_(std::move(definitions)), bases_(journal, memory) {}

  // OUT_OF_RANGE for an edit whose base is trimmed, or a record whose definition is forgotten.
  absl::StatusOr<Item> Make(const JournalEntry& entry, Record record);
  DefinitionCache& definitions() { return definitions_; }

 private:
  DefinitionCache definitions_;
  BaseReader bases_;
  StoredChange change_;
  ByteWriter whole_;
};

// Takes items in order of hash and id, and each instance's newest first. It writes each against the
// one before, so that what repeats compresses to almost nothing.
class ChunkWriter {
 public:
  void Add(const Item& item);
  size_t size() const { return ids_.size() + times_.size() + bodies_.size(); }
  // Gives the compressed chunk, and begins the next.
  std::string Finish();

 private:
  ByteWriter ids_;
  ByteWriter times_;
  ByteWriter bodies_;
  Item last_;
};

// With an `only_id`, it leaves the other instances out. DATA_LOSS if the chunk is damaged.
absl::StatusOr<std::vector<Item>> ReadChunk(absl::string_view chunk,
                                            absl::string_view only_id = {});

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_ITEM_H_
