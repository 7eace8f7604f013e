#include "os/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/time/clock.h"
#include "os/clocks.h"

namespace statehive {
namespace {

// Clients may not take the last descriptors, which the store's files and the metrics need.
constexpr rlim_t kMostReservedDescriptors = 384;
constexpr int kSecondsToAwaitFirstByte = 5;
constexpr std::chrono::milliseconds kAcceptPause(50);
constexpr char kFirstByteOfTls = 0x16;

void SetSocketOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof(value));
}

// Gives -1 with errno on failure.
int OpenListeningSocket(const sockaddr* address, socklen_t size) {
  const int opened = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (opened < 0) return opened;
  SetSocketOption(opened, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address->sa_family == AF_INET6) SetSocketOption(opened, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (bind(opened, address, size) == 0 && listen(opened, INT32_MAX) == 0) return opened;
  const int error = errno;
  close(opened);
  errno = error;
  return -1;
}

// The port is at the same offset for IPv4 and IPv6.
in_port_t& PortOf(void* address) { return static_cast<sockaddr_in*>(address)->sin_port; }

ino_t InodeOf(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

absl::Status Listener::ListenOnTcp(const std::string& host_and_port, bool detect_tls) {
  detect_tls_ = detect_tls;
  const size_t colon = host_and_port.rfind(':');
  const std::string host(absl::StripSuffix(
      absl::StripPrefix(absl::string_view(host_and_port).substr(0, colon), "["), "]"));
  const bool is_any = host == "0.0.0.0" || host == "::";
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(is_any ? nullptr : host.c_str(),
                                    host_and_port.c_str() + colon + 1, &hints, &found)) {
    return absl::UnavailableError(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::vector<addrinfo*> addresses;
  for (; found != nullptr; found = found->ai_next) addresses.push_back(found);
  // IPv6's "any address" takes IPv4 too, so the other is needed only where there is no IPv6.
  if (is_any) std::ranges::sort(addresses, std::greater(), &addrinfo::ai_family);

  int error = 0;
  for (addrinfo* address : addresses) {
    // A hosts file may list an address twice.
    const auto is_same = [&](const addrinfo* other) {
      return other->ai_addrlen == address->ai_addrlen &&
             std::memcmp(other->ai_addr, address->ai_addr, address->ai_addrlen) == 0;
    };
    if (port_ != 0) PortOf(address->ai_addr) = htons(port_);
    if (*std::ranges::find_if(addresses, is_same) != address) continue;
    const int opened = OpenListeningSocket(address->ai_addr, address->ai_addrlen);
    if (opened < 0) error = errno;
    if (error == EADDRINUSE) break;
    if (opened < 0) continue;
    sockets_.push_back({opened, /*is_tcp=*/true});
    // With this, a connection is accepted only once its first byte can be looked at.
    if (detect_tls)
      SetSocketOption(opened, IPPROTO_TCP, TCP_DEFER_ACCEPT, kSecondsToAwaitFirstByte);
    getsockname(opened, address->ai_addr, &address->ai_addrlen);
    port_ = ntohs(PortOf(address->ai_addr));
    if (is_any) break;
  }
  if (port_ != 0 && error != EADDRINUSE) return absl::OkStatus();
  return absl::UnavailableError(std::strerror(error));
}

absl::Status Listener::ListenOnUnixSocket(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof(address.sun_path))
    return absl::UnavailableError("the path is too long");
  path.copy(address.sun_path, path.size());
  // A server that was killed leaves its socket behind.
  if (struct stat left{}; stat(path.c_str(), &left) == 0 && S_ISSOCK(left.st_mode))
    unlink(path.c_str());
  const int opened = OpenListeningSocket(reinterpret_cast<sockaddr*>(&address), sizeof(address));
  if (opened < 0) return absl::UnavailableError(std::strerror(errno));
  sockets_.push_back({opened, /*is_tcp=*/false});
  unix_path_ = path;
  return absl::OkStatus();
}

void Listener::Start(Handler handler) {
  handler_ = std::move(handler);
  for (const Socket& socket : sockets_)
    threads_.emplace_back([this, socket] { AcceptAll(socket); });
}

void Listener::Stop() {
  for (const Socket& socket : sockets_) shutdown(socket.descriptor, SHUT_RDWR);
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  for (const Socket& socket : std::exchange(sockets_, {})) close(socket.descriptor);
  if (!unix_path_.empty()) unlink(std::exchange(unix_path_, {}).c_str());
}

void Listener::HangUp() {
  const std::lock_guard lock(mutex_);
  for (int descriptor = 0; descriptor < std::ssize(connection_inodes_); ++descriptor) {
    const ino_t inode = connection_inodes_[descriptor];
    if (inode != 0 && InodeOf(descriptor) == inode) shutdown(descriptor, SHUT_RDWR);
  }
}

void Listener::AcceptAll(Socket socket) {
  // Poll first: a blocking accept would reserve its descriptor long before the connection comes.
  for (pollfd ready{socket.descriptor, POLLIN | POLLRDHUP};;) {
    if (poll(&ready, 1, -1) > 0 && (ready.revents & (POLLHUP | POLLRDHUP)) != 0)
      return;  // Stop has shut the socket down.
    const int connection =
        accept4(socket.descriptor, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection < 0) {
      if (errno == EAGAIN || errno == ECONNABORTED || errno == EINVAL) continue;
      LogNowAndThen(absl::StrCat("cannot accept connections for now: ", std::strerror(errno)));
      std::this_thread::sleep_for(kAcceptPause);
    } else if (!Admit(connection)) {
      close(connection);
    } else if (!socket.is_tcp) {
      handler_(connection, Origin::kUnixSocket);
    } else {
      SetSocketOption(connection, IPPROTO_TCP, TCP_NODELAY, 1);
      char first = 0;
      if (detect_tls_) recv(connection, &first, 1, MSG_PEEK);
      handler_(connection, first == kFirstByteOfTls ? Origin::kTcpWithTls : Origin::kTcp);
    }
  }
}

bool Listener::Admit(int connection) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  // A new descriptor is the lowest free one, so all below it are in use.
  const rlim_t most = limit.rlim_cur - std::min(kMostReservedDescriptors, limit.rlim_cur / 3);
  if (std::cmp_greater_equal(connection, most)) {
    LogNowAndThen(absl::StrCat("turning connections away, as the process is near its limit of ",
                               limit.rlim_cur, " descriptors; raise it with ulimit -n"));
    return false;
  }
  const std::lock_guard lock(mutex_);
  if (connection >= std::ssize(connection_inodes_)) connection_inodes_.resize(connection + 1);
  connection_inodes_[connection] = InodeOf(connection);
  return true;
}

void Listener::LogNowAndThen(absl::string_view line) {
  const std::lock_guard lock(mutex_);
  if (SteadyMicros() < quiet_until_) return;
  quiet_until_ = SteadyMicros() + 10 * kSecond;
  log_(line);
}

}  // namespace statehive
