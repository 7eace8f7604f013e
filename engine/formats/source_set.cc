#include "engine/formats/source_set.h"

#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

constexpr int kMaxTreeNodes = 20'000;
constexpr size_t kMaxBytesRead = 32'000'000;

}  // namespace

SourceSet::SourceSet(const DefinitionSource& files) : source(files), open{&files.files.front()} {
  for (const std::vector<SourceFile>* list : {&files.files, &files.with_files}) {
    for (const SourceFile& file : *list) by_path.try_emplace(ResolvePath("", file.path), &file);
  }
}

const SourceFile* SourceSet::Find(absl::string_view path, const Location& where,
                                  Diagnostics& diagnostics) const {
  const std::string wanted = ResolvePath(where.path, path);
  if (const auto found = by_path.find(wanted); found != by_path.end()) return found->second;
  diagnostics.Error(
      where, HasPartSuffix(path)
                 ? absl::StrCat("no file ", Quote(wanted),
                                " came with the definition; a path is relative to "
                                "the file that it is written in")
                 : absl::StrCat(Quote(path),
                                " does not end in .xml, .scxml, .yaml, .yml, .json, .js or .txt"));
  return nullptr;
}

bool SourceSet::Count(int nodes, size_t bytes, const Location& where, Diagnostics& diagnostics) {
  const auto fits = [&] { return nodes_read <= kMaxTreeNodes && bytes_read <= kMaxBytesRead; };
  if (!fits()) return false;
  nodes_read += nodes;
  bytes_read += bytes;
  if (fits()) return true;
  diagnostics.Error(where, absl::StrCat("with each subtree and file counted once for each use, the "
                                        "definition passes the limit of ",
                                        kMaxTreeNodes, " nodes or ", kMaxBytesRead, " bytes"));
  return false;
}

void SourceSet::RefuseAtPut(const Location& where, absl::string_view message,
                            Diagnostics& diagnostics) {
  if (purpose == LoadPurpose::kPut) return diagnostics.Error(where, message);
  changes.Warn(where, absl::StrCat("a put would now refuse this: ", message));
}

bool SourceSet::NoteChange(const Location& where, absl::string_view message) {
  if (purpose != LoadPurpose::kPut) changes.Warn(where, message);
  return purpose != LoadPurpose::kStoredAsBefore;
}

std::string ResolvePath(absl::string_view from, absl::string_view path) {
  // Editors on Windows write backslashes.
  const std::string relative = absl::StrReplaceAll(path, {{"\\", "/"}});
  const std::filesystem::path folder = std::filesystem::path(std::string(from)).parent_path();
  return (folder / relative).lexically_normal().generic_string();
}

bool HasPartSuffix(absl::string_view path) {
  return HasDefinitionSuffix(path) || absl::EndsWithIgnoreCase(path, ".js") ||
         absl::EndsWithIgnoreCase(path, ".txt");
}

bool IsXmlPath(absl::string_view path) { return absl::EndsWithIgnoreCase(path, ".xml"); }

absl::StatusOr<DocumentNode> ReadDocument(const SourceFile& file) {
  return absl::EndsWithIgnoreCase(file.path, ".json") ? ReadJson(file.path, file.bytes)
                                                      : ReadYaml(file.path, file.bytes);
}

}  // namespace statehive
