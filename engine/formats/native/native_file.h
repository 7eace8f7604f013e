// Compiles a native file: reads the top-level keys that every machine may have, then calls the
// reader for its kind of machine.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_FILE_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_FILE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/loader.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

// The result's name is empty if the file gives none. For an XML behavior tree, pass its path with
// an empty `root`.
absl::StatusOr<LoadedDefinition> CompileNative(NativeFile main_file,
                                               const std::vector<NativeFile>& with_files,
                                               SourceSet& sources, const NodeRegistry& nodes);

// Returns whether `root` is a map. Reports each key that is neither in `keys` nor common to all
// files.
bool CheckFileKeys(NativeReader& reader, const DocumentNode& root, NativeReader::Keys keys);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_FILE_H_
