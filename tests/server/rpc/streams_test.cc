// Watches and command streams on a real hive, with the test in the place of gRPC.
#include <deque>
#include <filesystem>
#include <mutex>

#include "server/rpc/handlers/errands.h"
#include "server/rpc/handlers/stream.h"
#include "tests/server/hive/rig.h"

namespace statehive {
namespace {

using testing::ElementsAre;

// Each operation waits until the test completes it.
class FakeStream final : public Stream {
 public:
  void Read(std::string& bytes, Done done) override {
    const std::lock_guard lock(mutex_);
    read_into_ = &bytes;
    read_ = std::move(done);
  }
  void Write(absl::string_view bytes, Done done, bool /*more_follows*/) override {
    const std::lock_guard lock(mutex_);
    written_ = std::string(bytes);
    write_ = std::move(done);
  }
  void Finish(const absl::Status& status) override {
    const std::lock_guard lock(mutex_);
    EXPECT_TRUE(read_ == nullptr && write_ == nullptr && !status_.has_value());
    status_ = status;
  }
  void OnEnd(absl::AnyInvocable<void()> callback) override {
    const std::lock_guard lock(mutex_);
    on_end_ = std::move(callback);
  }

  void Send(const v1::StreamCommandsRequest& request) {
    Done done = Take(read_);
    *read_into_ = request.SerializeAsString();
    done(true);
  }
  void CloseSending() { Take(read_)(false); }
  template <typename Response>
  Response Receive() {
    Done done = Take(write_);
    Response response;
    response.ParseFromString(written_);
    done(true);
    return response;
  }
  absl::Status AwaitStatus() { return *Take(status_); }
  // Ends a watch, as a client that hangs up does.
  absl::Status Cancel() {
    Take(on_end_)();
    WaitUntil([&] {
      std::unique_lock lock(mutex_);
      if (write_ == nullptr) return status_.has_value();
      lock.unlock();
      Take(write_)(false);
      return false;
    });
    return AwaitStatus();
  }
  bool is_reading() {
    const std::lock_guard lock(mutex_);
    return read_ != nullptr;
  }

 private:
  template <typename Member>
  Member Take(Member& member) {
    Member taken;
    WaitUntil([&] {
      const std::lock_guard lock(mutex_);
      return static_cast<bool>(taken = std::exchange(member, {}));
    });
    return taken;
  }

  std::mutex mutex_;
  std::string* read_into_ = nullptr;
  Done read_;
  std::string written_;
  Done write_;
  std::optional<absl::Status> status_;
  absl::AnyInvocable<void()> on_end_;
};

class Streams : public RigTest {
 protected:
  Streams() {
    Start();
    Put(kCounter);
    Put("{id: job, initial: idle, states: {idle: {on: {go: busy}}, busy: {invoke: {src: Print}, "
        "on: {stop: idle}}}}");
    Do(Create("a-1", "counter"));
    Do(Create("b-1", "counter"));
    Do(Create("job-1", "job"));
  }

  std::shared_ptr<FakeStream> OpenCommands() {
    auto stream = std::make_shared<FakeStream>();
    ServeCommandStream({hive(), stats_}, stream, threads_);
    return stream;
  }
  static v1::StreamCommandsRequest Add(const std::string& id) {
    v1::StreamCommandsRequest request;
    v1::Command& command = *request.add_commands();
    command.set_instance_id(id);
    command.mutable_event()->set_name("add");
    return request;
  }

  std::shared_ptr<FakeStream> OpenWatch(const std::function<void(v1::Filter&)>& choose) {
    v1::WatchInstancesRequest request;
    choose(*request.mutable_filter());
    auto stream = std::make_shared<FakeStream>();
    ServeWatch({hive(), stats_}, request, stream, threads_);
    EXPECT_TRUE(stream->Receive<v1::WatchInstancesResponse>().caught_up());
    return stream;
  }
  // Such as "a-1@2", for at least `count` changes.
  static std::vector<std::string> ReceiveChanges(FakeStream& stream, size_t count) {
    std::vector<std::string> changes;
    const Micros deadline = SteadyMicros() + 30 * kSecond;
    while (changes.size() < count && SteadyMicros() < deadline) {
      const auto response = stream.Receive<v1::WatchInstancesResponse>();
      for (const v1::Change& change : response.changes())
        changes.push_back(absl::StrCat(change.instance_id(), "@", change.revision()));
    }
    return changes;
  }

