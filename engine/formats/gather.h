// Finds the files that a definition includes or embeds, for the programs that read it from disk.
#ifndef STATEHIVE_ENGINE_FORMATS_GATHER_H_
#define STATEHIVE_ENGINE_FORMATS_GATHER_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/formats/loader.h"

namespace statehive {

// Appends to `source.files` every file that they name, directly or not, if its suffix is allowed.
// Skips a file that `read` fails on; loading then reports where it was named.
void GatherFiles(DefinitionSource& source,
                 absl::FunctionRef<absl::StatusOr<std::string>(const std::string& path)> read);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_GATHER_H_
