// Follows the journal once for all watchers. It picks out the changes for those that name their
// ids, so that a thousand of them do not each read everything, and on a shared store it looks for
// what other nodes have written. With no watcher it does nothing.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_JOURNAL_FEED_H_
#define STATEHIVE_SERVER_JOURNAL_FEED_H_

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "engine/value/bytes.h"
#include "server/journal/journal.h"

namespace statehive {

class Feed {
 public:
  struct Excerpt {
    std::string changes;  // For each: the varint of its position, and the record.
    Position end = 0;
  };

  class Subscription {
   public:
    // With no ids it is for all changes, which it must read from the journal. Both outlive it.
    Subscription(Feed& feed, const absl::flat_hash_set<std::string>& ids);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription();

    // Every change of its ids from `from` to the excerpt's end, and perhaps some earlier ones.
    // Nothing if the feed does not have them all.
    std::optional<Excerpt> Take(Position from);
    // Returns when there may be something for it past `position`, or the time is up.
    void Wait(Position position, Micros timeout);

   private:
    friend class Feed;

    Feed& feed_;
    const absl::flat_hash_set<std::string>& ids_;
    Position complete_from_ = 0;
    std::string changes_;
    bool queued_ = false;
    bool woken_ = false;
    std::condition_variable wake_;
  };

  Feed(Journal& journal, bool is_shared, int threads);
  ~Feed() { Stop(); }
  void Stop();

 private:
  void Run();
  void Pick(const JournalEntry& entry);
  void WakeSome();

  Journal& journal_;
  const bool is_shared_;
  const Micros wake_cost_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_picked_;
  int subscriptions_ = 0;
  absl::flat_hash_map<std::string, std::vector<Subscription*>> by_id_;
  Position end_ = 0;  // It has picked up to here.
  std::deque<Subscription*> to_wake_;
  Micros wakes_paid_until_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_JOURNAL_FEED_H_
