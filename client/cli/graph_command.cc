// `statehive graph`.

#include <filesystem>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/diagram/formats.h"
#include "client/cli/diagram/source.h"
#include "client/cli/output/read.h"
#include "client/cli/view_commands.h"
#include "engine/base/text.h"
#include "engine/formats/loader.h"

namespace statehive::cli {
namespace {

constexpr int kStatesAround = 40;

absl::StatusOr<DiagramSource> LoadGraphSource(const Arguments& arguments, Session& session) {
  const std::string& source = arguments.file;
  if (HasDefinitionSuffix(source)) {
    if (arguments.version != 0) {
      return absl::InvalidArgumentError("--version is for a definition on the server, not a file");
    }
    const auto files = ReadDefinition(source, arguments.with_files);
    return files.ok() ? LoadForDiagram(*files) : files.status();
  }
  if (!arguments.with_files.empty()) {
    return absl::InvalidArgumentError("--with is for a file, not a definition on the server");
  }
  const auto stored = session.client().GetDefinition(source, arguments.version);
  if (stored.ok()) return LoadForDiagram(*stored);
  if (std::error_code error; !std::filesystem::is_regular_file(source, error))
    return stored.status();
  return absl::InvalidArgumentError(absl::StrCat(
      "the name of the file ", Quote(source), " must end in .yaml, .yml, .json, .scxml or .xml"));
}

absl::StatusOr<std::string> WriteGraph(const Picture& picture, const Arguments& arguments,
                                       Session& session) {
  if (arguments.view.format == "mermaid") return ToMermaid(picture);
  if (arguments.view.format == "dot") return ToDot(picture);
  absl::StatusOr<std::string> svg =
      ToSvg(picture, arguments.timeout.value_or(client::ClientOptions().timeout),
            session.client().cancellation());
  if (!absl::IsResourceExhausted(svg.status())) return svg;
  return absl::ResourceExhaustedError(absl::StrCat(
      svg.status().message(), "; draw a part with --around or --max-states, or raise --timeout"));
}

}  // namespace

absl::Status Graph(const Arguments& arguments, Session& session) {
  const ViewArguments& view = arguments.view;
  const absl::StatusOr<DiagramSource> source = LoadGraphSource(arguments, session);
  if (!source.ok()) return source.status();
  PictureOptions options{.max_states = view.max_states, .around = view.around};
  if (!view.around.empty()) options.max_states = view.max_states.value_or(kStatesAround);
  if (!view.direction.empty()) options.sideways = view.direction == "right";
  const absl::StatusOr<Picture> picture = MakePicture(source->name, source->outline, options);
  if (!picture.ok()) return picture.status();
  const absl::StatusOr<std::string> text = WriteGraph(*picture, arguments, session);
  if (!text.ok()) return text.status();
  google::protobuf::Struct json;
  (*json.mutable_fields())[view.format].set_string_value(*text);
  session.Print(json, *text);
  return absl::OkStatus();
}

}  // namespace statehive::cli
