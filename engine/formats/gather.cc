#include "engine/formats/gather.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "engine/formats/behavior/xml_trees.h"
#include "engine/formats/native/native_reader.h"
#include "engine/formats/scxml/scxml_references.h"
#include "engine/formats/source_set.h"

namespace statehive {
namespace {

void FindEmbeddedPaths(const DocumentNode& node, std::vector<std::string>& paths) {
  // Under these keys, `file` is the user's data and not a path, unless the key is a state's name.
  static const std::vector<std::string> kDataKeys = {"context",      "input", "params",    "meta",
                                                     "output",       "value", "constants", "nodes",
                                                     "contextTypes", "events"};
  for (const DocumentNode& child : node.children) {
    if (child.key == "file" && child.kind == DocumentNode::Kind::kScalar) {
      paths.push_back(child.text);
    } else if (node.key == "states" || node.key == "subtrees" ||
               std::ranges::count(kDataKeys, child.key) == 0) {
      FindEmbeddedPaths(child, paths);
    }
  }
}

std::vector<std::string> PathsNamedIn(const SourceFile& file) {
  if (!HasDefinitionSuffix(file.path)) return {};
  if (HoldsScxml(file)) return ScxmlReferences(file);
  if (IsXmlPath(file.path)) return XmlIncludes(file);
  std::vector<std::string> paths;
  if (const absl::StatusOr<DocumentNode> root = ReadDocument(file); root.ok()) {
    FindEmbeddedPaths(*root, paths);
    for (const DocumentNode& item : NativeReader::Items(root->Find("imports")))
      paths.push_back(item.text);
  }
  return paths;
}

}  // namespace

void GatherFiles(DefinitionSource& source,
                 absl::FunctionRef<absl::StatusOr<std::string>(const std::string& path)> read) {
  absl::flat_hash_set<std::string> known;
  for (const SourceFile& file : source.files) known.insert(ResolvePath("", file.path));
  const auto follow = [&](const SourceFile& file) {
    const std::string from = file.path;  // A copy, since appending can move `file`.
    for (const std::string& written : PathsNamedIn(file)) {
      const std::string path = ResolvePath(from, written);
      // A loop of symbolic links gives one file endless paths. Stop one past the limit, so that
      // loading reports it.
      if (source.files.size() > kMaxDefinitionFiles) return;
      if (!HasPartSuffix(path) || !known.insert(path).second) continue;
      if (absl::StatusOr<std::string> bytes = read(path); bytes.ok())
        source.files.push_back({path, *std::move(bytes)});
    }
  };
  for (const SourceFile& file : source.with_files) follow(file);
  for (size_t next = 0; next < source.files.size();) follow(source.files[next++]);
}

}  // namespace statehive
