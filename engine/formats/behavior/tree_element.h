// The parsed form of a behavior tree, which both the XML reader and the native reader produce.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_ELEMENT_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_ELEMENT_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "engine/base/diagnostics.h"
#include "engine/formats/document/document.h"

namespace statehive {

inline constexpr int kMaxTreeDepth = 128;
inline constexpr char kSubtreeType[] = "SubTree";

// What the author has declared a node to be.
enum class NodeRole : uint8_t { kUndeclared, kAction, kCondition, kParent };

struct NodeBinding;

struct TreeAttribute {
  std::string name;
  std::string text;
  Location location;
  const DocumentNode* native = nullptr;  // Null in XML, and in a binding.
  bool is_expression = false;            // In a binding: `text` computes the value.
};

struct TreeElement {
  const TreeAttribute* Find(absl::string_view name) const {
    const auto found = std::ranges::find_if(
        attributes, [&](const TreeAttribute& attribute) { return attribute.name == name; });
    return found == attributes.end() ? nullptr : &*found;
  }
  // Empty when there is no such attribute.
  std::string Text(absl::string_view name) const {
    const TreeAttribute* attribute = Find(name);
    return attribute == nullptr ? "" : attribute->text;
  }

  std::string type;
  Location location;
  NodeRole role = NodeRole::kUndeclared;
  std::vector<TreeAttribute> attributes;
  std::vector<TreeElement> children;
  // For a native leaf such as `{task: …}` or `{if: …}`, whose type is then that key.
  const DocumentNode* shorthand = nullptr;
  const NodeBinding* binding = nullptr;
  std::string own_type;  // As written, when a binding has made `type` a built-in one.
  bool is_own = false;   // A user's leaf that has the name of a built-in node.
  bool is_version3 = false;
  bool runs_once = false;  // See BehaviorNode::runs_once.
};

// An entry of the `nodes` binding, which says what a user's node stands for.
struct NodeBinding {
  enum class Kind : uint8_t { kTask, kInstant, kCondition, kBuiltIn, kIf, kDo };

  Kind kind = Kind::kTask;
  std::string text;  // The built-in node's name, or the code.
  Location location;
  std::vector<TreeAttribute> ports;  // Passed to the built-in node.
};

struct TreeBindings {
  absl::btree_map<std::string, std::shared_ptr<const NodeBinding>> nodes;
  std::string main;
  Location main_location;
};

// An entry of a TreeNodesModel.
struct NodeModel {
  struct Port {
    bool is_input = true;
    bool is_output = false;
    bool is_text = false;
    std::string fallback;
  };

  NodeRole role = NodeRole::kUndeclared;
  absl::btree_map<std::string, Port> ports;
};

struct TreeLibrary {
  TreeElement main;
  std::string main_name;                            // Empty in a native file.
  absl::btree_map<std::string, TreeElement> trees;  // The root node of each, by name.
  absl::btree_map<std::string, NodeModel> models;
  absl::btree_set<std::string> read_names;  // Variables that XML ports name in braces.
  // Names that the XML may set in another way: with `:=`, as a subtree's port, or as a port's text.
  absl::btree_set<std::string> given_names;
  bool repeat = false;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_ELEMENT_H_
