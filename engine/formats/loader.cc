#include "engine/formats/loader.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/formats/document/document.h"
#include "engine/formats/native/native_file.h"
#include "engine/formats/scxml/scxml_library.h"
#include "engine/formats/scxml/scxml_references.h"
#include "engine/formats/source_set.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

std::string LowerSuffix(absl::string_view path) {
  return absl::AsciiStrToLower(std::filesystem::path(std::string(path)).extension().string());
}

// Error messages print paths unescaped so that editors can follow them, so a path must be plain
// text.
absl::Status CheckPathsArePlain(const std::vector<SourceFile>& files) {
  for (const SourceFile& file : files) {
    if (IsValidUtf8(file.path) && std::ranges::none_of(file.path, absl::ascii_iscntrl)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(file.path), ": a path is UTF-8 text with no control characters; rename the file"));
  }
  return absl::OkStatus();
}

absl::StatusOr<NativeFile> ReadNativeFile(const SourceFile& file) {
  if (file.path.size() > kMaxNameBytes || !HasDefinitionSuffix(file.path)) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(file.path),
        ": a definition's path ends in .yaml, .yml, .json, .scxml or .xml, and has at most ",
        kMaxNameBytes, " bytes"));
  }
  // XML is read later, with the files that it includes.
  if (IsXmlPath(file.path)) return NativeFile{file.path, {.line = 1, .column = 1}};
  absl::StatusOr<DocumentNode> root = ReadDocument(file);
  if (!root.ok()) return absl::InvalidArgumentError(root.status().message());
  return NativeFile{file.path, *std::move(root)};
}

absl::StatusOr<LoadedDefinition> LoadMainFile(SourceSet& sources, const NodeRegistry& nodes) {
  const DefinitionSource& source = sources.source;
  const SourceFile& first = source.files.front();
  std::vector<NativeFile> with_files;
  for (const SourceFile& file : source.with_files) {
    absl::StatusOr<NativeFile> with_file = ReadNativeFile(file);
    if (!with_file.ok()) return with_file.status();
    with_files.push_back(*std::move(with_file));
  }
  if (first.path.size() <= kMaxNameBytes && IsScxmlFile(first)) {
    return ScxmlLibrary(sources, nodes).Load(first, with_files);
  }
  absl::StatusOr<NativeFile> main_file = ReadNativeFile(first);
  if (!main_file.ok()) return main_file.status();
  return CompileNative(*std::move(main_file), with_files, sources, nodes);
}

// An XML --with file holds trees and node models, which only a behavior tree in XML can use.
void WarnOfUnusedXmlFiles(const SourceSet& sources, LoadedDefinition& loaded) {
  for (const SourceFile& file : sources.source.with_files) {
    if (!IsXmlPath(file.path) || sources.has_xml_tree) continue;
    loaded.warnings.push_back(
        {file.path, 1, 1, "this file has no effect, since the definition has no tree in XML"});
  }
}

absl::StatusOr<LoadedDefinition> LoadSource(const DefinitionSource& source,
                                            const NodeRegistry& nodes, LoadPurpose purpose) {
  if (source.files.empty()) {
    return absl::InvalidArgumentError("a definition needs a file; put it first in `files`");
  }
  if (source.files.size() + source.with_files.size() > kMaxDefinitionFiles) {
    return absl::InvalidArgumentError(
        absl::StrCat("a definition has more files than the limit of ", kMaxDefinitionFiles));
  }
  absl::Status paths = CheckPathsArePlain(source.files);
  paths.Update(CheckPathsArePlain(source.with_files));
  if (!paths.ok()) return paths;
  SourceSet sources(source);
  sources.purpose = purpose;
  absl::StatusOr<LoadedDefinition> loaded = LoadMainFile(sources, nodes);
  if (!loaded.ok()) return loaded;
  if (loaded->name.empty()) {
    loaded->name = std::filesystem::path(source.files.front().path).stem().string();
  }
  WarnOfUnusedXmlFiles(sources, *loaded);
  loaded->changes = sources.changes.warnings();
  return loaded;
}

// Counts the kinds of part, such as states and events, in which two layouts differ.
int CountDifferences(const Layout& a, const Layout& b) {
  int differences = 0;
  for (const auto list : {&Layout::paths, &Layout::variables, &Layout::events, &Layout::actions}) {
    if (!std::ranges::equal((a.*list).names(), (b.*list).names())) ++differences;
  }
  if (a.timers.size() != b.timers.size() || a.tasks.size() != b.tasks.size()) ++differences;
  return differences;
}

void PrependChange(const DefinitionSource& source, std::string message, LoadedDefinition& loaded) {
  loaded.changes.insert(loaded.changes.begin(),
                        {source.files.front().path, 1, 1, std::move(message)});
}

}  // namespace

bool HasDefinitionSuffix(absl::string_view path) {
  const std::string suffix = LowerSuffix(path);
  return suffix == ".yaml" || suffix == ".yml" || suffix == ".json" || suffix == ".scxml" ||
         suffix == ".xml";
}

absl::StatusOr<LoadedDefinition> LoadDefinition(const DefinitionSource& source,
                                                const NodeRegistry& nodes) {
  return LoadSource(source, nodes, LoadPurpose::kPut);
}

absl::StatusOr<LoadedDefinition> LoadStoredDefinition(const DefinitionSource& source,
                                                      const NodeRegistry& nodes,
                                                      const Layout* stored_layout) {
  absl::StatusOr<LoadedDefinition> loaded = LoadSource(source, nodes, LoadPurpose::kStored);
  if (loaded.ok()) {
    if (stored_layout == nullptr) return loaded;
    // The source does not tell whether its includes were read when it was put, but the layout does.
    const int differences = CountDifferences(loaded->machine->layout(), *stored_layout);
    if (differences == 0) return loaded;
    absl::StatusOr<LoadedDefinition> older =
        LoadSource(source, nodes, LoadPurpose::kStoredWithoutIncludes);
    if (!older.ok() || CountDifferences(older->machine->layout(), *stored_layout) >= differences)
      return loaded;
    PrependChange(source, "<state src> and XInclude are still ignored here; a put would read them",
                  *older);
    return older;
  }
  const absl::string_view errors = loaded.status().message();
  for (const LoadPurpose purpose :
       {LoadPurpose::kStoredWithoutIncludes, LoadPurpose::kStoredAsBefore}) {
    absl::StatusOr<LoadedDefinition> older = LoadSource(source, nodes, purpose);
    if (!older.ok()) continue;
    PrependChange(
        source,
        absl::StrCat("older spellings are still ignored here, since a put would now refuse this: ",
                     errors.substr(0, errors.find('\n'))),
        *older);
    return older;
  }
  return loaded;
}

}  // namespace statehive
