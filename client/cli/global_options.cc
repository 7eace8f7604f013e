#include "client/cli/global_options.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace statehive::cli {
namespace {

// Drops the byte order mark and the line break that an editor may have added.
std::string TrimToken(absl::string_view text) {
  return std::string(absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xef\xbb\xbf")));
}

void AddTokenFlags(const CommandSpec& program, GlobalOptions& options) {
  if (const char* token = std::getenv("STATEHIVE_TOKEN")) options.token = TrimToken(token);
  const auto set_token = [&options](const std::string& text) {
    options.token = TrimToken(text);
    if (std::ranges::none_of(options.token, absl::ascii_isspace)) return absl::OkStatus();
    return absl::InvalidArgumentError("the file must hold one token and nothing else");
  };
  program.File("--token-file", "Holds the token. Default: the variable STATEHIVE_TOKEN", set_token)
      .Environment("STATEHIVE_TOKEN_FILE");
  program.Switch("--plaintext", "Send the token without TLS, even off loopback", options.plaintext)
      .Environment("STATEHIVE_PLAINTEXT");
}

void AddTlsFlags(const CommandSpec& program, GlobalOptions& options) {
  using client::TlsOptions;
  // Any of these flags turns TLS on.
  const auto tls = [&options]() -> TlsOptions& {
    return options.tls.has_value() ? *options.tls : options.tls.emplace();
  };
  const auto store_in = [tls](std::string TlsOptions::* field) {
    return [tls, field](const std::string& pem) {
      tls().*field = pem;
      return absl::OkStatus();
    };
  };
  program.Switch("--tls", "Use TLS, trusting the system's authorities", [tls] { tls(); });
  program.File("--ca", "Use TLS, trusting this PEM certificate", store_in(&TlsOptions::authorities))
      .Environment("STATEHIVE_CA");
  const Flag certificate = program.File("--client-cert", "For a server with mutual TLS",
                                        store_in(&TlsOptions::certificate));
  const Flag key = program.File("--client-key", "Its private key", store_in(&TlsOptions::key));
  certificate.Environment("STATEHIVE_CLIENT_CERT").Needs(key);
  key.Environment("STATEHIVE_CLIENT_KEY").Needs(certificate);
}

}  // namespace

void AddGlobalFlags(const CommandSpec& program, GlobalOptions& options) {
  program.Text("--server", "Default " + options.server, options.server)
      .ValueName("HOST:PORT")
      .Environment("STATEHIVE_SERVER");
  program.Switch("--json", "Print one JSON object a line", options.json);
  program.Duration("--timeout", "Give up on a call, retries included, after this (default 30s)",
                   [&options](absl::Duration timeout) { options.timeout = timeout; });
  program.Switch("--wait", "Wait for a server that is still starting", options.wait);
  AddTokenFlags(program, options);
  AddTlsFlags(program, options);
}

}  // namespace statehive::cli
