// Writes a picture down. Users' text stays text in each of the languages.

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

// With states by number, its parts have the ids state-N, arrow-FROM-TO and branch-CHILD.
std::string ToDot(const Picture& picture);

// Has Graphviz's `dot` program lay out ToDot(). FAILED_PRECONDITION if that is not installed,
// RESOURCE_EXHAUSTED if it takes longer than `timeout`, and INTERNAL if it gives up.
absl::StatusOr<std::string> ToSvg(const Picture& picture, absl::Duration timeout,
                                  const client::Cancellation& cancellation);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DIAGRAM_FORMATS_H_
