// Tests on a store that holds a bit of everything.
//
// Each folder in stores/ was written by an earlier build, and must open whole for ever, so never
// change one. To add one for a new format, run these tests with STATEHIVE_WRITE_SAMPLE=FOLDER. To
// look inside one, start `statehive-server --clock manual --store` on a copy of it.
#include <cstdlib>
#include <random>

#include "engine/row/rare_fields.h"
#include "server/query/queries.h"
#include "server/store/rocksdb/rocksdb_store.h"
#include "tests/server/hive/rig.h"
#include "tests/server/store/temp_folder.h"

namespace statehive {
namespace {

constexpr absl::string_view kLift = R"yaml(
id: lift
context: {roll: 0, load: null, hops: 0}
initial: moving
tagRules:
  Heavy: {duration: 1h, maxStacks: 5}
systems:
  - {name: strain, with: Heavy, every: 30m, do: emit('creak')}
on:
  roll: {do: roll = random()}
  load: {do: "load = event.data; addTag('Heavy'); addTag('Heavy'); emit('loaded', {by: self})"}
  pass:
    do: "hops += 1; if (event.data.left > 1) send(self, 'pass', {left: event.data.left - 1})"
states:
  moving:
    initial: up
    on: {halt: halted}
    states:
      up: {after: {10s: down}}
      down: {entry: [chime], tags: [descending], after: {1h: up}}
      before: {type: history}
  halted: {invoke: {src: Repair, input: {floor: 3}, onDone: moving.before}}
)yaml";
constexpr absl::string_view kLoad = R"({"kg":[-1.5,80],"name":"箱","ok":true})";

// The instances of one half of the sample, whose ids start with `half`.
void WriteHalf(Rig& rig, const std::string& half) {
  const std::string lift = half + "-lift";
  rig.Do(With({Command::Kind::kCreate, lift, "lift", {}, 1}, {.seed = 7}));
  rig.Do(Create(half + "-ticker", "ticker"));
  rig.Do(Create(half + "-paused", "lift"));
  rig.Do(Order(half + "-paused", Control::kPause));
  rig.Do(Create(half + "-deleted", "counter"));
  rig.Do(Order(half + "-deleted", Control::kDelete));
  rig.Advance(10 * kSecond);
  rig.Do(With(Event(lift, "load", kLoad), {"request"}));
  rig.Apply({Event(lift, "roll"), Event(lift, "nonsense")}, BatchId{half, 1});
  rig.Do({Command::Kind::kMigrate, lift});
  rig.Do(Event(lift, "halt"));
  const int64_t task = PendingTasks(rig.Get(lift).value().row.view()).at(0).id;
  rig.Do(With({Command::Kind::kClaim, lift, "ann", {}, task}, {.lease = 3600 * kSecond}));
  rig.Do(Order(half + "-ticker", Control::kPause));
}

constexpr absl::string_view kDiary = R"yaml(
id: diary
context: {motto: A default that is long enough for the records to leave it out of their rows., pages: [], index: {}}
on:
  write: {do: "pages.push('a page of the diary, number ' + pages.length); index['page ' + pages.length] = 1; motto += '!'"}
)yaml";

// What format 2 has added: edits, defaults that are left out, and checkpoints in several pieces.
void WriteDiary(Rig& rig, absl::string_view id) {
  rig.Do(Create(id, "diary"));
  for (int page = 0; page < 30; ++page) rig.Do(Event(id, "write"));
}

// The old half is only in checkpoints, and the new half only in the journal. Gives where the
// history begins; what is before that is kept only as a base.
Position WriteSample(Rig& rig) {
  rig.options.retention.bytes = 1000;
  rig.options.piece_bytes = 100;
  rig.Start();
  rig.Put(kDiary);
  WriteDiary(rig, "old-diary");
  rig.Put(kCounter);
  rig.Put(kTicker);
  rig.Put(kLift);
  rig.Put(absl::StrCat(kLift, "  spare: {}"));
  WriteHalf(rig, "old");
  rig.OutgrowJournal();
  const Position trimmed = rig.hive()->journal().trimmed();
  rig.Do(Order("padding", Control::kDelete));
  rig.options.retention = {};
  rig.Start();
  WriteHalf(rig, "new");
  WriteDiary(rig, "new-diary");
  EXPECT_EQ(rig.hive()->definitions().Delete("lift", 1), absl::OkStatus());
  // More hops than one command delivers, so a message stays under way.
  rig.Do(Create("relay", "lift"));
  rig.Do(Event("relay", "pass", R"({"left": 105})"));
  rig.Crash();
  return trimmed;
}

std::vector<Blob> AllBlobs(Store& store) {
  std::vector<Blob> parts;
  const absl::Status read =
      store.ReadBlobs("", [&](absl::string_view key, absl::string_view bytes) {
        parts.push_back({std::string(key), std::string(bytes)});
        return absl::OkStatus();
      });
  EXPECT_EQ(read, absl::OkStatus());
  return parts;
}

