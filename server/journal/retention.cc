#include "server/journal/retention.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "engine/base/byte_size.h"
#include "engine/base/text.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

// Recovery replays about this much, or twice the size of the checkpoints if that is more.
constexpr uint64_t kReplayBytes = 64 << 20;
// An edit reaches back a fifth of the retention at most, and a quarter is kept for that.
constexpr int kReachShare = 5;
constexpr int kKeptShare = 4;
constexpr uint64_t kKeptForCommitsUnderWay = 1 << 20;
// A pin keeps at most this much beyond the retention, or the retention's size if that is more.
// Otherwise a backup whose client has stopped reading would fill the disk.
constexpr uint64_t kPinnedBytes = 256 << 20;
constexpr uint64_t kAgeSamples = 256;

Position Behind(Position end, uint64_t bytes) { return end > bytes ? end - bytes : 0; }

}  // namespace

absl::StatusOr<Retention> ParseRetention(absl::string_view text) {
  Retention retention;
  for (const absl::string_view bound : absl::StrSplit(text, ',')) {
    const absl::StatusOr<uint64_t> bytes = ParseByteSize(bound);
    const absl::StatusOr<Micros> age = ParseDuration(bound);
    // A bare number would be milliseconds, which nobody means here.
    const bool has_unit = bound.find_first_not_of("0123456789. ") != absl::string_view::npos;
    if (bytes.ok()) {
      retention.bytes = *bytes;
    } else if (age.ok() && has_unit && *age > 0) {
      retention.age = *age;
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat(Quote(bound), " is neither an age nor a size; write 24h, 1GiB or 24h,1GiB"));
    }
  }
  return retention;
}

RetentionPolicy::Pin::Pin(RetentionPolicy& policy) : policy_(policy) {
  const std::lock_guard lock(policy_.mutex_);
  entry_ = policy_.pins_.insert(policy_.kept());
}

RetentionPolicy::Pin::~Pin() {
  const std::lock_guard lock(policy_.mutex_);
  policy_.pins_.erase(entry_);
}

void RetentionPolicy::AgeBound::Note(Position entry_end, Micros time) {
  if (age == kNever) return;
  if (marks.empty() || time / kSecond > marks.back().time / kSecond) {
    marks.push_back({entry_end, time});
  } else {
    marks.back() = {entry_end, std::max(time, marks.back().time)};
  }
}

void RetentionPolicy::AgeBound::Follow(const Clock& clock, Position trimmed) {
  for (const Micros now = clock.Now();
       !marks.empty() && (clock.Age(marks.front().time, now) > age || marks.front().end <= trimmed);
       marks.pop_front()) {
    end = marks.front().end;
  }
}

RetentionPolicy::RetentionPolicy(Store& store, const Clock& clock, Retention retention)
    : store_(store), clock_(clock), retention_(retention) {
  if (retention.age == kNever) return;
  too_old_.age = retention.age;
  too_old_to_build_on_.age = retention.age / kReachShare;
  too_old_to_keep_.age = retention.age + retention.age / kKeptShare;
}

absl::Status RetentionPolicy::Open(Position end, std::vector<CheckpointInfo> checkpoints) {
  trimmed_ = end;
  checkpoints_ = std::move(checkpoints);
  // A few samples tell the age of what is there closely enough.
  for (Position next = 0; next < end;) {
    const absl::StatusOr<std::vector<JournalEntry>> entries = store_.ReadJournal(next, 1);
    if (!entries.ok()) return entries.status();
    if (entries->empty()) break;
    const JournalEntry& entry = entries->front();
    if (next == 0) trimmed_ = entry.start;
    NoteEntry(entry.end(), TimeOfEntry(entry));
    next = std::max(entry.end(), std::min(entry.end() + (end - trimmed_) / kAgeSamples, end - 1));
  }
  kept_ = trimmed();
  const absl::StatusOr<std::vector<Blob>> readers = ReadAllBlobs(store_, kReaderPrefix);
  if (!readers.ok()) return readers.status();
  NoteReaders(*readers, /*only_lower=*/false);
  const std::optional<Position> until = Review(end);
  return until.has_value() ? store_.Trim(*until) : absl::OkStatus();
}

void RetentionPolicy::NoteEntry(Position end, Micros time) {
  noted_ = end;
  for (AgeBound* bound : {&too_old_, &too_old_to_build_on_, &too_old_to_keep_})
    bound->Note(end, time);
}

