#include "server/formats/xml_trees.h"

#include <deque>
#include <pugixml.hpp>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/expr/text.h"
#include "server/expr/tree_script.h"
#include "server/formats/document_builder.h"
#include "server/machine/limits.h"

namespace statehive {
namespace {

constexpr size_t kMaxAttributes = 1000;

// Turns one file into elements whose type is their tag.
class XmlFileReader {
 public:
  XmlFileReader(const SourceFile& file, Diagnostics& diagnostics)
      : path_(file.path), diagnostics_(diagnostics), lines_(file.bytes) {
    parsed_ = document_.load_buffer(file.bytes.data(), file.bytes.size());
    if (parsed_.encoding == pugi::encoding_utf8) return;
    // Offsets are then in the converted text, which this is close enough to for counting lines.
    narrowed_ = file.bytes;
    std::erase(narrowed_, '\0');
    lines_ = LineCounter(narrowed_);
  }

  TreeElement Read() {
    if (!parsed_) {
      diagnostics_.Error(At(parsed_.offset),
                         absl::StrCat("this is not well-formed XML: ",
                                      absl::AsciiStrToLower(parsed_.description())));
      return {};
    }
    return ReadElement(document_.document_element(), 0);
  }

 private:
  Location At(ptrdiff_t offset) {
    const auto [line, column] = lines_.At(std::max<ptrdiff_t>(offset, 0));
    return {path_, line, column};
  }

  std::string Checked(absl::string_view text, size_t limit, const Location& location) {
    if (!IsValidUtf8(text)) {
      diagnostics_.Error(location,
                         absl::StrCat(Quote(text), " is not UTF-8; save the file as UTF-8"));
    } else if (text.size() > limit) {
      diagnostics_.Error(
          location, absl::StrCat(Quote(text), " is longer than the limit of ", limit, " bytes"));
    }
    return std::string(text);
  }

  TreeElement ReadElement(pugi::xml_node node, int depth) {
    TreeElement element{.location = At(node.offset_debug() - 1)};
    const Location& location = element.location;
    element.type = Checked(node.name(), kMaxNameBytes, location);
    for (const pugi::xml_attribute attribute : node.attributes()) {
      const std::string name = Checked(attribute.name(), kMaxNameBytes, location);
      if (element.Find(name) != nullptr) {
        diagnostics_.Error(location, absl::StrCat(Quote(name), " is given twice; remove one"));
      } else if (element.attributes.size() == kMaxAttributes) {
        diagnostics_.Error(
            location, absl::StrCat("this has more attributes than the limit of ", kMaxAttributes));
        break;
      }
      const size_t limit = name == "ID" || name == "name" ? kMaxNameBytes : kMaxValueBytes;
      element.attributes.push_back({name, Checked(attribute.value(), limit, location), location});
    }
    if (depth > kMaxTreeDepth + 1) {
      diagnostics_.Error(location,
                         absl::StrCat("nodes are nested deeper than the limit of ", kMaxTreeDepth));
      return element;
    }
    for (const pugi::xml_node child : node.children()) {
      if (child.type() == pugi::node_element)
        element.children.push_back(ReadElement(child, depth + 1));
    }
    return element;
  }

  absl::string_view path_;
  Diagnostics& diagnostics_;
  std::string narrowed_;
  LineCounter lines_;
  pugi::xml_document document_;
  pugi::xml_parse_result parsed_;
};

NodeRole RoleOfTag(absl::string_view tag) {
  if (tag == "Action") return NodeRole::kAction;
  if (tag == "Condition") return NodeRole::kCondition;
  return tag == "Control" || tag == "Decorator" ? NodeRole::kParent : NodeRole::kUndeclared;
}

class XmlLibraryReader {
 public:
  XmlLibraryReader(SourceSet& sources, Diagnostics& diagnostics)
      : sources_(sources), diagnostics_(diagnostics) {}

