#include "client/cli/output/read.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/formats/gather.h"
#include "google/protobuf/util/json_util.h"
#include "os/files.h"

namespace statehive::cli {
namespace {

// The size limit of one request to a server.
constexpr uint32_t kMaxFileMegabytes = 16;

void MoveIntoMessage(SourceFile& file, v1::SourceFile& message) {
  message.set_path(file.path);
  std::string* field = IsValidUtf8(file.bytes) ? message.mutable_text() : message.mutable_data();
  *field = std::move(file.bytes);
}

}  // namespace

absl::StatusOr<std::string> ReadSourceBytes(const std::string& path) {
  return ReadFile(path, kMaxFileMegabytes);
}

absl::StatusOr<v1::PutDefinitionRequest> ReadDefinition(
    const std::string& path, const std::vector<std::string>& with_paths,
    absl::FunctionRef<absl::StatusOr<std::string>(const std::string& path)> read) {
  DefinitionSource source{.files = {{path}}};
  for (const std::string& with_path : with_paths) source.with_files.push_back({with_path});
  for (std::vector<SourceFile>* files : {&source.files, &source.with_files}) {
    for (SourceFile& file : *files) {
      absl::StatusOr<std::string> bytes = read(file.path);
      if (!bytes.ok()) return bytes.status();
      file.bytes = *std::move(bytes);
    }
  }
  GatherFiles(source, read);
  v1::PutDefinitionRequest request;
  for (SourceFile& file : source.files) MoveIntoMessage(file, *request.add_files());
  for (SourceFile& file : source.with_files) MoveIntoMessage(file, *request.add_with_files());
  return request;
}

absl::StatusOr<google::protobuf::Struct> ParseJsonObject(absl::string_view json) {
  constexpr absl::string_view kExpected = R"(expected a JSON object, such as '{"hp": 20}')";
  if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(json), "{")) {
    return absl::InvalidArgumentError(kExpected);
  }
  google::protobuf::Struct object;
  const auto status =
      google::protobuf::util::JsonStringToMessage({json.data(), json.size()}, &object);
  if (status.ok()) return object;
  const std::string cause(status.message());
  return absl::InvalidArgumentError(
      absl::StrCat(kExpected, ": ", cause.substr(0, cause.find('\n'))));
}

}  // namespace statehive::cli