void ExpectHalf(Rig& rig, const std::string& half) {
  const std::string lift = half + "-lift";
  EXPECT_EQ(rig.State(lift),
            absl::StrCat("running halted roll=0.3898297483912715 load=", kLoad, " hops=0"));
  EXPECT_EQ(rig.Get(lift).value().definition->version, 2);
  EXPECT_EQ(rig.State(half + "-ticker"), "paused ticking ticks=100");
  EXPECT_EQ(rig.State(half + "-deleted"), "NOT_FOUND");
  EXPECT_GT(rig.Do(Create(half + "-deleted", "counter")), 2);
  EXPECT_TRUE(rig.Try(With(Event(lift, "load", kLoad), {"request"})).duplicate);
  for (const Result& result :
       rig.Apply({Event(lift, "roll"), Event(lift, "nonsense")}, BatchId{half, 1})) {
    EXPECT_TRUE(result.duplicate);
  }
  const InstanceSnapshot loaded = rig.Get(lift).value();
  const RowView row = loaded.row.view();
  EXPECT_EQ(row.Stacks(row.layout().tags.Find("Heavy")), 2);
  EXPECT_EQ(row.layout().TimerKey(row.armed(0).timer), "system/strain");
  EXPECT_EQ(row.armed(1).deadline, row.armed(0).deadline + 1800 * kSecond);
  const PendingTask task = PendingTasks(rig.Get(lift).value().row.view()).at(0);
  EXPECT_EQ(task.claimed_by.string(), "ann");
  rig.Do({Command::Kind::kSucceed, lift, "", {}, task.id});
  rig.Do(Event(lift, "roll"));
  EXPECT_THAT(rig.State(lift),
              testing::StartsWith("running moving.down roll=0.01678829452815611 "));
  rig.Do(Order(half + "-paused", Control::kResume));
  EXPECT_EQ(rig.Get(half + "-paused").value().row.view().next_deadline(), 30 * kSecond);
}

void ExpectWholeSample(const std::filesystem::path& folder, uint64_t format = kFormatVersion) {
  const TempFolder scratch;
  std::filesystem::copy(folder, scratch / "store");
  Rig rig;
  rig.supervisor =
      Supervisor::Open(OpenRocksDbStore(scratch / "store").value(), rig.options).value();
  EXPECT_EQ(rig.hive()->clock().Now(), 20 * kSecond);
  EXPECT_EQ(rig.hive()->catalog().List().size(), format == 1 ? 4 : 5);
  EXPECT_EQ(CountInstances(*rig.hive(), {}).value().total, format == 1 ? 7 : 9);
  if (format > 1) {
    EXPECT_THAT(rig.State("old-diary"),
                testing::AllOf(testing::HasSubstr("rows." + std::string(30, '!')),
                               testing::HasSubstr("number 29"), testing::HasSubstr("page 30")));
    EXPECT_EQ(rig.State("new-diary"), rig.State("old-diary"));
    EXPECT_EQ(rig.History("new-diary").size(), 31);
    EXPECT_EQ(rig.History("new-diary").back().shown, rig.State("new-diary"));
  }
  std::vector<int> causes;
  for (const Seen& change : rig.History("new-lift"))
    causes.push_back(static_cast<int>(change.cause));
  EXPECT_THAT(causes, testing::ElementsAre(1, 3, 2, 2, 9, 2, 5));
  EXPECT_EQ(rig.Number("relay", "hops"), 101);
  ExpectHalf(rig, "old");
  ExpectHalf(rig, "new");
  EXPECT_EQ(rig.Number("relay", "hops"), 105);
}

TEST(SampleStoreTest, ThoseOfEarlierBuildsOpenWhole) {
  const std::filesystem::path stores = STATEHIVE_SOURCE_DIR "/tests/server/hive/stores";
  for (uint64_t format = 1; format <= kFormatVersion; ++format) {
    ExpectWholeSample(stores / absl::StrCat("format-", format), format);
  }
}

TEST(SampleStoreTest, TheFirstStartOnFormat1LogsWhatIsNowReadDifferently) {
  Rig rig;
  std::vector<std::string> log;
  rig.options.log = [&](LogLevel, absl::string_view line) { log.emplace_back(line); };
  rig.Start();
  const std::string chart = R"({"entry": {"type": "xstate.raise", "event": {"type": "go"}}})";
  ASSERT_TRUE(rig.hive()->definitions().Put("", {{{"old.json", chart}}}, false).ok());
  Blob header = rig.hive()->header().ToBlob();
  header.bytes[0] = 1;
  rig.supervisor.reset();
  ASSERT_EQ(rig.store->Write({}, {header}), absl::OkStatus());
  rig.Start();
  rig.Start();
  EXPECT_THAT(log,
              testing::ElementsAre(testing::HasSubstr("upgrading the store from format 1"),
                                   testing::HasSubstr(R"(read version 1 of "old" differently)")));
}

