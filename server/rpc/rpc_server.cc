// The calls that are one batch run on completion queues, which are the quickest way through gRPC
// and tie up no thread while a commit syncs. The rest block a thread of gRPC's pool.

#include "server/rpc/rpc_server.h"

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/mapping/commands.h"
#include "proto/mapping/responses.h"
#include "server/rpc/call_slots.h"
#include "server/rpc/grpc_call.h"
#include "server/rpc/handlers.h"
#include "server/rpc/listener.h"
#include "server/rpc/side_services.h"
#include "statehive/v1/statehive.grpc.pb.h"

namespace statehive {
namespace {

using Generated = v1::StateHiveService;
using ServiceBase = Generated::WithRawMethod_SendEvent<
    Generated::WithRawMethod_CreateInstance<Generated::WithRawMethod_GetInstance<
        Generated::WithRawMethod_ApplyCommands<Generated::Service>>>>;

constexpr int kMaxRequestBytes = 16 << 20;
constexpr int kMaxBlockingCalls = 5000;
// Beyond those of clients' calls: for the other nodes, for reflection, and to refuse calls with.
constexpr int kSpareThreads = 1000;
// As all connections' buffers near this, gRPC shrinks their windows, and at last drops some.
constexpr size_t kMaxBufferBytes = size_t{1} << 30;
constexpr int kCallsAwaitedPerMethod = 32;
constexpr auto kShutdownGrace = std::chrono::milliseconds(500);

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

class Service final : public ServiceBase {
 public:
  Service(const Supervisor& served, RpcStats& counted, Access access)
      : runtime(served), stats(counted), access_(std::move(access)) {
    TakeAsBytes("StreamCommands", &Service::ServeCommandStream);
    TakeAsBytes("WatchInstances", &Service::ServeOneRequest<v1::WatchInstancesRequest>);
    TakeAsBytes("ListInstances", &Service::ServeOneRequest<v1::ListInstancesRequest>);
  }

  grpc::Status PutDefinition(grpc::ServerContext* context, const v1::PutDefinitionRequest* request,
                             v1::PutDefinitionResponse* response) override {
    return Serve("PutDefinition", *context, *request, *response);
  }
  grpc::Status GetDefinition(grpc::ServerContext* context, const v1::GetDefinitionRequest* request,
                             v1::GetDefinitionResponse* response) override {
    return Serve("GetDefinition", *context, *request, *response);
  }
  grpc::Status ListDefinitions(grpc::ServerContext* context,
                               const v1::ListDefinitionsRequest* request,
                               v1::ListDefinitionsResponse* response) override {
    return Serve("ListDefinitions", *context, *request, *response);
  }
  grpc::Status DeleteDefinition(grpc::ServerContext* context,
                                const v1::DeleteDefinitionRequest* request,
                                v1::DeleteDefinitionResponse* response) override {
    return Serve("DeleteDefinition", *context, *request, *response);
  }
  grpc::Status CountInstances(grpc::ServerContext* context,
                              const v1::CountInstancesRequest* request,
                              v1::CountInstancesResponse* response) override {
    return Serve("CountInstances", *context, *request, *response);
  }
  grpc::Status AdvanceClock(grpc::ServerContext* context, const v1::AdvanceClockRequest* request,
                            v1::AdvanceClockResponse* response) override {
    return Serve("AdvanceClock", *context, *request, *response);
  }
  grpc::Status AcceptClock(grpc::ServerContext* context, const v1::AcceptClockRequest* request,
                           v1::AcceptClockResponse* response) override {
    return Serve("AcceptClock", *context, *request, *response);
  }
  grpc::Status GetStats(grpc::ServerContext* context, const v1::GetStatsRequest* request,
                        v1::GetStatsResponse* response) override {
    return Serve("GetStats", *context, *request, *response);
  }
  grpc::Status GetCluster(grpc::ServerContext* context, const v1::GetClusterRequest* request,
                          v1::GetClusterResponse* response) override {
    return Serve("GetCluster", *context, *request, *response);
  }
  grpc::Status BroadcastCommand(grpc::ServerContext* context,
                                const v1::BroadcastCommandRequest* request,
                                grpc::ServerWriter<v1::BroadcastCommandResponse>* writer) override {
    return ServeStream("BroadcastCommand", *context, *request, *writer);
  }
  grpc::Status Backup(grpc::ServerContext* context, const v1::BackupRequest* request,
                      grpc::ServerWriter<v1::BackupResponse>* writer) override {
    return ServeStream("Backup", *context, *request, *writer);
  }

