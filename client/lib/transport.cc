#include "client/lib/transport.h"

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <deque>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/lib/messages.h"

namespace statehive::client {
namespace {

// Sends the token as a plain header, since gRPC's call credentials refuse a channel without TLS.
void AddToken(const std::string& token, grpc::ClientContext& context) {
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
}

grpc::ByteBuffer ToBuffer(Payload payload) {
  auto* owner = new Payload(std::move(payload));
  const grpc::Slice slice(
      const_cast<char*>((*owner)->data()), (*owner)->size(),
      [](void* released) { delete static_cast<Payload*>(released); }, owner);
  return {&slice, 1};
}

absl::Status ParseBuffer(grpc::ByteBuffer& buffer, Message& message) {
  grpc::ProtoBufferReader reader(&buffer);
  if (message.ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("the server sent a malformed ", message.GetTypeName()));
}

absl::Status NoAnswerInTime() {
  return absl::DeadlineExceededError("the server did not answer before the timeout");
}

absl::Status FromGrpc(const grpc::Status& status, const grpc::ClientContext& context,
                      const Cancellation& cancellation) {
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) return NoAnswerInTime();
  if (status.error_code() == grpc::CANCELLED) {
    if (cancellation.cancelled()) return absl::CancelledError("cancelled");
    return absl::UnavailableError("the server dropped the call");
  }
  if (status.error_code() == grpc::RESOURCE_EXHAUSTED &&
      context.GetServerTrailingMetadata().contains("statehive-overloaded")) {
    return OverloadError(status.error_message());
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

void Drain(grpc::CompletionQueue& queue) {
  queue.Shutdown();
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) {
  }
}

}  // namespace

Payload Serialize(const Message& message) {
  return std::make_shared<const std::string>(message.SerializeAsString());
}

std::string MethodPath(absl::string_view method) {
  return absl::StrCat("/statehive.v1.StateHiveService/", method);
}

absl::Status AttemptCall(Connection& connection, const Cancellation& cancellation,
                         const std::string& path, const Message& request, Message& response,
                         absl::Time deadline) {
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  const Cancellation::Subscription on_cancel = cancellation.OnCancel([&] { context.TryCancel(); });
  context.set_deadline(absl::ToChronoTime(deadline));
  AddToken(connection.options().token, context);
  const auto call = grpc::GenericStub(connection.channel())
                        .PrepareUnaryCall(&context, path, ToBuffer(Serialize(request)), &queue);
  grpc::ByteBuffer received;
  grpc::Status status;
  call->StartCall();
  call->Finish(&received, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  Drain(queue);
  return status.ok() ? ParseBuffer(received, response) : FromGrpc(status, context, cancellation);
}

// The tag of each gRPC operation is the address of the flag that says it is pending.
class Stream::State {
 public:
  State(const std::shared_ptr<grpc::Channel>& channel, const std::string& token, std::string path,
        const Cancellation& cancellation)
      : path_(std::move(path)),
        cancellation_(cancellation),
        on_cancel_(cancellation.OnCancel([this] { context_.TryCancel(); })),
        call_(grpc::GenericStub(channel).PrepareCall(&context_, path_, &queue_)) {
    AddToken(token, context_);
    call_->StartCall(&writing_);
  }

  ~State() {
    context_.TryCancel();
    Drain(queue_);
  }

  void Write(Payload request, absl::Time deadline, Then then) {
    while (writing_) Poll(deadline);
    if (ended_) return;
    grpc::WriteOptions options;
    if (then == Then::kEnd) options.set_last_message();
    if (then == Then::kMoreAtOnce) options.set_buffer_hint();
    writing_ = true;
    call_->Write(ToBuffer(std::move(request)), options, &writing_);
    while (writing_) Poll(deadline);
  }

  absl::StatusOr<bool> Read(Message& response, absl::Time deadline) {
    while (!readable()) Poll(deadline);
    if (inbox_.empty()) {
      if (absl::Status status = Finish(); !status.ok()) return status;
      return false;
    }
    absl::Status parsed = ParseBuffer(inbox_.front(), response);
    inbox_.pop_front();
    if (!parsed.ok()) return parsed;
    return true;
  }

  bool readable() const { return ended_ || !inbox_.empty(); }

 private:
  // Waits for one operation. At the deadline it cancels the call, which completes every operation.
  void Poll(absl::Time deadline) {
    if (!reading_ && !ended_) {
      reading_ = true;
      call_->Read(&incoming_, &reading_);
    }
    void* tag = nullptr;
    bool ok = false;
    if (queue_.AsyncNext(&tag, &ok, absl::ToChronoTime(deadline)) ==
        grpc::CompletionQueue::TIMEOUT) {
      timed_out_ = true;
      context_.TryCancel();
      queue_.Next(&tag, &ok);
    }
    *static_cast<bool*>(tag) = false;
    if (tag != &reading_) return;
    if (ok) {
      inbox_.emplace_back().Swap(&incoming_);
    } else {
      ended_ = true;
    }
  }

  absl::Status Finish() {
    if (!status_.has_value()) {
      bool finishing = true;
      call_->Finish(&status_.emplace(), &finishing);
      while (finishing) Poll(absl::InfiniteFuture());
    }
    return timed_out_ ? NoAnswerInTime() : FromGrpc(*status_, context_, cancellation_);
  }

  const std::string path_;  // gRPC keeps a pointer to it.
  const Cancellation cancellation_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  const Cancellation::Subscription on_cancel_;
  const std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  grpc::ByteBuffer incoming_;
  std::deque<grpc::ByteBuffer> inbox_;
  std::optional<grpc::Status> status_;
  bool writing_ = true;  // Starting the call counts as its first write.
  bool reading_ = false;
  bool ended_ = false;
  bool timed_out_ = false;
};

Stream::Stream(Connection& connection, const std::string& path, const Cancellation& cancellation)
    : state_(std::make_unique<State>(connection.channel(), connection.options().token, path,
                                     cancellation)) {}

Stream::~Stream() = default;

void Stream::Write(Payload request, absl::Time deadline, Then then) {
  state_->Write(std::move(request), deadline, then);
}

absl::StatusOr<bool> Stream::Read(Message& response, absl::Time deadline) {
  return state_->Read(response, deadline);
}

bool Stream::readable() const { return state_->readable(); }

}  // namespace statehive::client
