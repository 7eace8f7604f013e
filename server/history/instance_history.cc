#include "server/history/instance_history.h"

#include <algorithm>
#include <ranges>

#include "engine/row/limits.h"
#include "server/history/archivist.h"
#include "server/history/segment_io.h"

namespace statehive {
namespace {

class Walk {
 public:
  Walk(Hive& hive, absl::string_view id, absl::FunctionRef<bool(Item&&)> visit)
      : hive_(hive),
        id_(id),
        hash_(HashId(id)),
        visit_(visit),
        maker_(hive.journal(), hive.NewDefinitionCache(), /*memory=*/16 << 20) {}

  absl::Status Run() {
    const RetentionPolicy::Pin pin(hive_.journal().retention());
    absl::Status status = ReadManifest();
    status.Update(hive_.journal().CatchUp());
    if (!status.ok()) return status;
    const Position trimmed = hive_.journal().trimmed();
    const Position cursor =
        std::max(manifest_.cursors[ShardOfHash(hash_, hive_.header().shard_count)], trimmed);
    status = WalkJournal(cursor, hive_.journal().durable());
    if (!status.ok() || is_done_) return status;

    // The journal has more than the archive of a definition that floods, or that has lost its room.
    const absl::StatusOr<bool> lacks = ArchiveLacksSince(trimmed);
    if (!lacks.ok()) return lacks.status();
    if (*lacks) status = WalkJournal(trimmed, cursor);

    if (*lacks) SkipWhatWasOffered();
    if (!status.ok() || is_done_) return status;
    return WalkArchive();
  }

 private:
  absl::Status ReadManifest() {
    absl::StatusOr<Manifest> manifest = Manifest::Read(hive_);
    if (!manifest.ok()) return manifest.status();
    manifest_ = *std::move(manifest);
    UpdatePolicies(hive_.catalog(), manifest_);
    if (const auto purge = manifest_.purges.find(hash_); purge != manifest_.purges.end())
      purged_ = std::max(purged_, purge->second.revision);
    return absl::OkStatus();
  }

  void Offer(Item item, bool is_archived) {
    if (item.revision() <= purged_) {
      is_done_ = true;
      return;
    }
    if (const DefinitionPtr& definition = maker_.definitions().Find(item.definition)) {
      name_ = manifest_.names[item.definition] = definition->name;
    }
    const Manifest::Policy& policy = manifest_.PolicyOf(item.definition);
    const bool has_own_age = (item.is_transition ? policy.transitions : policy.others) > 0;
    if ((is_archived || has_own_age) &&
        item.time <= manifest_.Cutoff({item.definition, item.is_transition}, hive_))
      return;
    revision_ = item.revision();
    has_its_change_ = item.is_change();
    is_done_ = !visit_(std::move(item));
  }

  // Reads backwards, in windows that grow.
  absl::Status WalkJournal(Position begin, Position end) {
    for (Position width = 1 << 20; end > begin && !is_done_;
         width = std::min<Position>(2 * width, 32 << 20)) {
      std::vector<JournalEntry> found;  // Each holds one record.
      Position first = end - std::min(width, end - begin);
      for (Position next = first; next < end;) {
        const absl::StatusOr<std::vector<JournalEntry>> entries =
            hive_.journal().Read(next, end - next);
        if (absl::IsOutOfRange(entries.status()))
          return absl::OkStatus();  // Another node has trimmed it.
        if (!entries.ok()) return entries.status();
        if (entries->empty())
          return absl::DataLossError(
              absl::StrCat("the store is damaged at byte ", next, " of its journal"));
        for (const JournalEntry& entry : *entries) {
          if (entry.start >= end) break;
          first = std::min(first, entry.start);
          Gather(entry, found);
        }
        next = entries->back().end();
      }
      if (absl::Status offered = OfferBackwards(found); !offered.ok()) return offered;
      end = first;
    }
    return absl::OkStatus();
  }

  void Gather(const JournalEntry& entry, std::vector<JournalEntry>& found) const {
    for (ByteReader in = RecordsOf(entry); !in.empty();) {
      const absl::string_view from_here = in.rest();
      const Record record = ReadRecord(in);
      if ((!IsOfHistory(record) && record.kind != RecordKind::kPurge) ||
          record.instance_id() != id_)
        continue;
      found.push_back(entry);
      found.back().bytes =
          std::make_shared<std::string>(from_here.substr(0, from_here.size() - in.rest().size()));
    }
  }