  absl::Status Authorize(absl::string_view method, const grpc::ServerContext& context) const {
    return access_.is_open() ? absl::OkStatus() : access_.Check(method, AuthorizationOf(context));
  }

  const Supervisor& runtime;
  RpcStats& stats;
  CallSlots blocking_calls{kMaxBlockingCalls};
  std::atomic<int> queued_calls = 0;  // Those that a completion queue will yet be told of.

 private:
  using ByteStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

  // As the generated WithSplitStreamingMethod classes do, but with no message classes. On the wire
  // every call is a stream both ways.
  void TakeAsBytes(const char* method,
                   grpc::Status (Service::*serve)(absl::string_view, grpc::ServerContext&,
                                                  ByteStream&)) {
    const auto* service = v1::Command::descriptor()->file()->service(0);
    MarkMethodStreamed(
        service->FindMethodByName(method)->index(),
        new grpc::internal::BidiStreamingHandler<Service, grpc::ByteBuffer, grpc::ByteBuffer>(
            [=](Service* self, grpc::ServerContext* context, ByteStream* stream) {
              return (self->*serve)(method, *context, *stream);
            },
            this));
  }

  static bool ReadBytes(ByteStream& stream, std::string& bytes) {
    grpc::ByteBuffer buffer;
    if (!stream.Read(&buffer)) return false;
    CopyBytes(buffer, bytes);
    return true;
  }

  grpc::Status ServeCommandStream(absl::string_view method, grpc::ServerContext& context,
                                  ByteStream& stream) {
    const auto serve = [&] {
      return HandleCommandStream(
          CallOf(context), [&](std::string& bytes) { return ReadBytes(stream, bytes); },
          [&](absl::string_view bytes) { return stream.Write(BufferOf(bytes)); });
    };
    absl::Status status = Authorize(method, context);
    if (status.ok()) status = blocking_calls.Run(serve);
    return ToGrpc(status, context);
  }

  template <typename Request>
  grpc::Status ServeOneRequest(absl::string_view method, grpc::ServerContext& context,
                               ByteStream& stream) {
    return RunCounted(method, context, [&] {
      Request request;
      if (std::string bytes; !ReadBytes(stream, bytes) || !request.ParseFromString(bytes)) {
        return absl::InvalidArgumentError(
            "the request is missing, or is not a valid protobuf message");
      }
      const auto write = [&](absl::string_view bytes) { return stream.Write(BufferOf(bytes)); };
      return Handle(CallOf(context), request, SendBytes(write));
    });
  }

  Call CallOf(grpc::ServerContext& context) {
    return {runtime.hive(), stats, [&context] { return context.IsCancelled(); }};
  }

  grpc::Status RunCounted(absl::string_view method, grpc::ServerContext& context, auto handle) {
    const Micros started = SteadyMicros();
    absl::Status status = Authorize(method, context);
    if (status.ok()) status = blocking_calls.Run(handle);
    stats.Count(method, status.code(), started);
    return ToGrpc(status, context);
  }

  grpc::Status Serve(absl::string_view method, grpc::ServerContext& context, const auto& request,
                     auto& out) {
    return RunCounted(method, context, [&] { return Handle(CallOf(context), request, out); });
  }

