// Decides, before a tree is assembled, what those of its nodes stand for whose name alone does not
// tell: the ones that `nodes` binds, and the user's that have a built-in node's name.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_NODE_MEANINGS_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_NODE_MEANINGS_H_

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

void SettleNodeMeanings(TreeLibrary& library, NativeReader& reader);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_NODE_MEANINGS_H_
