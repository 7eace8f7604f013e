// Damages a real snapshot and imports it through the C library. As it is, it must be refused. With
// its checksum mended, whatever comes in must be safe to step, to export and to import again.
//
// The input says how to damage it, so that no seed has to keep up with the format:
//
//   which definition | edits, each: offset from the end, how many bytes go, new bytes
#include <fuzzer/FuzzedDataProvider.h>
#include <xxhash.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "embed/include/statehive.h"
#include "fuzz/require.h"

namespace statehive {
namespace {

struct Sample {
  const char* path;
  absl::string_view text;
};
constexpr Sample kSamples[] = {{"npc.yaml", R"yaml(
context: {n: 0, v: [{a: é}, 1.5]}
tagRules: {T: {duration: 2s, onRemove: n++}, U: {}}
systems: [{with: [T], every: 300ms, do: n += random()}]
type: parallel
states:
  p:
    initial: a
    on: {go: {target: .h, do: "raise('go', {}, '1s'); addTag('T'); addTag('U', '1s')"}}
    states:
      a: {after: {500ms: b}}
      b: {invoke: {src: Work, retry: {attempts: 2}, timeout: 1s, onDone: a, onError: a}}
      h: {type: history}
  q: {entry: {do: "if (!parent) spawn('npc', self + '+')"}})yaml"},
                               {"npc.yaml", R"yaml(
context: {n: 0}
stateTree:
  evaluators: [{name: big, value: n > 1}]
  transitions: [{on: event, event: go, target: b, delay: 1s}]
  children:
    - {name: a, tasks: [{task: Work, timeout: 700ms}, {tick: n += dt}]}
    - name: b
      select: random
      children: [{name: c, tasks: [{wait: 300ms}]}, {name: d, tasks: [{wait: 1s}]}])yaml"},
                               {"npc.yaml", R"yaml(
behaviorTree:
  num_cycles: -1
  Repeat:
    ForceSuccess:
      Parallel:
        - {Cooldown: {task: Work, timeout: 1s}, msec: 500}
        - RandomSelector: [{wait: 300ms}, {wait: 700ms}]
        - RoundRobin: [{wait: 200ms}, {wait: 900ms}])yaml"},
                               {"npc.scxml", R"xml(
<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0" datamodel="ecmascript">
  <state id="a">
    <onentry><send event="go" delay="1s"/></onentry>
    <invoke><content><scxml version="1.0"><state id="x">
      <onentry><send event="up" target="#_parent" delay="2s"/></onentry>
    </state></scxml></content></invoke>
    <transition event="up" target="a"/>
    <transition event="go" cond="_event.name"/>
  </state>
</scxml>)xml"}};

using WorldPtr = std::unique_ptr<statehive_world, decltype(&statehive_close)>;

WorldPtr OpenWith(const Sample& sample, statehive_name& definition) {
  const statehive_options options{.tick_rate = 5};
  const statehive_file file{sample.path, sample.text.data(), sample.text.size(), 0};
  statehive_world* world = nullptr;
  statehive_open(&options, &world);
  Require(statehive_load(world, &file, 1, &definition) == STATEHIVE_OK, "a sample loads",
          statehive_message());
  return {world, statehive_close};
}

void Play(statehive_world* world, int frames) {
  statehive_name go = 0;
  statehive_intern(world, "go", &go);
  for (int frame = 0; frame < frames; ++frame) {
    const statehive_output* outputs = nullptr;
    size_t count = 0;
    statehive_frame(world, nullptr, 0, 300'000, &outputs, &count);
    for (const statehive_output& output : absl::MakeSpan(outputs, count)) {
      const char* json = nullptr;
      statehive_describe(world, output.instance, &json);
      if (output.kind == STATEHIVE_CREATED) statehive_send(world, output.instance, go, nullptr);
      if (output.kind == STATEHIVE_STATUS)
        statehive_control(world, STATEHIVE_RESUME, &output.instance, 1);
      if (output.kind == STATEHIVE_TASK_STARTED && frames > 2)
        statehive_complete(world, output.instance, output.task, STATEHIVE_FAILED, nullptr);
    }
  }
}

std::string Export(statehive_world* world) {
  const void* bytes = nullptr;
  size_t size = 0;
  Require(statehive_export(world, nullptr, &bytes, &size) == STATEHIVE_OK, "a world exports");
  return {static_cast<const char*>(bytes), size};
}

std::string SnapshotOf(const Sample& sample) {
  statehive_name definition = 0;
  const WorldPtr world = OpenWith(sample, definition);
  statehive_instance last = 0;
  for (const char* id : {"a", "b"})
    statehive_create(world.get(), definition, id, nullptr, nullptr, nullptr, &last);
  Play(world.get(), 2);
  statehive_control(world.get(), STATEHIVE_PAUSE, &last, 1);
  return Export(world.get());
}

void Fuzz(FuzzedDataProvider& input) {
  static std::array<std::string, std::size(kSamples)> snapshots;
  const size_t which = input.ConsumeIntegralInRange<size_t>(0, snapshots.size() - 1);
  if (snapshots[which].empty()) snapshots[which] = SnapshotOf(kSamples[which]);
  std::string bytes = snapshots[which];
  while (input.remaining_bytes() > 0 && bytes.size() > 8) {
    // Most edits fall among the rows, which are at the end.
    const size_t back =
        input.ConsumeBool() ? input.ConsumeIntegral<uint8_t>() : input.ConsumeIntegral<uint16_t>();
    const size_t at = bytes.size() - 1 - back % bytes.size();
    const std::string added = input.ConsumeBytesAsString(input.ConsumeIntegralInRange(0, 8));
    bytes.replace(at, input.ConsumeBool() ? added.size() : input.ConsumeIntegralInRange(0, 8),
                  added);
  }
  if (bytes.size() <= 8) return;

  statehive_name definition = 0;
  const WorldPtr world = OpenWith(kSamples[which], definition);
  if (bytes != snapshots[which]) {
    size_t count = 0;
    Require(statehive_import(world.get(), bytes.data(), bytes.size()) != STATEHIVE_OK,
            "a damaged snapshot is refused");
    statehive_select(world.get(), nullptr, nullptr, 0, &count);
    Require(count == 0, "a damaged snapshot changes nothing");
  }
  const uint64_t checksum = XXH3_64bits(bytes.data(), bytes.size() - 8);
  bytes.replace(bytes.size() - 8, 8, reinterpret_cast<const char*>(&checksum), 8);
  const statehive_code code = statehive_import(world.get(), bytes.data(), bytes.size());
  Require(code != STATEHIVE_INTERNAL, "an import throws nothing");
  if (code != STATEHIVE_OK) RequirePlainText(statehive_message());
  Play(world.get(), 10);
  const std::string again = Export(world.get());
  statehive_import(OpenWith(kSamples[which], definition).get(), again.data(), again.size());
}

}  // namespace
}  // namespace statehive

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  statehive::Fuzz(input);
  return 0;
}
