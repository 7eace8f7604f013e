#include "server/store/postgres/postgres_address.h"

#include <libpq-fe.h>
#include <netdb.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace statehive {
namespace {

using Host = PostgresAddress::Host;
using SteadyClock = std::chrono::steady_clock;
using OwnedConnection = std::unique_ptr<PGconn, void (*)(PGconn*)>;

// How long an address may take before the next is tried beside it.
constexpr std::chrono::milliseconds kHeadStart(200);
constexpr int kConnectPollMs = 20;

std::vector<Host> SplitHosts(absl::string_view names, absl::string_view ips,
                             absl::string_view ports) {
  if (names.empty() && ips.empty()) return {};
  const std::vector<std::string> name_list = absl::StrSplit(names, ',');
  const std::vector<std::string> ip_list = absl::StrSplit(ips, ',');
  const std::vector<std::string> port_list = absl::StrSplit(ports, ',');
  std::vector<Host> hosts(std::max(name_list.size(), ip_list.size()));
  for (size_t at = 0; at < hosts.size(); ++at) {
    if (at < name_list.size()) hosts[at].name = name_list[at];
    if (at < ip_list.size()) hosts[at].ip = ip_list[at];
    hosts[at].port = port_list[std::min(at, port_list.size() - 1)];
    // An empty setting would not override the URL's list.
    if (hosts[at].port.empty() && port_list.size() > 1) hosts[at].port = "5432";
  }
  return hosts;
}

// One for each address of the host. A socket's path, or an unknown name, is left to libpq.
std::deque<Host> ResolveHost(const Host& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (!host.ip.empty() || host.name.starts_with('/') ||
      getaddrinfo(host.name.c_str(), nullptr, &hints, &found) != 0) {
    return {host};
  }
  std::deque<Host> addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> ip{};
    getnameinfo(each->ai_addr, each->ai_addrlen, ip.data(), ip.size(), nullptr, 0, NI_NUMERICHOST);
    addresses.push_back({host.name, ip.data(), host.port});
  }
  freeaddrinfo(found);
  return addresses;
}

// `connect` is PQconnectStartParams, or the blocking PQconnectdbParams.
OwnedConnection ConnectWith(decltype(PQconnectdbParams) connect, const PostgresAddress& address,
                            const Host& host) {
  // Each overrides what comes before it, unless it is empty.
  const std::vector<std::pair<const char*, const char*>> settings = {
      {"connect_timeout", "2"},
      {"keepalives_idle", "5"},
      {"keepalives_interval", "1"},
      {"tcp_user_timeout", "10000"},
      {"target_session_attrs", "read-write"},
      {"dbname", address.url.c_str()},
      {"host", host.name.c_str()},
      {"hostaddr", host.ip.c_str()},
      {"port", host.port.c_str()},
      {"application_name", address.process.c_str()},
      {nullptr, nullptr}};
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : settings) {
    keywords.push_back(keyword);
    values.push_back(value);
  }
  return {connect(keywords.data(), values.data(), /*expand_dbname=*/1), PQfinish};
}

std::string FirstLineOfError(const PGconn* connection) {
  const absl::string_view error = PQerrorMessage(connection);
  return std::string(absl::StripAsciiWhitespace(error.substr(0, error.find('\n'))));
}

struct ConnectAttempt {
  // Waits briefly for any attempt to be ready, and advances each that is.
  static void Advance(std::vector<ConnectAttempt>& attempts) {
    std::vector<pollfd> sockets;
    sockets.reserve(attempts.size());
    for (const ConnectAttempt& attempt : attempts) {
      const int events = attempt.state == PGRES_POLLING_READING ? POLLIN : POLLOUT;
      sockets.push_back({PQsocket(attempt.connection.get()), static_cast<int16_t>(events)});
    }
    poll(sockets.data(), sockets.size(), kConnectPollMs);
    for (size_t at = 0; at < attempts.size(); ++at) {
      if (sockets[at].revents != 0)
        attempts[at].state = PQconnectPoll(attempts[at].connection.get());
    }
  }

