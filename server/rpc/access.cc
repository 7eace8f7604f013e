#include "server/rpc/access.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace statehive {
namespace {

constexpr size_t kMinTokenBytes = 16;
constexpr std::array<absl::string_view, 3> kRoleNames = {"read", "write", "admin"};

Role RoleNeededFor(absl::string_view method) {
  static constexpr std::pair<absl::string_view, Role> kBelowAdmin[] = {
      {"SendEvent", Role::kWrite},        {"CreateInstance", Role::kWrite},
      {"ApplyCommands", Role::kWrite},    {"StreamCommands", Role::kWrite},
      {"BroadcastCommand", Role::kWrite}, {"GetInstance", Role::kRead},
      {"ListInstances", Role::kRead},     {"CountInstances", Role::kRead},
      {"WatchInstances", Role::kRead},    {"GetDefinition", Role::kRead},
      {"ListDefinitions", Role::kRead},   {"GetStats", Role::kRead},
      {"GetCluster", Role::kRead},        {"WaitInstance", Role::kRead},
      {"StreamTasks", Role::kWrite},      {"PullChanges", Role::kWrite},
      {"ListSubscriptions", Role::kRead}, {"ReadHistory", Role::kRead},
      {"ExplainChange", Role::kRead},     {"ExportInstances", Role::kRead}};
  for (const auto& [name, role] : kBelowAdmin) {
    if (name == method) return role;
  }
  return Role::kAdmin;
}

}  // namespace

bool IsSameSecret(absl::string_view secret, absl::string_view guess) {
  return secret.size() == guess.size() &&
         CRYPTO_memcmp(secret.data(), guess.data(), secret.size()) == 0;
}

absl::StatusOr<Access> Access::FromTokens(absl::string_view lines) {
  Access access;
  int number = 0;
  const std::string text =
      absl::StrReplaceAll(absl::StripPrefix(lines, "\xef\xbb\xbf"), {{"\r\n", "\n"}, {"\r", "\n"}});
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    words.erase(std::ranges::find(words, '#', [](absl::string_view word) { return word.front(); }),
                words.end());
    if (words.empty()) continue;
    const auto* role = std::ranges::find(kRoleNames, words.size() == 1 ? "admin" : words.front());
    const absl::string_view secret = words.back();
    if (words.size() > 2 || role == kRoleNames.end() || secret.size() < kMinTokenBytes ||
        !std::ranges::all_of(secret, absl::ascii_isgraph)) {
      return absl::InvalidArgumentError(
          absl::StrCat("line ", number, " is not read, write or admin, then a token of at least ",
                       kMinTokenBytes, " ASCII characters"));
    }
    if (std::ranges::count(access.tokens_, secret, &Token::secret) > 0) {
      return absl::InvalidArgumentError(absl::StrCat("line ", number, " repeats a token"));
    }
    access.tokens_.push_back({std::string(secret), static_cast<Role>(role - kRoleNames.begin())});
  }
  if (access.is_open()) return absl::InvalidArgumentError("the file holds no token");
  return access;
}

absl::Status Access::Check(absl::string_view method, absl::string_view authorization) const {
  if (is_open()) return absl::OkStatus();
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token: send the header `authorization: Bearer TOKEN`, or give the "
        "command line --token-file");
  }
  const absl::string_view guess = absl::StripAsciiWhitespace(authorization.substr(kScheme.size()));
  std::optional<Role> role;
  for (const Token& token : tokens_) {
    if (IsSameSecret(token.secret, guess)) role = token.role;
  }
  if (!role.has_value()) return absl::UnauthenticatedError("this server does not know that token");
  const Role needed = RoleNeededFor(method);
  if (*role >= needed) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat(method, " needs the role ", kRoleNames[static_cast<int>(needed)],
                   ", and this token has ", kRoleNames[static_cast<int>(*role)]));
}

}  // namespace statehive
