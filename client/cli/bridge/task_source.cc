// Remote tasks. The sink's answer completes each, and its refusal fails it for good.

#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/bridge/ends.h"
#include "client/cli/bridge/payloads.h"
#include "client/lib/worker.h"

namespace statehive::cli {
namespace {

class TaskSource final : public ParcelSource {
 public:
  TaskSource(const Setting& from, const RouteParts& parts)
      : client_(parts.client), log_(parts.log) {
    from.Allow({"task", "definition", "concurrency"});
    names = {"instance", "input", "attempt"};
    takes_refusals = true;
    options_.task = from["task"].Text();
    options_.definition = from["definition"].Text();
    options_.concurrency = from["concurrency"].Count(8, 1000);
    // With the same name, a bridge that starts again gets its tasks back at once.
    options_.name = parts.name;
    options_.on_error = [this](const client::Job&, const absl::Status& error) {
      log_.Warn(error.message());
    };
  }

  absl::Status Run(const Forward& forward, const client::Cancellation& stop) override {
    const client::Cancellation ending;
    const auto on_stop = stop.OnCancel([&] { ending.Cancel(); });
    std::mutex mutex;
    absl::Status failure;
    const auto handle = [&](const client::Job& job) -> absl::StatusOr<google::protobuf::Struct> {
      Parcel parcel = ParcelOf(job);
      absl::Status status = forward(absl::MakeSpan(&parcel, 1), job.cancellation);
      if (!status.ok()) {
        // The fault is the bridge's, so leave the task pending.
        job.cancellation.Cancel();
        const std::lock_guard lock(mutex);
        if (!absl::IsCancelled(status)) failure.Update(status);
        if (!failure.ok()) ending.Cancel();
        return status;
      }
      if (!parcel.refusal.ok()) return client::NoRetry(parcel.refusal);
      google::protobuf::Struct output;
      FillStruct(parcel.answer, output);
      return output;
    };
    log_.Note("doing the task " + options_.task);
    const absl::Status status =
        client::RunWorker(client_.WithCancellation(ending), options_, handle);
    return failure.ok() ? status : failure;
  }

 private:
  static Parcel ParcelOf(const client::Job& job) {
    const absl::StatusOr<Value> input = ValueOfStruct(job.task.input());
    Parcel parcel{.body = input.value_or(Value()),
                  .key = job.instance_id,
                  .id = absl::StrCat(job.instance_id, "/task/", job.task.first_id()),
                  .traceparent = job.task.traceparent(),
                  .refusal = input.status()};
    parcel.values = {Value::String(job.instance_id), parcel.body,
                     Value::Number(job.task.attempt())};
    return parcel;
  }

  const client::Client client_;
  RouteLog& log_;
  client::WorkerOptions options_;
};

}  // namespace

std::unique_ptr<ParcelSource> MakeTaskSource(const Setting& from, const RouteParts& parts) {
  return std::make_unique<TaskSource>(from, parts);
}

}  // namespace statehive::cli
