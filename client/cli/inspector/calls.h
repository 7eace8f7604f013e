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
//   stats      GetStats
//   instances  ListInstances
//   instance   GetInstance
//   event      SendEvent
//   changes    WatchInstances until it has caught up, as one response with the newest changes
//   machine    {name, version, known} gives a Machine of page/types.js, or only its fingerprint
//              if that is `known`
//   diagram    {name, version, around} gives {svg, shown}, of a part if the whole is too large
absl::StatusOr<std::string> AnswerInspectorCall(const client::Client& client,
                                                const std::string& name,
                                                const std::string& request);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_INSPECTOR_CALLS_H_
