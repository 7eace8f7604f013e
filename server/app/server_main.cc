#include "server/app/server_main.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "os/files.h"
#include "os/time_zones.h"
#include "server/app/default_access.h"
#include "server/app/flags.h"
#include "server/app/logging.h"
#include "server/app/preload.h"
#include "server/app/secrets.h"
#include "server/app/signals.h"
#include "server/cluster/member.h"
#include "server/history/history_keeper.h"
#include "server/metrics/metrics_server.h"
#include "server/query/backup.h"
#include "server/rpc/rpc_server.h"
#include "server/store/memory_store.h"
#include "server/store/rocksdb/rocksdb_store.h"

namespace statehive {
namespace {

// Passes the supervisor's health to the gRPC server, which starts later and stops sooner.
class HealthRelay {
 public:
  void Report(const absl::Status& health) {
    if (health.ok()) {
      spdlog::info("serving again");
    } else {
      spdlog::error("not serving: {}", std::string(health.message()));
    }
    const std::lock_guard lock(mutex_);
    serving_ = health.ok();
    Publish();
  }
  void ReportCutOff(bool cut_off) {
    if (cut_off) spdlog::error("this node can reach none of the others, so its health check fails");
    const std::lock_guard lock(mutex_);
    cut_off_ = cut_off;
    Publish();
  }
  void Connect(RpcServer* server) {
    const std::lock_guard lock(mutex_);
    if (server_ != nullptr) server_->SetServing(false);
    server_ = server;
    Publish();
  }

 private:
  void Publish() {
    if (server_ != nullptr) server_->SetServing(serving_ && !cut_off_);
  }

