#include "server/rpc/queued_calls.h"

#include <grpcpp/support/proto_buffer_reader.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <utility>

#include "proto/mapping/commands.h"
#include "proto/mapping/responses.h"
#include "server/rpc/handlers/errands.h"
#include "server/rpc/handlers/waiter.h"
#include "server/rpc/queue_threads.h"

namespace statehive {
namespace {

constexpr int kCallsAwaitedPerMethod = 32;

void CopyBytes(grpc::ByteBuffer& buffer, std::string& bytes) {
  bytes.clear();
  grpc::ProtoBufferReader reader(&buffer);
  const void* piece = nullptr;
  for (int size = 0; reader.Next(&piece, &size);)
    bytes.append(static_cast<const char*>(piece), size);
}

grpc::ByteBuffer BufferOf(absl::string_view bytes) {
  const grpc::Slice slice(bytes.data(), bytes.size());
  return {&slice, 1};
}

// Counts a call while it lives. Declare it before the call's gRPC objects: the server may be
// destroyed as soon as the count is 0.
class CallCount {
 public:
  explicit CallCount(ApiService& service) : count_(service.queued_calls) { ++count_; }
  CallCount(const CallCount&) = delete;
  CallCount& operator=(const CallCount&) = delete;
  ~CallCount() {
    if (--count_ == 0) count_.notify_all();
  }

 private:
  std::atomic<int>& count_;
};

using ByteBuffer = grpc::ByteBuffer;
using UnaryResponder = grpc::ServerAsyncResponseWriter<ByteBuffer>;
using WriteResponder = grpc::ServerAsyncWriter<ByteBuffer>;
using StreamResponder = grpc::ServerAsyncReaderWriter<ByteBuffer, ByteBuffer>;

enum class SlowMethod : uint8_t { kList, kWatch, kTasks, kCommands };
constexpr const char* kSlowMethodNames[] = {"ListInstances", "WatchInstances", "StreamTasks",
                                            "StreamCommands"};

// A call of one of those methods, as a Stream. Each operation under way keeps it alive.
template <SlowMethod kWhich>
class SlowCall final : public Stream, public std::enable_shared_from_this<SlowCall<kWhich>> {
 public:
  SlowCall(ApiService& service, grpc::ServerCompletionQueue& queue)
      : service_(service), queue_(queue) {}

  void Await() {
    const auto self = this->shared_from_this();
    void* const ended = kOnlyWrites ? TagOf([self](bool) { self->NoteEnd(); }) : nullptr;
    void* const arrived = TagOf([self, ended](bool ok) {
      if (ok) return self->Arrive();
      // gRPC never returns this tag for a call that never came.
      delete static_cast<QueuedCall*>(ended);
    });
    if constexpr (kIsList) {
      service_.RequestListInstances(&context_, &buffer_, &responder_, &queue_, &queue_, arrived);
    } else if constexpr (kWhich == SlowMethod::kTasks) {
      context_.AsyncNotifyWhenDone(ended);
      service_.RequestStreamTasks(&context_, &buffer_, &responder_, &queue_, &queue_, arrived);
    } else if constexpr (kWhich == SlowMethod::kWatch) {
      context_.AsyncNotifyWhenDone(ended);
      service_.RequestWatchInstances(&context_, &buffer_, &responder_, &queue_, &queue_, arrived);
    } else {
      service_.RequestStreamCommands(&context_, &responder_, &queue_, &queue_, arrived);
    }
  }

  void Read(std::string& bytes, Done done) override {
    if constexpr (kWhich == SlowMethod::kCommands) {
      responder_.Read(&buffer_, TagOf([self = this->shared_from_this(), &bytes,
                                       done = std::move(done)](bool ok) mutable {
        if (ok) CopyBytes(self->buffer_, bytes);
        self->buffer_.Clear();
        done(ok);
      }));
    }
  }

  void Write(absl::string_view bytes, Done done, bool more_follows) override {
    if constexpr (!kIsList) {
      responder_.Write(BufferOf(bytes),
                       more_follows ? grpc::WriteOptions().set_buffer_hint() : grpc::WriteOptions(),
                       TagOf([self = this->shared_from_this(),
                              done = std::move(done)](bool ok) mutable { done(ok); }));
    }
  }

