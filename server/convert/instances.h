// Instances and their changes, as clients see them.
#ifndef STATEHIVE_SERVER_CONVERT_INSTANCES_H_
#define STATEHIVE_SERVER_CONVERT_INSTANCES_H_

#include "server/convert/proto_wire.h"
#include "server/runtime/records.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {

// The fields of a v1::Instance, and of a v1::Change.
void WriteInstance(const InstanceView& instance, WireWriter& out);
void WriteChange(const StoredChange& change, WireWriter& out);

inline void FillInstance(const InstanceView& instance, v1::Instance& message) {
  ParseWritten(message, [&](WireWriter& out) { WriteInstance(instance, out); });
}
inline void FillChange(const StoredChange& change, v1::Change& message) {
  ParseWritten(message, [&](WireWriter& out) { WriteChange(change, out); });
}

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CONVERT_INSTANCES_H_