  std::mutex mutex_;  // Guards the rest.
  RpcServer* server_ = nullptr;
  bool serving_ = true;
  bool cut_off_ = false;
};

void Log(LogLevel level, absl::string_view line) {
  constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  spdlog::log(kLevels[static_cast<int>(level)], "{}", std::string(line));
}

std::string WithPort(const std::string& address, int port) {
  return address.substr(0, address.rfind(':') + 1) + std::to_string(port);
}

// The store's name for the log, without any password.
std::string NameOfStore(const ServerFlags& flags) {
  return flags.shared_store() ? PostgresAddress::Parse(flags.store)->description : flags.store;
}

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const ServerFlags& flags) {
  if (flags.memory_store()) return std::make_unique<MemoryStore>();
  if (flags.shared_store()) return PostgresStore::Open(flags.store, flags.assume_durable);
  return OpenRocksDbStore(flags.store);
}

// Tells builds apart, which a release's number does not: one may have C++ nodes that another lacks.
std::string IdentifyProgram(const PostgresStore& store) {
  const absl::StatusOr<std::string> program = ReadFile("/proc/self/exe");
  if (!program.ok()) return store.address().process;
  return absl::StrCat(STATEHIVE_VERSION, "-",
                      absl::Hex(XXH3_64bits(program->data(), program->size())));
}

// Sets `flags` up to join the store's cluster, and returns the clients' default token.
absl::StatusOr<std::string> ArrangeCluster(PostgresStore& store, const Secrets& own,
                                           ServerFlags& flags) {
  absl::StatusOr<ClusterSecrets> secrets = PrepareCluster(store, flags.hive.shards);
  if (!secrets.ok()) return secrets.status();
  flags.cluster.secret = secrets->of_nodes;
  flags.cluster.program = IdentifyProgram(store);
  flags.cluster.tls = [&own] { return own.node_tls(); };
  if (flags.tls.certificate.path.empty()) {
    flags.cluster.tls = [made = secrets->certificate] {
      return NodeTls{made.certificate, made.key, made.certificate};
    };
    flags.cluster.certificate_name = kNodeCertificateName;
  }
  flags.cluster.log = [](absl::string_view line) { spdlog::info("{}", std::string(line)); };
  // A node's own clock may be wrong, and all nodes must agree on the time.
  flags.hive.wall_time = [&store] { return store.DatabaseTime(); };
  flags.hive.make_cluster = [&store, &options = flags.cluster](ShardHost& host) {
    return std::make_unique<Member>(host, store, options);
  };
  return secrets->of_clients;
}

RpcOptions RpcOptionsOf(const ServerFlags& flags) {
  RpcOptions options{flags.listen, flags.socket, flags.tls.contents(), flags.hive.threads,
                     flags.cluster.secret};
  if (flags.shared_store() && flags.tls.certificate.path.empty()) {
    const NodeTls tls = flags.cluster.tls();
    options.node_tls = {tls.certificate, tls.key, tls.authorities};
  }
  options.http_address = flags.http_listen;
  options.http_callers = flags.http_callers;
  options.warn = [](absl::string_view line) { spdlog::warn("{}", std::string(line)); };
  return options;
}

MetricsOptions MetricsOptionsOf(const ServerFlags& flags) {
  return {flags.metrics_listen,
          flags.track,
          flags.metrics_need_token,
          {flags.tls.certificate.bytes, flags.tls.key.bytes}};
}

// Finds the tokens, and has the hive keep to their scopes.
absl::Status ArrangeAccess(const std::string& cluster_token, Secrets& secrets, ServerFlags& flags) {
  const absl::StatusOr<SecretFile> tokens = ChooseTokenFile(flags, cluster_token);
  if (!tokens.ok()) return tokens.status();
  if (flags.metrics_need_token && tokens->path.empty())
    return absl::InvalidArgumentError(
        "--metrics-need-token needs --tokens, as this server has none");
  flags.hive.fences = std::bind_front(&Gate::fences, &secrets.gate());
  flags.hive.on_refusal = std::bind_front(&Gate::NoteRefusal, &secrets.gate());
  return secrets.UseTokens(*tokens);
}

// Each client takes a descriptor, and the usual soft limit of 1,024 is only for select()'s sake.
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

absl::Status RestoreShard(std::istream& backup, int shard, Store& store) {
  auto* shared = dynamic_cast<PostgresStore*>(&store);
  if (shared == nullptr)
    return absl::InvalidArgumentError("--restore-shard is for a cluster's database");
  absl::Status restored =
      RepairShard(*shared, shard, [&] { return RestoreCheckpoint(backup, shard, store); });
  if (restored.ok()) spdlog::info("restored shard {}; the nodes will now load it", shard);
  return restored;
}

absl::Status Restore(const ServerFlags& flags) {
  if (flags.memory_store()) {
    return absl::InvalidArgumentError("--restore needs a folder or a database as its --store");
  }
  std::ifstream backup(flags.restore, std::ios::binary);
  if (!backup) return absl::NotFoundError("cannot read " + flags.restore);
  const absl::StatusOr<std::unique_ptr<Store>> store = OpenStore(flags);
  if (!store.ok()) return store.status();
  if (flags.restore_shard.has_value()) return RestoreShard(backup, *flags.restore_shard, **store);
  absl::Status restored = RestoreBackup(backup, **store);
  if (restored.ok()) {
    spdlog::info("restored {} into {}; start the server on it", flags.restore, NameOfStore(flags));
  }
  return restored;
}

absl::Status Serve(ServerFlags flags) {
  HandleSignals();
  RaiseDescriptorLimit();
  absl::StatusOr<std::unique_ptr<Store>> store = OpenStore(flags);
  if (!store.ok()) return store.status();
  Secrets secrets(flags.tls);
  absl::StatusOr<std::string> cluster_token = "";
  auto* const shared = dynamic_cast<PostgresStore*>(store->get());
  if (shared != nullptr) cluster_token = ArrangeCluster(*shared, secrets, flags);
  if (!cluster_token.ok()) return cluster_token.status();
  if (absl::Status set = ArrangeAccess(*cluster_token, secrets, flags); !set.ok()) return set;
  std::atomic<bool> listening = false;
  flags.cluster.is_listening = [&] { return listening.load(); };
  flags.hive.log = Log;
  flags.hive.make_keeper = MakeHistoryKeeper;
  HealthRelay health;
  flags.hive.on_health_change = [&](const absl::Status& status) { health.Report(status); };
  flags.cluster.on_cut_off = [&](bool cut_off) { health.ReportCutOff(cut_off); };
  const auto supervisor = Supervisor::Open(*std::move(store), flags.hive);
  if (!supervisor.ok()) return supervisor.status();
  spdlog::info(
      "statehive {} keeps {}", STATEHIVE_VERSION,
      flags.memory_store() ? "nothing past its exit" : "its data in " + NameOfStore(flags));
  if (!flags.definitions.empty()) {
    absl::Status loaded = PreloadDefinitions(*(*supervisor)->hive(), flags.definitions);
    if (!loaded.ok()) return loaded;
  }

  RpcStats stats;
  DeferStopSignals();
  const auto rpc = RpcServer::Start(RpcOptionsOf(flags), **supervisor, stats, secrets.gate());
  if (!rpc.ok()) return rpc.status();
  health.Connect(rpc->get());
  const absl::Cleanup stop = [&] {
    health.Connect(nullptr);
    if (shared != nullptr) shared->StopWaiting();
    (*supervisor)->Stop();
  };
  const auto metrics =
      MetricsServer::Start(MetricsOptionsOf(flags), **supervisor, stats, secrets.gate());
  if (!metrics.ok()) return metrics.status();
  listening = true;
  spdlog::info("serving gRPC on {}", WithPort(flags.listen, (*rpc)->port()));
  if (!flags.http_listen.empty())
    spdlog::info("serving HTTP on {}", WithPort(flags.http_listen, (*rpc)->http_port()));
  spdlog::info("serving metrics on {}", WithPort(flags.metrics_listen, (*metrics)->port()));

  while (AwaitReloadSignal()) secrets.Reload(**supervisor, **rpc, **metrics);
  return absl::OkStatus();
}

}  // namespace

int ServerMain(int argc, char** argv, NodeRegistry nodes) {
  std::variant<ServerFlags, int> parsed = ParseServerFlags(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  auto& flags = std::get<ServerFlags>(parsed);
  flags.hive.nodes = std::move(nodes);
  flags.hive.nodes.find_time_zone = FindSystemTimeZone;
  // Some builds of Abseil look for deadlocks at each of gRPC's locks, which slows every call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  StartLogging(flags.json_logs);
  umask(S_IRWXG | S_IRWXO);  // The store and the socket are for this user alone.
  const absl::Status status = flags.restore.empty() ? Serve(std::move(flags)) : Restore(flags);
  if (status.ok()) return EXIT_SUCCESS;
  spdlog::error("{}", std::string(status.message()));
  return EXIT_FAILURE;
}

}  // namespace statehive
