// Hashes of what is written in a file, from which loaders make an Identity.
#ifndef STATEHIVE_ENGINE_FORMATS_LIKENESS_H_
#define STATEHIVE_ENGINE_FORMATS_LIKENESS_H_

#include <cstdint>
#include <string>

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/document/document.h"
#include "engine/row/identity.h"

namespace statehive {

// Of what a map describes. Its name, its notes and the order of its keys do not count.
Identity IdentityOf(const DocumentNode& map, int state, std::string key, std::string family,
                    std::string name = "");

// Of a node of a behavior tree without its name or its children.
uint64_t HashOfOwnText(const TreeElement& element);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_LIKENESS_H_
