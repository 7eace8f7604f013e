// Turns the API's messages into text for people, or into lines of JSON for programs. Text that came
// from users is escaped, as by Printable().

#ifndef STATEHIVE_CLIENT_CLI_OUTPUT_PRINT_H_
#define STATEHIVE_CLIENT_CLI_OUTPUT_PRINT_H_

#include <string>

#include "client/cli/output/text.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

// Each of these ends in a newline. A change and a diagnostic take one line.
std::string FormatChange(const v1::Change& change);
std::string FormatInstance(const v1::Instance& instance);
// Such as "(canary, 5% of ids)". Empty for a version that no rollout concerns.
std::string FormatRolloutRole(const v1::Definition& definition);
std::string FormatDefinition(const v1::Definition& definition);
// A warning, as "path:line:column: warning: message".
std::string FormatDiagnostic(const v1::Diagnostic& diagnostic);

// These return part of a line, with no newline.
std::string FormatNames(const google::protobuf::RepeatedPtrField<std::string>& names);
std::string FormatStatus(v1::RunStatus status);
std::string FormatTime(const google::protobuf::Timestamp& time);

// Protobuf's JSON mapping on one line, with no newline.
std::string ToJsonLine(const google::protobuf::Message& message);
// One line of JSON for each item in a page of instances, or in a watch's response.
std::string ToJsonLines(const google::protobuf::Message& message);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_OUTPUT_PRINT_H_
