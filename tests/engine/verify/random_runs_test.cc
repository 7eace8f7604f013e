// Compares the search with random runs of a real World. STATEHIVE_SEEDS sets how many definitions
// of each kind are tried, and STATEHIVE_FIRST_SEED the first.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/local/playground.h"
#include "client/cli/scenario/by_hand.h"
#include "client/cli/verify/verdict.h"
#include "engine/row/rare_fields.h"
#include "engine/value/json.h"
#include "tests/engine/verify/random_definitions.h"

namespace statehive::cli {
namespace {

const std::vector<std::string> kIds = {"kid", "main", "peer"};

int FromEnvironment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::atoi(text);
}

// What a client sees of a row, apart from ids and times.
std::string Sight(const std::string& id, RowView row) {
  std::string text = absl::StrCat(id, " ", RunStatusName(row.status()), " ",
                                  ToJson(PublicVariablesOf(row)), " ", row.TagBits());
  row.ForEachActive([&](int state) { absl::StrAppend(&text, " ", row.layout().paths[state]); });
  std::multiset<std::string> tasks;
  for (const PendingTask& task : PendingTasks(row))
    tasks.insert(absl::StrCat(TaskKey(row.layout(), task.task), "#", task.attempt));
  absl::StrAppend(&text, " ", absl::StrJoin(tasks, ","));
  for (int position = 0; row.armed(position).timer != kNone; ++position) {
    const int timer = row.armed(position).timer;
    if (row.layout().timers[timer].kind != Layout::Timer::Kind::kLease)
      absl::StrAppend(&text, " ", row.layout().TimerKey(timer));
  }
  return text + "\n";
}

// Takes Envelopes or Letters. One that comes back has its reason for a name.
std::string SightOfMessages(const auto& all) {
  std::map<std::string, std::string> by_route;
  for (const auto& one : all) {
    const bool comes_back = one.is_return && !one.message.data.is_array();
    absl::StrAppend(&by_route[absl::StrCat(one.sender, " to ", one.message.to.string())], " ",
                    comes_back ? "undelivered" : one.message.name.string());
  }
  return absl::StrJoin(by_route, "\n", absl::PairFormatter(":"));
}

// A World under random commands, with its own seeds, ticks and delivery. A team's messages are
// instead delivered by hand, in any order.
class RealRun {
 public:
  RealRun(const std::vector<DefinitionSource>& sources, bool has_controls, Dice& dice)
      : is_team_(sources.size() > 1),
        has_controls_(has_controls),
        dice_(dice),
        playground_({.by_hand = is_team_}) {
    for (const DefinitionSource& source : sources) playground_.world().Load("", source).value();
    const Machine& machine = *playground_.world().catalog().Find("main", 0).value()->machine;
    has_input_ = !machine.parts().input_guards.empty();
    Note(playground_.Create("main", "main", has_input_ ? AnyInput() : Value(), dice.Below(1000)));
    if (is_team_) Note(playground_.Create("peer", "peer", {}, std::nullopt));
  }

