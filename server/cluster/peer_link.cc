#include "server/cluster/peer_link.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/strings/str_cat.h"
#include "server/cluster/frame_pipe.h"
#include "server/cluster/wire.h"
#include "statehive/peer/v1/peer.grpc.pb.h"

namespace statehive {
namespace {

// Past this, messages between instances are dropped. Their senders resend them until acknowledged.
constexpr size_t kMaxUnsentBytes = 64 << 20;
constexpr std::chrono::seconds kStatsTimeout(5);
constexpr std::chrono::seconds kCountTimeout(1);
constexpr std::chrono::seconds kCheckTimeout(20);

std::shared_ptr<grpc::Channel> OpenPeerChannel(const std::string& address,
                                               const ClusterOptions& options) {
  const int lease_ms = static_cast<int>(options.lease / kMillisecond);
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // A node that is cut off from this one may still hold its lease, so only pings can tell.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, std::min(lease_ms / 3, 1000));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, lease_ms);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, lease_ms);  // How long connecting may take.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (!options.certificate_name.empty())
    arguments.SetSslTargetNameOverride(options.certificate_name);
  const NodeTls tls = options.tls();
  return grpc::CreateCustomChannel(
      address, grpc::SslCredentials({tls.authorities, tls.key, tls.certificate}), arguments);
}

using Request = peer::v1::Request;
using RequestBody = std::string* (Request::*)();

class GrpcPeerLink final : public PeerLink {
 public:
  GrpcPeerLink(const std::string& address, const ClusterOptions& options, const ShardHost& host)
      : address_(address),
        authorization_("Bearer " + options.secret),
        host_(host),
        stub_(OpenPeerChannel(address, options)),
        reader_([this] { ReadAnswers(); }) {}

  void Run(const BatchShare& share, Journal::Done done) override {
    Ask(
        &Request::mutable_share, [&](ByteWriter& out) { WriteShare(out, share); },
        [this, results = share.results, done = std::move(done)](const Answer& answer) mutable {
          if (!answer.was_sent) {
            for (Result& result : results) result.Misroute();
            return done(absl::OkStatus());
          }
          if (!answer.status.ok()) return done(answer.status);
          ByteReader in(answer.body);
          ReadResults(in, host_.NewDefinitionCache(), results);
          done(in.ok() ? absl::OkStatus() : Failure("its answer could not be read"));
        });
  }

  void Scan(int shard, const ScanRequest& request, ScanDone done) override {
    const auto write = [&](ByteWriter& out) {
      out.Varint(shard);
      WriteScanRequest(out, request);
    };
    Ask(&Request::mutable_scan, write, [done = std::move(done)](const Answer& answer) mutable {
      if (!answer.status.ok()) return done(answer.status);
      ByteReader in(answer.body);
      done(ReadScanResult(in));
    });
  }

  void Post(const MessageBatch& messages) override {
    if (requests_.unsent_bytes() > kMaxUnsentBytes) return;
    Send(&Request::mutable_messages, 0, [&](ByteWriter& out) {
      WriteMessages(out, messages);
    }).IgnoreError();
  }

  absl::Status status() override {
    const std::lock_guard lock(mutex_);
    return status_;
  }

  bool is_up() override { return connected_ && status().ok(); }
  const std::string& address() const override { return address_; }

  void Close() override {
    context_.TryCancel();
    reader_.join();
  }

  absl::StatusOr<std::string> GetNodeStats(const std::string& definition,
                                           const AccessScope* scope) override {
    grpc::ClientContext context;
    Prepare(context, kStatsTimeout);
    peer::v1::GetNodeStatsRequest request;
    request.set_definition(definition);
    if (scope != nullptr) request.set_scope(EncodeScope(scope));
    peer::v1::GetNodeStatsResponse response;
    const grpc::Status called = stub_.GetNodeStats(&context, request, &response);
    if (!called.ok()) return Failure(called.error_message());
    return std::move(*response.mutable_stats());
  }

  absl::StatusOr<std::string> CountScopes() override {
    grpc::ClientContext context;
    Prepare(context, kCountTimeout);
    peer::v1::CountScopesResponse response;
    const grpc::Status called = stub_.CountScopes(&context, {}, &response);
    if (!called.ok()) return Failure(called.error_message());
    return std::move(*response.mutable_counts());
  }

  absl::Status CheckDefinition(const std::string& stored) override {
    grpc::ClientContext context;
    Prepare(context, kCheckTimeout);
    peer::v1::CheckDefinitionRequest request;
    request.set_definition(stored);
    peer::v1::CheckDefinitionResponse response;
    const grpc::Status called = stub_.CheckDefinition(&context, request, &response);
    if (called.ok()) return absl::OkStatus();
    if (called.error_code() != grpc::FAILED_PRECONDITION) return Failure(called.error_message());
    return absl::FailedPreconditionError(
        absl::StrCat("the node at ", address_,
                     " runs another build, which cannot run this definition; upgrade it first:\n",
                     called.error_message()));
  }

