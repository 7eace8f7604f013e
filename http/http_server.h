// A server of HTTP/1.1, with or without TLS. A connection that is waiting holds no thread.
#ifndef STATEHIVE_HTTP_HTTP_SERVER_H_
#define STATEHIVE_HTTP_HTTP_SERVER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace statehive {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  // The first of this name, in any case; empty if there is none.
  absl::string_view header(absl::string_view name) const;

  std::string method;
  std::string path;  // Without the query.
  HttpHeaders headers;
  std::string body;
};

struct HttpResponse {
  int status = 200;
  HttpHeaders headers;
  std::string body;
};

// One request, until it is answered. Any thread may use it, and no method blocks.
class HttpExchange {
 public:
  using Done = absl::AnyInvocable<void(bool ok)>;

  virtual ~HttpExchange() = default;
  // Good until the answer is given or begun.
  virtual const HttpRequest& request() const = 0;
  virtual void Respond(HttpResponse response) = 0;

  // In place of Respond, these give the body in pieces, and then close the connection. Wait for
  // `done`, which gets false if the client is gone, before the next piece.
  virtual void Begin(HttpResponse first_piece, Done done) = 0;
  virtual void Write(std::string piece, Done done) = 0;
  virtual void End(std::string last_piece) = 0;
  // Calls back if the client hangs up. The connection is then closed after the answer.
  virtual void OnHangUp(absl::AnyInvocable<void()> callback) = 0;

  // Runs slow work on another thread, so that it holds up no other connection.
  virtual void RunAside(absl::AnyInvocable<void()> work) = 0;
};

// The contents of PEM files. Without a certificate there is no TLS.
struct HttpTls {
  std::string certificate;
  std::string key;
  std::string client_authorities;
};

struct HttpOptions {
  std::string address;  // HOST:PORT.
  HttpTls tls;
  size_t max_body_bytes = 1 << 20;
  int aside_threads = 2;

  // These run on the one thread that serves all connections, and must not block it.
  // Sees a request before its body is read, and may answer it in place of `handle`.
  std::function<std::optional<HttpResponse>(const HttpRequest&)> screen;
  std::function<void(std::shared_ptr<HttpExchange>)> handle;
  // The answer to a request that cannot be read.
  std::function<HttpResponse(const absl::Status&)> refuse;
  // Adds to every answer.
  std::function<void(const HttpRequest&, HttpHeaders&)> add_headers;
  std::function<void(absl::string_view line)> warn = [](absl::string_view) {};
};

class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(HttpOptions options);
  // Every exchange must have been let go of, or be held only by the server's own work.
  virtual ~HttpServer() = default;
  virtual int port() const = 0;
  // For new connections. After an error it keeps what it had.
  virtual absl::Status ReplaceTls(const HttpTls& tls) = 0;
  // Hangs up on all clients. Once this returns, none of the options' functions runs again.
  virtual void Stop() = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_HTTP_HTTP_SERVER_H_
