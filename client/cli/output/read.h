// Turns what a user names or types on the command line into the API's messages.

#ifndef STATEHIVE_CLIENT_CLI_OUTPUT_READ_H_
#define STATEHIVE_CLIENT_CLI_OUTPUT_READ_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

absl::StatusOr<std::string> ReadSourceBytes(const std::string& path);

// Reads a definition's main file and its `--with` files, with all that they include or embed.
absl::StatusOr<v1::PutDefinitionRequest> ReadDefinition(
    const std::string& path, const std::vector<std::string>& with_paths,
    absl::FunctionRef<absl::StatusOr<std::string>(const std::string& path)> read = ReadSourceBytes);

absl::StatusOr<google::protobuf::Struct> ParseJsonObject(absl::string_view json);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_OUTPUT_READ_H_
