// Draws the run of a scenario, such as a counterexample of `statehive verify`, as a chain of boxes.
#ifndef STATEHIVE_CLIENT_CLI_DIAGRAM_TRACE_H_
#define STATEHIVE_CLIENT_CLI_DIAGRAM_TRACE_H_

#include "client/cli/diagram/picture.h"
#include "client/cli/scenario/scenario_file.h"

namespace statehive::cli {

// Of the file's first scenario, up to its first step that fails.
absl::StatusOr<Picture> PictureOfScenario(const SourceFile& file, bool sideways);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DIAGRAM_TRACE_H_