  template <typename Response>
  grpc::Status ServeStream(absl::string_view method, grpc::ServerContext& context,
                           const auto& request, grpc::ServerWriter<Response>& writer) {
    const auto write = [&](const Response& response) { return writer.Write(response); };
    const Send<Response> send(write);
    return Serve(method, context, request, send);
  }

  const Access access_;
};

// The tag of an operation on a completion queue, which owns it meanwhile.
class QueuedCall {
 public:
  virtual ~QueuedCall() = default;
  virtual void Proceed(bool ok) = 0;
};

template <auto kAwait, auto kRead, auto kWrite>
class BatchCall final : public QueuedCall {
 public:
  BatchCall(Service& service, grpc::ServerCompletionQueue& queue, absl::string_view method)
      : service_(service), queue_(queue), method_(method) {
    ++service_.queued_calls;
    (service_.*kAwait)(&context_, &request_, &responder_, &queue_, &queue_, this);
  }
  ~BatchCall() override {
    if (--service_.queued_calls == 0) service_.queued_calls.notify_all();
  }

  void Proceed(bool ok) override {
    if (!ok || hive_ != nullptr) {
      delete this;
      return;
    }
    new BatchCall(service_, queue_, method_);
    started_ = SteadyMicros();
    hive_ = service_.runtime.hive();
    batch_.done = [this] { Answer(); };
    absl::Status refusal = service_.Authorize(method_, context_);
    if (refusal.ok() && request_.Valid()) CopyBytes(request_, bytes_.bytes);
    request_.Clear();
    if (refusal.ok()) refusal = kRead(bytes_, batch_);
    if (!refusal.ok()) {
      batch_.commands.resize(1);
      return batch_.Refuse(refusal);
    }
    // The call may be over, and gone, before Submit returns.
    std::shared_ptr<Hive>(hive_)->Submit(batch_);
  }

 private:
  void Answer() {
    thread_local ByteWriter response;
    WireWriter out(response);
    const absl::Status status = kWrite(batch_.results, *hive_, out);
    const grpc::ByteBuffer buffer = BufferOf(response.view());
    response.Clear();
    service_.stats.Count(method_, status.code(), started_);
    responder_.Finish(buffer, ToGrpc(status, context_), this);
  }

