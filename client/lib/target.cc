#include "client/lib/target.h"

#include <arpa/inet.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace statehive::client {
namespace {

// `address` is a host, with or without a port.
bool IsLoopbackAddress(absl::string_view address) {
  const bool bracketed = absl::ConsumePrefix(&address, "[");
  const std::string host(address.substr(0, address.find(bracketed ? ']' : ':')));
  // Connecting to "any address" also stays on this machine.
  if (in_addr ipv4{}; inet_pton(AF_INET, host.c_str(), &ipv4) == 1) {
    return ntohl(ipv4.s_addr) >> 24 == IN_LOOPBACKNET || ipv4.s_addr == INADDR_ANY;
  }
  if (in6_addr ipv6{}; inet_pton(AF_INET6, host.c_str(), &ipv6) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&ipv6) || IN6_IS_ADDR_UNSPECIFIED(&ipv6);
  }
  return absl::EqualsIgnoreCase(host, "localhost");
}

}  // namespace

bool IsLocalTarget(absl::string_view target) {
  if (absl::StartsWith(target, "unix:") || absl::StartsWith(target, "unix-abstract:")) return true;
  for (const char* scheme : {"dns:///", "dns:", "ipv4:", "ipv6:"}) {
    if (absl::ConsumePrefix(&target, scheme)) break;
  }
  const std::vector<absl::string_view> addresses = absl::StrSplit(target, ',');
  return std::ranges::all_of(addresses, IsLoopbackAddress);
}

}  // namespace statehive::client