  absl::Status OfferBackwards(const std::vector<JournalEntry>& found) {
    for (const JournalEntry& one : std::views::reverse(found)) {
      ByteReader in(*one.bytes);
      const Record record = ReadRecord(in);
      is_done_ = is_done_ || record.kind == RecordKind::kPurge;
      if (is_done_) break;
      absl::StatusOr<Item> item = maker_.Make(one, record);
      if (!item.ok() && !absl::IsOutOfRange(item.status())) return item.status();
      if (item.ok()) Offer(*std::move(item), /*is_archived=*/false);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> ArchiveLacksSince(Position position) {
    const auto lacks = [&](const auto& entry) {
      return entry.second.lacks_until > position && (name_.empty() || entry.first == name_);
    };
    if (name_.empty() && std::ranges::any_of(manifest_.policies, lacks)) {
      Submission read;
      read.commands = {{.id = id_}};
      read.return_instances = true;
      hive_.Apply(read);
      const Result& result = read.results[0];
      if (result.details != nullptr && result.details->instance.has_value())
        name_ = result.details->instance->definition->name;
    }
    return std::ranges::any_of(manifest_.policies, lacks);
  }

  void SkipWhatWasOffered() {
    below_ = revision_;
    had_its_change_ = has_its_change_;
  }

  // Whether the item, or a newer one of its revision, may have come from the journal or an earlier
  // try.
  bool WasOffered(const Item& item) const {
    return item.revision() > below_ ||
           (item.revision() == below_ && (had_its_change_ || !item.is_change()));
  }

  absl::Status WalkArchive() {
    for (int tries = 1;; ++tries) {
      absl::Status status;
      for (const Segment& segment : std::views::reverse(manifest_.segments)) {
        SegmentReader reader(hive_.journal().store(), segment, id_);
        for (; !is_done_ && reader.Peek() != nullptr; reader.Pop()) {
          if (!WasOffered(*reader.Peek())) Offer(*reader.Peek(), /*is_archived=*/true);
        }
        status = reader.status();
        if (is_done_ || !status.ok()) break;
      }
      if (!absl::IsAborted(status)) return status;
      if (tries == 5)
        return absl::DataLossError(absl::StrCat(status.message(), "; restore it from a backup"));
      // The segment has been merged into another.
      SkipWhatWasOffered();
      if (absl::Status read = ReadManifest(); !read.ok()) return read;
    }
  }

  Hive& hive_;
  const absl::string_view id_;
  const uint64_t hash_;
  const absl::FunctionRef<bool(Item&&)> visit_;
  ItemMaker maker_;
  Manifest manifest_;
  std::string name_;  // Of the instance's definition, once that is known.
  int64_t purged_ = -1;
  int64_t revision_ = INT64_MAX;  // Of the latest item that was offered.
  bool has_its_change_ =
      false;                   // Whether that was the revision's change, which is its oldest item.
  int64_t below_ = INT64_MAX;  // Those two, as they were at SkipWhatWasOffered.
  bool had_its_change_ = false;
  bool is_done_ = false;
};

}  // namespace

absl::Status WalkHistory(Hive& hive, absl::string_view id, const AccessScope* scope,
                         absl::FunctionRef<bool(Item&&)> visit) {
  if (id.empty() || id.size() > kMaxIdBytes)
    return absl::InvalidArgumentError(
        absl::StrCat("an instance id has from 1 to ", kMaxIdBytes, " bytes"));
  if (scope == nullptr) return Walk(hive, id, visit).Run();
  DefinitionCache definitions = hive.NewDefinitionCache();
  const auto visit_in_scope = [&](Item&& item) {
    const DefinitionPtr& definition = definitions.Find(item.definition);
    return definition == nullptr || !scope->Has(definition->name, id) || visit(std::move(item));
  };
  return Walk(hive, id, visit_in_scope).Run();
}

std::unique_ptr<ReadItem> ReadItem::Of(const Item& item, DefinitionCache& definitions) {
  auto read = std::make_unique<ReadItem>();
  read->kind = item.kind;
  read->record = item.ToRecord();
  ByteReader in(read->record);
  const Record record = ReadRecord(in);
  const bool is_sound = record.is_row()
                            ? read->change.ReadState(record, definitions) &&
                                  (!record.is_change() || read->change.ReadStep(definitions))
                            : read->refusal.Read(record, definitions);
  return is_sound ? std::move(read) : nullptr;
}

}  // namespace statehive
