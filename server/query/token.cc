#include "server/query/token.h"

#include <xxhash.h>

#include "absl/strings/escaping.h"
#include "engine/value/bytes.h"

namespace statehive {

std::string EncodeToken(absl::string_view bytes) {
  ByteWriter out;
  out.Raw(bytes);
  out.Word(XXH3_64bits(bytes.data(), bytes.size()));
  return absl::WebSafeBase64Escape(out.view());
}

std::optional<std::string> DecodeToken(absl::string_view token) {
  std::string bytes;
  if (!absl::WebSafeBase64Unescape(token, &bytes) || bytes.size() < sizeof(uint64_t))
    return std::nullopt;
  const size_t size = bytes.size() - sizeof(uint64_t);
  if (ByteReader(absl::string_view(bytes).substr(size)).Word() != XXH3_64bits(bytes.data(), size))
    return std::nullopt;
  bytes.resize(size);
  return bytes;
}

}  // namespace statehive
