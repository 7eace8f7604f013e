// Reads `contextTypes` and `events`, which any kind of native file may have.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_TYPES_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_TYPES_H_

#include "engine/formats/native/native_reader.h"

namespace statehive {

// Call it after the bindings are applied, and before any code is read. It declares each typed
// variable that `context` lacks.
void ReadTypes(NativeReader& reader, const DocumentNode& root);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_TYPES_H_
