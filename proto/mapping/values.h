// Converts values and times to and from protobuf's well-known types. It keeps no state.
#ifndef STATEHIVE_PROTO_MAPPING_VALUES_H_
#define STATEHIVE_PROTO_MAPPING_VALUES_H_

#include "absl/status/statusor.h"
#include "engine/base/duration.h"
#include "engine/value/value.h"
#include "google/protobuf/duration.pb.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/timestamp.pb.h"
#include "proto/mapping/proto_wire.h"

namespace statehive {

// Reads a Struct, with its members sorted by key. Refuses one that exceeds the limits on a value.
Value ReadData(const WireMessage& data);
// The same, but the limit on depth is for each member.
Value ReadVariables(const WireMessage& variables);
absl::StatusOr<Value> ToVariables(const google::protobuf::Struct& variables);
absl::StatusOr<Micros> ToMicros(int64_t seconds, int32_t nanos);
inline absl::StatusOr<Micros> ToMicros(const google::protobuf::Duration& duration) {
  return ToMicros(duration.seconds(), duration.nanos());
}

// Adds a member to the Struct that is being written. As in JSON, an undefined item is null.
void WriteMember(absl::string_view key, const Value& value, WireWriter& out);
// Adds each member of `object` that is not undefined.
void WriteMembers(const Value& object, WireWriter& out);
// Writes nothing unless it is an object.
void WriteStruct(int field, const Value& object, WireWriter& out);
void WriteTime(int field, Micros time, WireWriter& out);
void FillTime(Micros time, google::protobuf::Timestamp& out);

}  // namespace statehive

#endif  // STATEHIVE_PROTO_MAPPING_VALUES_H_
