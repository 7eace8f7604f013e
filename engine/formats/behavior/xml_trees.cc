#include "engine/formats/behavior/xml_trees.h"

#include <deque>
#include <filesystem>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/formats/behavior/tree_schema.h"
#include "engine/formats/behavior/tree_versions.h"
#include "engine/formats/behavior/xml_elements.h"
#include "engine/formats/document/document_builder.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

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
    sources_.has_xml_tree = true;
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

  // Moves the file's trees into the library, and returns the root element.
  TreeElement ReadFile(const SourceFile& file) {
    if (!sources_.Count(0, file.bytes.size(), {file.path, 1, 1}, diagnostics_)) return {};
    if (const absl::Status size = CheckFileSize(file.bytes); !size.ok()) {
      diagnostics_.Error({file.path, 1, 1}, size.message());
      return {};
    }
    TreeElement root = ReadTreeElements(file, diagnostics_);
    if (!diagnostics_.ok()) return root;
    if (root.type != "root") {
      Error(root, absl::StrCat("the outermost element of a behavior tree's file is <root>, not ",
                               Quote(root.type)));
      return root;
    }
    WarnOfUnknownMarkup(root, diagnostics_);
    ChooseVersion(root);
    for (TreeElement& child : root.children) {
      if (child.type == "BehaviorTree") {
        AddTree(child);
      } else if (child.type == "TreeNodesModel") {
        for (const TreeElement& entry : child.children) AddModel(entry);
      } else if (child.type == "include") {
        Include(child);
      }
    }
    return root;
  }

  // A program reads all its files with one release of BehaviorTree.CPP, so if the main file is
  // version 4, so is a file that names no version.
  void ChooseVersion(const TreeElement& root) {
    const std::string format = root.Text("BTCPP_format");
    is_declared_ = format == "3" || format == "4";
    if (!is_declared_ && !format.empty()) {
      diagnostics_.Warn(root.location, absl::StrCat("BTCPP_format is 3 or 4, not ", Quote(format)));
    }
    is_version3_ =
        is_declared_ ? format == "3" : main_is_version3_.value_or(true) && ReadsAsVersion3(root);
    if (!main_is_version3_.has_value()) main_is_version3_ = is_version3_;
  }

  // We cannot find a file in a ROS package or on another machine, so accept a --with file of the
  // same name in its place.
  void Include(const TreeElement& include) {
    const std::string path = include.Text("path");
    if (path.empty()) return Error(include, "<include> needs a `path`");
    const bool is_in_package = include.Find("ros_pkg") != nullptr;
    if (!is_in_package && sources_.by_path.contains(ResolvePath(include.location.path, path))) {
      return Enqueue(sources_.Find(path, include.location, diagnostics_));
    }
    const std::string name = std::filesystem::path(ResolvePath("", path)).filename().string();
    for (const SourceFile& file : sources_.source.with_files) {
      if (IsXmlPath(file.path) && std::filesystem::path(file.path).filename() == name) return;
    }
    Error(include,
          absl::StrCat(is_in_package ? "`ros_pkg` is not looked up"
                                     : absl::StrCat("no file ",
                                                    Quote(ResolvePath(include.location.path, path)),
                                                    " came with the definition"),
                       "; give ", Quote(name), " with --with"));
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
      model.ports[port.Text("name")] = {.is_input = port.type != "output_port",
                                        .is_output = port.type != "input_port",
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
    element.is_version3 = is_version3_;
    RewriteOldSpellings(element, is_declared_, sources_, diagnostics_);
    for (const TreeAttribute& port : element.attributes) NoteNames(port);
    const std::string target = element.type == kSubtreeType ? element.Text("ID") : element.type;
    if (target != tree) referred_.insert(target);
    for (TreeElement& child : element.children) Normalize(child, tree);
  }

  void NoteNames(const TreeAttribute& port) {
    absl::string_view name = port.text;
    if (absl::ConsumePrefix(&name, "{") && absl::ConsumeSuffix(&name, "}"))
      library_.read_names.emplace(name);
    library_.given_names.insert(port.name);
    if (!absl::StartsWith(port.name, "case_") && IsPlainName(port.text))
      library_.given_names.insert(port.text);
    const std::vector<absl::string_view> parts = absl::StrSplit(port.text, ":=");
    for (size_t next = 0; next + 1 < parts.size(); ++next) {
      const absl::string_view before = absl::StripTrailingAsciiWhitespace(parts[next]);
      library_.given_names.emplace(before.substr(before.find_last_of(" ;(@") + 1));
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
    // Prefer the main file's trees, since other files may hold unused ones.
    const std::vector<std::string>& candidates = own.empty() ? unreferred : own;
    std::string& name = library_.main_name = root.Text("main_tree_to_execute");
    const TreeBindings& bound = sources_.tree_bindings;
    const bool is_embedded = sources_.open.size() > 1;
    if (!bound.main.empty() && (!is_embedded || library_.trees.contains(bound.main))) {
      name = bound.main;
      if (library_.trees.contains(name)) return;
      diagnostics_.Error(bound.main_location,
                         absl::StrCat("main: no tree ", Quote(name), DidYouMean(name, all)));
    } else if (all.empty()) {
      Error(root, "there is no <BehaviorTree> here; pass a file of node models with --with");
    } else if (!name.empty()) {
      if (library_.trees.contains(name)) return;
      Error(root,
            absl::StrCat("main_tree_to_execute: no tree ", Quote(name), DidYouMean(name, all)));
    } else if (candidates.size() > 1) {
      const auto quote = [](std::string* out, const std::string& one) { out->append(Quote(one)); };
      Error(root,
            absl::StrCat(
                "name the main tree with main_tree_to_execute, or in a --with file, as main: ",
                Quote(candidates.front()), "; it could be: ",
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
  std::optional<bool> main_is_version3_;
  // The version of the file being read, and whether it has a BTCPP_format.
  bool is_version3_ = false;
  bool is_declared_ = false;
};

}  // namespace

std::optional<TreeLibrary> ReadXmlTrees(const SourceFile& file, SourceSet& sources,
                                        Diagnostics& diagnostics) {
  return XmlLibraryReader(sources, diagnostics).Read(file);
}

std::vector<std::string> XmlIncludes(const SourceFile& file) {
  Diagnostics ignored;  // Loading reports them.
  const TreeElement root = ReadTreeElements(file, ignored);
  std::vector<std::string> paths;
  for (const TreeElement& child : root.children) {
    if (child.type == "include") paths.push_back(child.Text("path"));
  }
  return paths;
}

}  // namespace statehive
