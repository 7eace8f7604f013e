// The tokens that clients hold to go on with a list or a watch: some bytes and their hash, in base
// 64. The hash keeps a mistyped token from being taken for another.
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
