// Damages a real backup, restores it, recovers from it and reads all that came back, as a list and
// a watch do. So it covers the frames of a backup, the store's header, definitions, checkpoints,
// journal entries, resume tokens and page tokens.
//
// The input says how to damage it, so that no seed has to keep up with the stored format:
//
//   flags | size, then the bytes of a token | edits, each: frame, offset, counts, new bytes
//
// It steps no instance: a row that decodes, but that no step could have produced, is left to the
// store's checksums.
#include <fuzzer/FuzzedDataProvider.h>
#include <xxhash.h>

#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/row/rare_fields.h"
#include "engine/value/json.h"
#include "engine/world/checkpoint.h"
#include "fuzz/require.h"
#include "server/hive/supervisor.h"
#include "server/query/backup.h"
#include "server/query/queries.h"
#include "server/query/token.h"
#include "server/query/watch.h"
#include "server/store/memory_store.h"

namespace statehive {
namespace {

// Together, these definitions produce every kind of record, timer, slot and effect.
constexpr absl::string_view kChart = R"yaml(
context: {n: 0, v: [{a: é}, 1.5, -1, null]}
tagRules: {T: {duration: 1h}}
initial: a
states:
  a:
    initial: b
    on: {go: {target: c, do: "addTag('T'); emit('e', {n}); send('none', 'e')"}}
    states: {b: {tags: [U]}, h: {type: history}}
  c: {entry: hello, after: {1h: a.h}, invoke: {src: W, input: {k: 1}, timeout: 1h}})yaml";
constexpr absl::string_view kLarge = R"yaml(
context: {d: A default of this length is one that the records leave out of their rows., v: {l: []}}
entry: {do: "v.s = 'x'.repeat(2000); v.l = [v.s.slice(1930), 1]"}
on: {go: {do: "d += 1; v.s += 'é'; v.l.push(2); v['k' + v.l.length] = 1; delete v.k3"}})yaml";
constexpr absl::string_view kTree = "behaviorTree: {Sequence: [{Sleep: , msec: 10}, {task: W}]}";

constexpr absl::string_view kMagic = "statehive backup\n";

std::unique_ptr<Supervisor> OpenOrNull(std::shared_ptr<Store> store) {
  HiveOptions options;
  options.shards = 2;
  options.piece_bytes = 100;
  options.manual_clock = true;
  absl::StatusOr<std::unique_ptr<Supervisor>> supervisor =
      Supervisor::Open(std::move(store), options);
  return supervisor.ok() ? *std::move(supervisor) : nullptr;
}

void LiveALittle(Hive& hive) {
  const auto apply = [&](Command command, int64_t sequence) {
    Submission batch;
    command.extras = std::make_shared<Command::Extras>(
        Command::Extras{.request_id = sequence % 2 == 0 ? absl::StrCat(sequence) : ""});
    batch.commands.push_back(std::move(command));
    batch.id = {"client", sequence};
    hive.Apply(batch);
    Require(batch.results[0].status().ok(), "the sample runs", batch.results[0].status().message());
  };
  const auto put = [&](absl::string_view name, absl::string_view yaml) {
    hive.definitions()
        .Put(name, {{{"a.yaml", std::string(yaml)}}}, /*validate_only=*/false)
        .value();
  };
  using enum Command::Kind;
  put("chart", kChart);
  put("tree", kTree);
  put("large", kLarge);
  apply({kCreate, "a", "chart", ParseJson(R"({"n": 1})").value()}, 1);
  apply({kCreate, "b", "chart"}, 2);
  apply({kCreate, "c", "tree"}, 3);
  apply({kEvent, "a", "go", ParseJson(R"({"d": true})").value()}, 4);
  apply({kEvent, "b", "other"}, 6);
  apply({kClaim, "a", "worker", Value(), 1}, 7);
  hive.AdvanceClock(100 * kMillisecond, [] { return false; }).value();
  put("chart", "{initial: c, states: {c: {}}}");
  apply({kMigrate, "a"}, 9);
  apply({kControl, "b", "why", Value(), static_cast<int>(Control::kDelete)}, 11);
  hive.definitions().Delete("chart", 1).IgnoreError();
  apply({kControl, "c", "why", Value(), static_cast<int>(Control::kPause)}, 13);
  apply({kCreate, "d", "large"}, 15);
  for (const int sequence : {17, 19, 21}) apply({kEvent, "d", "go"}, sequence);
}

std::vector<std::string> SampleFrames() {
  const std::unique_ptr<Supervisor> supervisor = OpenOrNull(std::make_shared<MemoryStore>());
  LiveALittle(*supervisor->hive());
  std::string backup;
  const absl::Status written = WriteBackup(*supervisor->hive(), [&](absl::string_view bytes) {
    absl::StrAppend(&backup, bytes);
    return true;
  });
  Require(written.ok(), "the sample is backed up");
  std::vector<std::string> frames;
  for (absl::string_view rest = absl::StripPrefix(backup, kMagic); !rest.empty();) {
    frames.emplace_back(rest.substr(sizeof(uint64_t), ByteReader(rest).Word()));
    rest.remove_prefix(frames.back().size() + 2 * sizeof(uint64_t));
  }
  return frames;
}

