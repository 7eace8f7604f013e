#include "server/journal/feed.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/records/records.h"
#include "os/clocks.h"

namespace statehive {
namespace {

constexpr size_t kFeedReadBytes = 1 << 20;
// Waking a watcher costs as much as a hundred commands. So past a wake in each kWakeCost, a busy
// watcher rests between its responses, which then hold more changes. A quiet one never waits.
constexpr Micros kWakeCost = 250;
constexpr Micros kWakeBurst = 100 * kMillisecond;
constexpr Micros kLongestRest = 35 * kMillisecond;
// After commits that no watcher wanted. Otherwise each commit would wake the feed.
constexpr Micros kPauseWithoutNews = kMillisecond;
constexpr Micros kPollPeriod = 5 * kMillisecond;
constexpr Micros kLongestPause = 250 * kMillisecond;

}  // namespace

Feed::Subscription::Subscription(Feed& feed, const Filter& filter) : feed_(feed), filter_(filter) {
  const std::lock_guard lock(feed_.mutex_);
  if (feed_.topics_.empty()) feed_.end_ = feed_.journal_.durable();
  topic_ = feed_.topics_.Join(filter_);
  complete_from_ = feed_.end_;
  if (topic_ != nullptr) taken_ = topic_->end_offset();
  number_ = ++feed_.last_number_;
  ++feed_.subscription_count_;
  feed_.has_work_.notify_one();
}

Feed::Subscription::~Subscription() {
  const std::lock_guard lock(feed_.mutex_);
  Wake();

  feed_.topics_.Leave(filter_, topic_);
  --feed_.subscription_count_;
}

std::optional<Feed::Excerpt> Feed::Subscription::Take(Position from, size_t max_bytes) {
  if (topic_ == nullptr) return std::nullopt;
  std::unique_lock lock(feed_.mutex_);
  // The watch will report that it has caught up, so wait until the feed has, unless that was what
  // woke the watch.
  const Position end = feed_.journal_.durable();
  if (!std::exchange(was_woken_, false) && feed_.end_ < end) {
    ++feed_.waiting_for_sort_;
    feed_.has_work_.notify_one();
    feed_.has_sorted_.wait(lock, [&] { return feed_.end_ >= end || feed_.stopping_; });
    --feed_.waiting_for_sort_;
  }
  if (feed_.stopping_) return std::nullopt;
  if (taken_ < topic_->first_offset || complete_from_ < feed_.skipped_to_) {
    complete_from_ = feed_.end_;
    taken_ = topic_->end_offset();
  }
  if (from < complete_from_) return std::nullopt;
  const absl::string_view unread =
      absl::string_view(topic_->changes).substr(taken_ - topic_->first_offset);
  ByteReader rest(unread.size() > max_bytes ? unread : "");
  while (!rest.empty() && unread.size() - rest.rest().size() < max_bytes) {
    rest.Varint();
    ReadRecord(rest);
  }
  Excerpt excerpt{std::string(unread.substr(0, unread.size() - rest.rest().size())), feed_.end_,
                  !rest.empty()};
  if (excerpt.is_cut_short) excerpt.end = rest.Varint();
  complete_from_ = excerpt.end;
  taken_ += excerpt.changes.size();
  if (topic_->watchers == 1 && !excerpt.is_cut_short) topic_->Clear();
  return excerpt;
}

bool Feed::Subscription::HasNews(Position position) const {
  if (topic_ == nullptr) return feed_.journal_.durable() > position;
  return taken_ < topic_->end_offset() || position < std::max(complete_from_, feed_.skipped_to_);
}

void Feed::Subscription::NotifyPast(Position position, Micros timeout, Callback callback) {
  const std::lock_guard lock(feed_.mutex_);
  if (interrupted_ || feed_.stopping_) return callback();
  callback_ = std::move(callback);
  const Micros now = SteadyMicros();
  deadline_ = now + timeout;
  feed_.by_deadline_[{deadline_, number_}] = this;
  if (HasNews(position)) {
    feed_.Announce(*this, now);
  } else {
    feed_.idle_[topic_][number_] = this;
  }
}

void Feed::Subscription::Interrupt() {
  const std::lock_guard lock(feed_.mutex_);
  interrupted_ = true;
  Wake();
}

void Feed::Subscription::Wake() {
  if (callback_ == nullptr) return;
  feed_.by_deadline_.erase({deadline_, number_});
  if (const auto idle = feed_.idle_.find(topic_); idle != feed_.idle_.end()) {
    idle->second.erase(number_);
    if (idle->second.empty()) feed_.idle_.erase(idle);
  }
  was_woken_ = true;
  std::exchange(callback_, nullptr)();
}

Feed::Feed(Journal& journal, const Catalog& catalog, bool is_shared, uint64_t max_memory)
    : journal_(journal),
      catalog_(catalog),
      is_shared_(is_shared),
      max_memory_(max_memory),
      thread_([this] { Run(); }) {}

void Feed::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    WakeUntil(kNever);
  }
  has_work_.notify_one();
  has_sorted_.notify_all();
  if (thread_.joinable()) thread_.join();
}

