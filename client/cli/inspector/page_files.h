// The files of page/, which the build puts into the program.

#ifndef STATEHIVE_CLIENT_CLI_INSPECTOR_PAGE_FILES_H_
#define STATEHIVE_CLIENT_CLI_INSPECTOR_PAGE_FILES_H_

#include <optional>

#include "absl/strings/string_view.h"

namespace statehive::cli {

// What the file of this name holds.
std::optional<absl::string_view> FindPageFile(absl::string_view name);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_INSPECTOR_PAGE_FILES_H_
