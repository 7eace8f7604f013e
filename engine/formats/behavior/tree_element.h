// Behavior trees as they are written, in a form that XML and native files are both read into.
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
  bool is_own = false;   // A leaf of the user's, though a built-in node has its name.
  bool is_version3 = false;
  bool runs_once = false;  // As in BehaviorNode.
};

// An entry of `nodes`: what a node of the project's own stands for.
struct NodeBinding {
  enum class Kind : uint8_t { kTask, kInstant, kCondition, kBuiltIn, kIf, kDo };

  Kind kind = Kind::kTask;
  std::string text;  // The built-in node's name, or the code.
  Location location;
  std::vector<TreeAttribute> ports;  // Of the built-in node.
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
  absl::btree_set<std::string> read_names;  // Of the variables that ports of XML name in braces.
  // Of those that it gives a value in another way: by `:=`, as a subtree's port, or as a port's
  // text.
  absl::btree_set<std::string> given_names;
  bool repeat = false;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_TREE_ELEMENT_H_
