#include "server/app/default_access.h"

#include <arpa/inet.h>
#include <spdlog/spdlog.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "os/files.h"

namespace statehive {
namespace {

// Only `localhost` and loopback addresses count, since any other name might resolve to anything.
bool IsLoopback(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr ipv4{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ipv4) == 1 &&
          ntohl(ipv4.s_addr) >> 24 == IN_LOOPBACKNET);
}

// Makes up a token if `token` is empty.
absl::Status MakeTokenFile(const std::string& path, std::string token) {
  std::array<char, 32> random{};
  Check(getentropy(random.data(), random.size()) == 0, "the system gives random bytes");
  if (token.empty()) token = absl::BytesToHexString({random.data(), random.size()});
  absl::Status written =
      WriteFileAtomically(path, [&](AppendToFile append) { return append(token + "\n"); });
  if (written.ok()) return written;
  return absl::FailedPreconditionError(
      absl::StrCat("cannot keep a token: ", written.message(), "; give --tokens"));
}

}  // namespace

absl::StatusOr<SecretFile> ChooseTokenFile(const ServerFlags& flags,
                                           const std::string& cluster_token) {
  const bool is_http_exposed = !flags.http_listen.empty() && !IsLoopback(flags.http_listen);
  const bool exposed = !IsLoopback(flags.listen) || is_http_exposed;
  if (flags.tokens.path.empty() && exposed && flags.allow_anonymous) {
    spdlog::warn("--allow-anonymous: whoever reaches {} can change anything",
                 is_http_exposed ? flags.http_listen : flags.listen);
    return flags.tokens;
  }
  if (exposed && flags.tls.certificate.path.empty()) {
    spdlog::warn("without --tls-cert, tokens and data cross the network unencrypted");
  }
  if (!flags.tokens.path.empty() || !exposed) return flags.tokens;

  const std::string path = std::filesystem::absolute(
      flags.memory_store() || flags.shared_store() ? "statehive-token"
                                                   : std::filesystem::path(flags.store) / "token");
  if (std::error_code error; flags.shared_store() || !std::filesystem::exists(path, error)) {
    if (absl::Status made = MakeTokenFile(path, cluster_token); !made.ok()) return made;
  }
  spdlog::info("clients need the token in {}", path);
  return SecretFile::Read(path);
}

}  // namespace statehive
