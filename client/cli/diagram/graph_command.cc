// `statehive graph`: draws a definition from a file or from the server.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/diagram/formats.h"
#include "client/cli/diagram/source.h"
#include "client/cli/diagram/trace.h"
#include "client/cli/output/read.h"
#include "client/cli/shared_flags.h"
#include "engine/base/text.h"
#include "engine/formats/loader.h"

namespace statehive::cli {
namespace {

constexpr int kStatesAround = 40;

struct GraphOptions {
  std::string source;
  std::vector<std::string> with_files;
  int32_t version = 0;
  std::string format = "mermaid";
  std::string direction;
  std::string around;
  std::optional<int> max_states;
};

absl::StatusOr<DiagramSource> LoadGraphSource(const GraphOptions& options,
                                              CommandContext& context) {
  const std::string& source = options.source;
  if (HasDefinitionSuffix(source)) {
    if (options.version != 0) {
      return absl::InvalidArgumentError("--version is for a definition on the server, not a file");
    }
    const auto files = ReadDefinition(source, options.with_files);
    return files.ok() ? LoadForDiagram(*files) : files.status();
  }
  if (!options.with_files.empty()) {
    return absl::InvalidArgumentError("--with is for a file, not a definition on the server");
  }
  const auto stored = context.client().GetDefinition(source, options.version);
  if (stored.ok()) return LoadForDiagram(*stored);
  if (std::error_code error; !std::filesystem::is_regular_file(source, error))
    return stored.status();
  return absl::InvalidArgumentError(absl::StrCat(
      "the name of the file ", Quote(source), " must end in .yaml, .yml, .json, .scxml or .xml"));
}

absl::StatusOr<std::string> WriteGraph(const Picture& picture, const GraphOptions& options,
                                       CommandContext& context) {
  if (options.format == "mermaid") return ToMermaid(picture);
  if (options.format == "dot") return ToDot(picture);
  absl::StatusOr<std::string> svg =
      ToSvg(picture, context.globals().timeout.value_or(client::ClientOptions().timeout),
            context.client().cancellation());
  if (!absl::IsResourceExhausted(svg.status())) return svg;
  return absl::ResourceExhaustedError(absl::StrCat(
      svg.status().message(), "; draw a part with --around or --max-states, or raise --timeout"));
}

absl::StatusOr<Picture> PictureOf(const GraphOptions& options, CommandContext& context) {
  if (HasDefinitionSuffix(options.source)) {
    const SourceFile file{options.source, ReadSourceBytes(options.source).value_or("")};
    if (IsScenarioFile(file)) return PictureOfScenario(file, options.direction == "right");
  }
  const absl::StatusOr<DiagramSource> source = LoadGraphSource(options, context);
  if (!source.ok()) return source.status();
  PictureOptions layout{.max_states = options.max_states, .around = options.around};
  if (!options.around.empty()) layout.max_states = options.max_states.value_or(kStatesAround);
  if (!options.direction.empty()) layout.sideways = options.direction == "right";
  return MakePicture(source->name, source->outline, layout);
}

absl::Status Graph(const GraphOptions& options, CommandContext& context) {
  const absl::StatusOr<Picture> picture = PictureOf(options, context);
  if (!picture.ok()) return picture.status();
  const absl::StatusOr<std::string> text = WriteGraph(*picture, options, context);
  if (!text.ok()) return text.status();
  google::protobuf::Struct json;
  (*json.mutable_fields())[options.format].set_string_value(*text);
  context.Print(json, *text);
  return absl::OkStatus();
}

}  // namespace

void DeclareGraph(CommandLine& cli) {
  const CommandSpec graph = cli.Add("graph", "Draw a definition, or the run of a scenario",
                                    "graph door.yaml\ngraph door.yaml --format svg > door.svg\n"
                                    "graph elevator-door --around closing --max-states 3");
  GraphOptions& options = graph.Handle(Graph);
  graph.Text("SOURCE", "A file, or the name of a definition on the server", options.source)
      .Required();
  AddWithFiles(graph, options.with_files);
  graph.Int32("--version", "Of a definition on the server (default: the stable one)",
              [&](int32_t version) { options.version = version; });
  graph.Text("--format", "Default mermaid. For svg, Graphviz must be installed", options.format)
      .OneOf({"mermaid", "dot", "svg"});
  graph.Text("--direction", "Default: down for a statechart, right for a tree", options.direction)
      .OneOf({"down", "right"});
  graph.Text("--around", "Draw only the states nearest to this one", options.around)
      .ValueName("STATE");
  graph.Int32("--max-states", "Draw only so many (default: all, or 40 with --around)",
              [&](int count) { options.max_states = count; });
}

}  // namespace statehive::cli
