// Which elements and attributes the XML of BehaviorTree.CPP has around its nodes.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_SCHEMA_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_SCHEMA_H_

#include "engine/formats/behavior/tree_element.h"

namespace statehive {

// Warns of those that are neither read nor known to be an editor's.
void WarnOfUnknownMarkup(const TreeElement& root, Diagnostics& diagnostics);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_SCHEMA_H_
