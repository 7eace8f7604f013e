// Large instances, whose records hold only what changed, and checkpoints, which come in pieces.
#include <map>
#include <sstream>

#include "engine/value/json.h"
#include "server/query/backup.h"
#include "tests/server/hive/rig.h"
#include "tests/support/dice.h"

namespace statehive {
namespace {

constexpr absl::string_view kLedger = R"yaml(
id: ledger
context: {n: 0, note: '', log: [], table: {}}
initial: a
on:
  count: {do: n += 1}
  append: {do: "log.push('entry ' + log.length)"}
  slide: {do: "log = [...log.slice(1), n]"}
  put: {do: "table['k' + n % 7] = {n}"}
  grow: {do: "note += 'a few more words for the note. '"}
  clear: {do: "note = ''; log = []"}
states:
  a: {on: {flip: b}}
  b: {on: {flip: a}, invoke: {src: Work, input: {log: {expr: log}}}}
)yaml";

// Variables of about this many bytes.
std::string LargeVariables(int bytes) {
  Value log = Value::Array();
  while (std::ssize(log.items()) < bytes / 50)
    log.Append(Value::String(absl::StrCat(std::string(44, '.'), log.items().size())));
  return absl::StrCat(R"({"log": )", ToJson(log), "}");
}

class LargeRows : public RigTest {
 protected:
  Position BytesOf(const std::function<void()>& work) {
    const Position before = hive()->journal().durable();
    work();
    return hive()->journal().durable() - before;
  }
  std::map<std::string, std::string> Blobs(absl::string_view prefix) {
    std::map<std::string, std::string> blobs;
    const std::vector<Blob> all = ReadAllBlobs(*store, prefix).value();
    for (const Blob& blob : all) blobs[blob.key] = blob.bytes;
    return blobs;
  }
};

TEST_F(LargeRows, ASmallChangeWritesLittle) {
  Start();
  Put(kLedger);
  const std::string variables = LargeVariables(50'000);
  EXPECT_LT(BytesOf([&] { Do(Create("a", "ledger", variables)); }), 52'000);
  const auto mean_bytes_of = [&](absl::string_view event) {
    return BytesOf([&] { Apply(std::vector(2000, Event("a", event))); }) / 2000;
  };
  EXPECT_LT(mean_bytes_of("count"), 60);
  EXPECT_LT(mean_bytes_of("append"), 500);
  EXPECT_LT(mean_bytes_of("slide"), 500);
}

TEST_F(LargeRows, ADefaultIsNeverWritten) {
  Start();
  Put(absl::StrCat("{id: d, on: {append: {do: log.push(1)}}, context: ", LargeVariables(50'000),
                   "}"));
  EXPECT_LT(BytesOf([&] { Do(Create("a", "d")), Do(Event("a", "append")); }), 200);
  const std::string state = State("a");
  CrashAndRestart();
  EXPECT_EQ(State("a"), state);
  Do(Order("a", Control::kDelete));
  ASSERT_EQ(hive()->definitions().Delete("d", 0), absl::OkStatus());
  CrashAndRestart();
  EXPECT_EQ(History("a").at(1).shown, state);
}

// Follows the variables that each change says are new, as a client does.
class Mirror : public Watch::Reader {
 public:
  bool OnCurrent(const InstanceView&) override { return true; }
  bool OnChange(const StoredChange& change, bool) override {
    const RowView after = change.after().row;
    Value& known = variables.try_emplace(std::string(change.id), Value::Object()).first->second;
    for (int slot = 1; slot < after.layout().hidden_slot; ++slot) {
      const bool is_new = change.old_definition != change.definition ||
                          after.variable(slot) != change.before().row.variable(slot);
      if (is_new) known.Set(after.layout().variables[slot], after.variable(slot));
    }
    return true;
  }
  std::map<std::string, Value> variables;
};

TEST_F(LargeRows, WatchesRestartsAndBackupsSeeWhatTheInstancesHeld) {
  for (int seed = 0; seed < 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Rig rig;
    rig.options.max_memory =
        seed % 2 == 0 ? 100'000 : UINT64_MAX;  // So the readers can remember little.
    rig.options.resident_bytes = [] { return 0; };
    rig.Start();
    rig.Put(kLedger);
    const std::vector<std::string> ids = Ids("", 3);
    const std::string token = rig.StartWatch({})->Token();
    std::map<std::string, std::map<int64_t, std::string>> states;
    for (const std::string& id : ids)
      rig.Do(Create(id, "ledger", LargeVariables(1000 * dice.Below(4))));
    rig.Put(absl::StrCat(kLedger, "  spare: {}"));
    for (int round = 0; round < 150; ++round) {
      const std::string& id = ids[dice.Below(ids.size())];
      const std::string event =
          dice.OneIn(40) ? "clear" : dice.Pick({"count", "append", "slide", "put", "grow", "flip"});
      rig.Apply(std::vector(1 + dice.Below(3), dice.OneIn(60) ? Command{Command::Kind::kMigrate, id}
                                                              : Event(id, event)));
      const std::string state = states[id][rig.Get(id).value().row.view().revision()] =
          rig.State(id);
      if (!dice.OneIn(25)) continue;
      rig.CrashAndRestart();
      ASSERT_EQ(rig.State(id), state);
    }

    Mirror mirror;
    const std::unique_ptr<Watch> watch =
        rig.StartWatch({.start = WatchSpec::Start::kToken, .token = token});
    while (!watch->Read(mirror).value()) {
    }
    std::stringstream backup;
    ASSERT_EQ(
        WriteBackup(*rig.hive(), [&](absl::string_view bytes) { return (backup << bytes).good(); }),
        absl::OkStatus());
    Rig copy;
    ASSERT_EQ(RestoreBackup(backup, *copy.store), absl::OkStatus());
    copy.Start();
    for (const std::string& id : ids) {
      EXPECT_EQ(copy.State(id), rig.State(id));
      for (const auto& [name, value] : mirror.variables.at(id).members()) {
        EXPECT_THAT(rig.State(id),
                    testing::HasSubstr(absl::StrCat(" ", name.string(), "=", ToJson(value))));
      }
      std::vector<Seen> seen;
      const WatchSpec with_where{
          {.ids = {id}, .where = "n >= 0 && log.length >= 0"}, WatchSpec::Start::kToken, token};
      ASSERT_EQ(ReadWatch(*rig.StartWatch(with_where), seen), absl::OkStatus());
      for (const std::vector<Seen>& history : {seen, copy.History(id)}) {
        ASSERT_EQ(history.size(), states[id].rbegin()->first);
        for (const auto& [revision, state] : states[id])
          EXPECT_EQ(history[revision - 1].shown, state);
      }
    }
  }
}

TEST_F(LargeRows, TheHistoryThatIsKeptKeepsItsBase) {
  options.retention.bytes = 1 << 20;
  Start();
  Put(kLedger);
  Do(Create("a", "ledger", LargeVariables(5000)));
  Do(Create("flood", "ledger"));
  Command flood = Event("flood", "count");
  flood.data = Value::String(std::string(30'000, 'x'));
  std::vector<std::pair<Position, std::string>> tokens;
  for (int round = 0; round < 200; ++round) {
    tokens.emplace_back(hive()->journal().durable(), StartWatch({})->Token());
    Apply({Event("a", round % 10 == 0 ? "append" : "count"), flood});
  }
  WaitUntil([&] {
    return hive()->workers().OnEveryWorker([](WorkerThread&, int) {}).ok() &&
           hive()->journal().retention().kept() > 0;
  });
  CrashAndRestart();
  const auto oldest = std::ranges::find_if(tokens, [&](const auto& token) {
    return token.first + (1 << 20) >= hive()->journal().durable();
  });
  std::vector<Seen> seen;
  ASSERT_EQ(
      ReadWatch(
          *StartWatch({{.where = "log.length > 100"}, WatchSpec::Start::kToken, oldest->second}),
          seen),
      absl::OkStatus());
  EXPECT_EQ(seen.size(), tokens.end() - oldest);
  EXPECT_EQ(seen.back().shown, State("a"));
}

TEST_F(LargeRows, ACheckpointWritesOnlyThePiecesAndRequestsThatAreNew) {
  options.shards = options.threads = 1;
  options.retention.bytes = 1000;
  options.piece_bytes = 1000;
  Start();
  Put(kCounter);
  const std::vector<std::string> ids = Ids("c", 1000);
  DoAll(ids, Create("", "counter"));
  DoAll(ids, With(Event("", "add"), {"request"}));
  OutgrowJournal();
  CrashAndRestart();
  OutgrowJournal();
  const auto pieces = Blobs("piece/");
  const auto parts = Blobs("part/");
  EXPECT_GT(pieces.size(), 15);
  EXPECT_GT(parts.size(), 15);

  Do(Event("c1", "add"));
  Do(Order("c2", Control::kDelete));
  OutgrowJournal();
  const auto is_new = [&](const auto& blob) {
    return !pieces.contains(blob.first) || pieces.at(blob.first) != blob.second;
  };
  EXPECT_LE(std::ranges::count_if(Blobs("piece/"), is_new), 3);  // The third holds `padding`.
  EXPECT_EQ(Blobs("part/"), parts);
  CrashAndRestart();
  EXPECT_EQ(Number("c1", "count"), 2);
  EXPECT_EQ(State("c2"), "NOT_FOUND");
  EXPECT_TRUE(Try(With(Event("c3", "add"), {"request"})).duplicate);

  Advance(2 * options.dedup_window);
  ASSERT_EQ(
      hive()->workers().OnEveryWorker([](WorkerThread& worker, int) { worker.world().Tidy(); }),
      absl::OkStatus());
  OutgrowJournal();
  EXPECT_THAT(Blobs("part/"), testing::IsEmpty());

  Crash();
  store->SetPower(true);
  ASSERT_EQ(store->Write({}, {{std::next(pieces.begin(), 5)->first, ""}}), absl::OkStatus());
  EXPECT_THAT(TryStart(), IsError(absl::StatusCode::kDataLoss, "piece/0/"));
}

}  // namespace
}  // namespace statehive