std::shared_ptr<BaseReader> Feed::bases(size_t memory) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<BaseReader> shared = bases_.lock();
  if (shared == nullptr) bases_ = shared = std::make_shared<BaseReader>(journal_, memory);
  return shared;
}

size_t Feed::bytes_for_each() const {
  return std::clamp<uint64_t>(max_memory_ / 32 / (subscription_count_ + 1), 4 << 10, 128 << 10);
}

void Feed::Announce(Subscription& subscription, Micros now) {
  const Micros rest = std::clamp<Micros>(wakes_paid_until_ - now, 0, kLongestRest);
  const Micros time = std::max(now, subscription.woken_at_ + rest);
  wakes_paid_until_ =
      std::clamp(wakes_paid_until_ + kWakeCost, now - kWakeBurst, now + 2 * kLongestRest);
  subscription.woken_at_ = time;
  if (time == now) return subscription.Wake();
  by_deadline_.erase({subscription.deadline_, subscription.number_});
  subscription.deadline_ = std::min(subscription.deadline_, time);
  by_deadline_[{subscription.deadline_, subscription.number_}] = &subscription;
}

void Feed::AnnounceToWatchersOf(const Topic* topic, Micros now) {
  const auto idle = idle_.extract(topic);
  if (idle.empty()) return;
  for (const auto& [number, subscription] : idle.mapped()) Announce(*subscription, now);
}

void Feed::WakeUntil(Micros deadline) {
  while (!by_deadline_.empty() && by_deadline_.begin()->first.first <= deadline)
    by_deadline_.begin()->second->Wake();
}

void Feed::Run() {
  std::unique_lock lock(mutex_);
  for (Position announced = 0;;) {
    has_work_.wait(lock, [&] { return stopping_ || subscription_count_ > 0; });
    if (stopping_) return;
    const bool sorts = !topics_.empty();
    const Position from = sorts ? end_ : announced;
    // Soon after a burst of wakes, a watcher may begin a rest while this thread waits.
    const bool is_pacing = wakes_paid_until_ > SteadyMicros() - kWakeBurst / 2;
    lock.unlock();
    journal_.WaitPast(from, is_shared_ || is_pacing ? kPollPeriod : kLongestPause);
    absl::Status status = journal_.durable() > from ? journal_.status() : journal_.CatchUp();
    absl::StatusOr<std::vector<JournalEntry>> entries = std::vector<JournalEntry>();
    if (sorts) entries = journal_.Read(from, kFeedReadBytes);
    status.Update(entries.status());
    const Position end = journal_.durable();
    lock.lock();
    has_sorted_.notify_all();
    if (!status.ok()) {
      // Each watcher reads this stretch itself, and so learns of the error if it lasts.
      skipped_to_ = end_ = journal_.durable();
      WakeUntil(kNever);
      has_work_.wait_for(lock, std::chrono::microseconds(kWakeBurst), [&] { return stopping_; });
      continue;
    }
    const Micros now = SteadyMicros();
    const Micros paid_before = wakes_paid_until_;
    // A first subscription may have moved `end_` while the lock was released.
    if (!entries->empty() && entries->front().start == end_) {
      end_ = entries->back().end();
      for (const Topic* topic : topics_.Sort(*entries, catalog_, bytes_for_each()))
        AnnounceToWatchersOf(topic, now);
    }
    if (std::exchange(announced, end) < end) AnnounceToWatchersOf(nullptr, now);
    WakeUntil(now);
    if (const bool had_news = wakes_paid_until_ != paid_before;
        (!had_news || is_pacing) && (!sorts || end_ >= end)) {
      has_work_.wait_for(lock, std::chrono::microseconds(kPauseWithoutNews),
                         [&] { return stopping_ || waiting_for_sort_ > 0; });
    }
  }
}

}  // namespace statehive
