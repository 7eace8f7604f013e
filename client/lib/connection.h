// A connection to a server, or to the nodes of a cluster. It reconnects by itself, and sends calls
// to nodes that pass health checks. Internal to the library.
#ifndef STATEHIVE_CLIENT_LIB_CONNECTION_H_
#define STATEHIVE_CLIENT_LIB_CONNECTION_H_

#include <atomic>
#include <memory>
#include <thread>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/lib/cancellation.h"
#include "client/lib/options.h"

namespace grpc {
class Channel;
}

namespace statehive::client {

// Thread-safe.
class Connection {
 public:
  explicit Connection(ClientOptions options);
  ~Connection();

  const ClientOptions& options() const { return options_; }

  // Returns once a call can be sent, or with an error that is not worth retrying.
  absl::Status AwaitServer(absl::Time deadline, const Cancellation& cancellation);
  // The channel that AwaitServer() last found ready.
  const std::shared_ptr<grpc::Channel>& channel() const {
    return none_is_healthy_ ? to_any_ : to_healthy_;
  }

 private:
  absl::Status CannotConnect() const;
  void PollWhileIdle() const;

  const ClientOptions options_;
  const absl::Status refusal_;  // Not OK if the options are invalid.
  const std::shared_ptr<grpc::Channel> to_healthy_;
  // Used only when no server is healthy. An unhealthy one can still say why, or answer some calls.
  const std::shared_ptr<grpc::Channel> to_any_;
  std::atomic<bool> none_is_healthy_ = false;
  std::atomic<bool> reached_ = false;
  const Cancellation closing_;
  std::thread idle_poller_;
};

}  // namespace statehive::client

#endif  // STATEHIVE_CLIENT_LIB_CONNECTION_H_
