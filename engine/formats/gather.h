// Finds the files that a definition includes or embeds, for the programs that read it from disk.
#ifndef STATEHIVE_ENGINE_FORMATS_GATHER_H_
#define STATEHIVE_ENGINE_FORMATS_GATHER_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/formats/loader.h"

namespace statehive {

// Appends to `source.files` whatever its files name, directly or not, with a suffix that it may
// have. One that `read` cannot give is left out, and loading then says where it was named.
void GatherFiles(DefinitionSource& source,
                 absl::FunctionRef<absl::StatusOr<std::string>(const std::string& path)> read);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_GATHER_H_
