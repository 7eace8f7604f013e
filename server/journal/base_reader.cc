#include "server/journal/base_reader.h"

#include <ranges>
#include <vector>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

constexpr size_t kMaxEntryBytes = 64 << 20;

absl::Status Damaged(uint64_t offset) {
  return absl::DataLossError(absl::StrCat("the store is damaged at byte ", offset, " of a log"));
}

std::pair<int64_t, uint64_t> PlaceOf(BaseLink link, const JournalEntry& entry) {
  return {entry.log, link.offset + (link.in_same_entry ? entry.offset + kEntryHeaderBytes : 0)};
}

}  // namespace

absl::Status BaseReader::Complete(const JournalEntry& entry, DefinitionCache& definitions,
                                  StoredChange& change) {
  const Place place = PlaceOf(change.edit.value_or(StoredChange::Edit()).base, entry);
  Row row = Recall(place);
  if (row == nullptr) {
    absl::StatusOr<Row> built = Build(place, definitions);
    if (!built.ok()) return built.status();
    row = *std::move(built);
  }
  return change.SetBase(row->view()) ? absl::OkStatus() : Damaged(entry.offset);
}

absl::StatusOr<BaseReader::Row> BaseReader::Build(Place place, DefinitionCache& definitions) {
  std::vector<std::string> edits;  // Newest first.
  StoredChange link;
  const Definition* definition = nullptr;
  Place next = place;
  Row known;
  do {
    const absl::StatusOr<JournalEntry> entry = EntryAt(next);
    if (!entry.ok()) return entry.status();
    ByteReader in(absl::string_view(*entry->bytes).substr(next.second - entry->offset));
    const Record record = ReadRecord(in);
    if (!record.is_row() || !link.ReadState(record, definitions) ||
        (definition != nullptr && link.definition != definition)) {
      return Damaged(next.second);
    }
    definition = link.definition;
    if (!link.edit.has_value()) break;
    edits.emplace_back(link.edit->variables);
    if (const Place from = std::exchange(next, PlaceOf(link.edit->base, *entry)); next >= from)
      return Damaged(from.second);
    known = Recall(next);
  } while (known == nullptr);

  // Only the variables of the row matter, so its words may be those of any link.
  OwnedRow row = std::move(link.after_row);
  const Layout& layout = definition->layout();
  if (known != nullptr && known->view().layout().row_words != layout.row_words)
    return Damaged(next.second);
  if (known != nullptr) row = OwnedRow(known->view());
  for (const std::string& edit : std::views::reverse(edits)) {
    if (!ApplyEdit(edit, row.row())) return Damaged(place.second);
  }
  size_t bytes = sizeof(Known) + sizeof(uint64_t) * layout.row_words;
  for (int slot = 0; slot < layout.transient_slot; ++slot)
    bytes += row.view().variable(slot).byte_size();
  Row built = std::make_shared<const OwnedRow>(std::move(row));
  Remember({place, built, definitions.Find(definition->id), bytes}, next);
  return built;
}

absl::StatusOr<JournalEntry> BaseReader::EntryAt(Place place) {
  const auto holds_it = [&](const JournalEntry& entry) {
    return entry.log == place.first && entry.offset + kEntryHeaderBytes <= place.second;
  };
  std::unique_lock lock(mutex_);
  if (const auto found = entries_.upper_bound(place);
      found != entries_.end() && holds_it(found->second))
    return found->second;
  lock.unlock();
  const absl::StatusOr<std::vector<JournalEntry>> read =
      journal_.ReadLog(place.first, place.second);
  if (!read.ok()) return read.status();
  if (read->empty() || !holds_it(read->front()))
    return absl::OutOfRangeError("that part of the history is past --retention");

  const JournalEntry& entry = read->front();
  lock.lock();
  if (const Place end(entry.log, entry.offset + entry.bytes->size());
      entries_.try_emplace(end, entry).second) {
    entry_order_.push_back(end);
    entry_bytes_ += entry.bytes->size();
  }
  for (; entry_bytes_ > std::min(kMaxEntryBytes, latest_.max_bytes); entry_order_.pop_front()) {
    entry_bytes_ -= entries_.extract(entry_order_.front()).mapped().bytes->size();
  }
  return entry;
}

BaseReader::Row BaseReader::Recall(Place place) {
  const std::lock_guard lock(mutex_);
  const auto found = rows_.find(place);
  return found == rows_.end() ? nullptr : found->second->row;
}

void BaseReader::Remember(Known known, Place built_from) {
  const std::lock_guard lock(mutex_);
  if (const auto old = rows_.find(built_from);
      old != rows_.end() && !std::exchange(old->second->is_superseded, true)) {
    latest_.bytes -= old->second->bytes;
    superseded_.bytes += old->second->bytes;
    superseded_.rows.splice(superseded_.rows.end(), latest_.rows, old->second);
  }
  if (const auto [entry, is_new] = rows_.try_emplace(known.place); is_new) {
    latest_.bytes += known.bytes;
    entry->second = latest_.rows.insert(latest_.rows.end(), std::move(known));
  }
  Shorten(latest_);
  Shorten(superseded_);
}

void BaseReader::Shorten(Queue& queue) {
  for (; queue.bytes > queue.max_bytes; queue.rows.pop_front()) {
    queue.bytes -= queue.rows.front().bytes;
    rows_.erase(queue.rows.front().place);
  }
}

}  // namespace statehive
