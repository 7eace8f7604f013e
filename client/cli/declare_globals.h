// The flags that every command takes: where the server is, and how to be let in.

#ifndef STATEHIVE_CLIENT_CLI_DECLARE_GLOBALS_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_GLOBALS_H_

#include <algorithm>
#include <cstdlib>

#include "absl/strings/strip.h"
#include "client/cli/command_line.h"

namespace statehive::cli {

inline void DeclareCredentials(CommandLine& cli, const Flags& flags) {
  const auto set_token = [&cli](absl::string_view text) {
    cli.arguments.token =
        std::string(absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xef\xbb\xbf")));
  };
  if (const char* token = std::getenv("STATEHIVE_TOKEN")) set_token(token);
  flags
      .File("--token-file", "Holds the token. Default: the variable STATEHIVE_TOKEN",
            [=, &cli](auto& text) {
              set_token(text);
              if (std::ranges::any_of(cli.arguments.token, absl::ascii_isspace)) {
                throw CLI::ValidationError("--token-file",
                                           "the file must hold one token and nothing else");
              }
            })
      ->envname("STATEHIVE_TOKEN_FILE");
  flags
      .Switch("--plaintext", "Send the token without TLS, even off loopback",
              cli.arguments.plaintext)
      ->envname("STATEHIVE_PLAINTEXT");
  const auto tls = [&cli]() -> client::TlsOptions& {
    return cli.arguments.tls.has_value() ? *cli.arguments.tls : cli.arguments.tls.emplace();
  };
  flags.Switch("--tls", "Use TLS, trusting the system's authorities", [=] { tls(); });
  flags
      .File("--ca", "Use TLS, trusting this PEM certificate",
            [=](auto& pem) { tls().authorities = pem; })
      ->envname("STATEHIVE_CA");
  CLI::Option* certificate = flags
                                 .File("--client-cert", "For a server with mutual TLS",
                                       [=](auto& pem) { tls().certificate = pem; })
                                 ->envname("STATEHIVE_CLIENT_CERT");
  certificate->needs(
      flags.File("--client-key", "Its private key", [=](auto& pem) { tls().key = pem; })
          ->envname("STATEHIVE_CLIENT_KEY")
          ->needs(certificate));
}

inline void DeclareGlobalFlags(CommandLine& cli) {
  cli.app.fallthrough()->require_subcommand(0, 1);
  cli.app.set_version_flag("--version", "statehive " STATEHIVE_VERSION, "Print the version");
  cli.app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  const Flags flags(&cli.app);
  flags.Text("--server", "Default " + cli.arguments.server, cli.arguments.server)
      ->type_name("HOST:PORT")
      ->envname("STATEHIVE_SERVER");
  flags.Switch("--json", "Print one JSON object a line", cli.arguments.json);
  flags.Duration("--timeout", "Give up on a call, retries included, after this (default 30s)",
                 [&cli](auto timeout) { cli.arguments.timeout = timeout; });
  flags.Switch("--wait", "Wait for a server that is still starting", cli.arguments.wait);
  DeclareCredentials(cli, flags);
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_GLOBALS_H_
