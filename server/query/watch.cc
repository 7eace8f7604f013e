#include "server/query/watch.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/query/queries.h"
#include "server/query/token.h"

namespace statehive {
namespace {

constexpr size_t kWatchReadBytes = 256 << 10;

absl::Status DamagedAt(Position position) {
  return absl::DataLossError(
      absl::StrCat("the store is damaged at byte ", position, " of its journal"));
}

absl::Status TooOld() {
  return absl::OutOfRangeError(
      "the changes after this point are past --retention; watch again with with_current");
}

bool PublishesOneOf(const absl::flat_hash_set<std::string>& actions, const StoredChange& change) {
  for (size_t at = 0; at < change.effect_values.size(); at += 2) {
    if (actions.contains(change.effect_values[at].string())) return true;
  }
  return std::ranges::any_of(change.effects, [&](const Effect& effect) {
    return effect.kind == Effect::Kind::kAction &&
           actions.contains(change.definition->layout().actions[effect.symbol]);
  });
}

}  // namespace

bool ChangedOnlyVariables(const StoredChange& change) {
  const RowView before = change.before_row.view();
  const RowView after = change.after_row.view();
  const Layout& layout = after.layout();
  return change.effects.empty() && !change.deleted && change.old_definition == change.definition &&
         before.status() == after.status() && change.cause.kind != Cause::Kind::kTags &&
         std::equal(before.words() + layout.tags_word, before.words() + layout.timers_word,
                    after.words() + layout.tags_word) &&
         DifferOnlyInSequences(before, after);
}

Watch::Watch(std::shared_ptr<Hive> hive, WatchSpec spec)
    : hive_(std::move(hive)),
      spec_(std::move(spec)),
      matcher_(spec_.filter),
      definitions_(hive_->NewDefinitionCache()),
      subscription_(hive_->feed(), spec_.filter) {}

absl::StatusOr<std::unique_ptr<Watch>> Watch::Start(std::shared_ptr<Hive> hive, WatchSpec spec) {
  if (spec.filter.no_transition_for != 0) {
    return absl::InvalidArgumentError(
        "a watch cannot use no_transition_for, since time passing is no change; list with it");
  }
  if (absl::Status ended = hive->journal().CatchUp(); !ended.ok()) return ended;
  spec.filter.for_watch = true;
  if (absl::Status checked = spec.start == WatchSpec::Start::kSubscribed
                                 ? absl::OkStatus()
                                 : spec.filter.Check(hive->catalog());
      !checked.ok())
    return checked;
  auto watch = std::make_unique<Watch>(std::move(hive), std::move(spec));
  if (absl::Status found = watch->Seek(); !found.ok()) return found;
  return watch;
}

absl::Status Watch::Seek() {
  Journal& journal = hive_->journal();
  position_ = first_end_ = journal.durable();
  if (spec_.start == WatchSpec::Start::kToken) return SeekToken();
  if (spec_.start == WatchSpec::Start::kSubscribed) position_ = spec_.position;
  if (spec_.start == WatchSpec::Start::kWithCurrent) {
    skip_before_.resize(hive_->header().shard_count);
    unread_pieces_ = ShardsFor(spec_.filter, hive_->header().shard_count);
  }
  return spec_.start == WatchSpec::Start::kOldest ? SeekOldest() : absl::OkStatus();
}

absl::Status Watch::SeekOldest() {
  const RetentionPolicy::Pin pin(hive_->journal().retention());
  const Position first = hive_->journal().trimmed();
  const absl::StatusOr<std::vector<JournalEntry>> oldest = hive_->journal().Read(first, 1);
  if (!oldest.ok()) return oldest.status();
  position_ = oldest->empty() ? first : oldest->front().start;
  return absl::OkStatus();
}

std::string Watch::Token() const {
  if (reading_current()) return "";
  ByteWriter out;
  out.Word(hive_->header().store_id);
  out.Varint(position_);
  for (const Position position : skip_before_) out.Varint(position - std::min(position, position_));
  return EncodeToken(out.view());
}

absl::Status Watch::SeekToken() {
  const std::optional<std::string> bytes = DecodeToken(spec_.token);
  if (!bytes.has_value()) {
    return absl::InvalidArgumentError("that is not a resume token; pass resume_token unchanged");
  }
  ByteReader in(*bytes);
  const bool is_of_this_store = in.Word() == hive_->header().store_id;
  position_ = in.Varint();
  while (!in.empty()) skip_before_.push_back(position_ + in.Varint());
  Journal& journal = hive_->journal();
  const size_t shard_count = hive_->header().shard_count;
  while (piece_bits_ < kMaxPieceBits && shard_count << piece_bits_ < skip_before_.size())
    ++piece_bits_;
  if (!is_of_this_store || position_ > journal.durable() ||
      (!skip_before_.empty() && skip_before_.size() != shard_count << piece_bits_)) {
    return absl::OutOfRangeError(
        "the resume token is of another store; watch again with with_current");
  }
  if (position_ >= journal.trimmed()) return absl::OkStatus();
  const absl::StatusOr<std::vector<JournalEntry>> next = journal.Read(position_, 1);
  if (!next.ok() && !absl::IsOutOfRange(next.status())) return next.status();
  return next.ok() && next->front().end() > journal.trimmed() ? absl::OkStatus() : TooOld();
}

absl::StatusOr<bool> Watch::Read(Reader& reader) {
  if (reading_current()) {
    if (absl::Status read = ReadCurrent(reader); !read.ok()) return read;
    return false;
  }
  const Position end = spec_.stop_when_caught_up ? first_end_ : hive_->journal().durable();
  bool has_excerpt = !unread_excerpt_.empty();
  if (!has_excerpt && !spec_.stop_when_caught_up && position_ >= first_end_) {
    if (std::optional<Feed::Excerpt> taken =
            subscription_.Take(position_, hive_->feed().bytes_for_each())) {
      excerpt_ = *std::move(taken);
      unread_excerpt_ = excerpt_.changes;
      has_excerpt = true;
    }
  }

  absl::Status read = has_excerpt ? ReadExcerpt(reader) : ReadChanges(reader, end);
  if (!read.ok()) return read;
  if (!skip_before_.empty() && position_ >= std::ranges::max(skip_before_)) skip_before_.clear();
  if (!has_excerpt) return position_ >= end;
  if (!unread_excerpt_.empty()) return false;
  std::string().swap(excerpt_.changes);  // An idle watcher holds no buffer.
  return !excerpt_.is_cut_short;
}

void Watch::HalvePieces() {
  ++piece_bits_;
  std::vector<Position> positions;
  for (const Position position : skip_before_) positions.insert(positions.end(), 2, position);
  skip_before_ = std::move(positions);
  std::vector<int> pieces;
  for (const int piece : unread_pieces_) pieces.insert(pieces.end(), {2 * piece, 2 * piece + 1});
  unread_pieces_ = std::move(pieces);
}

absl::Status Watch::ReadCurrent(Reader& reader) {
  while (reading_current()) {
    if (unread_current_.empty()) {
      const int piece = unread_pieces_.back();
      absl::StatusOr<std::vector<ScanResult>> copy = hive_->scanner().Scan(
          {piece >> piece_bits_}, {.kind = ScanRequest::Kind::kStates,
                                   .filter = &spec_.filter,
                                   .piece_bits = piece_bits_,
                                   .piece = piece & ((1U << piece_bits_) - 1)});
      if (!copy.ok()) return copy.status();
      if (copy->front().cut_short) {
        HalvePieces();
        continue;
      }
      unread_pieces_.pop_back();
      skip_before_[piece] = copy->front().position;
      if (!copy->front().errors.empty()) reader.OnFilterErrors(std::move(copy->front().errors));
      unread_current_ = current_ = std::move(copy->front().bytes);
      continue;
    }
    ByteReader in(unread_current_);
    if (!change_.ReadState(ReadRecord(in), definitions_))
      return absl::InternalError("a bad snapshot");
    unread_current_ = in.rest();
    if (!reader.OnCurrent(change_.after())) break;
  }
  if (!reading_current()) std::string().swap(current_);
  return absl::OkStatus();
}

absl::Status Watch::ReadChanges(Reader& reader, Position end) {
  const absl::StatusOr<std::vector<JournalEntry>> entries =
      hive_->journal().Read(position_, kWatchReadBytes);
  if (absl::IsOutOfRange(entries.status())) {
    // A watch from the oldest change can be overtaken by trimming. Until it has reported a change,
    // it can start again without leaving a gap.
    if (spec_.start != WatchSpec::Start::kOldest || told_a_change_) return TooOld();
    const Position missing = position_;
    if (absl::Status found = SeekOldest(); !found.ok()) return found;
    return position_ > missing ? absl::OkStatus() : DamagedAt(missing);
  }
  if (!entries.ok()) return entries.status();
  if (entries->empty() && position_ < end) return DamagedAt(position_);
  for (const JournalEntry& entry : *entries) {
    if (entry.start >= end) break;
    position_ = std::max(position_, entry.start + kEntryHeaderBytes);
    for (ByteReader in(absl::string_view(*entry.bytes).substr(position_ - entry.start));
         !in.empty();) {
      const absl::StatusOr<bool> wants_more = Offer(ReadRecord(in), &entry, reader);
      if (!wants_more.ok()) return wants_more.status();
      position_ = entry.end() - in.rest().size();
      if (!*wants_more) return absl::OkStatus();
    }
  }
  return absl::OkStatus();
}

absl::Status Watch::ReadExcerpt(Reader& reader) {
  for (ByteReader in(unread_excerpt_); !in.empty();) {
    const Position start = in.Varint();
    const size_t left = in.rest().size();
    const Record record = ReadRecord(in);
    unread_excerpt_ = in.rest();
    if (start < position_) continue;
    position_ = start;
    const absl::StatusOr<bool> wants_more = Offer(record, nullptr, reader);
    if (!wants_more.ok()) return wants_more.status();
    position_ += left - in.rest().size();
    if (!*wants_more && !in.empty()) return absl::OkStatus();
  }
  position_ = std::max(position_, excerpt_.end);
  return hive_->journal().status();
}

absl::StatusOr<bool> Watch::ReadChange(const Record& record, const JournalEntry* entry) {
  if (!change_.ReadState(record, definitions_)) return DamagedAt(position_);
  const bool is_history = spec_.start == WatchSpec::Start::kOldest && position_ < first_end_;
  if (change_.edit.has_value() &&
      (change_.edit->needs_base || is_history || spec_.with_all_variables ||
       !spec_.filter.where.empty() || !spec_.filter.task.empty() || !spec_.filter.parent.empty())) {
    constexpr uint64_t kMaxMemoryForBases = 256 << 20;
    if (bases_ == nullptr)
      bases_ = hive_->feed().bases(std::min(hive_->options().max_memory / 16, kMaxMemoryForBases));
    absl::StatusOr<std::vector<JournalEntry>> found = std::vector<JournalEntry>();
    if (entry == nullptr) found = hive_->journal().Read(position_, 1);
    if (found.ok() && !found->empty()) entry = &found->front();
    absl::Status status = found.status();
    if (status.ok())
      status =
          entry == nullptr ? DamagedAt(position_) : bases_->Complete(*entry, definitions_, change_);
    // After a restore, or with a shorter --retention, the oldest edits may have lost their base.
    // The instance's history then begins with its next whole record.
    if (is_history && absl::IsOutOfRange(status) && !told_edits_of_.contains(HashId(change_.id)))
      return false;
    if (!status.ok()) return absl::IsOutOfRange(status) ? TooOld() : status;
    if (is_history) told_edits_of_.insert(HashId(change_.id));
  }
  if (!change_.ReadStep(definitions_)) return DamagedAt(position_);
  return true;
}

absl::StatusOr<bool> Watch::Offer(const Record& record, const JournalEntry* entry, Reader& reader) {
  if (!record.is_change()) return true;
  ByteReader head(record.body);
  const absl::string_view id = head.Text();
  if (!spec_.filter.MatchesId(id)) return true;
  const uint64_t definition_id = head.Varint();
  const Definition* definition = definitions_.Find(definition_id).get();
  if (definition == nullptr) {
    if (definition_id >= hive_->catalog().NextId() && hive_->in_cluster()) {
      return absl::UnavailableError("this node cannot read the newest definitions just now");
    }
    // The definition is forgotten, so this record was trimmed, though the store still has it.
    if (definition_id < hive_->catalog().NextId()) return true;
  } else if (!spec_.filter.definition.empty() && definition->name != spec_.filter.definition) {
    return true;
  }
  if (!skip_before_.empty()) {
    const uint64_t hash = HashId(id);
    const size_t shard = ShardOfHash(hash, hive_->header().shard_count);
    if (position_ < skip_before_[shard << piece_bits_ | PieceOfHash(hash, piece_bits_)])
      return true;
  }
  absl::StatusOr<bool> is_read = ReadChange(record, entry);
  if (!is_read.ok()) return is_read;
  if (!*is_read || (!spec_.actions.empty() && !PublishesOneOf(spec_.actions, change_))) return true;
  if (spec_.start == WatchSpec::Start::kOldest && hive_->keeper() != nullptr &&
      hive_->keeper()->IsPurged(HashId(id), change_.after().row.revision()))
    return true;
  if (!spec_.filter.where.empty())
    matcher_.set_wall_offset(hive_->clock().ToWall(change_.time) - change_.time);
  const bool matched = matcher_.Matches(change_.before(), change_.time);
  if (!matcher_.errors().empty())
    matcher_.TakeErrors();  // The previous change reported these errors.
  const bool matches =
      !change_.deleted &&
      (matcher_.Matches(change_.after(), change_.time) ||
       (spec_.start == WatchSpec::Start::kSubscribed && !matcher_.errors().empty()));
  if (!matcher_.errors().empty()) reader.OnFilterErrors(matcher_.TakeErrors());
  if (!matched && !matches) return true;
  if (spec_.skip_variable_only && matched == matches && ChangedOnlyVariables(change_)) return true;
  told_a_change_ = true;
  return reader.OnChange(change_, /*left_filter=*/!matches);
}

}  // namespace statehive
