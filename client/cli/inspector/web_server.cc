#include "client/cli/inspector/web_server.h"

#include <httplib.h>
#include <openssl/crypto.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <future>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/inspector/page_files.h"
#include "engine/value/json.h"

namespace statehive::cli {
namespace {

constexpr char kLoopback[] = "127.0.0.1";
constexpr char kJsonType[] = "application/json; charset=utf-8";
constexpr size_t kMaxBodyBytes = 1 << 20;
constexpr size_t kHttpThreads = 16;

// Avoids set_content(), whose compression costs far more on loopback than it saves.
void SetBody(httplib::Response& response, std::string body, const char* type) {
  const size_t size = body.size();
  response.set_content_provider(
      size, type, [body = std::move(body)](size_t offset, size_t length, httplib::DataSink& sink) {
        return offset < body.size() &&
               sink.write(body.data() + offset, std::min(length, body.size() - offset));
      });
}

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDeadlineExceeded:
      return 503;
    default:
      return 400;
  }
}

void SetError(httplib::Response& response, const absl::Status& error) {
  response.status = HttpStatusOf(error.code());
  SetBody(response,
          absl::StrCat(R"({"code":")", absl::StatusCodeToString(error.code()), R"(","message":)",
                       ToJson(Value::String(error.message())), "}"),
          kJsonType);
}

// Compares in constant time, so that timing reveals nothing about the secret.
bool IsSameSecret(absl::string_view given, absl::string_view secret) {
  return given.size() == secret.size() &&
         CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

absl::Status CheckCaller(const httplib::Request& request, const std::string& key) {
  // Refuse any other host name: a web site could make its own name resolve to us (DNS rebinding).
  // Allow any port, since the user may come through a tunnel.
  const std::string host = request.get_header_value("Host");
  const std::string name = host.substr(0, host.rfind(':'));
  if (name != kLoopback && name != "localhost") {
    return absl::PermissionDeniedError("the inspector answers only as 127.0.0.1 or localhost");
  }
  if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host) {
    return absl::PermissionDeniedError("the inspector answers only its own page");
  }
  if (request.method != "GET" &&
      !IsSameSecret(request.get_header_value("Authorization"), "Bearer " + key)) {
    return absl::UnauthenticatedError(
        "this browser lacks the key; open the whole link that `statehive inspect` printed");
  }
  return absl::OkStatus();
}

const char* TypeOfPageFile(absl::string_view name) {
  if (absl::EndsWith(name, ".js")) return "text/javascript; charset=utf-8";
  if (absl::EndsWith(name, ".css")) return "text/css; charset=utf-8";
  if (absl::EndsWith(name, ".svg")) return "image/svg+xml";
  return "text/html; charset=utf-8";
}

void ServePageFile(const httplib::Request& request, httplib::Response& response) {
  const std::string name = request.path == "/" ? "index.html" : request.path.substr(1);
  if (const std::optional<absl::string_view> file = FindPageFile(name)) {
    SetBody(response, std::string(*file), TypeOfPageFile(name));
  } else {
    SetError(response, absl::NotFoundError("there is no such page"));
  }
}

void AddRoutes(httplib::Server& server, const WebServerOptions& options) {
  using Handled = httplib::Server::HandlerResponse;
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    const absl::Status allowed = CheckCaller(request, options.key);
    if (allowed.ok()) return Handled::Unhandled;
    SetError(response, allowed);
    return Handled::Handled;
  });
  server.Get("/[a-z_.]{0,40}", ServePageFile);
  server.Post("/api/([a-z]{1,20})", [&](const httplib::Request& request, auto& response) {
    absl::StatusOr<std::string> answer = options.call(request.matches[1], request.body);
    if (!answer.ok()) return SetError(response, answer.status());
    SetBody(response, *std::move(answer), kJsonType);
  });
}

void ConfigureHttp(httplib::Server& server) {
  server.set_default_headers({
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
       "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
      {"Cache-Control", "no-store"},
  });
  // No keep-alive: an idle connection would hold a thread, and the unread body of a refused request
  // would be parsed as the next request.
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(1);
  server.set_payload_max_length(kMaxBodyBytes);
  server.set_tcp_nodelay(true);
  server.new_task_queue = [] { return new httplib::ThreadPool(kHttpThreads); };
  // Replace httplib's SO_REUSEPORT, which would let two inspectors share a port and its requests.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
}

}  // namespace

absl::Status ServeInspector(const WebServerOptions& options, const client::Cancellation& stop) {
  httplib::Server server;
  ConfigureHttp(server);
  AddRoutes(server, options);
  const int port = options.port == 0 ? server.bind_to_any_port(kLoopback) : options.port;
  if (port < 0 || (options.port != 0 && !server.bind_to_port(kLoopback, port))) {
    return absl::FailedPreconditionError(absl::StrCat("cannot listen on ", kLoopback, ":",
                                                      options.port, ": ", std::strerror(errno),
                                                      "; choose another --port"));
  }
  options.on_listening(port);
  std::future<bool> served =
      std::async(std::launch::async, [&] { return server.listen_after_bind(); });
  // Poll for the cancellation, because httplib ignores a stop() that comes before it is running.
  while (served.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (stop.cancelled() && server.is_running()) {
      server.stop();
      break;
    }
  }
  return served.get() ? absl::OkStatus() : absl::UnknownError("cannot accept connections any more");
}

}  // namespace statehive::cli
