// The top level of a native file: what any kind of machine may have, and which kind this is.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_FILE_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_FILE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/loader.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

// The name is empty when the file gives none. An XML file stands here as a native one that is
// empty but for its tree.
absl::StatusOr<LoadedDefinition> CompileNative(NativeFile main_file,
                                               const std::vector<NativeFile>& with_files,
                                               SourceSet& sources, const NodeRegistry& nodes);

// Whether `root` is a map. It may have `keys`, and those of any file.
bool CheckFileKeys(NativeReader& reader, const DocumentNode& root, NativeReader::Keys keys);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_FILE_H_
