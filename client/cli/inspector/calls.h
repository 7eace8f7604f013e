// Answers the calls of the inspector's page by calling the server. No state is kept between calls,
// so the inspector or the server can restart at any time.

#ifndef STATEHIVE_CLIENT_CLI_INSPECTOR_CALLS_H_
#define STATEHIVE_CLIENT_CLI_INSPECTOR_CALLS_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/lib/client.h"

namespace statehive::cli {

// The request and the answer are JSON. Where the API has a message for them, they are that message
// in protobuf's JSON mapping. The calls are:
//
//   caller     GetCaller
//   stats      GetStats
//   instances  ListInstances
//   count      CountInstances
//   instance   GetInstance
//   history    ReadHistory
//   explain    ExplainChange
//   command    a Command that sends an event, sets variables, pauses, resumes or restarts, which
//              gives its Result
//   machine    DescribeMachine of machines.h
//   diagram    DrawMachine
absl::StatusOr<std::string> AnswerInspectorCall(const client::Client& client,
                                                const std::string& name,
                                                const std::string& request);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_INSPECTOR_CALLS_H_
