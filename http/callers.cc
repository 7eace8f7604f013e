#include "http/callers.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {

absl::Status AllowedCallers::Check(const HttpRequest& request) const {
  const std::string host = absl::AsciiStrToLower(request.header("Host"));
  const std::string name = host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
  const bool is_loopback = name == "127.0.0.1" || name == "localhost" || name == "[::1]";
  if (!is_loopback && std::ranges::count(hosts, name) == 0) {
    return absl::PermissionDeniedError(
        absl::StrCat("this server does not answer as the host ", Quote(name)));
  }
  const absl::string_view origin = request.header("Origin");
  const bool is_own = origin == "http://" + host || origin == "https://" + host;
  if (origin.empty() || is_own || std::ranges::count(origins, origin) > 0) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("this server does not answer pages of the origin ", Quote(origin)));
}

void AllowedCallers::AddCorsHeaders(const HttpRequest& request, HttpHeaders& headers) const {
  if (origins.empty()) return;
  headers.emplace_back("Vary", "Origin");
  const auto origin = std::ranges::find(origins, request.header("Origin"));
  if (origin == origins.end()) return;
  headers.emplace_back("Access-Control-Allow-Origin", *origin);
  if (request.method != "OPTIONS") {
    headers.emplace_back("Access-Control-Expose-Headers", "Trailer-Statehive-Overloaded");
    return;
  }
  headers.emplace_back("Access-Control-Allow-Methods", "GET, POST");
  headers.emplace_back("Access-Control-Allow-Headers",
                       request.header("Access-Control-Request-Headers"));
  headers.emplace_back("Access-Control-Max-Age", "7200");
}

}  // namespace statehive