  std::optional<TreeLibrary> Read(const SourceFile& main_file) {
    Enqueue(&main_file);
    for (const SourceFile& file : sources_.source.with_files) {
      if (IsXmlPath(file.path)) Enqueue(&file);
    }
    TreeElement main_root;
    for (; !queue_.empty() && diagnostics_.ok(); queue_.pop_front()) {
      TreeElement root = ReadFile(*queue_.front());
      if (queue_.front() == &main_file) main_root = std::move(root);
    }
    if (diagnostics_.ok()) ChooseMain(main_root);
    if (!diagnostics_.ok()) return std::nullopt;
    library_.main = library_.trees[library_.main_name];
    return std::move(library_);
  }

 private:
  void Enqueue(const SourceFile* file) {
    if (file != nullptr && seen_.insert(ResolvePath("", file->path)).second) queue_.push_back(file);
  }
  void Error(const TreeElement& element, absl::string_view message) {
    diagnostics_.Error(element.location, message);
  }

  // Gives the root element, with its trees taken out.
  TreeElement ReadFile(const SourceFile& file) {
    if (!sources_.Count(0, file.bytes.size(), {file.path, 1, 1}, diagnostics_)) return {};
    if (const absl::Status size = CheckFileSize(file.bytes); !size.ok()) {
      diagnostics_.Error({file.path, 1, 1}, size.message());
      return {};
    }
    TreeElement root = XmlFileReader(file, diagnostics_).Read();
    if (!diagnostics_.ok()) return root;
    if (root.type != "root") {
      Error(root, absl::StrCat("the outermost element of a behavior tree's file is <root>, not ",
                               Quote(root.type)));
      return root;
    }
    format_ = root.Text("BTCPP_format");
    for (TreeElement& child : root.children) {
      if (child.type == "BehaviorTree") {
        AddTree(child);
      } else if (child.type == "TreeNodesModel") {
        for (const TreeElement& entry : child.children) AddModel(entry);
      } else if (child.type != "include") {
        Error(child, absl::StrCat("<root> holds BehaviorTree, include and TreeNodesModel, not ",
                                  Quote(child.type)));
      } else if (child.Find("ros_pkg") != nullptr || child.Find("path") == nullptr) {
        Error(child, "<include> takes a `path` relative to this file, and no `ros_pkg`");
      } else {
        Enqueue(sources_.Find(child.Text("path"), child.location, diagnostics_));
      }
    }
    return root;
  }

  void AddTree(TreeElement& tree) {
    std::string name = tree.Text("ID");
    if (name.empty()) name = absl::StrCat("BehaviorTree_", library_.trees.size());
    if (tree.children.size() != 1) {
      Error(tree, absl::StrCat("the tree ", Quote(name), " takes exactly 1 child, not ",
                               tree.children.size(),
                               tree.children.empty() ? "" : "; put them in a Sequence"));
      return;
    }
    Normalize(tree.children.front(), name);
    if (!library_.trees.try_emplace(name, std::move(tree.children.front())).second) {
      Error(tree, absl::StrCat("there is already a tree ", Quote(name)));
    }
  }

  void AddModel(const TreeElement& entry) {
    NodeModel& model = library_.models[entry.Text("ID")];
    model.role = RoleOfTag(entry.type);
    for (const TreeElement& port : entry.children) {
      if (!absl::EndsWith(port.type, "_port")) continue;
      const std::string type = port.Text("type");
      model.ports[port.Text("name")] = {.is_output = port.type == "output_port",
                                        .is_text = type == "string" || type == "std::string",
                                        .fallback = port.Text("default")};
    }
  }