// Joins the frames with correct hashes, or no damage would get past the hash check.
std::string Sealed(const std::vector<std::string>& frames) {
  ByteWriter out;
  out.Raw(kMagic);
  uint64_t hash = 0;
  for (const std::string& frame : frames) {
    out.Word(frame.size());
    out.Raw(frame);
    out.Word(hash = XXH3_64bits_withSeed(frame.data(), frame.size(), hash));
  }
  return out.ToString();
}

uint8_t NextByte(FuzzedDataProvider& input) {
  const std::vector<uint8_t> byte = input.ConsumeBytes<uint8_t>(1);
  return byte.empty() ? 0 : byte.front();
}

// Most edits keep the size, since changing it usually just breaks the enclosing length field.
void Edit(std::vector<std::string>& frames, FuzzedDataProvider& input) {
  std::string& frame = frames[NextByte(input) % frames.size()];
  size_t offset = NextByte(input);
  offset = (offset | NextByte(input) << 8) % (frame.size() + 1);
  const uint8_t counts = NextByte(input);
  const std::string added = input.ConsumeBytesAsString(counts % 2 == 0 ? 1 : counts / 2 % 16);
  frame.replace(offset, counts < 224 ? added.size() : counts % 8, added);
}

// Uses every index that a response to a client would, so that a bad one crashes here.
class Follower final : public Watch::Reader {
 public:
  bool OnCurrent(const InstanceView& instance) override {
    const RowView row = instance.row;
    const Layout& layout = row.layout();
    for (const int state : row.ActiveLeaves()) Use(layout.paths[state]);
    for (const int tag : row.Tags()) Use(layout.tags[tag]);
    for (int slot = 0; slot < layout.variables.size(); ++slot) Use(ToJson(row.variable(slot)));
    for (const PendingTask& task : PendingTasks(row)) Use(layout.tasks[task.task].public_name);
    for (int position = 0; row.armed(position).timer != kNone; ++position) {
      Use(layout.TimerKey(row.armed(position).timer));
    }
    if (instance.definition->machine != nullptr && row.status() == RunStatus::kRunning) {
      instance.definition->machine->AllowedEvents(row);
    }
    return true;
  }
  bool OnChange(const StoredChange& change, bool) override {
    const Layout& layout = change.definition->layout();
    for (const Effect& effect : change.effects) {
      if (effect.kind == Effect::Kind::kActionWithValues) continue;
      Use((effect.kind == Effect::Kind::kAction ? layout.actions : layout.paths)[effect.symbol]);
    }
    Use(ToJson(change.cause.data));
    return OnCurrent(change.before()) && OnCurrent(change.after());
  }

 private:
  void Use(absl::string_view text) { used_.assign(text.data(), text.size()); }

  std::string used_;
};

// Gives the last resume token.
std::string WatchToTheEnd(const std::shared_ptr<Hive>& hive, WatchSpec spec) {
  spec.stop_when_caught_up = true;
  const absl::StatusOr<std::unique_ptr<Watch>> watch = Watch::Start(hive, std::move(spec));
  if (!watch.ok()) return "";
  Follower follower;
  for (int reads = 0; !(*watch)->Read(follower).value_or(true); ++reads) {
    Require(reads < 10'000, "a watch comes to an end");
  }
  return (*watch)->Token();
}

// Builds a token from a real one's first word, which ties it to the store, and then `rest`.
std::string Forged(absl::string_view token, absl::string_view rest) {
  return EncodeToken(
      absl::StrCat(DecodeToken(token).value_or("").substr(0, sizeof(uint64_t)), rest));
}

void ReadEverything(const std::shared_ptr<Hive>& hive, const std::string& token_bytes) {
  WatchToTheEnd(hive, {.start = WatchSpec::Start::kWithCurrent});
  const std::string token = WatchToTheEnd(hive, {.start = WatchSpec::Start::kOldest});
  for (const std::string& other : {token_bytes, Forged(token, token_bytes)}) {
    WatchToTheEnd(hive, {.start = WatchSpec::Start::kToken, .token = other});
  }
  ListInstances(*hive, {}, 1, "").IgnoreError();
  ListInstances(*hive, {}, 9, EncodeToken(token_bytes)).IgnoreError();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<std::string> kSample = SampleFrames();
  FuzzedDataProvider input(data, size);
  const uint8_t flags = NextByte(input);
  const std::string token_bytes = input.ConsumeBytesAsString(NextByte(input) % 16);
  std::vector<std::string> frames = kSample;
  // Without its checkpoints, recovery replays the whole journal.
  if (flags % 2 == 1) {
    std::erase_if(frames, [](const auto& frame) {
      ByteReader in(frame);
      return in.Byte() == 1 && ShardOfCheckpointKey(in.Text()) != kNone;
    });
  }
  std::vector<std::string> backup = {Sealed(frames)};
  const bool is_sound = input.remaining_bytes() == 0;
  const bool edits_the_file = flags >= 240;
  while (input.remaining_bytes() > 0) Edit(edits_the_file ? backup : frames, input);

  std::istringstream file(edits_the_file ? backup.front() : Sealed(frames));
  const auto store = std::make_shared<MemoryStore>();
  const std::unique_ptr<Supervisor> supervisor =
      RestoreBackup(file, *store).ok() ? OpenOrNull(store) : nullptr;
  Require(supervisor != nullptr || !is_sound, "a sound backup opens");
  if (supervisor != nullptr) ReadEverything(supervisor->hive(), token_bytes);
  return 0;
}

}  // namespace statehive
