// The server's command line, and the STATEHIVE_ variables that stand in for it.
//
// Not thread-safe: parse them once, at startup.
#ifndef STATEHIVE_SERVER_APP_FLAGS_H_
#define STATEHIVE_SERVER_APP_FLAGS_H_

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "server/cluster/options.h"
#include "server/hive/options.h"
#include "server/rpc/rpc_server.h"
#include "server/store/postgres/postgres_address.h"

namespace statehive {

struct ServerFlags {
  bool memory_store() const { return store == "memory"; }
  bool shared_store() const { return PostgresAddress::IsUrl(store); }

  std::string listen = "127.0.0.1:50051";
  std::string metrics_listen = "127.0.0.1:9464";
  std::string http_listen;
  AllowedCallers http_callers;
  std::string store = "./statehive-data";
  std::string definitions;
  std::string restore;
  std::optional<int> restore_shard;
  bool assume_durable = false;
  std::string socket;
  Access tokens;
  bool allow_anonymous = false;
  TlsOptions tls;
  std::vector<std::string> track;
  HiveOptions hive;
  ClusterOptions cluster;
  bool json_logs = false;
};

absl::StatusOr<std::string> ReadSecretFile(absl::string_view path);

// Gives an exit code instead when it has printed the help, the version or an error.
std::variant<ServerFlags, int> ParseServerFlags(int argc, char** argv);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_APP_FLAGS_H_
