#include "client/lib/worker.h"

#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "tests/client/test_server.h"

namespace statehive::client {
namespace {

using Output = absl::StatusOr<google::protobuf::Struct>;

class Working : public WithServer {
 protected:
  void TearDown() override {
    stop_.Cancel();
    workers_.clear();
  }

  void StartWorker(WorkerOptions options, TaskHandler handler) {
    options.task = "Square";
    workers_.emplace_back([this, options = std::move(options), handler = std::move(handler)] {
      EXPECT_EQ(RunWorker(client_.WithCancellation(stop_), options, handler), absl::OkStatus());
    });
  }

  // Counts its calls, and works until it is released or cancelled.
  TaskHandler SlowHandler() {
    return [this](const Job& job) -> Output {
      ++started_;
      while (!released_ && job.cancellation.SleepFor(absl::Milliseconds(5))) {
      }
      cancelled_ += job.cancellation.cancelled();
      return job.task.input();
    };
  }

  std::function<void(const Job&, const absl::Status&)> CountRefusals() {
    return [this](const Job&, const absl::Status&) { ++refused_; };
  }

  bool AllReach(const std::string& state, int count) {
    v1::Filter filter;
    filter.set_state(state);
    return Eventually([&] { return client_.CountInstances(filter).value().total() == count; });
  }

  google::protobuf::Struct ResultOf(const std::string& id) {
    return Get(id).variables().fields().at("result").struct_value();
  }

  std::atomic<int> started_ = 0;
  std::atomic<int> cancelled_ = 0;
  std::atomic<int> refused_ = 0;
  std::atomic<bool> released_ = false;
  Cancellation stop_;
  std::vector<std::jthread> workers_;
};

TEST_F(Working, TwoWorkersRunEachTaskOnce) {
  released_ = true;
  StartWorker({.concurrency = 3}, SlowHandler());
  CreateNumbered("job", 100);
  StartWorker({.concurrency = 3}, SlowHandler());
  ASSERT_TRUE(AllReach("done", 100));
  EXPECT_EQ(started_, 100);
  EXPECT_EQ(ResultOf("job-7").fields().at("n").number_value(), 3);
}

TEST_F(Working, AHandlersErrorFailsTheTask) {
  CreateNumbered("job", 1);
  StartWorker({}, [](const Job&) -> Output { return absl::InternalError("out of squares"); });
  EXPECT_TRUE(AllReach("failed", 1));
}

TEST_F(Working, ACompletionRefusedForNowIsSentAgainWithoutTheWork) {
  const auto control = [&](v1::Control::Operation operation) {
    v1::Command command;
    command.set_instance_id("job-1");
    command.mutable_control()->set_operation(operation);
    ASSERT_EQ(client_.Apply(command).status(), absl::OkStatus());
  };
  CreateNumbered("job", 1);
  StartWorker({.lease = absl::Milliseconds(60), .on_error = CountRefusals()}, SlowHandler());
  ASSERT_TRUE(Eventually([&] { return started_ == 1; }));
  control(v1::Control::OPERATION_PAUSE);
  released_ = true;
  ASSERT_TRUE(Eventually([&] { return refused_ >= 5; }));
  control(v1::Control::OPERATION_RESUME);
  ASSERT_TRUE(AllReach("done", 1));
  EXPECT_EQ(started_, 1);
}

TEST_F(Working, AnOutputRefusedForGoodFailsTheTaskWithoutTheWorkAgain) {
  CreateNumbered("job", 1);
  StartWorker({.lease = absl::Milliseconds(60), .on_error = CountRefusals()},
              [this](const Job&) -> Output {
                ++started_;
                google::protobuf::Struct output;
                (*output.mutable_fields())["text"].set_string_value(std::string(2 << 20, 'x'));
                return output;
              });
  ASSERT_TRUE(AllReach("failed", 1));
  EXPECT_EQ(started_, 1);
  EXPECT_EQ(refused_, 1);
}

TEST_F(Working, TheHandlerLearnsThatItsTaskWasCancelled) {
  CreateNumbered("job", 1);
  StartWorker({.name = "ann", .lease = absl::Hours(1)}, SlowHandler());
  ASSERT_TRUE(Eventually([&] { return started_ == 1; }));
  EXPECT_EQ(Get("job-1").tasks(0).claimed_by(), "ann");
  Send("job-1", "abandon");
  EXPECT_TRUE(Eventually([&] { return cancelled_ == 1; }));
}

TEST_F(Working, RenewalsKeepATaskLongerThanItsLease) {
  CreateNumbered("job", 1);
  StartWorker({.lease = absl::Milliseconds(150)}, SlowHandler());
  ASSERT_TRUE(Eventually([&] { return started_ == 1; }));
  for (int step = 0; step < 4; ++step) {
    ASSERT_EQ(client_.AdvanceClock(absl::Milliseconds(100)).status(), absl::OkStatus());
    const int64_t revision = Get("job-1").revision();
    ASSERT_TRUE(Eventually([&] { return Get("job-1").revision() > revision; }));
  }
  released_ = true;
  ASSERT_TRUE(AllReach("done", 1));
  EXPECT_EQ(started_, 1);
}

TEST_F(Working, ALostLeaseCancelsTheHandlerAndTheTaskRunsAgain) {
  CreateNumbered("job", 1);
  StartWorker({.lease = absl::Hours(1)}, SlowHandler());
  ASSERT_TRUE(Eventually([&] { return started_ == 1; }));
  ASSERT_EQ(client_.AdvanceClock(absl::Hours(2)).status(), absl::OkStatus());
  ASSERT_TRUE(Eventually([&] { return started_ == 2; }));
  EXPECT_EQ(cancelled_, 1);
  released_ = true;
  EXPECT_TRUE(AllReach("done", 1));
}

TEST_F(Working, TasksInHandAndInTheQueueSurviveAServerRestart) {
  CreateNumbered("job", 5);
  StartWorker({}, SlowHandler());
  ASSERT_TRUE(Eventually([&] { return started_ == 1; }));
  server_.Kill();
  released_ = true;
  server_.Start();
  ASSERT_TRUE(AllReach("done", 5));
  EXPECT_EQ(started_, 5);
}

TEST_F(Working, StoppingCancelsTheHandlerAndLeavesItsTaskPending) {
  CreateNumbered("job", 1);
  StartWorker({}, SlowHandler());
  ASSERT_TRUE(Eventually([&] { return started_ == 1; }));
  stop_.Cancel();
  workers_.clear();
  EXPECT_EQ(cancelled_, 1);
  EXPECT_EQ(Get("job-1").tasks_size(), 1);
}

TEST_F(Working, WrongOptionsAreRefused) {
  for (const WorkerOptions& options :
       {WorkerOptions{}, WorkerOptions{.task = "Square", .lease = absl::ZeroDuration()},
        WorkerOptions{.task = "Square", .concurrency = 0}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(RunWorker(client_, options, SlowHandler())));
  }
}

}  // namespace
}  // namespace statehive::client
