// Compiles a definition's files, from disk or from a server, to get an outline to draw.

#ifndef STATEHIVE_CLIENT_CLI_DIAGRAM_SOURCE_H_
#define STATEHIVE_CLIENT_CLI_DIAGRAM_SOURCE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/step/outline.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

struct DiagramSource {
  std::string name;
  std::unique_ptr<const Describable> machine;  // The outline points into it.
  Outline outline;
};

absl::StatusOr<DiagramSource> LoadForDiagram(const v1::PutDefinitionRequest& files);
absl::StatusOr<DiagramSource> LoadForDiagram(const v1::GetDefinitionResponse& stored);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DIAGRAM_SOURCE_H_