TEST(SampleStoreTest, Format1SurvivesAPowerCutAtEachWriteOfItsFirstCheckpoints) {
  const TempFolder scratch;
  std::filesystem::copy(STATEHIVE_SOURCE_DIR "/tests/server/hive/stores/format-1",
                        scratch / "store");
  const std::unique_ptr<Store> released = OpenRocksDbStore(scratch / "store").value();
  int writes = 0;
  for (bool was_cut = true; was_cut; ++writes) {
    Rig rig;
    ASSERT_EQ(rig.store->Write(released->ReadJournal(0, SIZE_MAX).value(), AllBlobs(*released)),
              absl::OkStatus());
    rig.options.retention.bytes = 1;
    rig.options.piece_bytes = 50;
    rig.store->Plan({{writes, /*survives=*/writes % 2 == 0, /*cuts_power=*/true}});
    if (rig.TryStart().ok()) {
      const Position end = rig.hive()->journal().durable();
      WaitUntil(
          [&] { return !rig.store->has_power() || rig.hive()->journal().trimmed() + 1 >= end; });
    }
    was_cut = !rig.store->has_power();
    rig.store->Plan(std::nullopt);
    rig.CrashAndRestart();
    EXPECT_EQ(rig.Number("relay", "hops"), 101);
    ExpectHalf(rig, "old");
    ExpectHalf(rig, "new");
    EXPECT_EQ(rig.Number("relay", "hops"), 105);
  }
  EXPECT_GT(writes, 10);
}

TEST(SampleStoreTest, ThatOfThisBuildOpensWhole) {
  Rig rig;
  const Position first_needed = WriteSample(rig);
  const TempFolder scratch;
  const char* kept = std::getenv("STATEHIVE_WRITE_SAMPLE");
  const std::filesystem::path folder = kept != nullptr ? kept : scratch / "store";
  std::unique_ptr<Store> disk = OpenRocksDbStore(folder).value();
  // Reopening puts the parts in a table, and the journal stays in RocksDB's log.
  ASSERT_EQ(disk->Write({}, AllBlobs(*rig.store)), absl::OkStatus());
  ASSERT_EQ(disk->Reopen(), absl::OkStatus());
  ASSERT_EQ(disk->Write(rig.store->ReadJournal(first_needed, SIZE_MAX).value(), {}),
            absl::OkStatus());
  disk.reset();
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    // RocksDB writes these only for people to read.
    if (file.path().filename().string().starts_with("OPTIONS")) std::filesystem::remove(file);
  }
  ExpectWholeSample(folder);
}

void Mutate(std::string& bytes, std::mt19937& random) {
  const size_t offset = random() % bytes.size();
  switch (random() % 4) {
    case 0:
      bytes.resize(offset + 1);
      break;
    case 1:
      bytes.replace(offset, 5, "\xff\xff\xff\xff\x07");
      break;
    default:
      bytes[offset] = static_cast<char>(bytes[offset] ^ 1 << random() % 8);
  }
}

// Checksums keep damage from getting this far, so this is about the decoders alone.
TEST(SampleStoreTest, MutatedBytesAreRefusedOrReadButNeverCrash) {
  Rig original;
  WriteSample(original);
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 1500; ++round) {
    std::vector<Blob> parts = AllBlobs(*original.store);
    std::vector<JournalEntry> entries = original.store->ReadJournal(0, SIZE_MAX).value();
    if (round % 2 == 0) {
      Mutate(parts[random() % parts.size()].bytes, random);
    } else {
      // Earlier ones are kept only as bases, and recovery does not read them.
      JournalEntry& entry = entries[entries.size() - 1 - random() % 150];
      std::string bytes = *entry.bytes;
      Mutate(bytes, random);
      bytes.resize(entry.bytes->size());
      entry.bytes = std::make_shared<std::string>(bytes);
    }
    Rig rig;
    ASSERT_EQ(rig.store->Write(entries, parts), absl::OkStatus());
    if (!rig.TryStart().ok()) {
      ++refused;
      continue;
    }
    std::vector<Seen> seen;
    for (const auto start : {WatchSpec::Start::kOldest, WatchSpec::Start::kWithCurrent}) {
      const absl::Status read = ReadWatch(*rig.StartWatch({.start = start}), seen);
      EXPECT_TRUE(read.ok() || absl::IsDataLoss(read) || absl::IsOutOfRange(read)) << read;
    }
  }
  EXPECT_GT(refused, 300);
}

}  // namespace
}  // namespace statehive
