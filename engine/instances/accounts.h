// Shares one world's time fairly among definitions, and counts what each holds. The next turn goes
// to the definition that has used the least time, so a light user is served at once however busy
// the others are.
//
//   while (Account* account = accounts.Next()) {
//     do Step(); while (accounts.GoOn(*account, work));
//   }
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_INSTANCES_ACCOUNTS_H_
#define STATEHIVE_ENGINE_INSTANCES_ACCOUNTS_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <queue>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "engine/instances/footprint.h"
#include "engine/instances/outbox.h"
#include "engine/time/clock.h"
#include "engine/time/timer_wheel.h"

namespace statehive {

struct ShareRun;

// All versions of a definition share one account. The unnamed account is for unknown instance ids.
struct Account {
  // Commands of one batch that wait for the account's turn.
  struct Commands {
    std::shared_ptr<ShareRun> run;
    std::vector<uint32_t> positions;
    size_t next = 0;
  };
  using TablePlace = std::pair<int, uint32_t>;  // A shard, and a table's number in it.
  struct Tick {
    int64_t number = -1;
    int64_t elapsed = 0;  // How many ticks it covers; 0 once it is finished.
    TablePlace table;     // With `row`, where the tick continues.
    uint32_t row = 0;
  };

  explicit Account(std::pmr::memory_resource* alarm_memory) : due(alarm_memory) {}

  bool has_timed_work() const { return !due.empty() || tick.elapsed > 0 || ticks_owed > 0; }
  bool has_work() const { return has_timed_work() || !commands.empty() || !mailboxes.empty(); }

  std::string name;

  // The work that is waiting.
  TimerWheel::Queue due;
  std::deque<Commands> commands;
  std::deque<std::string> mailboxes;  // The ids of instances that have messages to take.
  Tick tick;
  int64_t ticks_owed = 0;
  int64_t timed_work_tick = 0;  // The tick for which its timed work was due.
  Micros timed_work_start = 0;  // By Clock::Stopwatch.
  int next_kind = 0;            // The kinds of work take turns too.

  int64_t awake = 0;                   // How many of its instances need ticks.
  absl::btree_set<TablePlace> tables;  // Some of these may have been freed since.

  // What it holds.
  Footprint instances;
  int64_t peak_bytes = 0;  // Of its instances.
  int64_t held_messages = 0;
  int64_t held_message_bytes = 0;
  int64_t request_bytes = 0;
  int64_t batch_bytes = 0;
  size_t waiting_commands = 0;
  int paid_runs = 0;  // Unfinished batch shares whose remembered results are charged here.
  std::shared_ptr<Backlog> sent;  // Its messages that are not yet delivered.

  Micros busy_time = 0;
  Micros refusals_paid_until = 0;  // Limits how many of its refused events are recorded.
  std::string refusal;             // If set, commands that would change its instances get this.

 private:
  friend class Accounts;

  Micros turn_order_ = 0;  // Its busy time, raised so that being idle earns little credit.
  bool queued_ = false;
  int stride_ = 1;
  int steps_to_look_ = 1;
  uint64_t lag_ = 0;  // Numbers the period of store lag that `bytes_in_lag_` counts.
  size_t bytes_in_lag_ = 0;
};

class Accounts {
 public:
  // On the manual clock, turns go in order of name, so that no result depends on how long steps
  // take.
  Accounts(const Clock& clock, std::pmr::memory_resource* alarm_memory)
      : clock_(clock), by_name_(clock.manual()), alarm_memory_(alarm_memory) {}

  Account& Of(absl::string_view name);
  const absl::btree_map<std::string, std::unique_ptr<Account>>& all() const { return accounts_; }
  // Drops those that hold nothing and are not `is_needed`.
  void Tidy(absl::FunctionRef<bool(const Account&)> is_needed);

  // Call it when an account has been given work, or has some left after its turn.
  void Wake(Account& account);
  bool any_ready() const { return !ready_.empty(); }
  bool any_waiting_for_store() const { return !waiting_for_store_.empty(); }
  // Begins a turn. Null when no account can have one.
  Account* Next();
  // Whether new work of the account may be done as it arrives, without waiting for a turn.
  bool IsWithinShare(const Account& account) const {
    return by_name_ || ((IsQuickAndAlone(account) || account.turn_order_ < floor_ + kAllowance) &&
                        !HasWrittenEnough(account));
  }
  // The one account that waits for a turn, if there is no reason for its work to wait. Else null.
  Account* NeedlesslyWaiting() const {
    Account* account = ready_.empty() ? nullptr : ready_.top().account;
    return account != nullptr && IsQuickAndAlone(*account) && !HasWrittenEnough(*account) ? account
                                                                                          : nullptr;
  }
  // Tells whether work has arrived that has not been handed to its accounts yet.
  void SetHasUnsortedWork(bool has_some) { has_unsorted_work_ = has_some; }

  // While the store is behind, accounts that write a lot wait, so that the world need not block.
  void SetStoreIsBehind(bool is_behind);
  void CountWritten(Account& account, size_t bytes) {
    if (!store_is_behind_) return;
    if (std::exchange(account.lag_, lag_) != lag_) account.bytes_in_lag_ = 0;
    account.bytes_in_lag_ += bytes;
  }

  // Begins a turn for work that is done as it arrives. Earlier time is charged to no account.
  void StartClock();
  // Counts a step of about `work` units, and returns whether the turn continues. It reads the clock
  // only now and then, because a read would add a fifth to a quick step.
  bool GoOn(Account& account, int64_t work) {
    if (--account.steps_to_look_ > 0 && work < kWorkWorthALook) return true;
    Charge(account);
    return last_look_ < turn_end_;
  }
  // Reads the clock, and charges the account for the time since the last reading.
  void Charge(Account& account);
  Micros last_look() const { return last_look_; }

 private:
  static constexpr Micros kTurn = 500;
  static constexpr Micros kAllowance = 2 * kMillisecond;
  static constexpr int64_t kWorkWorthALook = 2000;
  static constexpr int kStrideOfQuickSteps = 8;
  static constexpr size_t kBytesWhileBehind = 128 << 10;

  struct Ready {
    bool operator>(const Ready& other) const {
      return order != other.order ? order > other.order : account->name > other.account->name;
    }
    Micros order;
    Account* account;
  };

  // A quick step takes hardly longer to do than to queue.
  bool IsQuickAndAlone(const Account& account) const {
    return account.stride_ >= kStrideOfQuickSteps && ready_.size() == (account.queued_ ? 1 : 0);
  }
  bool HasWrittenEnough(const Account& account) const {
    return store_is_behind_ && account.lag_ == lag_ && account.bytes_in_lag_ > kBytesWhileBehind;
  }

  const Clock& clock_;
  const bool by_name_;
  std::pmr::memory_resource* const alarm_memory_;
  absl::btree_map<std::string, std::unique_ptr<Account>> accounts_;
  std::priority_queue<Ready, std::vector<Ready>, std::greater<>> ready_;
  std::vector<Account*> waiting_for_store_;
  Micros floor_ = 0;    // The turn order of the latest account to have a turn.
  Micros ceiling_ = 0;  // The highest turn order of any account.
  Micros last_look_ = 0;
  Micros turn_end_ = 0;
  bool has_unsorted_work_ = false;
  bool store_is_behind_ = false;
  uint64_t lag_ = 0;
};

// Whether an owner may take more of a shared budget, `room`. It may hold four times what is still
// free, so it can fill most of the budget but never all of it.
inline bool HasShareOfRoom(int64_t owned, int64_t used, int64_t room) {
  return owned < 4 * (room - used);
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_ACCOUNTS_H_
