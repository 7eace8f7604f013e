// Turns a definition's files into a Machine. It opens no file: callers bring the bytes.
#ifndef STATEHIVE_ENGINE_FORMATS_LOADER_H_
#define STATEHIVE_ENGINE_FORMATS_LOADER_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/base/diagnostics.h"
#include "engine/formats/verify_spec.h"
#include "engine/step/machine.h"

namespace statehive {

struct SourceFile {
  bool operator==(const SourceFile&) const = default;

  std::string path;  // The suffix picks the format.
  std::string bytes;
};

struct DefinitionSource {
  std::vector<SourceFile> files;  // The main file first.
  std::vector<SourceFile> with_files;
};

struct LoadedDefinition {
  std::string name;  // The name in the file, or else the file's stem.
  std::unique_ptr<const Machine> machine;
  std::vector<Diagnostic> warnings;
  // Filled only by LoadStoredDefinition. Lists each place that the releases of store format 1 read
  // differently, or accepted though a put now refuses it.
  std::vector<Diagnostic> changes;
  VerifySpec verify;
};

// Returns INVALID_ARGUMENT if the files are wrong, with a "path:line:column: cause" line for each
// error.
absl::StatusOr<LoadedDefinition> LoadDefinition(const DefinitionSource& source,
                                                const NodeRegistry& nodes);

// Loads a version from a store, even if a newer rule would refuse it at a put. A source that
// LoadDefinition accepts gives the same machine here, with one exception: if `stored_layout` shows
// that the version was stored without its SCXML includes, they stay ignored.
absl::StatusOr<LoadedDefinition> LoadStoredDefinition(const DefinitionSource& source,
                                                      const NodeRegistry& nodes,
                                                      const Layout* stored_layout = nullptr);

bool HasDefinitionSuffix(absl::string_view path);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_LOADER_H_
