// Detects which version of BehaviorTree.CPP a file was written for, and rewrites version 3's
// spellings as version 4's. Version 3 never writes BTCPP_format, and in version 4 it is optional.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_VERSIONS_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_VERSIONS_H_

#include "absl/strings/string_view.h"
#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/source_set.h"

namespace statehive {

// Whether the text looks like a variable's name, and not like a number or a sentence.
bool IsPlainName(absl::string_view text);

// Guesses the version of a file with no BTCPP_format from its <root>.
bool ReadsAsVersion3(const TreeElement& root);

// Rewrites one node, whose `is_version3` must be set already. `is_declared` is whether the file has
// a BTCPP_format.
void RewriteOldSpellings(TreeElement& node, bool is_declared, SourceSet& sources,
                         Diagnostics& diagnostics);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_VERSIONS_H_
