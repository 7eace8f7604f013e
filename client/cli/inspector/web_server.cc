#include "client/cli/inspector/web_server.h"

#include <openssl/crypto.h>

#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/inspector/page_files.h"
#include "http/callers.h"
#include "http/connect.h"

namespace statehive::cli {
namespace {

constexpr absl::string_view kCallPrefix = "/api/";
constexpr int kCallsAtOnce = 16;

// Compares in constant time, so that timing reveals nothing about the secret.
bool IsSameSecret(absl::string_view given, absl::string_view secret) {
  return given.size() == secret.size() &&
         CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

const char* TypeOfPageFile(absl::string_view name) {
  if (absl::EndsWith(name, ".js")) return "text/javascript; charset=utf-8";
  if (absl::EndsWith(name, ".css")) return "text/css; charset=utf-8";
  if (absl::EndsWith(name, ".svg")) return "image/svg+xml";
  return "text/html; charset=utf-8";
}

// Answers all but the calls that have the key.
std::optional<HttpResponse> ScreenPageRequest(const HttpRequest& request, const std::string& key) {
  if (absl::Status allowed = AllowedCallers().Check(request); !allowed.ok())
    return ConnectError(allowed);
  if (request.method == "POST" && absl::StartsWith(request.path, kCallPrefix)) {
    if (IsSameSecret(request.header("Authorization"), "Bearer " + key)) return std::nullopt;
    return ConnectError(absl::UnauthenticatedError(
        "this browser lacks the key; open the whole link that `statehive inspect` printed"));
  }
  const std::string name(request.path == "/" ? "index.html" : absl::StripPrefix(request.path, "/"));
  const std::optional<absl::string_view> file = FindPageFile(name);
  if (!file.has_value()) return ConnectError(absl::NotFoundError("there is no such page"));
  return HttpResponse{.headers = {{"Content-Type", TypeOfPageFile(name)}},
                      .body = std::string(*file)};
}

void AnswerPageCall(const WebServerOptions& options, HttpExchange& exchange) {
  const HttpRequest& request = exchange.request();
  absl::StatusOr<std::string> answer =
      options.call(request.path.substr(kCallPrefix.size()), request.body);
  if (!answer.ok()) return exchange.Respond(ConnectError(answer.status()));
  exchange.Respond({.headers = {{"Content-Type", kJsonContentType}}, .body = *std::move(answer)});
}

void AddPageHeaders(const HttpRequest& /*request*/, HttpHeaders& headers) {
  headers.insert(
      headers.end(),
      {
          {"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
           "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
          {"Cross-Origin-Opener-Policy", "same-origin"},
          {"Cross-Origin-Resource-Policy", "same-origin"},
          {"X-Content-Type-Options", "nosniff"},
          {"Cache-Control", "no-store"},
      });
}

}  // namespace

absl::Status ServeInspector(const WebServerOptions& options, const client::Cancellation& stop) {
  const std::string address = absl::StrCat("127.0.0.1:", options.port);
  const auto server = HttpServer::Start({
      .address = address,
      .aside_threads = kCallsAtOnce,
      .screen = [&](const HttpRequest& request) { return ScreenPageRequest(request, options.key); },
      .handle =
          [&](const std::shared_ptr<HttpExchange>& exchange) {
            exchange->RunAside([&options, exchange] { AnswerPageCall(options, *exchange); });
          },
      .refuse = ConnectError,
      .add_headers = AddPageHeaders,
  });
  if (!server.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot listen on ", address, ": ", server.status().message(), "; choose another --port"));
  }
  options.on_listening((*server)->port());
  while (stop.SleepFor(absl::Hours(1))) {
  }
  return absl::OkStatus();
}

}  // namespace statehive::cli
