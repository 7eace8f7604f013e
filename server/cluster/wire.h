// Encodes the requests and answers between nodes, reusing the stored format's encodings. peer.proto
// has the messages that carry them. These functions keep no state.
#ifndef STATEHIVE_SERVER_CLUSTER_WIRE_H_
#define STATEHIVE_SERVER_CLUSTER_WIRE_H_

#include <cstdint>

#include "engine/world/batch.h"
#include "engine/world/scan.h"

namespace statehive {

// Nodes work together only if this is equal. Raise it when a released node could not read a body.
inline constexpr int kPeerProtocol = 1;

// Protobuf takes no message of 2 GiB.
inline constexpr size_t kMaxBodyBytes = 2'000'000'000;
inline absl::Status BodyTooLarge() {
  return absl::ResourceExhaustedError("that is more than the 2 GB which nodes pass at a time");
}

void WriteStatus(ByteWriter& out, const absl::Status& status);
absl::Status ReadStatus(ByteReader& in);

void WriteShare(ByteWriter& out, const BatchShare& share);
// Gives the version of the sender's routes. The batch points into `filter` and the bytes read.
int64_t ReadShare(ByteReader& in, Batch& batch, Filter& filter);
void WriteResults(ByteWriter& out, const BatchResults& results);
void ReadResults(ByteReader& in, DefinitionCache definitions, absl::Span<Result> results);

void WriteScanRequest(ByteWriter& out, const ScanRequest& request);
ScanRequest ReadScanRequest(ByteReader& in, Filter& filter);
void WriteScanResult(ByteWriter& out, const ScanResult& result);
ScanResult ReadScanResult(ByteReader& in);

void WriteMessages(ByteWriter& out, const MessageBatch& messages);
MessageBatch ReadMessages(ByteReader& in, int shard_count);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_WIRE_H_
