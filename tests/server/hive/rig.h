// A Supervisor on a manual clock and a FaultyStore, with short ways to drive and inspect its hive.
#ifndef STATEHIVE_TESTS_SERVER_HIVE_RIG_H_
#define STATEHIVE_TESTS_SERVER_HIVE_RIG_H_

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/hive/supervisor.h"
#include "server/query/watch.h"
#include "tests/server/hive/faulty_store.h"

namespace statehive {

// Each `add` makes one change, so `count` shows any that was lost or applied twice.
inline constexpr absl::string_view kCounter = R"(
id: counter
context: {count: 0}
initial: low
on: {add: {do: count += 1}}
states:
  low: {on: {flip: high}}
  high: {on: {flip: low}}
)";
// Changes only a variable, at every tick.
inline constexpr absl::string_view kTicker = R"(
id: ticker
context: {ticks: 0}
stateTree:
  children: [{name: ticking, tasks: [{tick: ticks += 1}]}]
)";

// The commands refer to the text that they are given. Empty JSON is no data.
Command Create(absl::string_view id, absl::string_view definition, absl::string_view json = "");
Command Event(absl::string_view id, absl::string_view name, absl::string_view json = "");
Command Order(absl::string_view id, Control control);
Command With(Command command, Command::Extras extras);
// "PREFIX0", "PREFIX1" and so on.
std::vector<std::string> Ids(absl::string_view prefix, int count);

// Such as "running green laps=2".
std::string Show(RowView row);
// Polls, and fails the test if it takes very long.
void WaitUntil(const std::function<bool()>& is_so);
// Matches a status.
testing::Matcher<absl::Status> IsError(absl::StatusCode code, const std::string& text = "");

// What a watch gave.
struct Seen {
  std::string id;
  int64_t revision = 0;
  std::string shown;
  bool is_current = false;
  bool left_filter = false;
  Cause::Kind cause = Cause::Kind::kCreate;
  std::string event;
};
// Reads until the watch has caught up, or has given `limit` more.
absl::Status ReadWatch(Watch& watch, std::vector<Seen>& seen, size_t limit = SIZE_MAX);

class Rig {
 public:
  Rig();

  absl::Status TryStart();
  void Start() { ASSERT_EQ(TryStart(), absl::OkStatus()); }
  // Stops with nothing more written, as a power cut would.
  void Crash();
  void CrashAndRestart();
  // Goes on until checkpoints hold all that has happened and its journal is gone. The retention
  // must be small. It leaves an instance called `padding`.
  void OutgrowJournal();
  // Adds about this much to the journal, by sending `add` to an instance.
  void WriteMegabytes(absl::string_view id, int count);

  std::shared_ptr<Hive> hive() const { return supervisor->hive(); }
  DefinitionPtr Put(absl::string_view yaml);
  std::vector<Result> Apply(std::vector<Command> commands, std::optional<BatchId> id = {});
  Result Try(Command command);
  // The command must be applied. Gives the revision.
  int64_t Do(Command command);
  // Applies the command to each of the instances.
  void DoAll(const std::vector<std::string>& ids, const Command& command);
  absl::Status TryAdvance(Micros duration);
  void Advance(Micros duration) { ASSERT_EQ(TryAdvance(duration), absl::OkStatus()); }

  absl::StatusOr<InstanceSnapshot> Get(absl::string_view id);
  // The instance as Show gives it, or else the error.
  std::string State(absl::string_view id);
  double Number(absl::string_view id, absl::string_view variable);
  std::unique_ptr<Watch> StartWatch(const WatchSpec& spec) {
    return Watch::Start(hive(), spec).value();
  }
  // All that is retained of one instance.
  std::vector<Seen> History(const std::string& id);

  HiveOptions options;
  std::shared_ptr<FaultyStore> store = std::make_shared<FaultyStore>();
  std::unique_ptr<Supervisor> supervisor;
};

class RigTest : public testing::Test, public Rig {};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SERVER_HIVE_RIG_H_
