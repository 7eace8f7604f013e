// Makes the nodes of a behavior tree from its elements, with each use of a subtree written out.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_BEHAVIOR_ASSEMBLER_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_BEHAVIOR_ASSEMBLER_H_

#include "engine/behavior/behavior_tree.h"
#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

// `task` is where the tree is embedded, or null for a whole definition, whose leaves then become
// the states. The result is usable only if there is no error in the builder's diagnostics.
BehaviorTree AssembleBehaviorTree(TreeLibrary library, NativeReader& reader, const NodeUse* task);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_BEHAVIOR_ASSEMBLER_H_
