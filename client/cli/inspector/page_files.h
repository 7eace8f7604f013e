// Gives access to the files of page/, which the build compiles into the program.

#ifndef STATEHIVE_CLIENT_CLI_INSPECTOR_PAGE_FILES_H_
#define STATEHIVE_CLIENT_CLI_INSPECTOR_PAGE_FILES_H_

#include <optional>

#include "absl/strings/string_view.h"

namespace statehive::cli {

// Returns the content of the file, or nothing if page/ has no file of this name.
std::optional<absl::string_view> FindPageFile(absl::string_view name);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_INSPECTOR_PAGE_FILES_H_
