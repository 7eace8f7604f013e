// Follows the journal once for all watchers, and calls each back when there is something for it.
//
// A watcher whose filter names ids, an id prefix, a task or a definition subscribes to that topic.
// The feed copies each change to the topics that it belongs to, so these watchers need not read the
// whole journal. On a shared store the feed also looks for what other nodes have written. With no
// watcher it does nothing.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_FEED_H_
#define STATEHIVE_SERVER_JOURNAL_FEED_H_

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/functional/any_invocable.h"
#include "server/journal/base_reader.h"
#include "server/journal/journal.h"
#include "server/journal/topics.h"

namespace statehive {

class Feed {
 public:
  // Runs under the feed's lock, so it may only hand work to another thread.
  using Callback = absl::AnyInvocable<void()>;

  struct Excerpt {
    std::string changes;  // For each: the varint of its position, and the record.
    Position end = 0;
    bool is_cut_short = false;
  };

  class Subscription {
   public:
    // `feed` and `filter` must outlive the subscription.
    Subscription(Feed& feed, const Filter& filter);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription();

    // Every change of its topic from `from` to the excerpt's end, and perhaps some earlier ones.
    // Nothing if the feed does not have them all; the caller then reads the journal. The excerpt
    // stops soon after `max_bytes`.
    std::optional<Excerpt> Take(Position from, size_t max_bytes);
    // Calls back once, perhaps at once: when there may be something past `position`, the time is
    // up, or the feed has stopped.
    void NotifyPast(Position position, Micros timeout, Callback callback);
    // Ends the present wait, and every later one.
    void Interrupt();

   private:
    friend class Feed;

    bool HasNews(Position position) const;
    void Wake();

    Feed& feed_;
    const Filter& filter_;
    Topic* topic_;
    // The topic has all changes from this position on, beginning at this offset.
    Position complete_from_ = 0;
    uint64_t taken_ = 0;

    Callback callback_;

    Micros deadline_ = 0;
    Micros woken_at_ = 0;
    uint64_t number_ = 0;     // Orders subscriptions with equal deadlines.
    bool was_woken_ = false;  // Since the last Take.
    bool interrupted_ = false;
  };

  Feed(Journal& journal, const Catalog& catalog, bool is_shared, uint64_t max_memory);
  ~Feed() { Stop(); }
  void Stop();

  // How much one watcher may hold in each of its buffers. It shrinks as they become many.
  size_t bytes_for_each() const;

  // The watchers share one, which is freed with the last of them.
  std::shared_ptr<BaseReader> bases(size_t memory);

 private:
  void Run();

  // Wakes it now, or after a pause if it was woken just before and many others were too.
  void Announce(Subscription& subscription, Micros now);
  // A null `topic` stands for the watchers that read the whole journal.
  void AnnounceToWatchersOf(const Topic* topic, Micros now);
  void WakeUntil(Micros deadline);

  Journal& journal_;
  const Catalog& catalog_;
  const bool is_shared_;
  const uint64_t max_memory_;

  std::mutex mutex_;  // Guards the rest, and the subscriptions' members.
  std::condition_variable has_work_;
  std::condition_variable has_sorted_;
  Topics topics_;
  std::weak_ptr<BaseReader> bases_;
  std::atomic<int> subscription_count_ = 0;
  uint64_t last_number_ = 0;
  Position skipped_to_ = 0;  // After an error, the topics lack changes before this.
  Position end_ = 0;         // Changes up to here have been sorted into topics.
  // The subscriptions that wait: all by deadline, and those with no news yet by topic too.
  absl::btree_map<std::pair<Micros, uint64_t>, Subscription*> by_deadline_;
  absl::flat_hash_map<const Topic*, absl::btree_map<uint64_t, Subscription*>> idle_;
  Micros wakes_paid_until_ = 0;  // Each wake adds to this, and time takes from it.
  int waiting_for_sort_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_FEED_H_
