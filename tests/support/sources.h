// Definitions for tests, and what the loader says of them.
#ifndef STATEHIVE_TESTS_SUPPORT_SOURCES_H_
#define STATEHIVE_TESTS_SUPPORT_SOURCES_H_

#include <string>

#include "absl/strings/string_view.h"
#include "engine/formats/loader.h"

namespace statehive {

// Its file is called test.yaml, and the text may be indented as a whole.
DefinitionSource Yaml(absl::string_view text);
// `path` is from examples/.
DefinitionSource Example(absl::string_view path);

// A line for each; empty when there are none.
std::string LoadErrors(const DefinitionSource& source, const NodeRegistry& nodes = {});
std::string LoadWarnings(const DefinitionSource& source);

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SUPPORT_SOURCES_H_