  void Move() {
    if (is_team_) return MoveTeam();
    const int kind = dice_.Below(12);
    if (kind < 4) return Send("main");
    if (kind < 8) {
      const Micros any = dice_.Below(1'500'000);
      const Micros choices[] = {kSecond, kSecond, kSecond / 2, 1, kSecond - 1, 20'000, any};
      return Note(playground_.Advance(choices[dice_.Below(7)]));
    }
    if (kind == 8 && has_input_)
      return Note(
          playground_.Apply({.kind = Command::Kind::kSet, .id = "main", .data = AnyInput()}));
    if (kind == 9 && has_controls_) {
      const Control choices[] = {Control::kPause, Control::kResume, Control::kResume,
                                 Control::kRestart};
      const auto control = static_cast<int>(choices[dice_.Below(4)]);
      return Note(
          playground_.Apply({.kind = Command::Kind::kControl, .id = "main", .number = control}));
    }
    WorkOnATask();
  }

  std::vector<InstanceSnapshot> Look() {
    std::vector<InstanceSnapshot> instances;
    for (const std::string& id : kIds) {
      if (auto instance = playground_.world().Look(id)) instances.push_back(*std::move(instance));
    }
    return instances;
  }
  std::string Messages() { return SightOfMessages(by_hand_.UnderWay()); }
  Micros now() const { return playground_.now(); }

 private:
  Value AnyInput() {
    return ParseJson(dice_.Pick({R"({"ready": true})", R"({"ready": false})"})).value();
  }
  void Note(const Result&) {
    playground_.world().DrainChanges([](const StoredChange&) {});
  }

  void Send(const std::string& id) {
    const std::string event = dice_.Pick({"a", "b", "c"});
    Value data = Value::Object();
    data.Set("n", Value::Number(dice_.Below(3)));
    Note(playground_.Apply({Command::Kind::kEvent, id, event, event == "c" ? data : Value()}));
  }

  void WorkOnATask() {
    const std::vector<PendingTask> tasks = PendingTasks(Look().front().row.view());
    if (tasks.empty()) return;
    using enum Command::Kind;
    const Command::Kind kinds[] = {kSucceed, kFail, kFail, kClaim};
    const Command::Extras extras{.lease = 3600 * kSecond, .no_retry = dice_.OneIn(4)};
    Note(playground_.Apply({.kind = kinds[dice_.Below(4)],
                            .id = "main",
                            .name = "scenario",
                            .number = tasks[dice_.Below(tasks.size())].id,
                            .extras = std::make_shared<Command::Extras>(extras)}));
  }

  // Gives false if no message is under way.
  bool DeliverAny() {
    const int first = dice_.Below(9);
    for (int pair = first; pair < first + 9; ++pair) {
      if (by_hand_.Deliver(kIds[pair % 3], kIds[pair / 3 % 3]).ok()) return true;
    }
    return false;
  }

  // Keeps to `inFlight: 1` and `latency: 0s`.
  void MoveTeam() {
    if (dice_.OneIn(2)) by_hand_.FireDueTimers(dice_.Pick(kIds)).IgnoreError();
    if (DeliverAny()) return;
    Micros gap = dice_.OneIn(2) ? kSecond : dice_.Below(1'500'000);
    for (const InstanceSnapshot& instance : Look())
      gap = std::min(gap, instance.row.view().next_deadline() - now());
    if (gap == 0) return;
    if (dice_.OneIn(2)) return Note(playground_.Advance(gap));
    Send(dice_.Pick(kIds));
  }

  const bool is_team_;
  const bool has_controls_;
  bool has_input_ = false;
  Dice& dice_;
  Playground playground_;
  ByHand by_hand_{playground_.world()};
};

// Whether the zone has the very times that the real timers have left.
bool HasTiming(verify::Snapshot snapshot, const std::vector<InstanceSnapshot>& real, Micros now) {
  for (size_t at = 0; at < real.size(); ++at) {
    const verify::Instance& instance = snapshot.instances[at];
    const RowView row = real[at].row.view();
    const bool is_paused = instance.pause_moment != kNone;
    const int present = is_paused ? instance.pause_moment : verify::Zone::kNow;
    const Micros since = is_paused ? GetRareInteger(row, RareField::kFrozenAt) : now;
    const RowView plain = instance.row.view();
    for (int position = 0; plain.armed(position).timer != kNone; ++position) {
      const auto [timer, rank] = plain.armed(position);
      const int moment = instance.deadlines[rank - verify::kFirstRank];
      const Micros left = row.armed(row.FindArmed(timer)).deadline - since;
      if (!snapshot.zone.Limit(moment, present, left) ||
          !snapshot.zone.Limit(present, moment, -left))
        return false;
    }
  }
  return true;
}

class RandomRuns : public testing::TestWithParam<std::string> {
 protected:
  void Draw(int seed) {
    dice_.emplace(seed);
    RandomDefinitions random(*dice_);
    const std::string& kind = GetParam();
    sources_ = kind == "Statechart"     ? random.Statechart()
               : kind == "Scxml"        ? random.Scxml()
               : kind == "StateTree"    ? random.StateTree()
               : kind == "BehaviorTree" ? random.BehaviorTree()
                                        : random.Team();
    file_ = {.path = "random.test.yaml"};
    for (const DefinitionSource& source : sources_)
      file_.definitions.push_back({"", source.files[0].path});
    has_controls_ = kind != "Team" && dice_->OneIn(3);
    if (has_controls_) file_.verify.tries = {{"pause"}, {"restart"}};
    if (kind != "Team") return;
    file_.verify.in_flight = 1;
    file_.verify.latency = 0;
    for (const char* id : {"main", "peer"})
      file_.setup.push_back({.verb = ScenarioStep::Verb::kCreate, .id = id, .name = id});
  }