  void Finish(const absl::Status& status) override {
    if (has_slot_) service_.slow_calls.Release();
    service_.NoteOutcome(kMethod, *caller_, status);
    // A command stream counts each of its batches instead.
    if (kWhich != SlowMethod::kCommands) service_.stats.Count(kMethod, status.code(), started_);
    void* const tag = TagOf([self = this->shared_from_this()](bool) {});
    if constexpr (kIsList) {
      responder_.Finish(buffer_, ToGrpc(status, context_), tag);
    } else {
      responder_.Finish(ToGrpc(status, context_), tag);
    }
  }

  void OnEnd(absl::AnyInvocable<void()> callback) override {
    std::unique_lock lock(mutex_);
    if (!has_ended_) return void(on_end_ = std::move(callback));
    lock.unlock();
    callback();
  }

 private:
  static constexpr bool kIsList = kWhich == SlowMethod::kList;
  static constexpr bool kOnlyWrites = kWhich == SlowMethod::kWatch || kWhich == SlowMethod::kTasks;
  static constexpr const char* kMethod = kSlowMethodNames[static_cast<int>(kWhich)];
  using Responder =
      std::conditional_t<kIsList, UnaryResponder,
                         std::conditional_t<kOnlyWrites, WriteResponder, StreamResponder>>;

  void NoteEnd() {
    std::unique_lock lock(mutex_);
    has_ended_ = true;
    absl::AnyInvocable<void()> callback = std::exchange(on_end_, nullptr);
    lock.unlock();
    if (callback != nullptr) callback();
  }

  void Arrive() {
    std::make_shared<SlowCall>(service_, queue_)->Await();
    started_ = SteadyMicros();
    absl::Status status = service_.Authorize(kMethod, context_, caller_);
    // Watchers have a limit of their own.
    if (status.ok() && kWhich != SlowMethod::kWatch) {
      status = service_.slow_calls.Take();
      has_slot_ = status.ok();
    }
    if (!status.ok()) return Finish(status);
    const auto self = this->shared_from_this();
    Call call{service_.supervisor.hive(), service_.stats, nullptr, TraceOf(context_), caller_};
    if constexpr (kIsList) {
      service_.threads.slow.Post([self, call = std::move(call)] { self->List(call); });
    } else if constexpr (kWhich == SlowMethod::kTasks) {
      v1::StreamTasksRequest request;
      status = ParseRequest(request);
      status.ok() ? service_.task_brokers.Serve(call, request, self, service_.threads)
                  : Finish(status);
    } else if constexpr (kWhich == SlowMethod::kWatch) {
      v1::WatchInstancesRequest request;
      status = ParseRequest(request);
      status.ok() ? ServeWatch(std::move(call), std::move(request), self, service_.threads)
                  : Finish(status);
    } else {
      ServeCommandStream(std::move(call), self, service_.threads);
    }
  }

  absl::Status ParseRequest(google::protobuf::Message& request) {
    std::string bytes;
    const bool is_there = buffer_.Valid();
    if (is_there) CopyBytes(buffer_, bytes);
    buffer_.Clear();
    if (is_there && request.ParseFromString(bytes)) return absl::OkStatus();
    return absl::InvalidArgumentError("the request is missing, or is not a valid protobuf message");
  }

  void List(const Call& call) {
    v1::ListInstancesRequest request;
    const auto keep = [&](absl::string_view bytes) {
      buffer_ = BufferOf(bytes);
      return true;
    };
    absl::Status status = ParseRequest(request);
    if (status.ok()) status = Handle(call, request, SendBytes(keep));
    Finish(status);
  }

  ApiService& service_;
  const CallCount count_{service_};
  grpc::ServerCompletionQueue& queue_;
  grpc::ServerContext context_;
  Responder responder_{&context_};
  ByteBuffer buffer_;
  Micros started_ = 0;
  const Caller* caller_ = &Caller::Anyone();
  bool has_slot_ = false;

  std::mutex mutex_;  // Guards `has_ended_` and `on_end_`.
  bool has_ended_ = false;
  absl::AnyInvocable<void()> on_end_;
};

// A call that is one batch.
template <auto kAwait, auto kRead, auto kWrite>
class BatchCall final : public QueuedCall {
 public:
  BatchCall(ApiService& service, grpc::ServerCompletionQueue& queue, absl::string_view method)
      : service_(service), queue_(queue), method_(method) {
    (service_.*kAwait)(&context_, &request_, &responder_, &queue_, &queue_, this);
  }

