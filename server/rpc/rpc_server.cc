#include "server/rpc/rpc_server.h"

#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "os/listener.h"
#include "server/rpc/health_service.h"
#include "server/rpc/http_gateway.h"
#include "server/rpc/queue_threads.h"
#include "server/rpc/queued_calls.h"
#include "server/rpc/side_services.h"
#include "server/rpc/tls_credentials.h"

namespace statehive {
namespace {

constexpr int kMaxRequestBytes = 16 << 20;

// Threads beyond those for clients' calls: for other nodes, reflection, and refusing calls.
constexpr int kSpareThreads = 1000;
// As all connections' buffers near this, gRPC shrinks their windows, and finally drops some.
constexpr size_t kMaxBufferBytes = size_t{1} << 30;

constexpr auto kShutdownGrace = std::chrono::milliseconds(500);

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const TlsOptions& tls) {
  if (tls.certificate.empty()) return grpc::InsecureServerCredentials();
  return std::make_shared<TlsCredentials>(tls);
}

void SetServerLimits(size_t buffer_bytes, grpc::ServerBuilder& builder) {
  // Clients may ping as often as they like, and those that vanish are found out.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 300'000);
  // Close a connection that sends nothing, to free its descriptor.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxSlowCalls + kSpareThreads).Resize(buffer_bytes));
}

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(const RpcOptions& options, const Supervisor& supervisor, RpcStats& stats, Gate& gate)
      : gate_(gate), service_(supervisor, stats, gate, options.threads), listener_(options.warn) {
    side_services_ = MakeReflectionServices();
    if (!options.node_secret.empty())
      side_services_.push_back(MakePeerService(supervisor, stats, options.node_secret));
  }

  absl::Status Start(const RpcOptions& options) {
    if (absl::Status usable = CheckTls(options.tls); !usable.ok()) return usable;
    if (absl::Status listening = Listen(options); !listening.ok()) return listening;
    grpc::ServerBuilder builder;
    SetServerLimits(std::min(kMaxBufferBytes, service_.supervisor.hive()->options().max_memory / 8),
                    builder);
    // In the order of Listener::Origin.
    for (const TlsOptions& tls : {options.tls, options.node_tls, TlsOptions()}) {
      credentials_.push_back(CredentialsFor(tls));
      acceptors_.push_back(builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          credentials_.back()));
    }
    builder.RegisterService(&service_);
    builder.RegisterService(&health_);
    for (const auto& service : side_services_) builder.RegisterService(service.get());
    for (int count = 0; count < std::max(1, options.threads / 2); ++count) {
      queues_.push_back(builder.AddCompletionQueue());
    }
    server_ = builder.BuildAndStart();
    for (const auto& queue : queues_) {
      if (server_ != nullptr) AwaitCalls(service_, *queue);
      threads_.emplace_back(*queue);
    }
    if (server_ == nullptr) return absl::InternalError("gRPC did not start; the log says why");
    health_.AwaitWatch(*queues_.front());
    calls_awaited_ = service_.queued_calls;
    SetServing(true);
    listener_.Start([this](int socket, Listener::Origin origin) {
      Acceptor::NewConnectionParameters connection{.fd = socket};
      acceptors_[static_cast<int>(origin)]->HandleNewConnection(&connection);
    });
    return options.http_address.empty() ? absl::OkStatus() : ServeHttp(options);
  }

  ~GrpcServer() override {
    listener_.Stop();
    if (server_ != nullptr) {
      const auto limit = std::chrono::steady_clock::now() + kShutdownGrace;
      while (HasCallsUnderWay() && std::chrono::steady_clock::now() < limit)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      // gRPC would end the calls that come from now on with CANCELLED, which clients do not retry.
      listener_.HangUp();
      http_.reset();
      server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    }
    // A queue that has been shut down must be given no further operation.
    while (const int left = service_.queued_calls) service_.queued_calls.wait(left);
    health_.WaitUntilWatchesEnd();
    threads_.clear();
  }

  int port() const override { return listener_.port(); }
  int http_port() const override { return http_ == nullptr ? 0 : http_->port(); }
  void SetServing(bool serving) override { health_.SetServing(serving); }

  absl::Status ReplaceTls(const TlsOptions& tls) override {
    absl::Status usable = CheckTls(tls);
    if (usable.ok() && http_ != nullptr) usable = http_->ReplaceTls(tls);
    if (usable.ok()) dynamic_cast<TlsCredentials&>(*credentials_.front()).Replace(tls);
    return usable;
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

  absl::Status ServeHttp(const RpcOptions& options) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    auto http =
        HttpGateway::Start(options, gate_, server_->InProcessChannel(arguments), kMaxRequestBytes);
    if (!http.ok()) return http.status();
    http_ = *std::move(http);
    return absl::OkStatus();
  }

  bool HasCallsUnderWay() const {
    return service_.queued_calls > calls_awaited_ || !service_.slow_calls.idle();
  }

  Gate& gate_;
  ApiService service_;
  HealthService health_;
  std::vector<std::shared_ptr<grpc::ServerCredentials>> credentials_;
  std::vector<std::unique_ptr<grpc::Service>> side_services_;
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::unique_ptr<Acceptor>> acceptors_;
  Listener listener_;
  std::unique_ptr<HttpGateway> http_;
  int calls_awaited_ = 0;
  std::deque<QueueThreads> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const RpcOptions& options,
                                                            const Supervisor& supervisor,
                                                            RpcStats& stats, Gate& gate) {
  auto server = std::make_unique<GrpcServer>(options, supervisor, stats, gate);
  if (absl::Status started = server->Start(options); !started.ok()) return started;
  return server;
}

}  // namespace statehive
