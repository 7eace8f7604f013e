#include "server/journal/feed.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "os/clocks.h"

namespace statehive {
namespace {

constexpr size_t kFeedReadBytes = 1 << 20;
// Waking a watcher costs as much as a hundred commands. So beyond this many wakes a second per
// worker thread, watchers take turns, and each response holds more changes.
constexpr Micros kWakesASecond = 1500;
constexpr Micros kWakeBurst = 100 * kMillisecond;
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
  if (queued_) std::erase(feed_.to_wake_, this);
  feed_.topics_.Leave(filter_, topic_);
  --feed_.subscription_count_;
}

std::optional<Feed::Excerpt> Feed::Subscription::Take(Position from) {
  if (topic_ == nullptr) return std::nullopt;
  std::unique_lock lock(feed_.mutex_);
  // The watch will report that it has caught up, so wait until the feed has.
  const Position end = feed_.journal_.durable();
  feed_.has_sorted_.wait(lock, [&] { return feed_.end_ >= end || feed_.stopping_; });
  if (feed_.stopping_) return std::nullopt;
  if (taken_ < topic_->first_offset || complete_from_ < feed_.skipped_to_) {
    complete_from_ = feed_.end_;
    taken_ = topic_->end_offset();
  }
  if (from < complete_from_) return std::nullopt;
  Excerpt excerpt{topic_->changes.substr(taken_ - topic_->first_offset), feed_.end_};
  complete_from_ = feed_.end_;
  taken_ = topic_->end_offset();
  if (topic_->watchers == 1) topic_->Clear();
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
  deadline_ = SteadyMicros() + timeout;
  feed_.by_deadline_[{deadline_, number_}] = this;
  if (HasNews(position)) {
    feed_.Queue(*this);
    feed_.WakeQueued();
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
  std::exchange(callback_, nullptr)();
}

Feed::Feed(Journal& journal, const Catalog& catalog, bool is_shared, int threads)
    : journal_(journal),
      catalog_(catalog),
      is_shared_(is_shared),
      wake_cost_(kSecond / (kWakesASecond * threads)),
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

void Feed::Queue(Subscription& subscription) {
  if (!std::exchange(subscription.queued_, true)) to_wake_.push_back(&subscription);
}

void Feed::QueueWatchersOf(const Topic* topic) {
  const auto idle = idle_.extract(topic);
  if (idle.empty()) return;
  for (const auto& [number, subscription] : idle.mapped()) Queue(*subscription);
}

void Feed::WakeQueued() {
  const Micros now = SteadyMicros();
  wakes_paid_until_ = std::max(wakes_paid_until_, now - kWakeBurst);
  for (; !to_wake_.empty() && wakes_paid_until_ < now; to_wake_.pop_front()) {
    to_wake_.front()->queued_ = false;
    to_wake_.front()->Wake();
    wakes_paid_until_ += wake_cost_;
  }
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
    // Soon after a burst of wakes, a watcher may be queued that has to wait for its turn.
    const bool is_pacing = !to_wake_.empty() || wakes_paid_until_ > SteadyMicros() - kWakeBurst / 2;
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
    // A first subscription may have moved `end_` while the lock was released.
    if (!entries->empty() && entries->front().start == end_) {
      end_ = entries->back().end();
      for (const Topic* topic : topics_.Sort(*entries, catalog_)) QueueWatchersOf(topic);
    }
    if (std::exchange(announced, end) < end) QueueWatchersOf(nullptr);
    WakeQueued();
    WakeUntil(SteadyMicros());
  }
}

}  // namespace statehive
