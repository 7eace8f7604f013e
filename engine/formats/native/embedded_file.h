// Loads the file that a task names with `file:`, and embeds it in the machine that has the task.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_EMBEDDED_FILE_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_EMBEDDED_FILE_H_

#include <optional>

#include "engine/formats/native/native_reader.h"

namespace statehive {

// `path` is the value of `file`. Returns null only after reporting an error.
Task* EmbedFile(NativeReader& reader, const DocumentNode& path, const NodeUse& use,
                std::optional<Delay> timeout);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_EMBEDDED_FILE_H_
