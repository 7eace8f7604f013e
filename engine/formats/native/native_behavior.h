// Reads the `behaviorTree` of a native file, and its `subtrees`.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_BEHAVIOR_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_BEHAVIOR_H_

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

// The top-level keys of a behavior tree's file, besides those that every file may have.
NativeReader::Keys BehaviorFileKeys();

// The result points into `root`.
TreeLibrary ReadNativeTrees(NativeReader& reader, const DocumentNode& root);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_NATIVE_BEHAVIOR_H_
