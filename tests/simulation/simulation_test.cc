// Random work on a disk that keeps failing must agree with a model on which nothing fails. The
// clock is manual, so that the model can tell when each timer fires.

#include "tests/simulation/faulty_rig.h"
#include "tests/simulation/ring_model.h"

namespace statehive {
namespace {

class Simulation : public FaultyRig {
 public:
  using FaultyRig::FaultyRig;

  void Run() {
    options.shards = shard_count_;
    options.retention.bytes = 200 << Below(6);
    options.piece_bytes = 50 << Below(5);
    options.dedup_window = kSecond;
    Start();
    Put(RingModel::Source(1));
    Put(RingModel::Source(2));
    Put(kTicker);
    Do(Create("ticker", "ticker"));
    token_ = StartWatch({})->Token();
    for (int round = 0; round < 40 && !testing::Test::HasFailure(); ++round) PlayRound();
    Follow(SIZE_MAX);
    for (const auto& [id, changes] : model_.unseen) EXPECT_THAT(changes, testing::IsEmpty()) << id;
    for (const auto& [id, count] : model_.unseen_returns) EXPECT_EQ(count, 0) << id;
    Crash();
    Restart();
    CompareStates();
  }

 private:
  void PlayRound() {
    MaybePlanAFault();
    const int choice = Below(20);
    if (choice < 11) {
      SendBatch();
    } else if (choice < 15) {
      PassTime(Below(900) * kMillisecond);
    } else if (choice < 16) {
      if (Below(2) == 0) Crash();
      Restart();
    } else if (choice < 17) {
      CompareStates();
    } else {
      Follow(1 + Below(30));
    }
  }

  Command RandomCommand() {
    const std::string& id = ids_[Below(RingModel::kSize)];
    const int choice = Below(20);
    if (choice < 5) return {Command::Kind::kCreate, id, "node", {}, 1 + Below(2)};
    if (choice < 7) return {Command::Kind::kMigrate, id, "", {}, 1 + Below(2)};
    if (choice < 8) return Order(id, Control::kDelete);
    if (choice < 9) return Order(id, Control::kPause);
    if (choice < 11) return Order(id, Control::kResume);
    return Event(id, choice < 14 ? "add" : choice < 18 ? "tell" : "flip");
  }

  void SendBatch() {
    std::vector<Command> commands(1 + Below(8));
    std::optional<BatchId> id;
    if (Below(2) == 0) id = {"client", ++sequence_, sequence_ - 1};
    std::vector<std::optional<int64_t>> expected;
    for (Command& command : commands) {
      command = RandomCommand();
      if (!id.has_value()) command = With(command, {absl::StrCat(++sequence_)});
      expected.push_back(model_.Apply(command));
    }
    model_.DeliverMessages();
    EXPECT_EQ(Submit(commands, id), expected);
    PassTime(0);  // For the messages that a failure has held up.
    if (Below(5) > 0) return;
    // The answer got lost on its way.
    if (Below(2) == 0) Restart();
    EXPECT_EQ(Submit(commands, id), expected);
  }

  std::vector<std::optional<int64_t>> Submit(const std::vector<Command>& commands,
                                             std::optional<BatchId> id) {
    std::vector<std::optional<int64_t>> revisions;
    Insist([&] {
      revisions.clear();
      for (const Result& result : Apply(commands, id)) {
        if (absl::IsUnavailable(result.status())) return result.status();
        revisions.push_back(result.status().ok() ? std::optional(result.revision) : std::nullopt);
        if (result.duplicate) ++coverage_.duplicates;
      }
      return absl::OkStatus();
    }).IgnoreError();
    return revisions;
  }

  void PassTime(Micros duration) {
    const int failures = coverage_.unknown_outcomes;
    model_.Advance(duration);
    const auto ticks = static_cast<int>((now_ + duration) / kTickTime - now_ / kTickTime);
    now_ += duration;
    const absl::Status status = Insist([&] {
      const std::shared_ptr<Hive> current = hive();
      return current->AdvanceClock(now_ - current->clock().Now(), [] { return false; }).status();
    });
    EXPECT_EQ(status, absl::OkStatus());
    // An advance that is cut short is downtime, whose ticks are not made up for.
    most_ticks_ += ticks;
    if (failures == coverage_.unknown_outcomes) least_ticks_ += ticks;
  }

  absl::StatusOr<InstanceSnapshot> Fetch(absl::string_view id) {
    absl::StatusOr<InstanceSnapshot> instance;
    Insist([&] { return (instance = Get(id)).status(); }).IgnoreError();
    return instance;
  }

