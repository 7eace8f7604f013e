// Reads the keys that are about time: a task's retries, and a definition's zone and its rules for
// downtime.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_TIMING_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_TIMING_H_

#include "engine/formats/native/native_reader.h"

namespace statehive {

// Reads `retry` and `attemptTimeout`.
void ReadAttempts(NativeReader& reader, const DocumentNode& map, Task& task);

// Reads `timezone`, `maxLateness` and `outageGrace`. Call it once the variables are declared.
void ReadTimeRules(NativeReader& reader, const DocumentNode& root);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_TIMING_H_
