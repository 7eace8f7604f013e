#include "server/journal/feed.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/records/records.h"
#include "os/clocks.h"

namespace statehive {
namespace {

constexpr size_t kFeedReadBytes = 1 << 20;
// A watcher that falls further behind goes back to the journal.
constexpr size_t kMaxExcerptBytes = 128 << 10;
// A message to a watcher costs as much as a hundred commands. So past this many a second for each
// thread, watchers take turns, and each message holds more.
constexpr Micros kWakesASecond = 1500;
constexpr Micros kWakeBurst = 100 * kMillisecond;
constexpr Micros kPollPeriod = 5 * kMillisecond;

}  // namespace

Feed::Subscription::Subscription(Feed& feed, const absl::flat_hash_set<std::string>& ids)
    : feed_(feed), ids_(ids) {
  const std::lock_guard lock(feed_.mutex_);
  if (feed_.by_id_.empty()) feed_.end_ = feed_.journal_.durable();
  complete_from_ = feed_.end_;
  for (const std::string& id : ids_) feed_.by_id_[id].push_back(this);
  ++feed_.subscriptions_;
  feed_.has_work_.notify_one();
}

Feed::Subscription::~Subscription() {
  const std::lock_guard lock(feed_.mutex_);
  for (const std::string& id : ids_) {
    const auto others = feed_.by_id_.find(id);
    std::erase(others->second, this);
    if (others->second.empty()) feed_.by_id_.erase(others);
  }
  if (queued_) std::erase(feed_.to_wake_, this);
  --feed_.subscriptions_;
}

std::optional<Feed::Excerpt> Feed::Subscription::Take(Position from) {
  if (ids_.empty()) return std::nullopt;
  std::unique_lock lock(feed_.mutex_);
  // A watch that has taken this says that it has caught up, so the feed must have.
  const Position end = feed_.journal_.durable();
  feed_.has_picked_.wait(lock, [&] { return feed_.end_ >= end || feed_.stopping_; });
  woken_ = false;
  if (from < complete_from_ || feed_.stopping_) return std::nullopt;
  complete_from_ = feed_.end_;
  return Excerpt{std::exchange(changes_, {}), feed_.end_};
}

void Feed::Subscription::Wait(Position position, Micros timeout) {
  if (ids_.empty()) return feed_.journal_.WaitPast(position, timeout);
  std::unique_lock lock(feed_.mutex_);
  wake_.wait_for(lock, std::chrono::microseconds(timeout),
                 [&] { return woken_ || feed_.stopping_; });
}

Feed::Feed(Journal& journal, bool is_shared, int threads)
    : journal_(journal),
      is_shared_(is_shared),
      wake_cost_(kSecond / (kWakesASecond * threads)),
      thread_([this] { Run(); }) {}

void Feed::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (const auto& [id, subscriptions] : by_id_) {
      for (Subscription* subscription : subscriptions) subscription->wake_.notify_one();
    }
  }
  has_work_.notify_one();
  has_picked_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Feed::Pick(const JournalEntry& entry) {
  if (entry.start != end_) return;  // A subscription has started it afresh meanwhile.
  end_ = entry.end();
  for (ByteReader in(absl::string_view(*entry.bytes).substr(kEntryHeaderBytes)); !in.empty();) {
    const absl::string_view from_here = in.rest();
    const Record record = ReadRecord(in);
    if (!record.is_change()) continue;
    const auto found = by_id_.find(record.instance_id());
    if (found == by_id_.end()) continue;
    for (Subscription* subscription : found->second) {
      std::string& changes = subscription->changes_;
      if (changes.size() > kMaxExcerptBytes) {
        changes.clear();
        subscription->complete_from_ = end_;
      }
      char position[kMaxVarintBytes];
      changes.append(position, PutVarint(position, end_ - from_here.size()));
      changes.append(from_here.data(), from_here.size() - in.rest().size());
      if (!std::exchange(subscription->queued_, true)) to_wake_.push_back(subscription);
    }
  }
}

void Feed::WakeSome() {
  const Micros now = SteadyMicros();
  wakes_paid_until_ = std::max(wakes_paid_until_, now - kWakeBurst);
  for (; !to_wake_.empty() && wakes_paid_until_ < now; to_wake_.pop_front()) {
    Subscription& next = *to_wake_.front();
    next.queued_ = false;
    next.woken_ = true;
    next.wake_.notify_one();
    wakes_paid_until_ += wake_cost_;
  }
}

void Feed::Run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    has_work_.wait(
        lock, [&] { return stopping_ || !by_id_.empty() || (is_shared_ && subscriptions_ > 0); });
    if (stopping_) return;
    const Position from = by_id_.empty() ? journal_.durable() : end_;
    const bool picks = !by_id_.empty();
    const Micros pause = is_shared_ || !to_wake_.empty() ? kPollPeriod : kSecond;
    lock.unlock();
    journal_.WaitPast(from, pause);
    absl::Status status = journal_.durable() > from ? journal_.status() : journal_.CatchUp();
    absl::StatusOr<std::vector<JournalEntry>> entries = std::vector<JournalEntry>();
    if (picks) entries = journal_.Read(from, kFeedReadBytes);
    status.Update(entries.status());
    lock.lock();
    has_picked_.notify_all();
    if (status.ok()) {
      for (const JournalEntry& entry : *entries) Pick(entry);
      WakeSome();
      continue;
    }
    // Each watcher reads this stretch itself, and so learns of the error if it lasts.
    end_ = journal_.durable();
    for (const auto& [id, subscriptions] : by_id_) {
      for (Subscription* subscription : subscriptions) {
        subscription->complete_from_ = end_;
        subscription->woken_ = true;
        subscription->wake_.notify_one();
      }
    }
    has_work_.wait_for(lock, std::chrono::microseconds(kWakeBurst), [&] { return stopping_; });
  }
}

}  // namespace statehive
