// The command line, parsed. Each command reads only the fields of its own flags.

#ifndef STATEHIVE_CLIENT_CLI_ARGUMENTS_H_
#define STATEHIVE_CLIENT_CLI_ARGUMENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cli/view_arguments.h"
#include "client/lib/options.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

class Session;

struct BenchArguments {
  int instances = 10'000;
  absl::Duration duration = absl::Seconds(3);
  int in_flight = 64;
  int batch = 1'000;
  int window = 8;
  bool unary = true;
  bool stream = true;
  bool with_data = false;
  int id_bytes = 0;
  int watchers = 0;
  bool watch_all = false;
};

struct DemoArguments {
  int count = 5'000;
  absl::Duration duration = absl::InfiniteDuration();
  int64_t seed = 1;
};

struct Arguments {
  // Exactly one of these is the chosen command. A local one returns the exit code.
  absl::Status (*remote)(const Arguments&, Session&) = nullptr;
  int (*local)(const Arguments&) = nullptr;

  std::string server = client::ClientOptions().address;
  std::string token;
  std::optional<client::TlsOptions> tls;
  bool plaintext = false;
  std::optional<absl::Duration> timeout;
  bool wait = false;
  bool json = false;

  // Definitions.
  std::string file;
  std::vector<std::string> with_files;
  std::string name;
  int32_t version = 0;
  bool source = false;
  bool dry_run = false;

  // Commands to instances. Their flags write straight into the command to send.
  v1::Command command;
  std::optional<int64_t> count;
  std::string task;  // An id or a name.

  // Queries.
  v1::Filter filter;
  std::optional<int64_t> limit;
  v1::WatchInstancesRequest watch;
  bool print_token = false;

  // The commands that need no server.
  std::vector<std::string> paths;
  bool strict = false;
  std::string scenario_filter;
  std::string junit_path;
  bool require_coverage = false;
  std::string completion_script;
  std::string variables_json;
  std::optional<int64_t> seed;
  bool explain = false;

  absl::Duration advance;
  BenchArguments bench;
  DemoArguments demo;
  ViewArguments view;
};

// Returns an exit code instead if it has printed help, the version or a usage error.
std::variant<Arguments, int> ParseArguments(int argc, char** argv);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_ARGUMENTS_H_
