// Converts filters and definitions from protobuf to the engine's types. It keeps no state.
#ifndef STATEHIVE_PROTO_MAPPING_REQUESTS_H_
#define STATEHIVE_PROTO_MAPPING_REQUESTS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "engine/records/filter.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {

absl::StatusOr<Filter> ToFilter(const v1::Filter& filter);

DefinitionSource ToSource(const v1::PutDefinitionRequest& request);

}  // namespace statehive

#endif  // STATEHIVE_PROTO_MAPPING_REQUESTS_H_
