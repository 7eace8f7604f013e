// Decides, before a tree is assembled, what those of its nodes stand for whose name alone does not
// tell: the ones that `nodes` binds, and the user's that have a built-in node's name.
#ifndef STATEHIVE_SERVER_FORMATS_NODE_MEANINGS_H_
#define STATEHIVE_SERVER_FORMATS_NODE_MEANINGS_H_

#include "server/formats/native_reader.h"
#include "server/formats/tree_element.h"

namespace statehive {

void SettleNodeMeanings(TreeLibrary& library, NativeReader& reader);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_FORMATS_NODE_MEANINGS_H_
