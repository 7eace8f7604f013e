// How a Client finds its server and how long it keeps trying.

#ifndef STATEHIVE_CLIENT_LIB_OPTIONS_H_
#define STATEHIVE_CLIENT_LIB_OPTIONS_H_

#include <functional>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace statehive::client {

// The contents of PEM files.
struct TlsOptions {
  std::string authorities;  // The certificates to trust; when empty, the system's.
  // The client's own certificate and private key, for a server with mutual TLS.
  std::string certificate;
  std::string key;
};

struct ClientOptions {
  // HOST:PORT, or any other gRPC target. With several addresses, calls go to those that are
  // healthy.
  std::string address = "127.0.0.1:50051";

  // The access token, if the server requires one.
  std::string token;
  std::optional<TlsOptions> tls;
  // Without TLS, a token is sent only to loopback or a Unix socket, unless this is set.
  bool plaintext = false;

  // The deadline of a call, retries included. For a stream, how long it may go without progress.
  absl::Duration timeout = absl::Seconds(30);

  // By default, calls fail at once if the server has never been reached, since the address is
  // probably wrong. Set this if the server may still be starting. Calls always wait for a server
  // that was reached before.
  bool wait_for_server = false;

  // If set, called for each failure that will be retried, on the thread that made the call.
  std::function<void(const absl::Status&)> on_retry;
};

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_OPTIONS_H_
