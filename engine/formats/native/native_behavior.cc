#include "engine/formats/native/native_behavior.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/behavior/built_in_nodes.h"
#include "engine/formats/behavior/element_ports.h"
#include "engine/formats/source_set.h"

namespace statehive {
namespace {

// The short forms of leaves, which look as they do in other kinds of machine. Each lists the keys
// that it takes.
const absl::btree_map<std::string, NativeReader::Keys> kShorthands = {
    {"task", NativeReader::TaskKeysWith({"task", "file"})},
    {"file", NativeReader::TaskKeysWith({"file", "task"})},
    {"if", {"if", "guard"}},
    {"guard", {"guard", "if"}},
    {"do", {"do", "actions"}},
    {"actions", {"actions", "do"}},
    {"wait", {"wait"}},
};

class NativeBehaviorReader {
 public:
  explicit NativeBehaviorReader(NativeReader& reader) : reader_(reader) {}

  TreeLibrary Read(const DocumentNode& root) {
    const absl::Span<const DocumentNode> subtrees = reader_.Entries(root.Find("subtrees"));
    const NodeRegistry& registry = reader_.builder().registry();
    types_.emplace_back(kSubtreeType);
    for (const auto& [name, type] : BuiltInNodes()) types_.push_back(name);
    for (const auto& [name, make] : registry.controls) types_.push_back(name);
    for (const auto& [name, make] : registry.decorators) types_.push_back(name);
    for (const auto& [name, binding] : reader_.sources().tree_bindings.nodes)
      types_.push_back(name);

    TreeLibrary library{.main = ReadNode(*root.Find("behaviorTree")),
                        .repeat = reader_.Flag(root.Find("repeat"))};
    for (const DocumentNode& entry : subtrees)
      library.trees[reader_.KeyName(entry)] = ReadNode(entry);
    return library;
  }

 private:
  TreeElement ReadNode(const DocumentNode& node) {
    if (node.kind == DocumentNode::Kind::kScalar && !node.is_null()) {
      return {reader_.Name(node), reader_.At(node)};
    }
    if (node.kind == DocumentNode::Kind::kMap) {
      for (const DocumentNode& entry : node.children) {
        if (std::ranges::count(types_, entry.key) > 0) return ReadTyped(node, entry);
      }
      for (const DocumentNode& entry : node.children) {
        if (kShorthands.contains(entry.key)) return ReadShorthand(node, entry);
      }
    }
    RefuseNode(node);
    return {"AlwaysFailure", reader_.At(node)};
  }

  void RefuseNode(const DocumentNode& node) {
    if (node.kind != DocumentNode::Kind::kMap || node.children.empty()) {
      reader_.Error(node, "expected one node, such as {task: NAME} or {Sequence: […]}");
      return;
    }
    if (reader_.builder().diagnostics().full()) return;
    NativeReader::Keys known = types_;
    for (const auto& [key, others] : kShorthands) known.push_back(key);
    const auto is_common = [](const DocumentNode& entry) {
      return IsAttributeOfAnyNode(entry.key);
    };
    const auto named = std::ranges::find_if_not(node.children, is_common);
    const DocumentNode& entry = named == node.children.end() ? node.children.front() : *named;
    const std::string advice = DidYouMean(entry.key, known);
    reader_.builder().diagnostics().Error(
        reader_.AtKey(entry),
        absl::StrCat("no node ", Quote(entry.key),
                     advice.empty()
                         ? "; write a task as {task: NAME}, and a subtree as {SubTree: NAME}"
                         : advice));
  }

  bool IsLeafType(std::string type) const {
    const auto& bindings = reader_.sources().tree_bindings.nodes;
    if (const auto bound = bindings.find(type); bound != bindings.end()) {
      if (bound->second->kind != NodeBinding::Kind::kBuiltIn) return true;
      type = bound->second->text;
    }
    const auto built_in = BuiltInNodes().find(type);
    return built_in != BuiltInNodes().end() && built_in->second.max_children == 0;
  }

  // `typed` is the entry whose key is the node's type.
  TreeElement ReadTyped(const DocumentNode& node, const DocumentNode& typed) {
    TreeElement element{typed.key, reader_.AtKey(typed)};
    if (typed.key == kSubtreeType) {
      element.attributes.push_back({"ID", reader_.Name(typed), reader_.At(typed)});
    } else if (IsLeafType(typed.key)) {
      for (const DocumentNode& port : reader_.Entries(&typed)) AddAttribute(port, element);
    } else {
      for (const DocumentNode& child : NativeReader::Items(&typed)) {
        element.children.push_back(ReadNode(child));
      }
    }
    for (const DocumentNode& entry : node.children) {
      if (&entry != &typed) AddAttribute(entry, element);
    }
    return element;
  }

  TreeElement ReadShorthand(const DocumentNode& node, const DocumentNode& head) {
    NativeReader::Keys keys = kShorthands.at(head.key);
    keys.insert(keys.end(), AttributesOfAnyNode().begin(), AttributesOfAnyNode().end());
    reader_.CheckMap(node, absl::StrCat("a leaf with `", head.key, "`"), keys);
    TreeElement element{.type = head.key, .location = reader_.At(node), .shorthand = &node};
    if (head.key == "wait") {
      element = {"Sleep", reader_.At(node)};
      AddAttribute(head, element);
      element.attributes.back().name = "msec";
    }
    for (const DocumentNode& entry : node.children) {
      if (IsAttributeOfAnyNode(entry.key)) AddAttribute(entry, element);
    }
    return element;
  }

  void AddAttribute(const DocumentNode& entry, TreeElement& element) {
    if (entry.key == "meta" || entry.key == "description") return;
    TreeAttribute attribute{reader_.KeyName(entry), entry.text, reader_.At(entry), &entry};
    if (entry.key == "name") attribute.text = reader_.Name(entry);
    // YAML reads `{key}` without quotes as a map.
    if (entry.kind == DocumentNode::Kind::kMap && entry.children.size() == 1 &&
        entry.children.front().is_null() && entry.children.front().text.empty()) {
      attribute.text = absl::StrCat("{", entry.children.front().key, "}");
    }
    element.attributes.push_back(std::move(attribute));
  }

  NativeReader& reader_;
  NativeReader::Keys types_;
};

}  // namespace

NativeReader::Keys BehaviorFileKeys() { return {"behaviorTree", "subtrees", "on", "at", "repeat"}; }

TreeLibrary ReadNativeTrees(NativeReader& reader, const DocumentNode& root) {
  return NativeBehaviorReader(reader).Read(root);
}

}  // namespace statehive