  Service& service_;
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
  return WriteEachResult(results, hive.clock(), out);
}

void AwaitCalls(Service& service, grpc::ServerCompletionQueue& queue) {
  for (int count = 0; count < kCallsAwaitedPerMethod; ++count) {
    new BatchCall<&Service::RequestSendEvent, ReadSendEvent, AnswerEvent>(service, queue,
                                                                          "SendEvent");
    new BatchCall<&Service::RequestCreateInstance, ReadCreateInstance, AnswerInstance>(
        service, queue, "CreateInstance");
    new BatchCall<&Service::RequestGetInstance, ReadGetInstance, AnswerInstance>(service, queue,
                                                                                 "GetInstance");
    new BatchCall<&Service::RequestApplyCommands, ReadCommands, AnswerEach>(service, queue,
                                                                            "ApplyCommands");
  }
}

void DrainQueue(grpc::ServerCompletionQueue& queue) {
  void* tag = nullptr;
  for (bool ok = false; queue.Next(&tag, &ok);) static_cast<QueuedCall*>(tag)->Proceed(ok);
}

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const TlsOptions& tls) {
  if (tls.certificate.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions ssl(
      tls.client_authorities.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                     : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  ssl.pem_root_certs = tls.client_authorities;
  ssl.pem_key_cert_pairs.push_back({tls.key, tls.certificate});
  return grpc::SslServerCredentials(ssl);
}

void SetServerLimits(size_t buffer_bytes, grpc::ServerBuilder& builder) {
  // Clients may ping as often as they like, and those that vanish are found out.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 300'000);
  // A connection that says nothing gives its descriptor back.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxBlockingCalls + kSpareThreads).Resize(buffer_bytes));
}

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(const RpcOptions& options, const Supervisor& runtime, RpcStats& stats)
      : service_(runtime, stats, options.access), listener_(options.warn) {
    side_services_.push_back(MakeReflectionService());
    if (!options.node_secret.empty())
      side_services_.push_back(MakePeerService(runtime, stats, options.node_secret));
  }

  absl::Status Start(const RpcOptions& options) {
    if (absl::Status usable = CheckTls(options.tls); !usable.ok()) return usable;
    if (absl::Status listening = Listen(options); !listening.ok()) return listening;
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    SetServerLimits(std::min(kMaxBufferBytes, service_.runtime.hive()->options().max_memory / 8),
                    builder);
    // In the order of Listener::Origin.
    for (const TlsOptions& tls : {options.tls, options.node_tls, TlsOptions()}) {
      acceptors_.push_back(builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          CredentialsFor(tls)));
    }
    builder.RegisterService(&service_);
    for (const auto& service : side_services_) builder.RegisterService(service.get());
    for (int count = 0; count < std::max(1, options.threads / 2); ++count) {
      queues_.push_back(builder.AddCompletionQueue());
    }
    server_ = builder.BuildAndStart();
    for (const auto& queue : queues_) {
      if (server_ != nullptr) AwaitCalls(service_, *queue);
      threads_.emplace_back([&queue = *queue] { DrainQueue(queue); });
    }
    if (server_ == nullptr) return absl::InternalError("gRPC did not start; the log says why");
    calls_awaited_ = service_.queued_calls;
    SetServing(true);
    listener_.Start([this](int socket, Listener::Origin origin) {
      Acceptor::NewConnectionParameters connection{.fd = socket};
      acceptors_[static_cast<int>(origin)]->HandleNewConnection(&connection);
    });
    return absl::OkStatus();
  }

  ~GrpcServer() override {
    listener_.Stop();
    if (server_ != nullptr) {
      const auto limit = std::chrono::steady_clock::now() + kShutdownGrace;
      while (HasCallsUnderWay() && std::chrono::steady_clock::now() < limit)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      // gRPC would end the calls that come from now on with CANCELLED, which clients do not retry.
      listener_.HangUp();
      server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    }
    // A queue that has been shut down must be given no further operation.
    while (const int left = service_.queued_calls) service_.queued_calls.wait(left);
    for (const auto& queue : queues_) queue->Shutdown();
    for (std::thread& thread : threads_) thread.join();
  }

  int port() const override { return listener_.port(); }
  void SetServing(bool serving) override {
    for (const char* name : {"", Generated::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(name, serving);
    }
  }

 private:
  using Acceptor = grpc::experimental::ExternalConnectionAcceptor;

  absl::Status Listen(const RpcOptions& options) {
    const absl::Status tcp = listener_.ListenOnTcp(
        options.address, /*detect_tls=*/!options.node_tls.certificate.empty());
    if (!tcp.ok()) {
      return absl::UnavailableError(absl::StrCat("cannot listen on ", options.address, ": ",
                                                 tcp.message(), "; give another with --listen"));
    }
    absl::Status local =
        options.socket.empty() ? absl::OkStatus() : listener_.ListenOnUnixSocket(options.socket);
    if (local.ok()) return local;
    return absl::UnavailableError(
        absl::StrCat("cannot listen on the --socket ", options.socket, ": ", local.message()));
  }

  bool HasCallsUnderWay() const {
    return service_.queued_calls > calls_awaited_ || !service_.blocking_calls.idle();
  }

  Service service_;
  std::vector<std::unique_ptr<grpc::Service>> side_services_;
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::unique_ptr<Acceptor>> acceptors_;
  Listener listener_;
  int calls_awaited_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const RpcOptions& options,
                                                            const Supervisor& runtime,
                                                            RpcStats& stats) {
  auto server = std::make_unique<GrpcServer>(options, runtime, stats);
  if (absl::Status started = server->Start(options); !started.ok()) return started;
  return server;
}

}  // namespace statehive
