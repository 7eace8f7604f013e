#include <cmath>
#include <random>
#include <stdexcept>

#include "tests/embed/rig.h"

namespace statehive {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct Body {
  double x = 0;
  bool sees = false;
  int exits = 0;
};
Body& BodyOf(const statehive_call* call) { return *static_cast<Body*>(call->user); }

int32_t Sees(statehive_call* call) { return BodyOf(call).sees ? 1 : 0; }
int32_t Position(statehive_call* call) {
  call->output = BodyOf(call).x;
  return 0;
}
// Its parameters are the speed and the length.
int32_t Stride(statehive_call* call) {
  BodyOf(call).exits += call->phase == STATEHIVE_EXIT ? 1 : 0;
  if (call->phase == STATEHIVE_TICK) {
    BodyOf(call).x += call->params[0] * call->dt;
    call->memory += call->params[0] * call->dt;
  }
  call->output = call->memory;
  return call->memory >= call->params[1] ? STATEHIVE_SUCCEEDED : STATEHIVE_RUNNING;
}
std::vector<statehive_node> BodyNodes() {
  return {{"Sees", nullptr, Sees, nullptr, STATEHIVE_CONDITION},
          {"Position", nullptr, Position, nullptr, STATEHIVE_EVALUATOR},
          {"Stride", "speed, length", Stride, nullptr, STATEHIVE_TASK}};
}

constexpr char kWalker[] = R"(
context: {speed: 10, walked: 0}
stateTree:
  evaluators: [{name: x, evaluator: Position}]
  children:
    - name: idle
      transitions: [{on: tick, guard: Sees, target: walking}]
    - name: walking
      tasks: [{task: Stride, params: {speed: {expr: speed}, length: 2}, output: walked}]
      transitions: [{on: succeeded, target: hopping}]
    - name: hopping
      tasks: [{task: Stride, params: {speed: 1, length: 0}}]
      transitions: [{on: succeeded, target: idle}]
)";

TEST(Callbacks, ReadTheHostsWorldAndFinishInTheSameTick) {
  Rig rig(BodyNodes());
  rig.Load(kWalker);
  Body body{.x = 5};
  Body other;
  const statehive_instance npc = rig.Create("npc", &body);
  rig.Create("other", &other);
  EXPECT_EQ(rig.Get(npc, "x"), 5);
  rig.Frame();
  body.sees = true;
  EXPECT_THAT(rig.Frame(), ElementsAre("exited idle", "entered walking"));
  body.sees = false;
  EXPECT_THAT(rig.Frame(), IsEmpty());
  EXPECT_THAT(rig.Frame(),
              ElementsAre("exited walking", "entered hopping", "exited hopping", "entered idle"));
  EXPECT_EQ(rig.Get(npc, "walked"), 2);
  EXPECT_EQ(body.x, 7);
  EXPECT_EQ(body.exits, 2);
  EXPECT_EQ(other.x, 0);
}

TEST(Callbacks, MayReadTheWorldButNotChangeIt) {
  const auto peek = [](statehive_call* call) -> int32_t {
    Rig& rig = *static_cast<Rig*>(call->user);
    EXPECT_STREQ(statehive_text(rig.world, static_cast<statehive_name>(call->params[0])), "wolf");
    EXPECT_TRUE(std::isnan(call->params[1]));
    EXPECT_THAT(rig.Send(call->instance, "go"), Fails(STATEHIVE_FAILED_PRECONDITION, "only read"));
    return rig.Get(rig.Find("wolf"), "hp") == 7 && rig.Select().size() == 2 ? 1 : 0;
  };
  Rig rig({{"Peek", "at,unused", peek, nullptr, STATEHIVE_CONDITION}});
  rig.Load(R"(
context: {hp: 7}
initial: a
states: {a: {on: {go: {guard: {type: Peek, params: {at: wolf}}, target: b}}}, b: {}})");
  rig.Create("wolf");
  EXPECT_THAT(rig.Send(rig.Create("npc", &rig), "go"), IsOk());
}

