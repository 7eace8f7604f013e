// Parses sizes in bytes from flags and files.
#ifndef STATEHIVE_ENGINE_BASE_BYTE_SIZE_H_
#define STATEHIVE_ENGINE_BASE_BYTE_SIZE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace statehive {

// Reads `512MiB`, `2GB` and the like.
absl::StatusOr<uint64_t> ParseByteSize(absl::string_view text);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BASE_BYTE_SIZE_H_
