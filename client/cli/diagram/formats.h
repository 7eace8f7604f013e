// Writes a Picture as Mermaid, DOT or SVG. Users' text is escaped, so it is never read as markup.

#ifndef STATEHIVE_CLIENT_CLI_DIAGRAM_FORMATS_H_
#define STATEHIVE_CLIENT_CLI_DIAGRAM_FORMATS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cli/diagram/picture.h"
#include "client/lib/cancellation.h"

namespace statehive::cli {

// A state diagram for a statechart, and a flowchart for a tree.
std::string ToMermaid(const Picture& picture);

// The elements have the ids state-N, arrow-FROM-TO and branch-CHILD, from the states' numbers.
std::string ToDot(const Picture& picture);

// Runs Graphviz's `dot` program on ToDot(). FAILED_PRECONDITION if `dot` is not installed,
// RESOURCE_EXHAUSTED if it takes longer than `timeout`, and INTERNAL if it fails.
absl::StatusOr<std::string> ToSvg(const Picture& picture, absl::Duration timeout,
                                  const client::Cancellation& cancellation);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DIAGRAM_FORMATS_H_
