// Decides what ambiguous nodes mean, before a tree is assembled: nodes that `nodes` binds, and a
// user's nodes that share a name with a built-in one.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_NODE_MEANINGS_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_NODE_MEANINGS_H_

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

void SettleNodeMeanings(TreeLibrary& library, NativeReader& reader);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_NODE_MEANINGS_H_
