// Merges the files that a definition lists under `imports` into its own document, so that the
// readers find the shared parts as if they were written there.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_IMPORTS_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_IMPORTS_H_

#include "engine/formats/native/native_reader.h"

namespace statehive {

// Where names clash, a file wins over its imports, and a later import over an earlier one.
void MergeImports(NativeReader& reader, DocumentNode& root);

// Merges the `contextTypes` and `events` of a --with file, which win over those of `root`.
void MergeTypes(NativeReader& reader, const NativeFile& with_file, DocumentNode& root);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_IMPORTS_H_
