#include "engine/formats/native/imports.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/formats/source_set.h"

namespace statehive {
namespace {

// Each is a map of names, but `systems` is a list, and `subtrees` may be one.
const NativeReader::Keys kSharedSections = {"subtrees", "tagRules",     "systems",   "guards",
                                            "actions",  "delays",       "constants", "context",
                                            "nodes",    "contextTypes", "events"};
constexpr int kMaxImportDepth = 16;

void SetOrigin(DocumentNode& node, absl::string_view path) {
  node.origin = path;
  for (DocumentNode& child : node.children) SetOrigin(child, path);
}

// Empty for a system with no name, which replaces no other.
absl::string_view NameInSection(const DocumentNode& part) {
  if (!part.key.empty()) return part.key;
  const DocumentNode* name = part.Find("name");
  return name != nullptr ? absl::string_view(name->text) : absl::string_view();
}

// Makes `section` a list of systems, or a map of anything else. Gives false if it is neither.
bool NormalizeSection(NativeReader& reader, DocumentNode& section) {
  using enum DocumentNode::Kind;
  if (section.key == "systems" && section.kind == kMap) {
    DocumentNode only = section;
    only.key.clear();
    section.children = {std::move(only)};
  } else if (section.key == "subtrees" && section.kind == kList) {
    for (DocumentNode& item : section.children) {
      item.key = std::string(NameInSection(item));
      item.key_line = item.line;
      item.key_column = item.column;
    }
  } else if (!section.is_null() && section.kind != (section.key == "systems" ? kList : kMap)) {
    reader.Error(section, absl::StrCat(Quote(section.key), " takes a ",
                                       section.key == "systems" ? "list" : "map of names"));
    return false;
  }
  section.kind = section.key == "systems" ? kList : kMap;
  return true;
}

// Adds the parts of `section` after those that `into` has of its kind, in place of any of the
// same name.
void OverlaySection(NativeReader& reader, DocumentNode section, DocumentNode& into) {
  const auto earlier = std::ranges::find(into.children, section.key, &DocumentNode::key);
  if (earlier == into.children.end()) return into.children.push_back(std::move(section));
  if (!NormalizeSection(reader, section) || !NormalizeSection(reader, *earlier)) return;
  absl::flat_hash_set<absl::string_view> names;
  for (const DocumentNode& part : section.children) names.insert(NameInSection(part));
  names.erase("");
  std::erase_if(earlier->children,
                [&](const DocumentNode& part) { return names.contains(NameInSection(part)); });
  std::ranges::move(section.children, std::back_inserter(earlier->children));
}

class Importer {
 public:
  explicit Importer(NativeReader& reader) : reader_(reader), sources_(reader.sources()) {}

  // Gathers the sections of the files that `root` imports, directly or not. Each file counts once.
  void AddImportsOf(const DocumentNode& root, int depth) {
    Diagnostics& diagnostics = reader_.builder().diagnostics();
    for (const DocumentNode& item : NativeReader::Items(reader_.FindNewKey(root, "imports"))) {
      const SourceFile* file = sources_.Find(reader_.Name(item), reader_.At(item), diagnostics);
      if (file == nullptr || !seen_.insert(file).second ||
          !sources_.Count(0, file->bytes.size(), reader_.At(item), diagnostics)) {
        continue;
      }
      if (depth == kMaxImportDepth) {
        reader_.Error(
            item, absl::StrCat("imports are nested deeper than the limit of ", kMaxImportDepth));
      } else if (!HasDefinitionSuffix(file->path) || absl::EndsWithIgnoreCase(file->path, "xml")) {
        reader_.Error(item, "an import is a .yaml, .yml or .json file");
      } else if (absl::StatusOr<DocumentNode> imported = ReadDocument(*file); !imported.ok()) {
        reader_.Error(item, absl::StrCat("in this import:\n", imported.status().message()));
      } else {
        SetOrigin(*imported, file->path);
        Add(*imported, depth + 1);
      }
    }
  }

  DocumentNode gathered{.kind = DocumentNode::Kind::kMap};

 private:
  void Add(DocumentNode& imported, int depth) {
    NativeReader::Keys keys = kSharedSections;
    keys.insert(keys.end(), {"imports", "$schema"});
    if (!reader_.CheckMap(imported, "an imported file", keys)) return;
    AddImportsOf(imported, depth);
    for (DocumentNode& section : imported.children) {
      if (std::ranges::count(kSharedSections, section.key) > 0)
        OverlaySection(reader_, std::move(section), gathered);
    }
  }

  NativeReader& reader_;
  SourceSet& sources_;
  absl::flat_hash_set<const SourceFile*> seen_;
};

}  // namespace

void MergeImports(NativeReader& reader, DocumentNode& root) {
  if (root.Find("imports") == nullptr) return;
  Importer importer(reader);
  importer.AddImportsOf(root, 0);
  DocumentNode& merged = importer.gathered;
  if (root.Find("stateTree") == nullptr && root.Find("behaviorTree") == nullptr) {
    std::erase_if(merged.children,
                  [](const DocumentNode& section) { return section.key == "subtrees"; });
  }
  for (DocumentNode& own : root.children) OverlaySection(reader, std::move(own), merged);
  root.children = std::move(merged.children);
}

void MergeTypes(NativeReader& reader, const NativeFile& with_file, DocumentNode& root) {
  for (const DocumentNode& section : with_file.root.children) {
    if (section.key != "contextTypes" && section.key != "events") continue;
    DocumentNode copy = section;
    SetOrigin(copy, with_file.path);
    root.kind = DocumentNode::Kind::kMap;
    OverlaySection(reader, std::move(copy), root);
  }
}

}  // namespace statehive
