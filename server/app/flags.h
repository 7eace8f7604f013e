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

// A file that is read at start, and again on SIGHUP. Both fields are empty if it was not given.
struct SecretFile {
  static absl::StatusOr<SecretFile> Read(absl::string_view path);

  std::string path;
  std::string bytes;
};

struct TlsFiles {
  TlsOptions contents() const {
    return {certificate.bytes, key.bytes, client_authorities.bytes, node_authorities.bytes};
  }

  SecretFile certificate;
  SecretFile key;
  SecretFile client_authorities;
  SecretFile node_authorities;
};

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
  SecretFile tokens;
  bool allow_anonymous = false;
  bool metrics_need_token = false;
  TlsFiles tls;
  std::vector<std::string> track;
  HiveOptions hive;
  ClusterOptions cluster;
  bool json_logs = false;
};

// Gives an exit code instead when it has printed the help, the version or an error.
std::variant<ServerFlags, int> ParseServerFlags(int argc, char** argv);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_APP_FLAGS_H_