  std::string Text() const {
    std::string text;
    for (const DefinitionSource& source : sources_) {
      for (const SourceFile& file : source.files)
        absl::StrAppend(&text, "\n# ", file.path, "\n", file.bytes);
    }
    return absl::StrCat(text, has_controls_ ? "\n# With pause and restart" : "");
  }

  // Forbids the states and the x that a real run has got to, and expects to be told of them.
  void PlantAFlaw(const std::vector<InstanceSnapshot>& instances) {
    ScenarioFile file = file_;
    std::vector<DefinitionSource> sources = sources_;
    VerifySpec::Condition& never = file.verify.never.emplace_back();
    for (const InstanceSnapshot& instance : instances) {
      const RowView row = instance.row.view();
      std::string text = "x == " + ToJson(row.variable(row.layout().FindPublicVariable("x")));
      row.ForEachActiveLeaf([&](int state) {
        absl::StrAppend(&text, " && In(", ToJson(Value::String(row.layout().paths[state])), ")");
      });
      never.push_back({text, "planted", instance.id});
    }
    if (GetParam() != "Scxml" && GetParam() != "Team" && dice_->OneIn(2)) {
      const Value invariant = Value::String("!(" + never.front().text + ")");
      absl::StrAppend(&sources[0].files[0].bytes, "invariants: [", ToJson(invariant), "]\n");
      file.verify.never.clear();
    }
    const absl::StatusOr<Subject> subject = MakeSubject(file, sources);
    ASSERT_TRUE(subject.ok()) << subject.status();
    const Verdict verdict = MakeVerdict(*subject, verify::Search(*subject->model).Run({}), "");
    // That verdict means that the counterexample failed in a real World, at its last step.
    EXPECT_EQ(verdict.kind, Verdict::Kind::kViolated) << verdict.ToText();
  }

  // Gives false if the definition has a flaw of its own, or too many states.
  bool Compare() {
    const absl::StatusOr<Subject> subject = MakeSubject(file_, sources_);
    EXPECT_TRUE(subject.ok()) << subject.status();
    if (!subject.ok()) return false;
    verify::Search search(*subject->model);
    const Verdict verdict = MakeVerdict(*subject, search.Run({.max_bytes = 1 << 20}), "");
    EXPECT_THAT(verdict.suspicions, testing::IsEmpty()) << verdict.ToText();
    if (verdict.kind != Verdict::Kind::kHolds) return false;

    std::multimap<std::string, verify::Snapshot> explored;
    search.ForEachZone(1, [&](const verify::Snapshot& snapshot) {
      std::string sight;
      for (const verify::Instance& one : snapshot.instances) sight += Sight(one.id, one.row.view());
      explored.emplace(sight + SightOfMessages(snapshot.letters), snapshot);
    });
    for (int round = 0; round < 4; ++round) {
      RealRun run(sources_, has_controls_, *dice_);
      for (int step = 0; step < 100; ++step) {
        run.Move();
        const std::vector<InstanceSnapshot> real = run.Look();
        std::string sight;
        for (const InstanceSnapshot& one : real) sight += Sight(one.id, one.row.view());
        sight += run.Messages();
        const auto [first, last] = explored.equal_range(sight);
        if (std::none_of(first, last,
                         [&](const auto& one) { return HasTiming(one.second, real, run.now()); })) {
          ADD_FAILURE() << (first == last ? "no state: " : "no zone: ") << sight << "at "
                        << run.now();
          return true;
        }
      }
      if (round < 2) PlantAFlaw(run.Look());
    }
    return true;
  }

  std::optional<Dice> dice_;
  std::vector<DefinitionSource> sources_;
  ScenarioFile file_;
  bool has_controls_ = false;
};

TEST_P(RandomRuns, ReachOnlyExploredStatesAndEveryPlantedFlawIsFound) {
  const int first = FromEnvironment("STATEHIVE_FIRST_SEED", 1);
  const int count = FromEnvironment("STATEHIVE_SEEDS", 30);
  int compared = 0;
  for (int seed = first; seed < first + count && !HasFailure(); ++seed) {
    Draw(seed);
    SCOPED_TRACE(absl::StrCat("seed ", seed, Text()));
    compared += Compare() ? 1 : 0;
  }
  std::cout << compared << " of " << count << " were searched to the end\n";
  EXPECT_GE(compared, count / 3);
}

INSTANTIATE_TEST_SUITE_P(Verify, RandomRuns,
                         testing::Values("Statechart", "Scxml", "StateTree", "BehaviorTree",
                                         "Team"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace statehive::cli
