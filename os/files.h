// Reads and writes whole files. Thread-safe.
#ifndef STATEHIVE_OS_FILES_H_
#define STATEHIVE_OS_FILES_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace statehive {

// INVALID_ARGUMENT, with the path and the cause, if the file cannot be read or is larger than
// `max_megabytes`. Pipes and devices work too.
absl::StatusOr<std::string> ReadFile(const std::string& path, uint32_t max_megabytes = UINT32_MAX);

using AppendToFile = absl::FunctionRef<absl::Status(absl::string_view)>;

// Writes the content that `produce` appends, so that `path` never holds a part of it, even after a
// power cut. After an error, what was at `path` is unchanged. Only its owner can read the file.
absl::Status WriteFileAtomically(const std::string& path,
                                 absl::FunctionRef<absl::Status(AppendToFile)> produce);

}  // namespace statehive

#endif  // STATEHIVE_OS_FILES_H_