TEST(Callbacks, OneThatFailsOrThrowsFaultsOnlyItsInstance) {
  const auto fail = [](statehive_call* call) -> int32_t {
    if (call->user == call->data) throw std::runtime_error("ouch");
    return call->user != nullptr ? -1 : 0;
  };
  int users[2];
  Rig rig({{"Try", nullptr, fail, &users[0], STATEHIVE_CONDITION}});
  rig.Load("stateTree: {children: [{name: a, transitions: [{on: tick, guard: Try, target: a}]}]}");
  rig.Create("throws", &users[0]);
  rig.Create("fails", &users[1]);
  rig.Create("well");
  rig.Frame(0);
  EXPECT_THAT(rig.Frame(), ElementsAre("status faulted \"Try\": it threw \"ouch\"",
                                       "status faulted \"Try\": its callback returned -1"));
}

TEST(Reload, MovesInstancesToTheNewVersionAndKeepsTheirHandles) {
  Rig rig;
  rig.Load("{context: {n: 1}, initial: a, states: {a: {on: {go: b}, after: {2s: b}}, b: {}}}");
  int mine = 0;
  const statehive_instance stays = rig.Create("stays", &mine);
  const statehive_instance moves = rig.Create("moves");
  rig.Send(moves, "go");
  rig.Frame(1'000'000);
  rig.Load("{context: {m: 5, n: 0}, initial: a, states: {c: {}, a: {after: {2s: c}}}}");
  EXPECT_THAT(statehive_migrate(rig.world, rig.definition, nullptr, nullptr),
              Fails(STATEHIVE_FAILED_PRECONDITION, "\"moves\" is in \"b\", which the new version"));
  EXPECT_THAT(rig.Describe(moves), HasSubstr(R"("version":1)"));
  EXPECT_THAT(statehive_migrate(rig.world, rig.definition, R"({"b": "c"})", R"({"m": 6})"), IsOk());
  EXPECT_EQ(rig.Get(stays, "n"), 1);
  EXPECT_EQ(rig.Get(moves, "m"), 6);
  EXPECT_THAT(rig.Frame(1'000'000), ElementsAre("exited a", "entered c"));
  EXPECT_EQ(rig.outputs[0].instance, stays);
  EXPECT_EQ(rig.outputs[0].user, &mine);
  rig.Frame(70'000'000);  // Long enough for the old version's table to be freed.
  EXPECT_THAT(rig.Select(), ElementsAre(stays, moves));
}

TEST(Explanations, AreOfTheOneInstanceThatWasAskedFor) {
  Rig rig(BodyNodes());
  rig.Load(kWalker);
  Body body;
  rig.Create("quiet", &body);
  const statehive_instance asked = rig.Create("asked", &body);
  rig.Frame();
  EXPECT_THAT(statehive_explain(rig.world, asked), IsOk());
  EXPECT_THAT(rig.Frame(),
              Contains(HasSubstr("idle --tick--> walking, since its condition said no")));
  for (size_t at = 0; at < rig.count; ++at) EXPECT_EQ(rig.outputs[at].instance, asked);
  statehive_explain(rig.world, 0);
  EXPECT_THAT(rig.Frame(), IsEmpty());
}

