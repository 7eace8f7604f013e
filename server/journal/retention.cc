#include "server/journal/retention.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "engine/base/byte_size.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

// Recovery replays about this much, or twice the size of the checkpoints if that is more.
constexpr uint64_t kReplayBytes = 64 << 20;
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
  entry_ = policy_.pins_.insert(policy_.trimmed());
}

RetentionPolicy::Pin::~Pin() {
  const std::lock_guard lock(policy_.mutex_);
  policy_.pins_.erase(entry_);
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
  return Trim(end);
}

absl::Status RetentionPolicy::NoteOtherNodes(SharedStore& store, Position end) {
  const absl::StatusOr<std::vector<BlobHead>> heads = store.ReadBlobHeads(kCheckpointPrefix);
  if (!heads.ok()) return heads.status();
  for (const BlobHead& head : *heads) {
    size_t shard = 0;
    if (absl::SimpleAtoi(head.key.substr(kCheckpointPrefix.size()), &shard) &&
        shard < checkpoints_.size()) {
      checkpoints_[shard] = {ByteReader(head.first_bytes).Word(), head.size};
    }
  }
  if (end > std::max(trimmed(), age_marks_.empty() ? too_old_ : age_marks_.back().end))
    NoteEntry(end, clock_.Now());
  return absl::OkStatus();
}

void RetentionPolicy::NoteEntry(Position end, Micros time) {
  if (retention_.age == kNever) return;
  if (age_marks_.empty() || time / kSecond > age_marks_.back().time / kSecond) {
    age_marks_.push_back({end, time});
  } else {
    age_marks_.back() = {end, std::max(time, age_marks_.back().time)};
  }
}

absl::Status RetentionPolicy::Trim(Position end) {
  for (const Micros now = clock_.Now();
       !age_marks_.empty() && (clock_.Age(age_marks_.front().time, now) > retention_.age ||
                               age_marks_.front().end <= trimmed());
       age_marks_.pop_front()) {
    too_old_ = age_marks_.front().end;
  }
  Position position = std::max(too_old_, Behind(end, retention_.bytes));
  if (store_.outlives_process()) {
    uint64_t checkpoint_bytes = 0;
    for (const CheckpointInfo& checkpoint : checkpoints_) {
      position = std::min(position, checkpoint.position);
      checkpoint_bytes += checkpoint.bytes;
    }
    const uint64_t replay =
        std::max(std::min(kReplayBytes, retention_.bytes), 2 * checkpoint_bytes);
    checkpoint_target_ = std::max(too_old_, Behind(end, replay));
  }
  {
    const std::lock_guard lock(mutex_);
    if (!pins_.empty()) {
      const Position at_least = Behind(position, std::max(kPinnedBytes, retention_.bytes));
      position = std::clamp(*pins_.begin(), at_least, position);
    }
    // Trim in large steps, or every commit would call the store to free almost nothing.
    const uint64_t step =
        too_old_ > trimmed() ? 1 : std::min<uint64_t>(1 << 20, retention_.bytes / 16 + 1);
    if (position < trimmed() + step) return absl::OkStatus();
    trimmed_ = position;
  }
  return store_.Trim(position);
}

}  // namespace statehive
