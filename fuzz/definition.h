// What the fuzz targets for the formats of definitions share. It keeps no state.
#ifndef STATEHIVE_FUZZ_DEFINITION_H_
#define STATEHIVE_FUZZ_DEFINITION_H_

#include "absl/strings/string_view.h"

namespace statehive {

// Loads `input` as the file `path`, and if it loads, takes an instance through its whole life. A
// line "==> NAME" begins another file, which is a --with file if its name starts with "with".
void LoadAndStep(absl::string_view path, absl::string_view input);

}  // namespace statehive

#endif  // STATEHIVE_FUZZ_DEFINITION_H_
