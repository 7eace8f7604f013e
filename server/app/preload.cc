#include "server/app/preload.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/formats/gather.h"
#include "os/files.h"

namespace statehive {
namespace {

absl::StatusOr<std::string> ReadPreloadedFile(const std::string& path) {
  if (!IsValidUtf8(path)) return absl::InvalidArgumentError("cannot read " + Quote(path));
  return ReadFile(path);
}

absl::StatusOr<std::vector<DefinitionSource>> ReadFolder(const std::string& folder) {
  std::vector<DefinitionSource> sources;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string path = entry.path().string();
    // Editors and archivers leave hidden files with the same suffixes.
    if (!HasDefinitionSuffix(path) || entry.path().filename().string().front() == '.') continue;
    // Scenario files may lie beside what they test.
    if (absl::EndsWithIgnoreCase(entry.path().stem().string(), ".test")) continue;
    absl::StatusOr<std::string> bytes = ReadPreloadedFile(path);
    if (!bytes.ok()) return bytes.status();
    sources.push_back({.files = {{path, *std::move(bytes)}}});
    GatherFiles(sources.back(), ReadPreloadedFile);
  }
  if (error) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read the --definitions folder ", folder, ": ", error.message()));
  }
  std::ranges::sort(sources, {},
                    [](const DefinitionSource& source) { return source.files.front().path; });
  return sources;
}

// A file that another includes need not be a definition by itself.
bool IsPartOfAnother(const std::string& path, const std::vector<DefinitionSource>& sources) {
  const std::string normal = std::filesystem::path(path).lexically_normal();
  return std::ranges::any_of(sources, [&](const DefinitionSource& source) {
    return std::ranges::count(source.files.begin() + 1, source.files.end(), normal,
                              &SourceFile::path) > 0;
  });
}

}  // namespace

absl::Status PreloadDefinitions(Hive& hive, const std::string& folder) {
  const absl::StatusOr<std::vector<DefinitionSource>> sources = ReadFolder(folder);
  if (!sources.ok()) return sources.status();
  absl::btree_map<std::string, const DefinitionSource*> source_by_name;
  for (const DefinitionSource& source : *sources) {
    const std::string& path = source.files.front().path;
    const absl::StatusOr<Definitions::Stored> checked =
        hive.definitions().Put("", source, /*validate_only=*/true);
    if (!checked.ok() && IsPartOfAnother(path, *sources)) {
      spdlog::info("{} serves only as a part of other files: {}", path,
                   std::string(checked.status().message()));
      continue;
    }
    if (!checked.ok()) return checked.status();
    for (const Diagnostic& warning : checked->warnings) spdlog::warn("{}", warning.ToString());
    const auto [other, is_first] = source_by_name.try_emplace(checked->definition->name, &source);
    if (!is_first) {
      return absl::InvalidArgumentError(absl::StrCat(other->second->files.front().path, " and ",
                                                     path, " are both called ", Quote(other->first),
                                                     "; give one another id"));
    }
  }
  for (const auto& [name, source] : source_by_name) {
    const int last_version = hive.catalog().LastVersion(name);
    const absl::StatusOr<Definitions::Stored> put =
        hive.definitions().Put("", *source, /*validate_only=*/false, Definitions::From::kFolder);
    if (!put.ok()) return put.status();
    const std::string& path = source->files.front().path;
    if (!put->passed_over.empty()) {
      spdlog::warn("{} was not put: {}", path, put->passed_over);
    } else if (put->definition->version > last_version) {
      spdlog::info("{} is version {} of {}", path, put->definition->version, Quote(name));
    }
  }
  return absl::OkStatus();
}

}  // namespace statehive