  // Rewrites the explicit form, `<Action ID="X">`, and version 3's spellings.
  void Normalize(TreeElement& element, const std::string& tree) {
    element.role = RoleOfTag(element.type);
    if (element.role != NodeRole::kUndeclared) {
      if (element.Text("ID").empty())
        Error(element, absl::StrCat("<", element.type, "> needs an ID"));
      element.type = element.Text("ID");
      std::erase_if(element.attributes, [](const TreeAttribute& one) { return one.name == "ID"; });
    }
    for (TreeAttribute& attribute : element.attributes) {
      std::string& name = attribute.name;
      if (name == "__autoremap" || name == "__shared_blackboard") name = "_autoremap";
      if (element.type == "Parallel" && name == "success_threshold") name = "success_count";
      if (element.type == "Parallel" && name == "failure_threshold") name = "failure_count";
      if (element.type == kSubtreeType && format_ != "4") ReadOldRemapping(attribute);
    }
    if (element.type == "SubTreePlus") element.type = kSubtreeType;
    const std::string target = element.type == kSubtreeType ? element.Text("ID") : element.type;
    if (target != tree) referred_.insert(target);
    for (TreeElement& child : element.children) Normalize(child, tree);
  }

  // In version 3, `<SubTree p="k">` means the parent's `k`.
  void ReadOldRemapping(TreeAttribute& port) {
    if (port.name == "ID" || port.name == "name" || port.name[0] == '_' || port.text.empty() ||
        port.text[0] == '{') {
      return;
    }
    if (format_ == "3") {
      port.text = absl::StrCat("{", port.text, "}");
    } else if (ReadLiteral(port.text).is_string()) {
      diagnostics_.Warn(port.location,
                        absl::StrCat(Quote(port.name), " is set to the text ", Quote(port.text),
                                     "; if it names a variable, as in version 3, put it in braces "
                                     "or give <root> BTCPP_format=\"3\""));
    }
  }

  void ChooseMain(const TreeElement& root) {
    std::vector<std::string> all;
    std::vector<std::string> unreferred;
    std::vector<std::string> own;
    for (const auto& [name, tree] : library_.trees) {
      all.push_back(name);
      if (referred_.contains(name)) continue;
      unreferred.push_back(name);
      if (tree.location.path == root.location.path) own.push_back(name);
    }
    // A library may have trees that the main file makes no use of.
    const std::vector<std::string>& candidates = own.empty() ? unreferred : own;
    std::string& name = library_.main_name = root.Text("main_tree_to_execute");
    if (all.empty()) {
      Error(root, "there is no <BehaviorTree> here; pass a file of node models with --with");
    } else if (!name.empty()) {
      if (library_.trees.contains(name)) return;
      Error(root,
            absl::StrCat("main_tree_to_execute: no tree ", Quote(name), DidYouMean(name, all)));
    } else if (candidates.size() > 1) {
      const auto quote = [](std::string* out, const std::string& one) { out->append(Quote(one)); };
      Error(root, absl::StrCat("name the main tree with main_tree_to_execute; it could be: ",
                               absl::StrJoin(absl::MakeSpan(candidates).subspan(0, 8), ", ", quote),
                               candidates.size() > 8 ? ", …" : ""));
    } else if (!candidates.empty()) {
      name = candidates.front();
    } else {
      Error(library_.trees.begin()->second,
            "every tree is a subtree of another, so they are recursive; break the cycle");
    }
  }

  SourceSet& sources_;
  Diagnostics& diagnostics_;
  TreeLibrary library_;
  std::deque<const SourceFile*> queue_;
  absl::flat_hash_set<std::string> seen_;
  absl::flat_hash_set<std::string> referred_;
  std::string format_;  // Of the file being read.
};

}  // namespace

std::optional<TreeLibrary> ReadXmlTrees(const SourceFile& file, SourceSet& sources,
                                        Diagnostics& diagnostics) {
  return XmlLibraryReader(sources, diagnostics).Read(file);
}

std::vector<std::string> XmlIncludes(const SourceFile& file) {
  Diagnostics ignored;  // Loading reports them.
  const TreeElement root = XmlFileReader(file, ignored).Read();
  std::vector<std::string> paths;
  for (const TreeElement& child : root.children) {
    if (child.type == "include") paths.push_back(child.Text("path"));
  }
  return paths;
}

}  // namespace statehive
