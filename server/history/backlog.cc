#include "server/history/backlog.h"

#include <algorithm>

#include "engine/base/text.h"
#include "os/clocks.h"
#include "server/history/compression.h"

namespace statehive {
namespace {

constexpr size_t kBacklogChunkBytes = 1 << 20;
constexpr Micros kTurn = 100 * kMillisecond;

class ChunkMaker final : public Watch::Reader {
 public:
  ChunkMaker(const Subscription& subscription, const Watch& watch, const Clock& clock)
      : subscription_(subscription), watch_(watch), clock_(clock) {}

  bool OnCurrent(const InstanceView&) override { return true; }
  bool OnChange(const StoredChange& change, bool left_filter) override {
    const int lane = LaneOfId(change.id);
    if (watch_.position() < subscription_.acknowledged[lane]) return true;
    out.Varint(watch_.position());
    out.Byte(lane);
    const size_t begin = out.BeginSized();
    WriteDelivery(change, left_filter, clock_, out);
    out.EndSized(begin);
    return out.size() < kBacklogChunkBytes;
  }

  ByteWriter out;

 private:
  const Subscription& subscription_;
  const Watch& watch_;
  const Clock& clock_;
};

// Members swap the subscription all the time, so apply the change to whatever is newest.
absl::Status Update(Hive& hive, Subscription& subscription, const std::vector<Blob>& blobs,
                    absl::FunctionRef<void(Subscription&)> change) {
  const Subscription seen = subscription;
  for (;;) {
    change(subscription);
    if (absl::Status written = subscription.Write(hive, blobs); !absl::IsAborted(written))
      return written;
    absl::StatusOr<Subscription> fresh = Subscription::Read(hive, seen.settings.name());
    if (!fresh.ok()) return fresh.status();
    if (fresh->id != seen.id || fresh->health != seen.health ||
        fresh->spilled_to != seen.spilled_to || fresh->backlog_bytes != seen.backlog_bytes) {
      return absl::AbortedError("another node has tended it");
    }
    subscription = *std::move(fresh);
  }
}

absl::StatusOr<bool> DropAcknowledged(Hive& hive, Subscription& subscription) {
  constexpr size_t kDeletionsInAWrite = 64;
  if (subscription.backlog_bytes == 0) return false;
  const std::string last = subscription.BacklogKey(subscription.OldestOf(~LaneSet{0}));
  std::vector<Blob> deletions;
  uint64_t freed = 0;
  absl::Status listed = hive.journal().store().ReadBlobs(
      subscription.BacklogPrefix(), [&](absl::string_view key, absl::string_view bytes) {
        if (key > last || deletions.size() == kDeletionsInAWrite) return absl::CancelledError();
        deletions.push_back({std::string(key), ""});
        freed += bytes.size();
        return absl::OkStatus();
      });
  if (!listed.ok() && !absl::IsCancelled(listed)) return listed;
  // After a restore the count may include chunks that were acknowledged during the backup.
  if (listed.ok()) freed = subscription.backlog_bytes;
  absl::Status written = Update(hive, subscription, deletions, [&](Subscription& fresh) {
    fresh.backlog_bytes -= std::min(freed, fresh.backlog_bytes);
  });
  if (!written.ok()) return written;
  return deletions.size() == kDeletionsInAWrite;
}

absl::Status Break(Hive& hive, Subscription& subscription, absl::string_view why) {
  absl::Status written = Update(hive, subscription, {}, [](Subscription& fresh) {
    fresh.spilled_to = fresh.journal_from();
    fresh.health = Subscription::Health::kBroken;
  });
  if (written.ok()) {
    hive.options().log(LogLevel::kError,
                       absl::StrCat("the subscription ", Quote(subscription.settings.name()),
                                    " is broken, and keeps no more changes: ", why));
  }
  return written;
}

absl::StatusOr<bool> Spill(Hive& hive, Subscription& subscription) {
  const Position wanted = hive.journal().retention().wanted();
  const Position from = subscription.journal_from();
  if (subscription.health != Subscription::Health::kSound || from >= wanted) return false;
  // Timers go on while callers are refused, so that gives more room and not endless room. A filter
  // that is too costly to keep up with would fill the disk with journal instead.
  const uint64_t cap =
      subscription.max_backlog_bytes() * (subscription.settings.refuse_callers() ? 2 : 1);
  constexpr uint64_t kLeastJournalHeld = uint64_t{1} << 30;
  if (subscription.backlog_bytes >= cap || wanted - from >= std::max(cap, kLeastJournalHeld)) {
    const absl::Status broken = Break(hive, subscription, "its backlog has reached its cap");
    return broken.ok() ? absl::StatusOr<bool>(false) : broken;
  }

  const absl::StatusOr<std::unique_ptr<Watch>> started = subscription.WatchFrom(hive, from);
  if (!started.ok()) return started.status();
  Watch& watch = **started;
  ChunkMaker chunk(subscription, watch, hive.clock());
  absl::StatusOr<bool> caught_up = false;
  for (const Micros end = SteadyMicros() + kTurn; caught_up.ok() && !*caught_up &&
                                                  chunk.out.size() < kBacklogChunkBytes &&
                                                  SteadyMicros() < end;) {
    caught_up = watch.Read(chunk);
  }
  if (!caught_up.ok()) return caught_up;
  std::vector<Blob> blobs;
  if (chunk.out.size() > 0)
    blobs.push_back({subscription.BacklogKey(watch.position()), Compress(chunk.out.view())});
  absl::Status written = Update(hive, subscription, blobs, [&](Subscription& fresh) {
    fresh.spilled_to = watch.position();
    for (const Blob& blob : blobs) fresh.backlog_bytes += blob.bytes.size();
  });
  if (!written.ok()) return written;
  return watch.position() < wanted;
}

}  // namespace

absl::StatusOr<bool> TendBacklog(Hive& hive, Subscription subscription) {
  absl::StatusOr<bool> has_more = false;
  if (subscription.health == Subscription::Health::kDeleted) {
    if (absl::Status deleted = FinishDeleting(hive, subscription); !deleted.ok())
      has_more = deleted;
  } else {
    has_more = DropAcknowledged(hive, subscription);
    if (has_more.ok() && !*has_more) has_more = Spill(hive, subscription);
    // The journal may be gone only because the members have moved on meanwhile.
    if (absl::IsOutOfRange(has_more.status()) || absl::IsDataLoss(has_more.status())) {
      const absl::StatusOr<Subscription> fresh =
          Subscription::Read(hive, subscription.settings.name());
      if (fresh.ok() && fresh->journal_from() == subscription.journal_from())
        Break(hive, subscription, has_more.status().message()).IgnoreError();
      return false;
    }
  }
  return absl::IsAborted(has_more.status()) || absl::IsNotFound(has_more.status()) ? false
                                                                                   : has_more;
}

}  // namespace statehive
