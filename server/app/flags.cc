#include "server/app/flags.h"

#include <sched.h>
#include <sys/utsname.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/base/byte_size.h"
#include "os/files.h"
#include "os/memory.h"

namespace statehive {
namespace {

constexpr size_t kMaxTracked = 100;
constexpr Retention kMemoryRetention = {24 * 3600 * kSecond, 64 << 20};

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

absl::StatusOr<std::string> ParseAddress(absl::string_view text) {
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == 0 || colon == absl::string_view::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    return absl::InvalidArgumentError("give a host and a port, such as 127.0.0.1:50051");
  }
  return std::string(text);
}

absl::StatusOr<std::string> ParseStore(absl::string_view text) {
  absl::Status checked = PostgresAddress::IsUrl(text)
                             ? PostgresAddress::Parse(std::string(text)).status()
                             : absl::OkStatus();
  if (!checked.ok()) return checked;
  if (PostgresAddress::IsUrl(text) || text.find("://") == absl::string_view::npos)
    return std::string(text);
  return absl::InvalidArgumentError("a store is a folder, a postgresql:// URL, or `memory`");
}

// A parser for a choice of two words. It returns whether the text is the second.
auto OneOf(absl::string_view first, absl::string_view second) {
  return [=](absl::string_view text) -> absl::StatusOr<bool> {
    if (text == first || text == second) return text == second;
    return absl::InvalidArgumentError(absl::StrCat("give `", first, "` or `", second, "`"));
  };
}

absl::StatusOr<Micros> ParseLease(absl::string_view text) {
  absl::StatusOr<Micros> lease = ParseDuration(text);
  if (!lease.ok() || (*lease >= kSecond / 2 && *lease <= 600 * kSecond)) return lease;
  return absl::InvalidArgumentError("a lease is from 500ms to 10m");
}

absl::StatusOr<uint64_t> ParseMemoryLimit(absl::string_view text) {
  absl::StatusOr<uint64_t> bytes = ParseByteSize(text);
  if (!bytes.ok() || *bytes >= 128 << 20) return bytes;
  return absl::InvalidArgumentError("the server needs at least 128MiB");
}

auto IntegerUpTo(int most) {
  return [most](absl::string_view text) -> absl::StatusOr<int> {
    int number = 0;
    if (absl::SimpleAtoi(text, &number) && number >= 1 && number <= most) return number;
    return absl::InvalidArgumentError("give a whole number from 1 to " + std::to_string(most));
  };
}

absl::StatusOr<std::string> ParseText(absl::string_view text) { return std::string(text); }

// Parsers run as callbacks, since CLI11 ignores an environment variable that fails a validator.
template <typename T, typename Parser>
CLI::Option* AddFlag(CLI::App& app, const std::string& name, const std::string& value_name,
                     T& value, Parser parse, const std::string& help) {
  const auto assign = [name, &value, parse](const std::string& text) {
    auto parsed = parse(text);
    if (!parsed.ok())
      throw CLI::ValidationError("--" + name, std::string(parsed.status().message()));
    value = *std::move(parsed);
  };
  return app.add_option_function<std::string>("--" + name, assign, help)
      ->type_name(value_name)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
      ->envname("STATEHIVE_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}})));
}

absl::StatusOr<std::vector<std::string>> ParseTracked(absl::string_view text) {
  std::vector<std::string> ids;
  for (const absl::string_view piece : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const absl::string_view id = absl::StripAsciiWhitespace(piece);
    if (std::ranges::count(ids, id) == 0) ids.emplace_back(id);
  }
  if (ids.size() <= kMaxTracked) return ids;
  return absl::InvalidArgumentError("at most 100 ids can be tracked, since each adds series");
}

absl::StatusOr<SecretFile> ReadTokens(absl::string_view path) {
  absl::StatusOr<SecretFile> file = SecretFile::Read(path);
  absl::Status sound = file.ok() ? ParseTokenFile(file->bytes).status() : file.status();
  if (!sound.ok()) return sound;
  return file;
}

void AddAccessFlags(CLI::App& app, ServerFlags& flags) {
  AddFlag(app, "tokens", "FILE", flags.tokens, ReadTokens,
          "Lines of `read|write|admin TOKEN [name= definitions= ids= rate= instances=]`. Default: "
          "none on loopback, else the server makes one");
  app.add_flag("--allow-anonymous", flags.allow_anonymous, "Make no token, even off loopback")
      ->envname("STATEHIVE_ALLOW_ANONYMOUS");
  app.add_flag(
         "--metrics-need-token", flags.metrics_need_token,
         "Serve /metrics only to a token with no scope, and over TLS if there is a --tls-cert")
      ->envname("STATEHIVE_METRICS_NEED_TOKEN");
  CLI::Option* certificate =
      AddFlag(app, "tls-cert", "FILE", flags.tls.certificate, SecretFile::Read,
              "Serve over TLS with this PEM certificate chain");
  certificate->needs(
      AddFlag(app, "tls-key", "FILE", flags.tls.key, SecretFile::Read, "Its private key")
          ->needs(certificate));
  AddFlag(app, "tls-client-ca", "FILE", flags.tls.client_authorities, SecretFile::Read,
          "Take only clients with a certificate from these authorities")
      ->needs(certificate);
  AddFlag(app, "socket", "PATH", flags.socket, ParseText,
          "Also serve on this Unix socket, without TLS");
}

// Host names, or with `are_origins` the origins of pages.
auto ListOfSites(bool are_origins) {
  return [=](absl::string_view text) -> absl::StatusOr<std::vector<std::string>> {
    std::vector<std::string> sites;
    for (const absl::string_view piece : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
      const std::string& site = sites.emplace_back(
          absl::AsciiStrToLower(absl::StripSuffix(absl::StripAsciiWhitespace(piece), "/")));
      absl::string_view host = site;
      const bool has_scheme =
          absl::ConsumePrefix(&host, "http://") || absl::ConsumePrefix(&host, "https://");
      const bool has_port = !absl::EndsWith(host, "]") && absl::StrContains(host, ':');
      if (has_scheme == are_origins && host.find_first_of("/*") == absl::string_view::npos &&
          (are_origins || !has_port))
        continue;
      return absl::InvalidArgumentError(
          are_origins ? "give each origin in full, such as https://app.example:8443"
                      : "give each name with no port, such as hive.example");
    }
    return sites;
  };
}

void AddHttpFlags(CLI::App& app, ServerFlags& flags) {
  CLI::Option* listen = AddFlag(app, "http-listen", "HOST:PORT", flags.http_listen, ParseAddress,
                                "Also serve the API here, as JSON over HTTP");
  AddFlag(app, "http-hosts", "NAME,NAME", flags.http_callers.hosts,
          ListOfSites(/*are_origins=*/false),
          "The names that HTTP clients reach it by, besides loopback and the --http-listen host")
      ->needs(listen);
  AddFlag(app, "http-origins", "URL,URL", flags.http_callers.origins,
          ListOfSites(/*are_origins=*/true), "The sites whose web pages may call it")
      ->needs(listen);
}

absl::StatusOr<int> ParseShard(absl::string_view text) {
  if (int shard = 0; absl::SimpleAtoi(text, &shard) && shard >= 0) return shard;
  return absl::InvalidArgumentError("give the number of a shard");
}

void AddClusterFlags(CLI::App& app, ServerFlags& flags) {
  ClusterOptions& cluster = flags.cluster;
  AddFlag(app, "advertise", "HOST:PORT", cluster.address, ParseAddress,
          "Where the other nodes of a cluster reach this one. Default: the --listen address");
  AddFlag(app, "lease", "DURATION", cluster.lease, ParseLease,
          "How long a silent node keeps its shards. Default: 3s");
  AddFlag(app, "tls-node-ca", "FILE", flags.tls.node_authorities, SecretFile::Read,
          "Whose certificates the other nodes have. Default: --tls-client-ca and --tls-cert");
  app.add_flag("--assume-durable", flags.assume_durable,
               "Take a database with fsync off, as its service keeps commits safe by other means")
      ->envname("STATEHIVE_ASSUME_DURABLE");
  AddFlag(app, "restore-shard", "N", flags.restore_shard, ParseShard,
          "With --restore, mend only this damaged shard of a running cluster")
      ->needs("--restore");
}

void CompleteClusterFlags(ServerFlags& flags) {
  if (flags.hive.manual_clock) {
    throw CLI::ValidationError("--clock",
                               "a cluster runs on the real clock; use a folder as --store");
  }
  ClusterOptions& cluster = flags.cluster;
  if (cluster.address.empty()) {
    const size_t colon = flags.listen.rfind(':');
    std::string host = flags.listen.substr(0, colon);
    // No other machine could reach "any address".
    if (utsname machine{}; (host == "0.0.0.0" || host == "[::]") && uname(&machine) == 0)
      host = machine.nodename;
    cluster.address = host + flags.listen.substr(colon);
  }
  if (cluster.address.ends_with(":0")) {
    throw CLI::ValidationError("--listen", "the nodes of a cluster need fixed ports, and not 0");
  }
}

}  // namespace

absl::StatusOr<SecretFile> SecretFile::Read(absl::string_view path) {
  absl::StatusOr<std::string> bytes = ReadFile(std::string(path));
  if (bytes.ok() && !bytes->empty()) return SecretFile{std::string(path), *std::move(bytes)};
  return absl::InvalidArgumentError(std::string(path) + " is empty, or cannot be read");
}

std::variant<ServerFlags, int> ParseServerFlags(int argc, char** argv) {
  ServerFlags flags;
  HiveOptions& hive = flags.hive;
  hive.threads = std::min(UsableCores(), kMaxShards);
  hive.max_memory = DefaultMemoryLimit();
  CLI::App app("Keeps state machines, state trees and behavior trees, and serves them over gRPC.");
  app.set_version_flag("--version", STATEHIVE_VERSION);
  AddFlag(app, "listen", "HOST:PORT", flags.listen, ParseAddress,
          "Where to serve gRPC; port 0 picks a free one. Default: " + flags.listen);
  AddFlag(app, "metrics-listen", "HOST:PORT", flags.metrics_listen, ParseAddress,
          "Where to serve /metrics. Default: " + flags.metrics_listen);
  AddFlag(app, "store", "DIR|URL|memory", flags.store, ParseStore,
          "Where to keep everything. Servers with the same postgresql:// URL form a cluster; "
          "`memory` keeps nothing. Default: " +
              flags.store);
  AddFlag(app, "definitions", "DIR", flags.definitions, ParseText,
          "Put the .yaml, .yml, .json, .scxml and .xml files of this folder at start");
  AddFlag(app, "track", "ID,ID", flags.track, ParseTracked,
          "Instances whose states get a metric of their own")
      ->multi_option_policy(CLI::MultiOptionPolicy::Join)
      ->delimiter(',');
  AddFlag(app, "tick-rate", "HZ", hive.tick_rate, IntegerUpTo(1000), "Ticks a second. Default: 60");
  AddFlag(app, "clock", "real|manual", hive.manual_clock, OneOf("real", "manual"),
          "A manual clock moves only by `statehive advance`. Default: real");
  AddFlag(app, "threads", "N", hive.threads, IntegerUpTo(kMaxShards),
          "Worker threads. Default: one for each core");
  AddFlag(app, "shards", "N", hive.shards, IntegerUpTo(kMaxShards),
          "Shards of a new store, and so the most threads that it can use. Default: 64");
  const CLI::Option* retention =
      AddFlag(app, "retention", "AGE,SIZE", hive.retention, ParseRetention,
              "History to keep. Default: 24h,1GiB, or 24h,64MiB in memory");
  AddFlag(app, "dedup-window", "DURATION", hive.dedup_window, ParseDuration,
          "How long a request id is remembered. Default: 10m");
  const CLI::Option* dedup_memory =
      AddFlag(app, "dedup-memory", "SIZE", hive.dedup_bytes, ParseByteSize,
              "Memory for request ids, and as much for batch ids. Default: 1GiB, or an eighth of "
              "--max-memory");
  AddFlag(app, "max-memory", "SIZE", hive.max_memory, ParseMemoryLimit,
          "A limit on resident memory. Default: nine tenths of the cgroup's or the machine's");
  AddFlag(app, "max-instances", "N", hive.max_instances, IntegerUpTo(INT32_MAX),
          "The most instances that this server creates. Default: 100000000");
  AddFlag(app, "log-format", "text|json", flags.json_logs, OneOf("text", "json"),
          "With json, each line of the log is an object. Default: text");
  AddFlag(app, "restore", "FILE", flags.restore, ParseText,
          "Fill an empty store from a `statehive backup` file, then exit");
  AddHttpFlags(app, flags);
  AddAccessFlags(app, flags);
  AddClusterFlags(app, flags);
  try {
    app.parse(argc, argv);
    if (flags.shared_store() && flags.restore.empty()) CompleteClusterFlags(flags);
    // Otherwise a mistyped URL would start each node alone, on a folder of that name.
    if (!flags.shared_store() && !flags.cluster.address.empty()) {
      throw CLI::ValidationError(
          "--advertise", "it is for a node of a cluster, whose --store is a postgresql:// URL");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : 2;
  }
  if (flags.memory_store() && retention->empty()) hive.retention = kMemoryRetention;
  // These budgets count toward --max-memory, so keep them well below it.
  if (dedup_memory->empty()) hive.dedup_bytes = std::min(hive.dedup_bytes, hive.max_memory / 8);
  if (flags.memory_store())
    hive.retention.bytes = std::min(hive.retention.bytes, hive.max_memory / 4);
  return flags;
}

}  // namespace statehive
