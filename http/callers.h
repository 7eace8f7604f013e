// Keeps web pages from using a browser to reach a server that they were not meant to.
#ifndef STATEHIVE_HTTP_CALLERS_H_
#define STATEHIVE_HTTP_CALLERS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "http/http_server.h"

namespace statehive {

struct AllowedCallers {
  // A page can make its own site's name resolve to this machine, so the Host must be loopback or
  // one of `hosts`. The port may be any, since the user may come through a tunnel. A request that
  // has an Origin must come from one of `origins`, or from a page of this server.
  absl::Status Check(const HttpRequest& request) const;
  // Lets the request's page read the answer, if it is of one of `origins`.
  void AddCorsHeaders(const HttpRequest& request, HttpHeaders& headers) const;

  std::vector<std::string> hosts;    // In lower case, without ports.
  std::vector<std::string> origins;  // In lower case, such as "https://app.example".
};

}  // namespace statehive

#endif  // STATEHIVE_HTTP_CALLERS_H_
