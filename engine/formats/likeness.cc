#include "engine/formats/likeness.h"

#include <utility>

#include "absl/hash/hash.h"

namespace statehive {
namespace {

bool IsLabel(absl::string_view key) {
  return key == "name" || key == "id" || key == "meta" || key == "description";
}

uint64_t HashOfValue(const DocumentNode& node) {
  uint64_t hash = absl::HashOf(node.text);
  for (const DocumentNode& child : node.children) {
    hash = node.kind == DocumentNode::Kind::kMap
               ? hash + absl::HashOf(child.key, HashOfValue(child))
               : absl::HashOf(hash, HashOfValue(child));
  }
  return hash;
}

// Whether the key says when or where a part applies, as opposed to what the part does.
bool IsTrigger(absl::string_view key) {
  return key == "with" || key == "without" || key == "withAny" || key == "state" || key == "on" ||
         key == "event" || key == "file" || key == "output";
}

}  // namespace

Identity IdentityOf(const DocumentNode& map, int state, std::string key, std::string family,
                    std::string name) {
  Identity identity{state, std::move(key), std::move(family), std::move(name)};
  for (const DocumentNode& entry : map.children) {
    if (IsLabel(entry.key)) continue;
    const uint64_t hash = absl::HashOf(entry.key, HashOfValue(entry));
    identity.content += hash;
    identity.shape += IsTrigger(entry.key) ? hash : absl::HashOf(entry.key);
  }
  return identity;
}

uint64_t HashOfOwnText(const TreeElement& element) {
  uint64_t hash = absl::HashOf(element.type);
  if (element.shorthand != nullptr)
    return hash + IdentityOf(*element.shorthand, kRoot, "", "").content;
  for (const TreeAttribute& port : element.attributes) {
    if (port.name == "name" || port.name == "_description") continue;
    hash +=
        absl::HashOf(port.name, port.text,
                     port.text.empty() && port.native != nullptr ? HashOfValue(*port.native) : 0);
  }
  return hash;
}

}  // namespace statehive
