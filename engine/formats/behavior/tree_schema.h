// Checks the XML of BehaviorTree.CPP that surrounds the nodes: <root>, <include> and node models.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_SCHEMA_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_SCHEMA_H_

#include "engine/formats/behavior/tree_element.h"

namespace statehive {

// Warns of each element and attribute that is neither read nor known to be an editor's.
void WarnOfUnknownMarkup(const TreeElement& root, Diagnostics& diagnostics);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_SCHEMA_H_
