// Makes time pass for one partition. It hands due timers and ticks to their definitions' accounts,
// and gives each account turns at its waiting work. It works in short slices, so that the world's
// owner can take in new work between them.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_WORLD_SCHEDULER_H_
#define STATEHIVE_ENGINE_WORLD_SCHEDULER_H_

#include <algorithm>
#include <cstdint>

#include "engine/partition/partition.h"
#include "engine/world/command_runner.h"
#include "engine/world/inbox.h"

namespace statehive {

class Scheduler {
 public:
  static constexpr Micros kSlice = kMillisecond;

  Scheduler(Partition& partition, CommandRunner& runner, Inbox& inbox)
      : partition_(partition),
        runner_(runner),
        inbox_(inbox),
        accounts_(partition.accounts()),
        clock_(partition.clock()) {}

  // Does a slice of the work that is due, and returns whether more is ready. Only the manual clock
  // uses `target`, the time to advance to.
  bool RunSlice(Micros target = kNever);
  // On the real clock: when there will next be something to do, if nothing arrives.
  Micros NextTickTime();
  // For a shard that has just been loaded: applies `outageGrace`, and sets the calendars.
  void Serve(Shard& shard);

  // Takes in messages and acknowledgements, all in one go.
  void Receive(const MessageBatch& messages);
  Partition& partition() { return partition_; }
  // The earliest time at which anything can happen; kNever if nothing ever will.
  Micros NextWork() const {
    const Micros soonest = partition_.now() + 1;
    return partition_.any_awake() || accounts_.any_ready()
               ? soonest
               : std::max(soonest, partition_.earliest_alarm());
  }

 private:
  static constexpr int64_t kNoTick = INT64_MAX;

  // Hand due work to the accounts, on the real clock and on the manual clock respectively. Each
  // returns whether it may have more to hand out at once.
  bool ReleaseDueWork();
  bool ReleaseNextMoment(Micros target);

  std::optional<Micros> ReleaseAlarm(Micros limit);
  void ReleaseTick(int64_t tick, int64_t elapsed);
  void NoteTimedWork(Account& account);
  void TakeTurn(Account& account);
  // Goes on with the account's tick, until that is finished or its turn is over.
  void ContinueTick(Account& account);
  // Gives false when the account has no work of that kind.
  bool Work(Account& account, int kind);
  void FinishTimedWork(Account& account);
  void FollowWallClock(Shard& shard);
  // Visits the running instances of the definitions that `has_rule` accepts.
  static void ForEachRunning(Shard& shard, bool (*has_rule)(const MachineParts&),
                             absl::FunctionRef<void(const RowRef&)> visit);

  Partition& partition_;
  CommandRunner& runner_;
  Inbox& inbox_;
  Accounts& accounts_;
  const Clock& clock_;
  int64_t current_tick_ = -1;
  int64_t planned_tick_ = kNoTick;  // On the real clock: the next at which anything is due.
  int64_t due_since_tick_ = 0;
  Micros alarms_due_by_ = -1;
  Micros wall_offset_ = 0;  // The one that the calendars were last set by.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_SCHEDULER_H_
