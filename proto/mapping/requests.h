// Filters, watches and definitions, as the runtime takes them.
#ifndef STATEHIVE_PROTO_MAPPING_REQUESTS_H_
#define STATEHIVE_PROTO_MAPPING_REQUESTS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "engine/records/filter.h"
#include "server/query/watch.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {

absl::StatusOr<Filter> ToFilter(const v1::Filter& filter);
absl::StatusOr<WatchSpec> ToWatchSpec(const v1::WatchInstancesRequest& request);
DefinitionSource ToSource(const v1::PutDefinitionRequest& request);

}  // namespace statehive

#endif  // STATEHIVE_PROTO_MAPPING_REQUESTS_H_
