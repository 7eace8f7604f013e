#include "client/cli/diagram/source.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/formats/loader.h"
#include "os/time_zones.h"
#include "proto/mapping/requests.h"

namespace statehive::cli {

absl::StatusOr<DiagramSource> LoadForDiagram(const v1::PutDefinitionRequest& files) {
  static const NodeRegistry no_cpp_nodes{.find_time_zone = FindSystemTimeZone};
  absl::StatusOr<LoadedDefinition> loaded = LoadDefinition(ToSource(files), no_cpp_nodes);
  if (!loaded.ok()) return loaded.status();
  Outline outline = loaded->machine->Describe();
  return DiagramSource{.name = files.name().empty() ? loaded->name : files.name(),
                       .machine = std::move(loaded->machine),
                       .outline = std::move(outline)};
}

absl::StatusOr<DiagramSource> LoadForDiagram(const v1::GetDefinitionResponse& stored) {
  v1::PutDefinitionRequest files;
  files.set_name(stored.definition().name());
  *files.mutable_files() = stored.files();
  *files.mutable_with_files() = stored.with_files();
  absl::StatusOr<DiagramSource> source = LoadForDiagram(files);
  if (source.ok()) return source;
  return absl::FailedPreconditionError(
      absl::StrCat("this definition needs C++ that only its server has, or a newer statehive:\n",
                   source.status().message()));
}

}  // namespace statehive::cli
