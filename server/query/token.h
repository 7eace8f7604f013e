// The tokens with which clients continue a list or a watch: some bytes and their hash, in base 64.
// The hash catches a mistyped token. These functions keep no state.
#ifndef STATEHIVE_SERVER_QUERY_TOKEN_H_
#define STATEHIVE_SERVER_QUERY_TOKEN_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace statehive {

std::string EncodeToken(absl::string_view bytes);
// Nothing if EncodeToken did not make it.
std::optional<std::string> DecodeToken(absl::string_view token);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_QUERY_TOKEN_H_
