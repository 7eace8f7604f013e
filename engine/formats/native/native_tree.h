// Reads a state tree, expanding each link into a copy of its subtree.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_TREE_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_TREE_H_

#include "engine/formats/native/native_reader.h"
#include "engine/statetree/tree.h"

namespace statehive {

// The keys at the top of a file that belong to its tree.
NativeReader::Keys TreeFileKeys();
Tree ReadTree(NativeReader& reader, const DocumentNode& root);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_TREE_H_
