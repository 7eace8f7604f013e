// Who may call what. No error or log line ever holds a token.
//
// An Access does not change once made, so threads can share it.
#ifndef STATEHIVE_SERVER_RPC_ACCESS_H_
#define STATEHIVE_SERVER_RPC_ACCESS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace statehive {

// Each role may do all that those before it may.
enum class Role : uint8_t { kRead, kWrite, kAdmin };

// Compares in constant time, so that timing does not show how much of a guess is right. `secret`
// must not be empty.
bool IsSameSecret(absl::string_view secret, absl::string_view guess);

class Access {
 public:
  // Lets anyone do anything.
  Access() = default;
  // A line is `ROLE TOKEN`, a token alone for an admin, blank, or a comment after #.
  static absl::StatusOr<Access> FromTokens(absl::string_view lines);

  bool is_open() const { return tokens_.empty(); }
  // `authorization` is the call's header of that name, or empty. A method that nobody has given a
  // lower role needs an admin, so that a new one cannot be left open by mistake.
  absl::Status Check(absl::string_view method, absl::string_view authorization) const;

 private:
  struct Token {
    std::string secret;
    Role role;
  };

  std::vector<Token> tokens_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_ACCESS_H_