  OwnedConnection connection;
  size_t host = 0;
  SteadyClock::time_point started = SteadyClock::now();
  PostgresPollingStatusType state = PGRES_POLLING_WRITING;
};

}  // namespace

bool PostgresAddress::IsUrl(absl::string_view text) {
  return absl::StartsWith(text, "postgresql://") || absl::StartsWith(text, "postgres://");
}

absl::StatusOr<PostgresAddress> PostgresAddress::Parse(const std::string& url) {
  // Drop libpq's error message, which would quote the password.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  const auto find = [&](absl::string_view keyword) -> absl::string_view {
    const PQconninfoOption* option = options.get();
    while (option->keyword != keyword) ++option;
    return option->val == nullptr ? "" : option->val;
  };
  // A raw @ or / in the password makes part of it parse as one of these fields.
  if (options == nullptr || absl::StrContains(find("host"), '@') ||
      absl::StrContains(find("dbname"), '@') || absl::StrContains(find("port"), '@')) {
    return absl::InvalidArgumentError(
        "that is not a URL like postgresql://USER:PASSWORD@HOST:PORT/DATABASE; in a password, "
        "write @ as %40, / as %2F and % as %25");
  }
  PostgresAddress address{
      url,
      absl::StrCat("PostgreSQL at ", find("host"), find("port").empty() ? "" : ":", find("port"),
                   "/", find("dbname")),
      absl::StrCat("statehive ", absl::Hex(absl::Uniform<uint64_t>(absl::BitGen()))),
      SplitHosts(find("host"), find("hostaddr"), find("port"))};
  if (int seconds = 0; absl::SimpleAtoi(find("connect_timeout"), &seconds)) {
    address.connect_timeout = std::chrono::seconds(seconds > 0 ? seconds : INT32_MAX);
  }
  return address;
}

absl::StatusOr<pg_conn*> PostgresAddress::Connect(absl::FunctionRef<bool()> give_up) const {
  if (hosts.empty()) {
    OwnedConnection connection = ConnectWith(PQconnectdbParams, *this, {});
    if (PQstatus(connection.get()) == CONNECTION_OK) return connection.release();
    return absl::UnavailableError(FirstLineOfError(connection.get()));
  }
  const size_t first_host = *last_good_host;
  size_t hosts_begun = 0;
  std::deque<Host> untried;  // The addresses left of the host that was begun last.
  std::vector<ConnectAttempt> attempts;
  std::vector<std::string> failures;
  do {
    if (attempts.empty() || SteadyClock::now() - attempts.back().started > kHeadStart) {
      if (untried.empty() && hosts_begun < hosts.size())
        untried = ResolveHost(hosts[(first_host + hosts_begun++) % hosts.size()]);
      if (untried.empty() && attempts.empty()) break;
      if (!untried.empty()) {
        attempts.push_back({ConnectWith(PQconnectStartParams, *this, untried.front()),
                            (first_host + hosts_begun - 1) % hosts.size()});
        untried.pop_front();
      }
    }
    ConnectAttempt::Advance(attempts);
    const auto connected = std::ranges::find(attempts, PGRES_POLLING_OK, &ConnectAttempt::state);
    if (connected != attempts.end()) {
      *last_good_host = connected->host;
      return connected->connection.release();
    }
    std::erase_if(attempts, [&](const ConnectAttempt& attempt) {
      const PGconn* connection = attempt.connection.get();
      const bool failed = PQstatus(connection) == CONNECTION_BAD;
      if (!failed && SteadyClock::now() - attempt.started < connect_timeout) return false;
      failures.push_back(failed ? FirstLineOfError(connection)
                                : absl::StrCat(PQhost(connection), ":", PQport(connection),
                                               " did not answer in time"));
      return true;
    });
  } while (!give_up());
  return absl::UnavailableError(failures.empty() ? "no answer came in time"
                                                 : absl::StrJoin(failures, "; "));
}

}  // namespace statehive