absl::Status RetentionPolicy::NoteOtherNodes(SharedStore& store, Position end, uint64_t own_end) {
  if (end > std::max(trimmed(), noted_)) NoteEntry(end, clock_.Now());
  if (own_offsets_.empty() || own_offsets_.back().first < end)
    own_offsets_.emplace_back(end, own_end);
  absl::StatusOr<std::vector<CheckpointInfo>> infos =
      ReadCheckpointInfos(store, static_cast<int>(checkpoints_.size()));
  if (!infos.ok()) return infos.status();
  std::unique_lock lock(mutex_);
  const uint64_t lowered_before = readers_lowered_;
  lock.unlock();
  // Readers are read after the checkpoints, so any that is missed begins after those.
  const absl::StatusOr<std::vector<BlobHead>> readers = store.ReadBlobHeads(kReaderPrefix);
  if (!readers.ok()) return readers.status();
  lock.lock();
  if (readers_lowered_ != lowered_before) return absl::OkStatus();
  std::ranges::copy(*infos, checkpoints_.begin());
  readers_.clear();
  for (const BlobHead& reader : *readers)
    readers_[reader.key] = ByteReader(reader.first_bytes).Word();
  return absl::OkStatus();
}

void RetentionPolicy::NoteReaders(absl::Span<const Blob> blobs, bool only_lower) {
  const std::lock_guard lock(mutex_);
  for (const Blob& blob : blobs) {
    if (!absl::StartsWith(blob.key, kReaderPrefix)) continue;
    const Position position = blob.bytes.empty() ? UINT64_MAX : ByteReader(blob.bytes).Word();
    Position& known = readers_.try_emplace(blob.key, UINT64_MAX).first->second;
    readers_lowered_ += position < known ? 1 : 0;
    known = only_lower ? std::min(known, position) : position;
    if (known == UINT64_MAX) readers_.erase(blob.key);
  }
}

void RetentionPolicy::NoteCheckpoint(int shard, CheckpointInfo checkpoint) {
  const std::lock_guard lock(mutex_);
  checkpoints_[shard] = checkpoint;
}

uint64_t RetentionPolicy::OldestBase(uint64_t own_end) const {
  return std::max(oldest_base_.load(std::memory_order_relaxed),
                  Behind(own_end, base_reach_.load(std::memory_order_relaxed)));
}

uint64_t RetentionPolicy::ReplayLimit(uint64_t checkpoint_bytes) const {
  return std::max(std::min(kReplayBytes, retention_.bytes), 2 * checkpoint_bytes);
}

std::optional<Position> RetentionPolicy::Review(Position end) {
  for (AgeBound* bound : {&too_old_, &too_old_to_build_on_, &too_old_to_keep_})
    bound->Follow(clock_, kept());
  for (AgeBound* bound : {&too_old_, &too_old_to_build_on_, &too_old_to_keep_})
    bound->end = std::max(bound->end, expired_.load());
  Position position = wanted_ = std::max(too_old_.end, Behind(end, retention_.bytes));
  const std::lock_guard lock(mutex_);
  for (const auto& [key, needed] : readers_) position = std::min(position, needed);
  uint64_t checkpoint_bytes = 0;
  if (store_.outlives_process()) {
    for (const CheckpointInfo& checkpoint : checkpoints_) {
      position = std::min(position, checkpoint.position);
      checkpoint_bytes += checkpoint.bytes;
      if (checkpoint.has_edits) NoteEdits();
    }
    checkpoint_target_ =
        std::max(too_old_.end, Behind(end, std::max(retention_.bytes, 2 * checkpoint_bytes)));
  }

  // With a reach of three times the instances' size, at most a third of the log is whole rows.
  const uint64_t reach = std::max(retention_.bytes / kReachShare, 3 * checkpoint_bytes);
  const Position oldest_base = std::max(too_old_to_build_on_.end, Behind(end, reach));
  base_reach_ = reach;
  while (own_offsets_.size() > 1 && own_offsets_.front().first < oldest_base)
    own_offsets_.pop_front();
  if (store_.shared() == nullptr) {
    oldest_base_ = oldest_base;
  } else if (!own_offsets_.empty()) {
    oldest_base_ = own_offsets_.front().second;
  }

  Position keep = position;
  if (has_edits()) {
    const Position by_size =
        Behind(position, reach / kKeptShare * kReachShare + kKeptForCommitsUnderWay);
    // While a reader or a checkpoint holds the history back, its edits still need their bases.
    keep = position < too_old_.end ? by_size
                                   : std::min(position, std::max(by_size, too_old_to_keep_.end));
  }
  if (!pins_.empty()) {
    keep = std::clamp(*pins_.begin(), Behind(keep, std::max(kPinnedBytes, retention_.bytes)), keep);
    position = keep;
  }
  // Trim in large steps, or every commit would call the store to free almost nothing.
  const uint64_t step =
      too_old_.end > kept() ? 1 : std::min<uint64_t>(1 << 20, retention_.bytes / 16 + 1);
  if (position >= trimmed() + step) trimmed_ = position;
  if (keep < kept() + step) return std::nullopt;
  kept_ = keep;
  trimmed_ = std::max(trimmed(), keep);
  return keep;
}

}  // namespace statehive
