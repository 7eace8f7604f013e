// Writes results and definitions as protobuf messages. A message to be filled must be empty.
//
// These functions keep no state.
#ifndef STATEHIVE_PROTO_MAPPING_RESPONSES_H_
#define STATEHIVE_PROTO_MAPPING_RESPONSES_H_

#include "engine/world/batch.h"
#include "proto/mapping/instances.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {

void FillResult(const Result& result, const Clock& clock, v1::Result& message);
void FillDefinition(const Definition& definition, v1::Definition& out);
void FillResponse(const PutResult& put, v1::PutDefinitionResponse& out);
void FillResponse(const Definition& definition, v1::GetDefinitionResponse& out);

// The response for a batch that is done. An error is that of the whole call.
absl::Status WriteSentEvent(const BatchResults& results, const Clock& clock,
                            DefinitionCache definitions, WireWriter& out);
// For CreateInstance and GetInstance.
absl::Status WriteOneInstance(const BatchResults& results, const Clock& clock, WireWriter& out);
// For ApplyCommands and StreamCommands.
absl::Status WriteEachResult(const BatchResults& results, const Clock& clock,
                             DefinitionCache definitions, WireWriter& out);

}  // namespace statehive

#endif  // STATEHIVE_PROTO_MAPPING_RESPONSES_H_
