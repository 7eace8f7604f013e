// Accepts the server's connections. gRPC's own listener stops for good once the process has run out
// of descriptors, takes one kind of credentials on a port, and cannot hang up on its clients.
//
// Not thread-safe: one thread sets it up, starts it and stops it.
#ifndef STATEHIVE_OS_LISTENER_H_
#define STATEHIVE_OS_LISTENER_H_

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace statehive {

class Listener {
 public:
  enum class Origin : uint8_t { kTcp, kTcpWithTls, kUnixSocket };
  // Takes ownership of the socket. It is called on the listener's threads.
  using Handler = std::function<void(int socket, Origin origin)>;
  using Log = std::function<void(absl::string_view line)>;

  explicit Listener(Log log) : log_(std::move(log)) {}
  ~Listener() { Stop(); }

  // On every address of the host. Only with `detect_tls` is an origin ever kTcpWithTls.
  absl::Status ListenOnTcp(const std::string& host_and_port, bool detect_tls);
  absl::Status ListenOnUnixSocket(const std::string& path);
  int port() const { return port_; }

  void Start(Handler handler);
  void Stop();
  // Ends the connections that are still open, after what has been written to them.
  void HangUp();

 private:
  struct Socket {
    int descriptor;
    bool is_tcp;
  };

  void AcceptAll(Socket socket);
  bool Admit(int connection);
  void LogNowAndThen(absl::string_view line);

  const Log log_;
  Handler handler_;
  bool detect_tls_ = false;
  int port_ = 0;
  std::string unix_path_;
  std::vector<Socket> sockets_;
  std::vector<std::thread> threads_;

  std::mutex mutex_;  // Guards `connection_inodes_` and `quiet_until_`.
  // By descriptor. The handler closes connections without telling the listener, so the inode shows
  // whether a descriptor is still the same connection.
  std::vector<ino_t> connection_inodes_;
  int64_t quiet_until_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_OS_LISTENER_H_
