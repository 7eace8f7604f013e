#include "server/formats/loader.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/expr/text.h"
#include "server/formats/document.h"
#include "server/formats/native_file.h"
#include "server/formats/scxml_library.h"
#include "server/formats/source_set.h"
#include "server/machine/limits.h"

namespace statehive {
namespace {

std::string LowerSuffix(absl::string_view path) {
  return absl::AsciiStrToLower(std::filesystem::path(std::string(path)).extension().string());
}

// Messages begin with a path as it is, so that editors can follow them.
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
  if (source.files.front().path.size() <= kMaxNameBytes && IsScxmlFile(source.files.front())) {
    if (source.with_files.empty()) return ScxmlLibrary(sources, nodes).Load(source.files.front());
    return absl::InvalidArgumentError(
        "an SCXML chart takes no --with file; give its variables values with --vars");
  }
  const absl::StatusOr<NativeFile> main_file = ReadNativeFile(source.files.front());
  if (!main_file.ok()) return main_file.status();
  std::vector<NativeFile> with_files;
  for (const SourceFile& file : source.with_files) {
    absl::StatusOr<NativeFile> with_file = ReadNativeFile(file);
    if (!with_file.ok()) return with_file.status();
    with_files.push_back(*std::move(with_file));
  }
  return CompileNative(*main_file, with_files, sources, nodes);
}

}  // namespace

bool HasDefinitionSuffix(absl::string_view path) {
  const std::string suffix = LowerSuffix(path);
  return suffix == ".yaml" || suffix == ".yml" || suffix == ".json" || suffix == ".scxml" ||
         suffix == ".xml";
}

absl::StatusOr<LoadedDefinition> LoadDefinition(const DefinitionSource& source,
                                                const NodeRegistry& nodes) {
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
  absl::StatusOr<LoadedDefinition> loaded = LoadMainFile(sources, nodes);
  if (loaded.ok() && loaded->name.empty()) {
    loaded->name = std::filesystem::path(source.files.front().path).stem().string();
  }
  return loaded;
}

}  // namespace statehive
