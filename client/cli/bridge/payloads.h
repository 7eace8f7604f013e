// Converts between values and what travels in a message. It keeps no state.
#ifndef STATEHIVE_CLIENT_CLI_BRIDGE_PAYLOADS_H_
#define STATEHIVE_CLIENT_CLI_BRIDGE_PAYLOADS_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "engine/value/value.h"
#include "google/protobuf/struct.pb.h"

namespace statehive::cli {

// JSON as its value, other text as a string, and nothing as an empty object. Bytes that are not
// UTF-8 are an error, and so is text that starts like a JSON object or array and is none.
absl::StatusOr<Value> ReadPayload(absl::string_view bytes);

// Anything but an object goes under the empty key, as the API asks.
void FillStruct(const Value& value, google::protobuf::Struct& out);
// The reverse, for objects.
absl::StatusOr<Value> ValueOfStruct(const google::protobuf::Struct& object);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_BRIDGE_PAYLOADS_H_
