// format-2.backup was written by an earlier build, with an archive and a backlog. It must open
// whole for ever, so never change it. To write one for a new format, set
// STATEHIVE_WRITE_SAMPLE=FILE.
#include <cstdlib>
#include <fstream>

#include "server/history/pull.h"
#include "server/journal/store_header.h"
#include "tests/server/history/history_rig.h"
#include "tests/support/dice.h"

namespace statehive {
namespace {

absl::StatusOr<v1::PullChangesResponse> PullAll(Rig& rig) {
  v1::PullChangesRequest request;
  request.set_subscription("bell");
  ByteWriter bytes;
  if (absl::Status pulled = PullChanges(
          *rig.hive(), request, [] { return false; }, bytes);
      !pulled.ok())
    return pulled;
  v1::PullChangesResponse response;
  response.ParseFromString(bytes.ToString());
  return response;
}

void ExpectWholeHistory(HistoryRig& rig) {
  EXPECT_EQ(rig.Revisions("a"), Range(1, 4));
  EXPECT_EQ(rig.Past("a")->changes(2).refusal().outcome(), v1::OUTCOME_UNHANDLED);
  EXPECT_TRUE(rig.Explained("a", 2).exact());
  EXPECT_TRUE(rig.Explained("a", 3).exact());
  EXPECT_EQ(PullAll(rig)->changes(0).delivery_id(), "a@3");
}

void RestoreSample(Rig& rig) {
  std::ifstream file(STATEHIVE_SOURCE_DIR "/tests/server/history/format-2.backup",
                     std::ios::binary);
  ASSERT_EQ(RestoreBackup(file, *rig.store), absl::OkStatus());
}

TEST(SampleBackup, ThatOfThisBuildOpensWhole) {
  HistoryRig rig;
  rig.options.retention.bytes = 1000;
  rig.Start();
  rig.Put(
      "{id: door, retention: 400d, context: {by: ''}, initial: shut, states: {shut: {on: {open: "
      "{target: wide, do: by = event.data.by}}}, wide: {after: {5s: {target: shut, actions: "
      "ring}}}}}");
  v1::Subscription bell;
  bell.set_name("bell");
  bell.add_actions("ring");
  ASSERT_EQ(PutSubscription(*rig.hive(), bell), absl::OkStatus());
  rig.Do(Create("a", "door"));
  rig.Do(Event("a", "open", R"({"by": "key"})"));
  rig.Try(Event("a", "open"));
  rig.Advance(9 * kSecond);
  rig.Do(Order("a", Control::kStop));
  // As OutgrowJournal does, but with little padding, to keep the sample small.
  const Position end = rig.hive()->journal().durable();
  rig.Put(kCounter);
  rig.Do(Create("padding", "counter"));
  for (int count = 0; count < 300; ++count) rig.Do(Event("padding", "add"));
  WaitUntil([&] { return rig.hive()->journal().trimmed() > end; });
  if (const char* path = std::getenv("STATEHIVE_WRITE_SAMPLE")) {
    std::ofstream file(path, std::ios::binary);
    const auto write = [&](absl::string_view chunk) { return (file << chunk).good(); };
    ASSERT_EQ(WriteBackup(*rig.hive(), write), absl::OkStatus());
  }
  HistoryRig copy;
  rig.CopyInto(copy);
  ExpectWholeHistory(copy);
}

TEST(SampleBackup, ThatOfAnEarlierBuildOpensWhole) {
  HistoryRig rig;
  RestoreSample(rig);
  rig.Start();
  ExpectWholeHistory(rig);
}

// Checksums keep damage from getting this far, so this is about the decoders alone.
TEST(SampleBackup, MutatedBytesAreRefusedOrReadButNeverCrashOrHang) {
  Dice dice(1);
  int refused = 0;
  for (int round = 0; round < 600; ++round) {
    HistoryRig rig;
    RestoreSample(rig);
    const std::vector<Blob> blobs =
        ReadAllBlobs(*rig.store, dice.Pick({"reader/", "history/", "backlog/"})).value();
    Blob blob = blobs[dice.Below(blobs.size())];
    char& byte = blob.bytes[dice.Below(blob.bytes.size())];
    byte = static_cast<char>(byte ^ 1 << dice.Below(8));

    ASSERT_EQ(rig.store->Write({}, {blob}), absl::OkStatus());
    rig.Start();
    ByteWriter unread;
    v1::ReadHistoryRequest request;
    request.set_instance_id("a");
    if (!ReadHistory(*rig.hive(), request, unread).ok() || !PullAll(rig).ok() ||
        !MeasureHistory(*rig.hive()).ok())
      ++refused;
  }
  EXPECT_GT(refused, 60);
}

}  // namespace
}  // namespace statehive
