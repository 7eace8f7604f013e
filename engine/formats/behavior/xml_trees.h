// Reads the XML of BehaviorTree.CPP: trees, includes and node models.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_XML_TREES_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_XML_TREES_H_

#include <optional>
#include <string>
#include <vector>

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/source_set.h"

namespace statehive {

// Reads `file`, the files that it includes, and the XML --with files. Returns nullopt after an
// error.
std::optional<TreeLibrary> ReadXmlTrees(const SourceFile& file, SourceSet& sources,
                                        Diagnostics& diagnostics);

// The paths that `file` includes, as written.
std::vector<std::string> XmlIncludes(const SourceFile& file);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_XML_TREES_H_