  RpcStats stats_;
  StreamThreads threads_{1};
};

TEST_F(Streams, BatchesAreAnsweredInOrderAndAClientThatDoesNotReadIsHeldBack) {
  const auto stream = OpenCommands();
  stream->Send(Add("a-1"));
  stream->Send(Add("a-1"));
  WaitUntil([&] { return Number("a-1", "count") == 2; });
  EXPECT_FALSE(stream->is_reading());
  EXPECT_EQ(stream->Receive<v1::StreamCommandsResponse>().results(0).revision(), 2);
  stream->CloseSending();
  EXPECT_EQ(stream->Receive<v1::StreamCommandsResponse>().results(0).revision(), 3);
  EXPECT_EQ(stream->AwaitStatus(), absl::OkStatus());
}

TEST_F(Streams, AfterAFailedWriteNoLaterBatchIsApplied) {
  const auto stream = OpenCommands();
  store->Plan({{.after_writes = 0}});
  stream->Send(Add("a-1"));
  EXPECT_EQ(stream->Receive<v1::StreamCommandsResponse>().results(0).code(),
            static_cast<int>(absl::StatusCode::kUnavailable));
  stream->Send(Add("a-1"));
  EXPECT_THAT(stream->AwaitStatus(), IsError(absl::StatusCode::kUnavailable));
  WaitUntil([&] { return hive()->status().ok(); });
  EXPECT_EQ(Number("a-1", "count"), 0);
}

TEST_F(Streams, ErrandsAreFinishedWhetherOrNotTheWorkerThreadsSleep) {
  Errands errands;
  std::atomic<int> finished = 0;
  std::deque<Submission> batches(300);
  for (int count = 1; Submission & batch : batches) {
    batch.commands = {Event("a-1", "add"), Event("b-1", "add")};
    batch.done = [&] { ++finished; };
    Errands::Submit(hive(), batch);
    if (count % 7 == 0) Do(Event("b-1", "add"));
    if (count % 3 == 0) {
      errands.Run();
      WaitUntil([&] { return finished == count; });
    }
    ++count;
  }
  for (int revision = 2; const Submission& batch : batches)
    EXPECT_EQ(batch.results[0].revision, revision++);
  EXPECT_EQ(Number("b-1", "count"), 300 + 300 / 7);
}

TEST_F(Streams, EachKindOfWatcherHearsOfItsOwnChanges) {
  const std::vector watchers = {
      OpenWatch([](v1::Filter& filter) { filter.add_ids("b-1"); }),
      OpenWatch([](v1::Filter& filter) { filter.set_id_prefix("a-"); }),
      OpenWatch([](v1::Filter& filter) { filter.set_definition("counter"); }),
      OpenWatch([](v1::Filter& filter) { filter.set_task("Print"); }),
      OpenWatch([](v1::Filter&) {})};
  for (const Command& command :
       {Event("job-1", "go"), Event("a-1", "add"), Event("b-1", "add"), Event("job-1", "stop")})
    Do(command);
  EXPECT_THAT(ReceiveChanges(*watchers[0], 1), ElementsAre("b-1@2"));
  EXPECT_THAT(ReceiveChanges(*watchers[1], 1), ElementsAre("a-1@2"));
  EXPECT_THAT(ReceiveChanges(*watchers[2], 2), ElementsAre("a-1@2", "b-1@2"));
  EXPECT_THAT(ReceiveChanges(*watchers[3], 2), ElementsAre("job-1@2", "job-1@3"));
  EXPECT_THAT(ReceiveChanges(*watchers[4], 4), ElementsAre("job-1@2", "a-1@2", "b-1@2", "job-1@3"));
  for (const auto& watcher : watchers) EXPECT_TRUE(absl::IsCancelled(watcher->Cancel()));
  EXPECT_EQ(stats_.watchers, 0);
}

TEST_F(Streams, AWatcherThatFallsBehindItsTopicMissesNothing) {
  const auto by_definition = [](v1::Filter& filter) { filter.set_definition("counter"); };
  const auto prompt = OpenWatch(by_definition);
  const auto slow = OpenWatch(by_definition);
  std::vector<std::string> expected;
  for (int round = 0; round < 20; ++round) {
    Apply(std::vector(1000, Event("a-1", "add")));
    const std::vector<std::string> changes = ReceiveChanges(*prompt, 1000);
    for (const std::string& change : changes) {
      expected.push_back(absl::StrCat("a-1@", expected.size() + 2));
      ASSERT_EQ(change, expected.back());
    }
  }
  EXPECT_EQ(ReceiveChanges(*slow, 20'000), expected);
  for (const auto& watcher : {prompt, slow}) watcher->Cancel().IgnoreError();
}

TEST_F(Streams, WatchersAndStreamsThatWaitHoldNoThread) {
  std::vector<std::shared_ptr<FakeStream>> watchers;
  std::vector<std::shared_ptr<FakeStream>> streams;
  for (int count = 0; count < 200; ++count) {
    watchers.push_back(OpenWatch([](v1::Filter& filter) { filter.add_ids("a-1"); }));
    streams.push_back(OpenCommands());
  }
  WaitUntil([] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")) < 20;
  });
  streams.back()->Send(Add("a-1"));
  streams.back()->Receive<v1::StreamCommandsResponse>();
  for (const auto& watcher : watchers) {
    EXPECT_THAT(ReceiveChanges(*watcher, 1), ElementsAre("a-1@2"));
    watcher->Cancel().IgnoreError();
  }
  for (const auto& stream : streams) {
    stream->CloseSending();
    EXPECT_EQ(stream->AwaitStatus(), absl::OkStatus());
  }
}

}  // namespace
}  // namespace statehive
