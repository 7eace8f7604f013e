// Reads the file of tokens. No error ever quotes the file, since any word of it may be a token.
#ifndef STATEHIVE_SERVER_ACCESS_TOKEN_FILE_H_
#define STATEHIVE_SERVER_ACCESS_TOKEN_FILE_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "engine/records/access_scope.h"

namespace statehive {

// Each role may do all that those before it may.
enum class Role : uint8_t { kRead, kWrite, kAdmin };
inline constexpr std::array<absl::string_view, 3> kRoleNames = {"read", "write", "admin"};

struct TokenLine {
  bool operator==(const TokenLine&) const = default;

  std::string secret;
  Role role = Role::kAdmin;
  std::string name;
  AccessScope scope;     // Empty for the whole server.
  int64_t max_rate = 0;  // Calls and commands a second; 0 for no limit.
};

// A line is `ROLE TOKEN [KEY=VALUE]...`, a token alone for an admin, blank, or a comment after #.
absl::StatusOr<std::vector<TokenLine>> ParseTokenFile(absl::string_view bytes);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_ACCESS_TOKEN_FILE_H_
