// Reads `tagRules` and `systems`, which any kind of native file may have.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_SYSTEMS_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_SYSTEMS_H_

#include "engine/formats/native/native_reader.h"

namespace statehive {

// Call it after the machine has been read, since systems name its states.
void ReadSystems(NativeReader& reader, const DocumentNode& root);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_SYSTEMS_H_
