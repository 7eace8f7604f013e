#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

using absl::StatusCode;

class Retrying : public RigTest {
 protected:
  Retrying() {
    options.dedup_window = 60 * kSecond;
    options.dedup_bytes = 4000;
    Start();
    Put(kCounter);
    Do(Create("a", "counter"));
  }
  absl::Status AddInBatch(BatchId id) { return Apply({add_}, id)[0].status(); }
  // Gives how many it took.
  int FillWith(const std::function<absl::Status(int)>& send) {
    int sent = 0;
    while (sent < 1000 && send(sent + 1).ok()) ++sent;
    EXPECT_THAT(send(sent + 1), IsError(StatusCode::kResourceExhausted, "--dedup-memory"));
    return sent;
  }

  const Command add_ = Event("a", "add");
};

TEST_F(Retrying, ARequestIsAppliedOnceAndGetsItsFirstAnswer) {
  EXPECT_FALSE(Try(With(add_, {"one"})).duplicate);
  Do(add_);
  const Result again = Try(With(add_, {"one"}));
  EXPECT_TRUE(again.duplicate);
  EXPECT_EQ(again.revision, 2);
  EXPECT_EQ(Number("a", "count"), 2);
}

TEST_F(Retrying, ARefusalIsRememberedToo) {
  const Command early = With(Event("b", "add"), {"one"});
  EXPECT_THAT(Try(early).status(), IsError(StatusCode::kNotFound));
  Do(Create("b", "counter"));
  EXPECT_THAT(Try(early).status(), IsError(StatusCode::kNotFound, "no instance"));
}

TEST_F(Retrying, AnIdGivenToAnotherCommandIsRefused) {
  Do(With(add_, {"one"}));
  for (const Command& other : {Event("a", "flip"), Event("a", "add", "1")}) {
    EXPECT_THAT(Try(With(other, {"one"})).status(),
                IsError(StatusCode::kInvalidArgument, "different command"));
  }
  EXPECT_EQ(AddInBatch({"client", 1}), absl::OkStatus());
  EXPECT_THAT(Apply({Event("a", "flip")}, BatchId{"client", 1})[0].status(),
              IsError(StatusCode::kInvalidArgument, "different commands"));
  EXPECT_EQ(State("a"), "running low count=2");
}

TEST_F(Retrying, ARequestIsRememberedForTheWholeWindowAndNoLonger) {
  Do(With(add_, {"one"}));
  Advance(60 * kSecond);
  CrashAndRestart();
  EXPECT_TRUE(Try(With(add_, {"one"})).duplicate);
  Advance(1);
  EXPECT_FALSE(Try(With(add_, {"one"})).duplicate);
  EXPECT_TRUE(Try(With(add_, {"one"})).duplicate);
}

TEST_F(Retrying, ABatchOutlivesARequestIdThatItRepeated) {
  Do(With(add_, {"one"}));
  Advance(59 * kSecond);
  EXPECT_TRUE(Apply({With(add_, {"one"})}, BatchId{"client", 1}).front().duplicate);
  Advance(2 * kSecond);
  EXPECT_TRUE(Apply({With(add_, {"one"})}, BatchId{"client", 1}).front().duplicate);
}

TEST_F(Retrying, FullMemoryRefusesNewRequestsUntilOldOnesExpire) {
  const auto send = [&](int number) { return Try(With(add_, {absl::StrCat(number)})).status(); };
  const int sent = FillWith(send);
  EXPECT_EQ(send(1), absl::OkStatus());
  EXPECT_EQ(Number("a", "count"), sent);
  Advance(61 * kSecond);
  EXPECT_EQ(send(sent + 1), absl::OkStatus());
}

TEST_F(Retrying, FullMemoryRefusesNewBatchesUntilTheirAnswersAreAcknowledged) {
  const int sent = FillWith([&](int number) { return AddInBatch({"client", number}); });
  EXPECT_EQ(AddInBatch({"client", 1}), absl::OkStatus());
  EXPECT_EQ(AddInBatch({"client", sent + 1, sent}), absl::OkStatus());
  EXPECT_EQ(Number("a", "count"), sent + 1);
}

TEST_F(Retrying, OneDefinitionCannotUseUpTheRoomOfAnotherOrStopItsOwnDeletion) {
  Put("{id: other, on: {add: {actions: added}}}");
  const std::vector<std::string> others = Ids("other", 8);
  DoAll(others, Create("", "other"));
  FillWith([&](int number) { return Try(With(add_, {absl::StrCat(number)})).status(); });
  FillWith([&](int number) { return AddInBatch({absl::StrCat("client", number), 1}); });
  EXPECT_EQ(Try(With(Event(others[0], "add"), {"one"})).status(), absl::OkStatus());
  for (const std::string& id : others) {
    const int64_t sequence = &id - others.data() + 1;
    EXPECT_EQ(Apply({Event(id, "add")}, BatchId{"calm", sequence, sequence - 1})[0].status(),
              absl::OkStatus());
  }
  EXPECT_EQ(Apply({With(Order("a", Control::kDelete), {"last"})}, BatchId{"new", 1})[0].status(),
            absl::OkStatus());
}

TEST_F(Retrying, ADuplicatesChangesComeFromTheJournalSoALargeInstanceTakesNoRoom) {
  Put("{id: large, context: {n: 0, text: ''}, on: {add: {do: n += 1; text += n}}}");
  Do(Create("b", "large", absl::StrCat(R"({"text": ")", std::string(50'000, 'x'), R"("})")));
  const auto send = [&](int number) {
    Submission batch;
    batch.return_changes = true;
    batch.commands = {With(Event("b", "add"), {absl::StrCat(number)})};
    hive()->Apply(batch);
    EXPECT_EQ(batch.results[0].status(), absl::OkStatus());
    return batch.results[0].details->records;
  };
  std::vector<std::string> first(15);
  for (int number = 0; number < 15; ++number) first[number] = send(number);
  CrashAndRestart();
  for (int number = 0; number < 15; ++number) EXPECT_TRUE(send(number) == first[number]);
  EXPECT_GT(first[0].size(), 50'000);
  EXPECT_EQ(Number("b", "n"), 15);
}

TEST_F(Retrying, TheBatchesOfAClientThatLeftExpire) {
  FillWith([&](int number) { return AddInBatch({"gone", number}); });
  Advance(61 * kSecond);
  EXPECT_EQ(AddInBatch({"new", 1}), absl::OkStatus());
}

TEST_F(Retrying, AnAcknowledgedBatchIsRefusedAndClientsAreToldApart) {
  EXPECT_EQ(AddInBatch({"client", 1}), absl::OkStatus());
  EXPECT_EQ(AddInBatch({"client", 2, 1}), absl::OkStatus());
  EXPECT_THAT(AddInBatch({"client", 1}), IsError(StatusCode::kFailedPrecondition));
  EXPECT_EQ(AddInBatch({"other", 1}), absl::OkStatus());
  EXPECT_THAT(AddInBatch({"client", 0}), IsError(StatusCode::kInvalidArgument));
  EXPECT_EQ(Number("a", "count"), 3);
}

TEST_F(Retrying, AnExpectedRevisionLetsOneOfTwoWritersThrough) {
  const Command guarded = With(add_, {.expected_revision = 1});
  EXPECT_EQ(Do(guarded), 2);
  EXPECT_THAT(Try(guarded).status(), IsError(StatusCode::kAborted, "at revision 2"));
  Do(Order("a", Control::kDelete));
  Do(Create("a", "counter"));
  EXPECT_THAT(Try(guarded).status(), IsError(StatusCode::kAborted));
}

}  // namespace
}  // namespace statehive