  void Proceed(bool ok) override {
    if (!ok || hive_ != nullptr) {
      delete this;
      return;
    }
    new BatchCall(service_, queue_, method_);
    started_ = SteadyMicros();
    hive_ = service_.supervisor.hive();
    batch_.done = [this] { Answer(); };
    const Caller* caller = &Caller::Anyone();
    absl::Status refusal = service_.Authorize(method_, context_, caller);
    if (refusal.ok() && request_.Valid()) CopyBytes(request_, bytes_.bytes);
    request_.Clear();
    if (refusal.ok()) refusal = kRead(bytes_, batch_);
    batch_.trace = TraceOf(context_);
    if (!refusal.ok()) {
      batch_.commands.resize(1);
      return batch_.Refuse(refusal);
    }
    caller->Admit(batch_);
    if (bytes_.waits) return Wait(caller);
    Errands::Submit(hive_, batch_);
  }

 private:
  void Answer() {
    thread_local ByteWriter response;
    WireWriter out(response);
    const absl::Status status = kWrite(batch_.results, *hive_, out);
    const grpc::ByteBuffer buffer = BufferOf(response.view());
    response.Clear();
    Finish(status, buffer);
  }

  void Wait(const Caller* caller) {
    const auto time_left = std::chrono::duration_cast<std::chrono::microseconds>(
        context_.deadline() - std::chrono::system_clock::now());
    ServeWait({.hive = hive_, .stats = service_.stats, .caller = caller}, bytes_.bytes, batch_,
              time_left.count(), service_.threads,
              [this](const absl::Status& status, absl::string_view response) {
                Finish(status, BufferOf(response));
              });
  }

  void Finish(const absl::Status& status, const grpc::ByteBuffer& buffer) {
    service_.stats.Count(method_, status.code(), started_);
    responder_.Finish(buffer, ToGrpc(status, context_), this);
  }

  ApiService& service_;
  const CallCount count_{service_};
  grpc::ServerCompletionQueue& queue_;
  absl::string_view method_;
  grpc::ByteBuffer request_;
  RequestBytes bytes_;
  grpc::ServerContext context_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder_{&context_};
  std::shared_ptr<Hive> hive_;  // Set once the call has come.
  Submission batch_;
  Micros started_ = 0;
};

absl::Status AnswerEvent(const BatchResults& results, const Hive& hive, WireWriter& out) {
  return WriteSentEvent(results, hive.clock(), hive.NewDefinitionCache(), out);
}
absl::Status AnswerInstance(const BatchResults& results, const Hive& hive, WireWriter& out) {
  return WriteOneInstance(results, hive.clock(), out);
}
absl::Status AnswerEach(const BatchResults& results, const Hive& hive, WireWriter& out) {
  return WriteEachResult(results, hive.clock(), hive.NewDefinitionCache(), out);
}

}  // namespace

void AwaitCalls(ApiService& service, grpc::ServerCompletionQueue& queue) {
  for (int count = 0; count < kCallsAwaitedPerMethod; ++count) {
    new BatchCall<&ApiService::RequestSendEvent, ReadSendEvent, AnswerEvent>(service, queue,
                                                                             "SendEvent");
    new BatchCall<&ApiService::RequestCreateInstance, ReadCreateInstance, AnswerInstance>(
        service, queue, "CreateInstance");
    new BatchCall<&ApiService::RequestGetInstance, ReadGetInstance, AnswerInstance>(service, queue,
                                                                                    "GetInstance");
    new BatchCall<&ApiService::RequestApplyCommands, ReadCommands, AnswerEach>(service, queue,
                                                                               "ApplyCommands");
    new BatchCall<&ApiService::RequestWaitInstance, ReadWaitInstance, AnswerInstance>(
        service, queue, "WaitInstance");
    std::make_shared<SlowCall<SlowMethod::kList>>(service, queue)->Await();
    std::make_shared<SlowCall<SlowMethod::kWatch>>(service, queue)->Await();
    std::make_shared<SlowCall<SlowMethod::kTasks>>(service, queue)->Await();
    std::make_shared<SlowCall<SlowMethod::kCommands>>(service, queue)->Await();
  }
}

}  // namespace statehive
