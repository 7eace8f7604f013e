// Where a PostgreSQL database is, and how to get a connection to it.
#ifndef STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_ADDRESS_H_
#define STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_ADDRESS_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

struct pg_conn;

namespace statehive {

// The URL may hold a password, so use `description` in messages. Thread-safe.
struct PostgresAddress {
  // As libpq's settings `host`, `hostaddr` and `port`.
  struct Host {
    std::string name;
    std::string ip;
    std::string port;
  };

  static bool IsUrl(absl::string_view text);
  static absl::StatusOr<PostgresAddress> Parse(const std::string& url);

  // Connects to the first host that takes writes. The caller owns the connection. libpq would wait
  // out each silent host in turn, for longer than a lease, so the hosts are tried side by side.
  absl::StatusOr<pg_conn*> Connect(absl::FunctionRef<bool()> give_up) const;

  std::string url;
  std::string description;
  std::string process;      // Tells this process's connections from those of any other.
  std::vector<Host> hosts;  // Empty when the URL leaves them to libpq's environment.
  std::chrono::seconds connect_timeout{2};
  bool assume_durable = false;  // Whether to accept the database even with fsync off.
  std::shared_ptr<std::atomic<size_t>> last_good_host = std::make_shared<std::atomic<size_t>>();
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_ADDRESS_H_
