// Makes the nodes of a behavior tree from its elements, with each use of a subtree written out.
#ifndef STATEHIVE_SERVER_FORMATS_BEHAVIOR_ASSEMBLER_H_
#define STATEHIVE_SERVER_FORMATS_BEHAVIOR_ASSEMBLER_H_

#include "server/behavior/behavior_tree.h"
#include "server/formats/native_reader.h"
#include "server/formats/tree_element.h"

namespace statehive {

// `task` is where the tree is embedded, or null for a whole definition, whose leaves then become
// the states. The result is usable only if there is no error in the builder's diagnostics.
BehaviorTree AssembleBehaviorTree(TreeLibrary library, NativeReader& reader, const NodeUse* task);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_FORMATS_BEHAVIOR_ASSEMBLER_H_
