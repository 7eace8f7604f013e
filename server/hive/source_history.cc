#include "server/hive/source_history.h"

#include <xxhash.h>

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/formats/source_set.h"
#include "engine/value/bytes.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

// In hexadecimal, since a name may hold characters that a database's keys cannot.
std::string SourceHistoryKey(absl::string_view name) {
  return absl::StrCat(SourceHistory::kKeyPrefix, absl::BytesToHexString(name));
}

// Recognizes Windows paths too, since a client may run there.
bool IsAbsolutePath(absl::string_view path) {
  if (path.size() > 2 && absl::ascii_isalpha(path[0]) && path[1] == ':') path.remove_prefix(2);
  return absl::StartsWith(path, "/") || absl::StartsWith(path, "\\");
}

// With its last slash.
std::string FolderOfPath(absl::string_view path) {
  return std::string(path.substr(0, path.rfind('/') + 1));
}

}  // namespace

uint64_t HashContent(const DefinitionSource& source) {
  uint64_t hash = source.files.size();
  for (const std::vector<SourceFile>* files : {&source.files, &source.with_files}) {
    for (const SourceFile& file : *files)
      hash = XXH3_64bits_withSeed(file.bytes.data(), file.bytes.size(), hash);
  }
  return hash;
}

DefinitionSource WithoutLocalFolders(DefinitionSource source) {
  std::optional<std::string> common;
  for (const SourceFile& file : source.files) {
    if (!IsAbsolutePath(file.path)) continue;
    const std::string path = ResolvePath("", file.path);
    if (!common.has_value()) common = path;
    common = FolderOfPath(std::string(path.begin(), std::ranges::mismatch(path, *common).in1));
  }
  for (std::vector<SourceFile>* files : {&source.files, &source.with_files}) {
    for (SourceFile& file : *files) {
      if (!IsAbsolutePath(file.path)) continue;
      const std::string path = ResolvePath("", file.path);
      const bool is_below = common.has_value() && path.starts_with(*common);
      file.path = path.substr(is_below ? common->size() : FolderOfPath(path).size());
    }
  }
  return source;
}

absl::StatusOr<SourceHistory> SourceHistory::Read(Store& store, absl::string_view name) {
  const std::string key = SourceHistoryKey(name);
  const absl::StatusOr<std::optional<std::string>> bytes = ReadBlob(store, key);
  if (!bytes.ok()) return bytes.status();
  if (!bytes->has_value()) return SourceHistory();
  ByteReader in(**bytes);
  SourceHistory history{in.Word()};
  while (!in.empty()) history.deleted.push_back(in.Word());
  if (!in.ok()) return absl::DataLossError(absl::StrCat("the store's ", key, " is damaged"));
  return history;
}

Blob SourceHistory::ToBlob(absl::string_view name) const {
  ByteWriter out;
  out.Word(last_in_folder);
  for (const uint64_t content : deleted) out.Word(content);
  return {SourceHistoryKey(name), out.ToString()};
}

}  // namespace statehive
