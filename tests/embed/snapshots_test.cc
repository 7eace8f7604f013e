#include <xxhash.h>

#include "tests/embed/rig.h"

namespace statehive {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

void LoadAllMachines(Rig& rig) {
  for (const char* name : {"scout", "hound", "gate"}) rig.LoadMachine(name);
}

// Leaves timers running, tasks pending, tags held, an event put off, and one instance paused.
void Populate(Rig& rig) {
  for (const std::string name : {"scout", "hound", "gate"}) {
    rig.LoadMachine(name);
    const HandleList npcs = rig.CreateMany(3, name + "-");
    statehive_set(rig.world, npcs[0], R"({"distance": 5, "noise": 9})");
    statehive_add_tag(rig.world, rig.Name("Poison"), 0, &npcs[1], 2);
    statehive_add_tag(rig.world, rig.Name("Marked"), 0, &npcs[1], 1);
  }
  rig.Frame(200'000);
  rig.Control(STATEHIVE_PAUSE, rig.Find("scout-2"));
  rig.Frame(300'000);
  rig.Send(rig.Find("scout-1"), "heal");
  rig.Frame(100'000);
}

// Everything that the instances do from here on, and how they end.
Lines Future(Rig& rig) {
  rig.Frame(0);
  Lines future;
  for (int frame = 0; frame < 60; ++frame) {
    if (frame == 5) rig.Control(STATEHIVE_RESUME, rig.Find("scout-2"));
    for (const std::string& line : rig.Frame()) future.push_back(std::to_string(frame) + line);
  }
  for (const statehive_instance npc : rig.Select()) future.push_back(rig.Describe(npc));
  return future;
}

TEST(Snapshots, AWorldGoesOnAsIfItHadNeverBeenSaved) {
  Rig original;
  Populate(original);
  Rig fresh;
  Rig older;
  LoadAllMachines(fresh);
  LoadAllMachines(older);
  older.Frame(3'600'000'000);
  EXPECT_THAT(fresh.Import(original.Export()), IsOk());
  EXPECT_THAT(older.Import(original.Export()), IsOk());
  EXPECT_EQ(statehive_now(fresh.world), statehive_now(original.world));
  const Lines future = Future(original);
  EXPECT_GT(future.size(), 100);
  EXPECT_EQ(Future(fresh), future);
  EXPECT_EQ(Future(older), future);
}

// The file is never made again: every later release must open it.
TEST(Snapshots, TheSampleOfFormat1StillOpens) {
  Rig original;
  Populate(original);
  Rig rig;
  LoadAllMachines(rig);
  ASSERT_THAT(rig.Import(ReadTestFile("tests/embed/format-1.snapshot")), IsOk());
  EXPECT_EQ(Future(rig), Future(original));
}

TEST(Snapshots, AFilterSelectsAndAnImportAnnouncesPendingTasksButRunsNothing) {
  Rig original;
  Populate(original);
  Rig rig;
  LoadAllMachines(rig);
  EXPECT_THAT(rig.Import(original.Export({.where = "distance == 5 || hasTag('Marked')",
                                          .definition = original.Name("gate")})),
              IsOk());
  EXPECT_THAT(rig.Frame(0),
              ElementsAre("created gate gate-0", "started Ring", "created gate gate-1"));
}

TEST(Snapshots, InstancesThatCannotComeInAreLeftOutAndCounted) {
  Rig original;
  Populate(original);
  Rig rig;
  rig.LoadMachine("scout");
  rig.Create("scout-0");
  EXPECT_THAT(rig.Import(original.Export()),
              Fails(STATEHIVE_ALREADY_EXISTS, "\"scout-0\"; delete it first (7 instances were"));
  EXPECT_EQ(rig.Select().size(), 3);
  EXPECT_THAT(rig.Import(original.Export({.id_prefix = "gate"})),
              Fails(STATEHIVE_NOT_FOUND, "no definition \"gate\""));
}

TEST(Snapshots, AnyDamageIsRefusedWhole) {
  Rig original;
  Populate(original);
  const std::string snapshot = original.Export();
  Rig rig;
  LoadAllMachines(rig);
  for (size_t at = 0; at < snapshot.size(); ++at) {
    std::string flipped = snapshot;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    ASSERT_NE(rig.Import(flipped), STATEHIVE_OK);
    ASSERT_NE(rig.Import(snapshot.substr(0, at)), STATEHIVE_OK);
  }
  EXPECT_THAT(rig.Import(snapshot + "x"), Fails(STATEHIVE_DATA_LOSS, "damaged or cut short"));
  EXPECT_THAT(rig.Import("PK"), Fails(STATEHIVE_INVALID_ARGUMENT, "not a snapshot"));
  EXPECT_THAT(rig.Select(), IsEmpty());
  EXPECT_EQ(statehive_now(rig.world), 0);
}

TEST(Snapshots, OneOfALaterFormatSaysSo) {
  std::string snapshot = "statehive snapshot\n\x02";
  const uint64_t checksum = XXH3_64bits(snapshot.data(), snapshot.size());
  snapshot.append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
  EXPECT_THAT(Rig().Import(snapshot), Fails(STATEHIVE_FAILED_PRECONDITION, "later release"));
}

TEST(Snapshots, AnOldSaveIsMigratedToAPatchedGame) {
  Rig old;
  old.Load("{context: {n: 1}, initial: a, states: {a: {on: {go: b}, after: {2s: b}}, b: {}}}");
  old.Create("fits");
  old.Send(old.Create("lost"), "go");
  old.Frame(1'500'000);
  Rig rig;
  rig.Load("{context: {m: 5, n: 0}, initial: a, states: {c: {}, a: {after: {2s: c}}}}");
  EXPECT_THAT(rig.Import(old.Export()),
              Fails(STATEHIVE_FAILED_PRECONDITION, "\"lost\" does not fit version 1 of \"npc\""));
  EXPECT_THAT(rig.Describe(rig.Find("fits")), HasSubstr(R"("variables":{"m":5,"n":1})"));
  EXPECT_THAT(rig.Frame(500'000), Contains("entered c"));
}

TEST(Snapshots, ATaskThatIsACallbackOnOnlyOneSideStartsAgain) {
  const auto walk = [](statehive_call* call) -> int32_t {
    *static_cast<int*>(call->data) += call->phase == STATEHIVE_ENTER ? 1 : 0;
    return STATEHIVE_RUNNING;
  };
  for (const char* source :
       {"stateTree: {children: [{name: a, tasks: [{task: Walk}]}]}",
        "{initial: a, states: {a: {invoke: {src: Walk}}}}", "behaviorTree: {task: Walk}"}) {
    int starts = 0;
    Rig game({{"Walk", nullptr, walk, &starts, STATEHIVE_TASK}});
    Rig server;
    game.Load(source);
    server.Load(source);
    const statehive_instance npc = game.Create("npc");
    game.Frame();
    EXPECT_THAT(server.Import(game.Export()), IsOk());
    EXPECT_THAT(server.Frame(), Contains("started Walk")) << source;
    game.Control(STATEHIVE_DELETE, npc);
    EXPECT_THAT(game.Import(server.Export()), IsOk());
    game.Frame();
    EXPECT_EQ(starts, 2) << source;
  }
}

}  // namespace
}  // namespace statehive
