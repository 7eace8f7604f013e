// The bytes of what one node asks of another, in the encodings of the stored format.
//
// A request's frame is a byte for its RequestKind, the varint of its number, and its body. An
// answer's is that number, a status, and with OK a body. Mail has no answer.
#ifndef STATEHIVE_SERVER_CLUSTER_WIRE_H_
#define STATEHIVE_SERVER_CLUSTER_WIRE_H_

#include <cstdint>

#include "server/runtime/routes.h"

namespace statehive {

enum class RequestKind : uint8_t { kShare, kScan, kMail };

void WriteStatus(ByteWriter& out, const absl::Status& status);
absl::Status ReadStatus(ByteReader& in);

void WriteShare(ByteWriter& out, const BatchShare& share);
// Gives the version of the sender's routes. The batch points into `filter` and the bytes read.
int64_t ReadShare(ByteReader& in, Batch& batch, Filter& filter);
void WriteResults(ByteWriter& out, const Batch& batch);
void ReadResults(ByteReader& in, const Catalog& catalog, absl::Span<Result> results);

void WriteScanRequest(ByteWriter& out, const ScanRequest& request);
ScanRequest ReadScanRequest(ByteReader& in, Filter& filter);
void WriteScanResult(ByteWriter& out, const ScanResult& result);
ScanResult ReadScanResult(ByteReader& in);

void WriteMail(ByteWriter& out, const Mail& mail);
Mail ReadMail(ByteReader& in, int shard_count);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_CLUSTER_WIRE_H_
