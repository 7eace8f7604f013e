// Builds the runnable nodes of a behavior tree from its elements, expanding each use of a subtree.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_BEHAVIOR_ASSEMBLER_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_BEHAVIOR_ASSEMBLER_H_

#include "engine/behavior/behavior_tree.h"
#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

// `task` is the task that embeds the tree. It is null if the tree is the whole definition, and the
// tree's leaves then become the machine's states. Use the result only if the builder has no errors.
BehaviorTree AssembleBehaviorTree(TreeLibrary library, NativeReader& reader, const NodeUse* task);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_BEHAVIOR_ASSEMBLER_H_