 private:
  struct Answer {
    absl::Status status;
    absl::string_view body;
    bool was_sent = true;
  };
  using Waiter = absl::AnyInvocable<void(const Answer&)>;

  absl::Status Failure(absl::string_view why) const {
    return absl::UnavailableError(
        absl::StrCat("the node at ", address_, " is out of reach: ", why));
  }

  void Prepare(grpc::ClientContext& context, std::chrono::seconds timeout) const {
    context.AddMetadata("authorization", authorization_);
    context.set_deadline(std::chrono::system_clock::now() + timeout);
  }

  absl::Status Send(RequestBody kind, uint64_t number,
                    absl::FunctionRef<void(ByteWriter&)> write_body) {
    thread_local ByteWriter out;
    write_body(out);
    Request request;
    request.set_number(number);
    std::string& body = *(request.*kind)() = out.ToString();
    out.Clear();
    if (body.size() > kMaxBodyBytes) return BodyTooLarge();
    requests_.Send(request.SerializeAsString());
    return absl::OkStatus();
  }

  // Holds the lock throughout: once the waiter is stored, a broken link may call it, and so free
  // the data that `write_body` reads.
  void Ask(RequestBody kind, absl::FunctionRef<void(ByteWriter&)> write_body, Waiter waiter) {
    std::unique_lock lock(mutex_);
    if (const absl::Status broken = status_; !broken.ok()) {
      lock.unlock();
      return waiter({broken, {}, /*was_sent=*/false});
    }
    if (const absl::Status sent = Send(kind, ++last_number_, write_body); !sent.ok()) {
      lock.unlock();
      return waiter({sent});
    }
    waiters_.emplace(last_number_, std::move(waiter));
  }

  void TakeAnswer(absl::string_view frame) {
    peer::v1::Answer answer;
    // The request behind an unreadable answer would wait for ever, so break the link.
    if (!answer.ParseFromArray(frame.data(), static_cast<int>(frame.size())))
      return context_.TryCancel();
    std::unique_lock lock(mutex_);
    auto waiter = waiters_.extract(answer.number());
    lock.unlock();
    const absl::Status status(static_cast<absl::StatusCode>(answer.code()), answer.message());
    if (!waiter.empty()) waiter.mapped()({status, answer.body()});
  }

  void ReadAnswers() {
    context_.AddMetadata("authorization", authorization_);
    const auto stream = stub_.Exchange(&context_);
    peer::v1::ExchangeResponse response;
    const bool answered = stream->Read(&response);
    const bool connected = connected_ = answered && response.protocol() == kPeerProtocol;
    if (answered && !connected) context_.TryCancel();
    if (connected) {
      std::thread writer([&] {
        peer::v1::ExchangeRequest request;
        requests_.WriteAll([&](std::string&& message) {
          request.set_data(std::move(message));
          return stream->Write(request);
        });
      });
      const auto read = [&](std::string& message) {
        const bool more = stream->Read(&response);
        message.swap(*response.mutable_data());
        return more;
      };
      FramePipe::ReadAll(read, [this](absl::string_view frame) { TakeAnswer(frame); });
      requests_.Close();
      writer.join();
    }
    requests_.Close();
    const std::string why = stream->Finish().error_message();
    const absl::Status failure =
        Failure(answered && !connected ? "it speaks another protocol" : why);
    std::unique_lock lock(mutex_);
    status_ = failure;
    absl::btree_map<uint64_t, Waiter> waiters = std::exchange(waiters_, {});
    lock.unlock();
    for (auto& [number, waiter] : waiters) waiter({failure, {}, connected});
  }

  const std::string address_;
  const std::string authorization_;
  const ShardHost& host_;
  peer::v1::PeerService::Stub stub_;
  grpc::ClientContext context_;
  FramePipe requests_;
  std::atomic<bool> connected_ = false;

  std::mutex mutex_;  // Guards `status_`, `last_number_` and `waiters_`.
  absl::Status status_;
  uint64_t last_number_ = 0;
  absl::btree_map<uint64_t, Waiter> waiters_;
  std::thread reader_;
};

}  // namespace

std::shared_ptr<PeerLink> PeerLink::Open(const std::string& address, const ClusterOptions& options,
                                         const ShardHost& host) {
  return std::make_shared<GrpcPeerLink>(address, options, host);
}

}  // namespace statehive
