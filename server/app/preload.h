// Loads the definitions of the --definitions folder, once, at startup. It keeps no state.
#ifndef STATEHIVE_SERVER_APP_PRELOAD_H_
#define STATEHIVE_SERVER_APP_PRELOAD_H_

#include <string>

#include "absl/status/status.h"
#include "server/hive/hive.h"

namespace statehive {

// Makes a new version of each file whose content is new. If any is broken, it stores none.
absl::Status PreloadDefinitions(Hive& hive, const std::string& folder);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_APP_PRELOAD_H_
