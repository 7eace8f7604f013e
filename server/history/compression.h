// Zstandard, for archived history and backlogs. These functions keep no state.
#ifndef STATEHIVE_SERVER_HISTORY_COMPRESSION_H_
#define STATEHIVE_SERVER_HISTORY_COMPRESSION_H_

#include <zstd.h>

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace statehive {

inline std::string Compress(absl::string_view bytes) {
  constexpr int kLevel = 3;
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), kLevel));
  return packed;
}

// Nothing if it is damaged.
inline std::optional<std::string> Decompress(absl::string_view packed) {
  constexpr size_t kMaxBytes = 256 << 20;
  const size_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > kMaxBytes) return std::nullopt;
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, packed.data(), packed.size()) != size)
    return std::nullopt;
  return bytes;
}

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HISTORY_COMPRESSION_H_
