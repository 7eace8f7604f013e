#include "client/lib/connection.h"

#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/lib/target.h"

namespace statehive::client {
namespace {

// Use round_robin, because gRPC's default policy, pick_first, ignores health checks. docs/api.md
// gives other clients the same config.
constexpr char kHealthCheckingConfig[] =
    R"({"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}})";

// A proxy cannot reach our loopback, and cannot take a list of addresses.
bool MayUseProxy(const std::string& target) {
  return !IsLocalTarget(target) && !absl::StrContains(target, ',');
}

std::shared_ptr<grpc::Channel> OpenChannel(const ClientOptions& options, bool checks_health) {
  grpc::ChannelArguments arguments;
  if (checks_health) arguments.SetServiceConfigJSON(kHealthCheckingConfig);
  arguments.SetMaxReceiveMessageSize(-1);
  // With gRPC's default backoff, a restarted server might not be tried for two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // The sum of these two is how long it takes to notice a server that froze or was cut off.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 2000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 4000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // We retry by ourselves, and gRPC's retries would keep a second copy of each request.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, MayUseProxy(options.address) ? 1 : 0);
  // Otherwise all clients in a process share one socket and its backoff.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  const std::optional<TlsOptions>& tls = options.tls;
  return grpc::CreateCustomChannel(
      options.address,
      tls.has_value() ? grpc::SslCredentials({tls->authorities, tls->key, tls->certificate})
                      : grpc::InsecureChannelCredentials(),
      arguments);
}

absl::Status CheckToken(const ClientOptions& options) {
  // gRPC aborts the program on a header that it cannot send.
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("a token is ASCII text with no spaces");
  }
  if (options.token.empty() || options.tls.has_value() || options.plaintext ||
      IsLocalTarget(options.address)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the token would cross the network to ", options.address,
                   " unencrypted; use TLS (--tls or --ca), or allow that with --plaintext"));
}

}  // namespace

Connection::Connection(ClientOptions options)
    : options_(std::move(options)),
      refusal_(CheckToken(options_)),
      to_healthy_(OpenChannel(options_, /*checks_health=*/true)),
      to_any_(OpenChannel(options_, /*checks_health=*/false)),
      idle_poller_([this] { PollWhileIdle(); }) {}

Connection::~Connection() {
  closing_.Cancel();
  idle_poller_.join();
}

// gRPC reads its sockets only while some thread waits in it. Without this polling, a program that
// is busy elsewhere would miss the answer to a ping, and disconnect from a healthy server.
void Connection::PollWhileIdle() const {
  while (closing_.SleepFor(absl::Milliseconds(500))) {
    to_healthy_->WaitForStateChange(to_healthy_->GetState(/*try_to_connect=*/false),
                                    absl::ToChronoTime(absl::Now() + absl::Milliseconds(2)));
  }
}

absl::Status Connection::CannotConnect() const {
  std::string message = absl::StrCat("cannot connect to ", options_.address,
                                     "; check the address, that statehive-server is running "
                                     "there, and that the two agree on TLS");
  for (const char* variable : {"grpc_proxy", "https_proxy", "http_proxy"}) {
    if (std::getenv(variable) == nullptr || !MayUseProxy(options_.address)) continue;
    absl::StrAppend(&message, ". Calls go through the proxy in ", variable,
                    ", unless no_proxy lists the host");
    break;
  }
  return absl::UnavailableError(message);
}

absl::Status Connection::AwaitServer(absl::Time deadline, const Cancellation& cancellation) {
  if (!refusal_.ok()) return refusal_;
  // Waiting for a channel cannot be interrupted, so do it in slices.
  constexpr absl::Duration kSlice = absl::Milliseconds(50);
  while (!cancellation.cancelled()) {
    grpc_connectivity_state state = to_healthy_->GetState(/*try_to_connect=*/true);
    const bool none_is_healthy = state == GRPC_CHANNEL_TRANSIENT_FAILURE;
    if (none_is_healthy) state = to_any_->GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) {
      none_is_healthy_ = none_is_healthy;
      reached_ = true;
      return absl::OkStatus();
    }
    const bool expired = absl::Now() >= deadline;
    if (!expired) {
      const absl::Time until = std::min(deadline, absl::Now() + kSlice);
      grpc::Channel& awaited = none_is_healthy ? *to_any_ : *to_healthy_;
      if (awaited.WaitForStateChange(state, absl::ToChronoTime(until))) continue;
    }
    const bool refused = state == GRPC_CHANNEL_TRANSIENT_FAILURE || state == GRPC_CHANNEL_SHUTDOWN;
    if (expired && reached_) {
      return absl::UnavailableError(absl::StrCat("the server at ", options_.address,
                                                 " went away and was not back before the timeout"));
    }
    if (expired || (refused && !reached_ && !options_.wait_for_server)) return CannotConnect();
  }
  return absl::CancelledError("cancelled");
}

}  // namespace statehive::client
