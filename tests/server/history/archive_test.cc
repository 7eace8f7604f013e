// History that outlasts the journal: what is kept, for how long, and who makes room.
#include <algorithm>

#include "tests/server/history/history_rig.h"
#include "tests/support/dice.h"

namespace statehive {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

std::string CounterWith(absl::string_view name, absl::string_view more = "") {
  return absl::StrCat("{id: ", name, ", context: {count: 0}, on: {add: {do: count += 1}}, ", more,
                      " initial: low, states: {low: {on: {flip: high}}, high: {on: {flip: low}}}}");
}

class Archive : public HistoryTest {
 protected:
  Archive() { options.retention = {kDay, 400'000}; }

  Manifest Contents() { return Manifest::Read(*hive()).value(); }
  // Data that does not compress.
  void AddNoise(absl::string_view id, int bytes) {
    std::string noise(bytes, ' ');
    for (char& letter : noise) letter = static_cast<char>('0' + dice_.Below(64));
    Command add = Event(id, "add");
    add.data = Value::String(noise);
    Do(add);
  }
  bool ArchiveHas(absl::string_view id) {
    bool has = false;
    const auto look = [&](absl::string_view, absl::string_view chunk) {
      has = has || !ReadChunk(chunk, id).value().empty();
      return absl::OkStatus();
    };
    EXPECT_EQ(store->ReadBlobs("history/", look), absl::OkStatus());
    return has;
  }

  Dice dice_{1};
};

TEST_F(Archive, GivesTheChangesThatTheJournalGaveThroughMergesRestartsAndABackup) {
  Start();
  Put(CounterWith("c", "retention: 9d,"));
  const std::vector<std::string> ids = Ids("c", 50);
  DoAll(ids, Create("", "c"));
  std::vector<std::string> told = {Past("c7")->changes(0).DebugString()};
  for (int round = 0; round < 10; ++round) {
    for (int step = 0; step < 10; ++step) {
      DoAll(ids, Event("", dice_.Pick({"add", "flip"}), R"({"by": "me"})"));
      told.push_back(Past("c7")->changes().rbegin()->DebugString());
      Advance(dice_.Below(5'000'000));
    }
    OutgrowJournal();
    if (round % 4 == 3) CrashAndRestart();
  }
  WaitUntil([&] { return Contents().segments.front().level > 0; });
  HistoryRig copy;
  CopyInto(copy);
  for (HistoryRig* rig : {static_cast<HistoryRig*>(this), &copy}) {
    const v1::ReadHistoryResponse all = rig->Past("c7").value();
    std::vector<std::string> archived;
    for (const v1::Change& change : all.changes()) archived.push_back(change.DebugString());
    EXPECT_EQ(archived, told);
    EXPECT_FALSE(all.earlier_changes_gone());
    for (const std::string& id : ids) EXPECT_EQ(rig->Revisions(id, 7), Range(1, 101)) << id;
    EXPECT_TRUE(rig->Explained("c7", 2).exact());
  }
}

TEST_F(Archive, AFloodTakesNoHistoryFromAQuietDefinition) {
  Start();
  Put(CounterWith("quiet"));
  Put(CounterWith("loud"));
  Do(Create("q", "quiet"));
  Do(Create("l", "loud"));
  for (int round = 0; round < 40; ++round) {
    Do(Event("q", "flip"));
    for (int step = 0; step < 20; ++step) AddNoise("l", 5000);
    Advance(60 * kSecond);
  }
  OutgrowJournal();
  WaitUntil([&] { return Past("l")->earlier_changes_gone(); });
  WaitUntil([&] { return MeasureHistory(*hive())->definitions["loud"].archived_bytes < 200'000; });
  EXPECT_EQ(Revisions("q"), Range(1, 41));
  EXPECT_EQ(MeasureHistory(*hive())->definitions["quiet"].age, 40 * 60 * kSecond);
}

TEST_F(Archive, KeepsTransitionsAndOtherChangesEachForTheirOwnTime) {
  Start();
  Put(CounterWith("c", "retention: {transitions: 400d, others: 2d},"));
  Do(Create("a", "c"));
  for (const char* event : {"add", "flip", "add", "flip"}) Do(Event("a", event));
  Advance(kDay + kDay / 2);
  OutgrowJournal();
  EXPECT_EQ(Revisions("a"), Range(1, 5));
  Advance(kDay);
  EXPECT_THAT(Revisions("a"), ElementsAre(1, 3, 5));
  Advance(398 * kDay);
  EXPECT_THAT(Revisions("a"), ElementsAre());
  EXPECT_TRUE(Past("a")->earlier_changes_gone());
  WaitUntil([&] { return !ArchiveHas("a"); });
}

TEST_F(Archive, FindsAnInstanceAsItWasAtATime) {
  Start();
  Put(CounterWith("c"));
  Advance(5 * kSecond);
  Do(Create("a", "c"));
  for (int step = 0; step < 5; ++step) {
    Advance(10 * kSecond);
    Do(Event("a", "add"));
  }
  OutgrowJournal();
  v1::ReadHistoryRequest request;
  request.set_with_instance(true);
  request.mutable_since()->set_seconds(20);
  request.mutable_until()->set_seconds(40);
  const v1::ReadHistoryResponse then = Past("a", request).value();
  ASSERT_EQ(then.changes_size(), 2);
  EXPECT_EQ(then.changes(0).revision(), 3);
  EXPECT_EQ(then.instance().variables().fields().at("count").number_value(), 3);
  EXPECT_FALSE(then.earlier_changes_gone() || then.instance_may_be_older());
  request.clear_since();
  request.mutable_until()->set_seconds(4);
  EXPECT_FALSE(Past("a", request)->has_instance());
  EXPECT_FALSE(Past("a", request)->earlier_changes_gone());
}

TEST_F(Archive, KeepsRefusedEventsAtABoundedRate) {
  Start();
  Put("{id: door, initial: shut, states: {shut: {on: {open: {if: event.data?.key, target: "
      "shut}}}}}");
  Do(Create("a", "door"));
  for (int second = 0; second < 2; ++second) {
    for (int again = 0; again < 50; ++again) Try(Event("a", "open"));
    Advance(kSecond);
  }
  OutgrowJournal();
  const v1::ReadHistoryResponse past = Past("a").value();
  ASSERT_EQ(past.changes_size(), 1 + 10 + 1);  // Its creation, a burst, and one a second.
  EXPECT_THAT(past.changes(1).refusal().message(), HasSubstr("event.data?.key"));
  EXPECT_EQ(Get("a")->row.view().revision(), 1);
}

TEST_F(Archive, APurgeHidesAHistoryAtOnceAndErasesItInTime) {
  Start();
  Put(CounterWith("c", "retention: 400d,"));
  const std::vector<std::string> ids = {"secret-name", "other"};
  DoAll(ids, Create("", "c"));
  OutgrowJournal();
  DoAll(ids, Event("", "flip"));
  ASSERT_TRUE(ArchiveHas("secret-name"));
  Command purge = Order("secret-name", Control::kDelete);
  purge.data = Value::Bool(true);
  Do(purge);
  EXPECT_THAT(Past("secret-name").status(), IsError(StatusCode::kNotFound));
  WaitUntil([&] { return !Contents().purges.empty(); });
  CrashAndRestart();
  EXPECT_THAT(Past("secret-name").status(), IsError(StatusCode::kNotFound));

  Advance(kDay + kDay / 2);
  WaitUntil([&] { return Contents().purges.empty(); });
  EXPECT_FALSE(ArchiveHas("secret-name"));
  const auto look = [&](absl::string_view key, absl::string_view bytes) {
    EXPECT_EQ(bytes.find("secret-name"), std::string::npos) << key;
    return absl::OkStatus();
  };
  EXPECT_EQ(store->ReadBlobs("", look), absl::OkStatus());
  const std::vector<JournalEntry> entries = store->ReadJournal(0, 1 << 30).value();
  for (const JournalEntry& entry : entries) look("journal", *entry.bytes).IgnoreError();
  EXPECT_EQ(Revisions("other"), Range(1, 2));
  const int64_t reborn = Do(Create("secret-name", "c"));
  EXPECT_THAT(Revisions("secret-name"), ElementsAre(reborn));
}

TEST_F(Archive, HistoryOutlastsItsInstanceAndItsDefinition) {
  Start();
  Put(CounterWith("c", "retention: 400d,"));
  Do(Create("a", "c"));
  Do(Event("a", "flip"));
  Do(Order("a", Control::kDelete));
  WaitUntil([&] { return Contents().policies.contains("c"); });
  ASSERT_EQ(hive()->definitions().Delete("c", 0), absl::OkStatus());
  OutgrowJournal();
  Advance(30 * kDay);
  CrashAndRestart();
  OutgrowJournal();
  EXPECT_EQ(Revisions("a"), Range(1, 3));
}

}  // namespace
}  // namespace statehive