  void CompareStates() {
    for (const std::string& id : ids_) {
      const absl::StatusOr<InstanceSnapshot> instance = Fetch(id);
      ASSERT_EQ(instance.ok(), model_.nodes.contains(id)) << id;
      if (!instance.ok()) continue;
      const RingModel::Node& node = model_.nodes[id];
      const RowView row = instance->row.view();
      EXPECT_EQ(Show(row), RingModel::Show(node)) << id;
      EXPECT_EQ(row.revision(), node.revision) << id;
      EXPECT_EQ(instance->definition->version, node.version) << id;
      EXPECT_EQ(row.next_deadline(), node.paused ? kNever : now_ + node.time_left) << id;
    }
    const auto ticks = static_cast<int>(Fetch("ticker").value().row.view().variable(1).number());
    EXPECT_GE(ticks, least_ticks_);
    EXPECT_LE(ticks, most_ticks_);
    least_ticks_ = most_ticks_ = ticks;
  }

  // Each call is a new watch, which resumes from the last one's token.
  absl::Status Read(WatchSpec::Start start, size_t limit, std::vector<Seen>& seen) {
    return Insist([&] {
      seen.clear();
      const Position end = hive()->journal().durable();
      const auto watch =
          Watch::Start(hive(), {.start = start, .token = token_, .with_all_variables = true});
      const absl::Status status = watch.ok() ? ReadWatch(**watch, seen, limit) : watch.status();
      if (status.ok()) token_ = (*watch)->Token();
      if (status.ok() && seen.size() < limit) caught_up_at_ = end;
      return status;
    });
  }

  void Follow(size_t limit) {
    std::vector<Seen> seen;
    const absl::Status status = Read(WatchSpec::Start::kToken, limit, seen);
    if (absl::IsOutOfRange(status)) return StartOver();
    ASSERT_EQ(status, absl::OkStatus());
    for (const Seen& change : seen) Check(change);
  }

  void Check(const Seen& change) {
    ++coverage_.changes;
    const int64_t last = std::exchange(revisions_[change.id], change.revision);
    if (change.cause == Cause::Kind::kCreate || last == 0) {
      EXPECT_GT(change.revision, last) << change.id;
    } else {
      EXPECT_EQ(change.revision, last + 1) << change.id;
    }
    if (change.id == "ticker") return;
    if (change.event == "statehive.undelivered") {
      EXPECT_GE(--model_.unseen_returns[change.id], 0) << change.id;
      return;
    }
    std::deque<std::string>& unseen = model_.unseen[change.id];
    ASSERT_FALSE(unseen.empty()) << change.id << " " << change.shown;
    EXPECT_EQ(change.shown, unseen.front()) << change.id;
    unseen.pop_front();
  }

  // The watcher has fallen behind the retention.
  void StartOver() {
    ++coverage_.lost_watches;
    EXPECT_GT(hive()->journal().durable() - caught_up_at_, options.retention.bytes);
    model_.unseen.clear();
    model_.unseen_returns.clear();
    std::vector<Seen> seen;
    ASSERT_EQ(Read(WatchSpec::Start::kWithCurrent, SIZE_MAX, seen), absl::OkStatus());
    EXPECT_EQ(seen.size(), model_.nodes.size() + 1);
    for (const Seen& current : seen) {
      revisions_[current.id] = current.revision;
      if (current.id == "ticker") continue;
      EXPECT_EQ(current.shown, RingModel::Show(model_.nodes.at(current.id)));
    }
  }

  static constexpr Micros kTickTime = 100 * kMillisecond;

  const std::vector<std::string> ids_ = Ids("", RingModel::kSize);
  const int shard_count_ = 1 + Below(6);

  RingModel model_{shard_count_};
  Micros now_ = 0;
  int64_t sequence_ = 0;
  int least_ticks_ = 0;
  int most_ticks_ = 0;
  std::string token_;
  Position caught_up_at_ = 0;
  std::map<std::string, int64_t> revisions_;  // The last that the watcher saw.
};

TEST(SimulationTest, AgreesWithTheModelOnStateAndOnTheWatchStream) {
  Coverage coverage;
  const int count = SimulateSeeds<Simulation>(300, coverage);
  if (count < 100 || HasFailure()) return;
  EXPECT_GT(coverage.unknown_outcomes, count);
  EXPECT_GT(coverage.duplicates, count);
  EXPECT_GT(coverage.starts_from_checkpoints, count);
  EXPECT_GT(coverage.lost_watches, 0);
  EXPECT_GT(coverage.changes, 20 * count);
}

TEST(SimulationTest, ReplaysExactlyFromItsSeed) { ExpectExactReplays<Simulation>(); }

}  // namespace
}  // namespace statehive
