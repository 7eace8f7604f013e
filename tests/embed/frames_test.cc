#include <cmath>
#include <cstdlib>
#include <new>
#include <thread>

#include "tests/embed/rig.h"

namespace {
thread_local size_t allocations = 0;
}

// These replace the allocator of the library too.
void* operator new(size_t size, std::align_val_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(static_cast<size_t>(alignment), sizeof(void*)), size) != 0)
    throw std::bad_alloc();
  return memory;
}
void* operator new(size_t size) { return operator new(size, std::align_val_t{16}); }
void* operator new(size_t size, const std::nothrow_t&) noexcept { return operator new(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { std::free(memory); }

namespace statehive {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr char kDoor[] = R"(
context: {near: false, a: 0, b: 0, word: ''}
initial: shut
states:
  shut:
    always: {if: near, target: opening}
    on: {kick: {if: a > 5, target: broken}}
  opening:
    entry: [chime]
    invoke: {src: Swing, input: {speed: {expr: a}}, onDone: open}
    after: {2s: shut}
    exit: {do: near = false}
  open: {}
  broken: {type: final}
invariants: [a == b]
)";

TEST(Frames, GiveTransitionsActionsAndTasksButNoEchoOfTheInputs) {
  Rig rig;
  rig.Load(kDoor);
  int mine = 0;
  const statehive_instance door = rig.Create("door", &mine);
  EXPECT_THAT(rig.Frame(), ElementsAre("created npc door", "entered shut"));
  const double three = 3;
  uint8_t near = 0;
  const std::vector<statehive_input> inputs = {{&door, &three, 1, rig.Name("a"), STATEHIVE_DOUBLE},
                                               {&door, &three, 1, rig.Name("b"), STATEHIVE_DOUBLE},
                                               {&door, &near, 1, rig.Name("near"), STATEHIVE_BOOL}};
  EXPECT_THAT(rig.Frame(0, inputs), IsEmpty());
  EXPECT_THAT(rig.code, IsOk());  // The invariant holds, so they were written in one step.
  near = 1;
  EXPECT_THAT(rig.Frame(0, inputs), ElementsAre("exited shut", "entered opening", "action chime",
                                                R"(started Swing {"speed":3})"));
  EXPECT_EQ(rig.outputs[3].user, &mine);
  EXPECT_EQ(rig.outputs[3].instance, door);
  EXPECT_THAT(rig.Frame(2'000'000),
              ElementsAre("exited opening", "entered shut", "cancelled Swing"));
  rig.Frame(0, inputs);
  EXPECT_THAT(
      statehive_complete(rig.world, door, rig.outputs[3].task, STATEHIVE_SUCCEEDED, nullptr),
      IsOk());
  EXPECT_THAT(rig.Frame(), ElementsAre("exited opening", "entered open"));
}

TEST(Frames, AnInputThatFailsLeavesTheOthersAndTheTickToRun) {
  Rig rig;
  rig.Load("{context: {a: 0, ticks: 0}, invariants: [a < 9], systems: [{do: ticks += 1}]}");
  HandleList npcs = rig.CreateMany(3);
  const int32_t values[] = {1, 99, 3};
  rig.Frame(STATEHIVE_ONE_TICK, {{npcs.data(), values, 3, rig.Name("a"), STATEHIVE_INT32}});
  EXPECT_THAT(rig.code,
              Fails(STATEHIVE_FAILED_PRECONDITION, "for \"npc-1\": the step would break"));
  EXPECT_EQ(rig.Get(npcs[1], "a"), 0);
  EXPECT_EQ(rig.Get(npcs[2], "a"), 3);
  EXPECT_EQ(rig.Get(npcs[1], "ticks"), 1);
  rig.Frame(0, {{npcs.data(), values, 3, rig.Name("tick"), STATEHIVE_INT32}});
  EXPECT_THAT(rig.code, Fails(STATEHIVE_INVALID_ARGUMENT, "did you mean \"ticks\"?"));
  const float nan = NAN;
  rig.Frame(0, {{npcs.data(), &nan, 1, rig.Name("ticks"), STATEHIVE_FLOAT}});
  EXPECT_THAT(rig.code, Fails(STATEHIVE_FAILED_PRECONDITION, "NaN"));
}

TEST(Frames, TextGoesInAsAName) {
  Rig rig;
  rig.Load(kDoor);
  const statehive_instance door = rig.Create("door");
  statehive_name word = rig.Name("sesame");
  rig.Frame(0, {{&door, &word, 1, rig.Name("word"), STATEHIVE_TEXT}});
  EXPECT_THAT(rig.Describe(door), HasSubstr(R"("word":"sesame")"));
  word = 9999;
  rig.Frame(0, {{&door, &word, 1, rig.Name("word"), STATEHIVE_TEXT}});
  EXPECT_THAT(rig.code, Fails(STATEHIVE_INVALID_ARGUMENT, "9999 is not a name"));
}

TEST(Frames, ASteadyFrameAllocatesNothing) {
  const statehive_node sees{"Sees", "range", [](statehive_call*) { return 1; }, nullptr,
                            STATEHIVE_CONDITION};
  Rig rig({sees});
  rig.Load(ReadTestFile("bench/machines/npc-behavior-tree.xml"), "tree.xml");
  rig.CreateMany(20, "tree-");
  rig.Load(R"(
context: {hp: 0}
tagRules: {Lit: {}, Hot: {duration: 300ms}}
initial: a
states:
  a: {after: {500ms: {target: b, guard: {type: Sees, params: {range: 3}}, actions: [blink]}}}
  b: {after: {700ms: a}})");
  HandleList lamps = rig.CreateMany(100, "lamp-");
  rig.Load(ReadTestFile("bench/machines/npc-state-tree.yaml"));
  const HandleList npcs = rig.CreateMany(50);
  std::vector<float> distances(npcs.size());
  const statehive_input input{npcs.data(), distances.data(), npcs.size(), rig.Name("distance"),
                              STATEHIVE_FLOAT};
  const statehive_name tags[] = {rig.Name("Lit"), rig.Name("Hot")};
  const statehive_filter filter{.with_tags = tags, .with_count = 1};
  size_t outputs = 0;
  const auto play = [&](int frames) {
    const size_t before = allocations;
    for (int frame = 0; frame < frames; ++frame) {
      std::fill(distances.begin(), distances.end(), static_cast<float>(frame % 40));
      size_t found = 0;
      int codes = statehive_add_tag(rig.world, tags[frame % 2], 0, lamps.data(), lamps.size());
      codes |= statehive_frame(rig.world, &input, 1, 100'000, &rig.outputs, &rig.count);
      codes |= statehive_select(rig.world, &filter, lamps.data(), lamps.size(), &found);
      codes |= statehive_remove_tag(rig.world, tags[0], lamps.data(), lamps.size());
      outputs += rig.count;
      if (codes != STATEHIVE_OK) ADD_FAILURE() << statehive_message();
    }
    return allocations - before;
  };
  EXPECT_GT(play(3000), 0);  // The buffers grow to what the busiest frame needs.
  outputs = 0;
  EXPECT_EQ(play(3000), 0);
  EXPECT_GT(outputs, 10'000);
}

TEST(Handles, OneThatIsStaleIsAnErrorEvenWhenItsPlaceIsUsedAgain) {
  Rig rig;
  rig.Load(kDoor);
  const statehive_instance old = rig.Create("door");
  EXPECT_THAT(rig.Control(STATEHIVE_DELETE, old), IsOk());
  EXPECT_THAT(rig.Frame(), Contains("deleted"));
  const statehive_instance fresh = rig.Create("door");
  const char* json = nullptr;
  double value = 0;
  for (const statehive_instance bad :
       {old, statehive_instance{0}, fresh + 1, ~statehive_instance{0}}) {
    const auto is_stale = Fails(STATEHIVE_NOT_FOUND, "no instance has the handle");
    EXPECT_THAT(rig.Send(bad, "kick"), is_stale);
    EXPECT_THAT(statehive_describe(rig.world, bad, &json), is_stale);
    EXPECT_THAT(statehive_set_user(rig.world, bad, nullptr), is_stale);
    EXPECT_THAT(statehive_get(rig.world, rig.Name("a"), &bad, 1, &value), is_stale);
    EXPECT_THAT(statehive_add_tag(rig.world, rig.Name("a"), 0, &bad, 1), is_stale);
    rig.Frame(0, {{&bad, &value, 1, rig.Name("a"), STATEHIVE_DOUBLE}});
    EXPECT_THAT(rig.code, is_stale);
  }
  EXPECT_EQ(rig.Find("door"), fresh);
}

TEST(Handles, SpawnedInstancesGetThemAndExpiredOnesLoseThem) {
  Rig rig;
  rig.Load("{id: cub, deleteAfterIdle: 1s}");
  rig.Load("{id: den, entry: {do: \"spawn('cub', 'cub-1')\"}}");
  rig.Create("den");
  EXPECT_THAT(rig.Frame(), ElementsAre("created den den", "created cub cub-1"));
  const statehive_instance cub = rig.outputs[1].instance;
  EXPECT_EQ(rig.Find("cub-1"), cub);
  EXPECT_THAT(rig.Frame(1'000'000), ElementsAre("deleted"));
  EXPECT_THAT(rig.Send(cub, "play"), Fails(STATEHIVE_NOT_FOUND, "deleted"));
}

TEST(Errors, AreValuesWithTheUsualMessages) {
  Rig rig;
  const std::string typo = "initial: open\nstates: {opened: {}}";
  const statehive_file file{"door.yaml", typo.data(), typo.size(), 0};
  EXPECT_THAT(statehive_load(rig.world, &file, 1, &rig.definition),
              Fails(STATEHIVE_INVALID_ARGUMENT, "door.yaml:1:10: "));
  EXPECT_THAT(statehive_load(rig.world, nullptr, 0, &rig.definition),
              Fails(STATEHIVE_INVALID_ARGUMENT, "main file"));
  rig.Load(kDoor);
  const statehive_instance door = rig.Create("door");
  EXPECT_THAT(rig.Send(door, "knock"), Fails(STATEHIVE_UNHANDLED, "it handles: kick"));
  EXPECT_THAT(rig.Send(door, "kick"), Fails(STATEHIVE_GUARD_REFUSED, "a > 5"));
  EXPECT_THAT(rig.Send(door, "kick", "{"), Fails(STATEHIVE_INVALID_ARGUMENT, "JSON"));
  EXPECT_THAT(rig.Control(9, door), Fails(STATEHIVE_INVALID_ARGUMENT, "pause, resume"));
  EXPECT_THAT(
      statehive_create(rig.world, rig.definition, "door", nullptr, nullptr, nullptr, nullptr),
      Fails(STATEHIVE_ALREADY_EXISTS, "\"door\""));
  EXPECT_THAT(
      statehive_create(rig.world, rig.definition, "\xff", nullptr, nullptr, nullptr, nullptr),
      Fails(STATEHIVE_INVALID_ARGUMENT, "UTF-8"));
  EXPECT_THAT(statehive_set(nullptr, door, "{}"), Fails(STATEHIVE_INVALID_ARGUMENT, "NULL"));
  rig.Frame(-5);
  EXPECT_THAT(rig.code, Fails(STATEHIVE_INVALID_ARGUMENT, "a frame lasts"));
}

TEST(Clock, MovesOnlyAsFarAsTheHostSays) {
  Rig rig;
  rig.Load("{context: {seconds: 0}, systems: [{do: seconds += dt}]}");
  const HandleList npcs = rig.CreateMany(2);
  rig.Frame(0);
  EXPECT_EQ(statehive_now(rig.world), 0);
  for (int frame = 0; frame < 40; ++frame)
    rig.Frame(25'000);  // Slow motion: a tick in four frames.
  EXPECT_NEAR(rig.Get(npcs[0], "seconds"), 1, 1e-9);
  EXPECT_THAT(rig.Control(STATEHIVE_PAUSE, npcs[1]), IsOk());
  EXPECT_THAT(rig.Frame(2'000'000), ElementsAre("status paused"));
  EXPECT_NEAR(rig.Get(npcs[0], "seconds"), 3, 1e-9);
  EXPECT_NEAR(rig.Get(npcs[1], "seconds"), 1, 1e-9);
}

TEST(Worlds, RunOnTheHostsThreadsWithTheSameResults) {
  const auto play = [](std::string* snapshot) {
    Rig rig;
    rig.LoadMachine("scout");
    for (const statehive_instance npc : rig.CreateMany(50))
      rig.Send(npc, "hit", R"({"damage": 80})");
    rig.Frame(20'000'000);
    *snapshot = rig.Export();
  };
  std::string alone;
  play(&alone);
  Lines together(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(together.size());
    for (std::string& snapshot : together) threads.emplace_back(play, &snapshot);
  }
  EXPECT_THAT(together, ::testing::Each(alone));
}

// Few instances are changed as they are listed, and many in the order of their rows.
TEST(Tags, AreAddedRemovedAndSelectedInBulk) {
  for (const int count : {6, 3000}) {
    Rig rig;
    rig.LoadMachine("hound");
    HandleList npcs = rig.CreateMany(count);
    rig.Frame();
    const statehive_name marked = rig.Name("Marked");
    const statehive_name poison = rig.Name("Poison");
    const statehive_filter filter{&marked, 1, &poison, 1};
    EXPECT_THAT(statehive_add_tag(rig.world, marked, 0, npcs.data(), count), IsOk());
    EXPECT_THAT(statehive_add_tag(rig.world, poison, 0, npcs.data(), count / 2), IsOk());
    EXPECT_THAT(statehive_remove_tag(rig.world, marked, &npcs.back(), 1), IsOk());
    EXPECT_EQ(rig.Select(filter), HandleList(npcs.begin() + count / 2, npcs.end() - 1));
    rig.Frame();
    EXPECT_EQ(rig.Get(npcs[0], "hp"), 100);
    EXPECT_NEAR(rig.Get(npcs[count / 2], "hp"), 99.7, 1e-9);  // The tag woke it for the system.
    EXPECT_EQ(rig.Select({.with_tags = &marked, .with_count = 1, .where = "hp == 100"}).size(),
              count / 2);
    rig.Frame(1'000'000);
    EXPECT_EQ(rig.Select(filter).size(), count - 1);  // The poison has worn off.

    npcs.push_back(npcs.back());
    statehive_add_tag(rig.world, marked, 0, npcs.data(), npcs.size());
    EXPECT_THAT(rig.Select({.where = "stacks('Marked') < 2"}), IsEmpty());
    EXPECT_THAT(statehive_add_tag(rig.world, rig.Name("Markd"), 0, npcs.data(), count),
                Fails(STATEHIVE_INVALID_ARGUMENT, "did you mean \"Marked\"?"));
  }
}

TEST(Tags, AFilterWithAMisspeltTagIsRefused) {
  Rig rig;
  rig.LoadMachine("hound");
  rig.Create("rex");
  const statehive_name typo = rig.Name("Markd");
  size_t count = 0;
  for (const statehive_filter filter : {statehive_filter{&typo, 1}, {nullptr, 0, &typo, 1}}) {
    EXPECT_THAT(statehive_select(rig.world, &filter, nullptr, 0, &count),
                Fails(STATEHIVE_INVALID_ARGUMENT, "did you mean \"Marked\"?"));
  }
}

}  // namespace
}  // namespace statehive
