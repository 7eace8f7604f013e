// Writes instances and their changes as protobuf messages. These functions keep no state.
#ifndef STATEHIVE_PROTO_MAPPING_INSTANCES_H_
#define STATEHIVE_PROTO_MAPPING_INSTANCES_H_

#include "engine/records/filter.h"
#include "engine/records/records.h"
#include "engine/time/clock.h"
#include "proto/mapping/proto_wire.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {

// Write the fields of a v1::Instance or a v1::Change. `clock` converts their times to wall time.
void WriteInstance(const InstanceView& instance, const Clock& clock, WireWriter& out);
void WriteChange(const StoredChange& change, const Clock& clock, WireWriter& out);
void WriteRefusal(const Refusal& refusal, const Clock& clock, WireWriter& out);
// Nothing if there are none.
void WriteTask(int field, const PendingTask& task, absl::string_view name, WireWriter& out);
void WriteFilterErrors(int field, const FilterErrors& errors, WireWriter& out);

// These leave times unconverted, so they are only for a world on the manual clock.
void FillInstance(const InstanceView& instance, v1::Instance& message);
void FillChange(const StoredChange& change, v1::Change& message);

}  // namespace statehive

#endif  // STATEHIVE_PROTO_MAPPING_INSTANCES_H_
