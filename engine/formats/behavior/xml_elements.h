// Parses one XML file of BehaviorTree.CPP into TreeElements, without interpreting them.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_XML_ELEMENTS_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_XML_ELEMENTS_H_

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/loader.h"

namespace statehive {

// Returns the root element. Each element's `type` is its tag. Locations point into `file`.
TreeElement ReadTreeElements(const SourceFile& file, Diagnostics& diagnostics);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_XML_ELEMENTS_H_
