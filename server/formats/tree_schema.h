// Which elements and attributes the XML of BehaviorTree.CPP has around its nodes.
#ifndef STATEHIVE_SERVER_FORMATS_TREE_SCHEMA_H_
#define STATEHIVE_SERVER_FORMATS_TREE_SCHEMA_H_

#include "server/formats/tree_element.h"

namespace statehive {

// Warns of those that are neither read nor known to be an editor's.
void WarnOfUnknownMarkup(const TreeElement& root, Diagnostics& diagnostics);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_FORMATS_TREE_SCHEMA_H_
