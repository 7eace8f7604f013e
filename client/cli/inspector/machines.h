// Describes and draws a stored definition for the inspector's page.

#ifndef STATEHIVE_CLIENT_CLI_INSPECTOR_MACHINES_H_
#define STATEHIVE_CLIENT_CLI_INSPECTOR_MACHINES_H_

#include "absl/status/statusor.h"
#include "client/lib/client.h"
#include "google/protobuf/struct.pb.h"

namespace statehive::cli {

// {name, version, known} gives a Machine of page/types.js, or only its fingerprint and its
// rollout if the fingerprint is `known`.
absl::StatusOr<google::protobuf::Struct> DescribeMachine(const client::Client& client,
                                                         google::protobuf::Struct request);

// {name, version, around} gives {svg, shown}, of a part if the whole is too large.
absl::StatusOr<google::protobuf::Struct> DrawMachine(const client::Client& client,
                                                     google::protobuf::Struct request);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_INSPECTOR_MACHINES_H_
