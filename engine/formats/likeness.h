// Hashes what is written in a file. Loaders put the hashes in an Identity, which a migration uses
// to match the parts of two versions.
#ifndef STATEHIVE_ENGINE_FORMATS_LIKENESS_H_
#define STATEHIVE_ENGINE_FORMATS_LIKENESS_H_

#include <cstdint>
#include <string>

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/document/document.h"
#include "engine/row/identity.h"

namespace statehive {

// Returns the identity of the part that `map` describes. Its name, its notes and the order of its
// keys do not affect the hashes.
Identity IdentityOf(const DocumentNode& map, int state, std::string key, std::string family,
                    std::string name = "");

// Hashes a behavior tree's node, leaving out its name and its children.
uint64_t HashOfOwnText(const TreeElement& element);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_LIKENESS_H_