// Plays with every kind of call, and with callbacks whose answers no replay could guess.
std::string RecordPlay(std::vector<Lines>& frames, std::string& end) {
  std::mt19937 random(7);
  Rig rig(BodyNodes(), /*record=*/true);
  Body body;
  rig.Load(kWalker);
  rig.Create("walker", &body);
  rig.LoadMachine("scout");
  HandleList npcs = rig.CreateMany(8);
  std::string recording;
  for (int frame = 0; frame < 200; ++frame) {
    body.sees = random() % 3 == 0;
    const statehive_instance npc = npcs[random() % npcs.size()];
    if (frame % 7 == 0) rig.Send(npc, "hit", R"({"damage": 30})");
    if (frame % 5 == 0) statehive_add_tag(rig.world, rig.Name("Poison"), 0, &npc, 1);
    if (frame == 60) {
      const std::string snapshot = rig.Export({.id_prefix = "npc-3"});
      rig.Control(STATEHIVE_DELETE, npcs[3]);
      EXPECT_THAT(rig.Import(snapshot), IsOk());
      npcs[3] = rig.Find("npc-3");
    }
    if (frame == 90) {
      rig.Load(ReadTestFile("tests/embed/machines/scout.yaml") + "constants: {NEW: 1}");
      EXPECT_THAT(statehive_migrate(rig.world, rig.definition, nullptr, nullptr), IsOk());
    }
    std::vector<float> values(npcs.size());
    for (float& value : values) value = static_cast<float>(random() % 20);
    frames.push_back(
        rig.Frame(50'000 + static_cast<int64_t>(random() % 100'000),
                  {{npcs.data(), values.data(), npcs.size(), rig.Name("distance"), STATEHIVE_FLOAT},
                   {npcs.data(), values.data(), npcs.size(), rig.Name("noise"), STATEHIVE_FLOAT}}));
    for (size_t at = 0; at < rig.count; ++at) {
      const statehive_output& output = rig.outputs[at];
      if (output.kind == STATEHIVE_TASK_STARTED && random() % 2 == 0)
        statehive_complete(rig.world, output.instance, output.task, STATEHIVE_SUCCEEDED, nullptr);
    }
    const void* bytes = nullptr;
    size_t size = 0;
    EXPECT_THAT(statehive_take_recording(rig.world, &bytes, &size), IsOk());
    recording.append(static_cast<const char*>(bytes), size);
  }
  end = rig.Export();
  return recording;
}

statehive_world* OpenRecording(const std::string& recording) {
  statehive_world* world = nullptr;
  EXPECT_THAT(statehive_open_recording(recording.data(), recording.size(), &world), IsOk());
  return world;
}
statehive_code ReplayToTheEnd(Rig& rig) {
  statehive_code code = STATEHIVE_OK;
  while (code == STATEHIVE_OK) code = statehive_replay(rig.world, &rig.outputs, &rig.count);
  return code;
}

TEST(Recordings, ReplayExactlyWithNoHost) {
  std::vector<Lines> frames;
  std::string end;
  Rig replay(OpenRecording(RecordPlay(frames, end)));
  for (const Lines& expected : frames) {
    ASSERT_THAT(statehive_replay(replay.world, &replay.outputs, &replay.count), IsOk());
    ASSERT_EQ(replay.OutputLines(), expected);
  }
  EXPECT_THAT(ReplayToTheEnd(replay), Fails(STATEHIVE_OUT_OF_RANGE, "after 200 frames"));
  EXPECT_EQ(replay.Export(), end);
  EXPECT_THAT(replay.Send(replay.Find("walker"), "hit"),
              Fails(STATEHIVE_FAILED_PRECONDITION, "only statehive_replay"));
}

TEST(Recordings, CanBeExplainedAfterwardsAndTellWhenTheyGoOtherwise) {
  std::vector<Lines> frames;
  std::string end;
  std::string recording = RecordPlay(frames, end);
  Rig explained(OpenRecording(recording));
  statehive_replay(explained.world, &explained.outputs, &explained.count);
  statehive_explain(explained.world, explained.Find("walker"));
  statehive_replay(explained.world, &explained.outputs, &explained.count);
  EXPECT_THAT(ReplayToTheEnd(explained), Fails(STATEHIVE_OUT_OF_RANGE, "after 200 frames"));

  Rig cut(OpenRecording(recording.substr(0, recording.size() / 2)));
  EXPECT_THAT(ReplayToTheEnd(cut), Fails(STATEHIVE_DATA_LOSS, "cut short"));
  Rig edited(
      OpenRecording(recording.replace(recording.find("distance < 10"), 13, "distance < 11")));
  EXPECT_THAT(ReplayToTheEnd(edited), Fails(STATEHIVE_DATA_LOSS, "does not go as it was recorded"));
}

}  // namespace
}  // namespace statehive
