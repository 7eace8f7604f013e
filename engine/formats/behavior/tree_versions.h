// Tells which version of BehaviorTree.CPP a file was written for, and rewrites version 3's
// spellings as version 4's. Version 3 never writes BTCPP_format, and version 4 does not insist.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_VERSIONS_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_VERSIONS_H_

#include "absl/strings/string_view.h"
#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/source_set.h"

namespace statehive {

// Whether the text looks like a variable's name, and not like a number or a sentence.
bool IsPlainName(absl::string_view text);

// For the <root> of a file with no BTCPP_format.
bool ReadsAsVersion3(const TreeElement& root);

// Of one node, whose `is_version3` is set. `is_declared` tells whether the file names its version.
void RewriteOldSpellings(TreeElement& node, bool is_declared, SourceSet& sources,
                         Diagnostics& diagnostics);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_VERSIONS_H_
