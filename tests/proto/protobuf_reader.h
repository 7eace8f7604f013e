// Reads the requests that hold commands through protobuf's own classes, on an arena. It is what
// the server's reader must agree with, and what that is measured against.
#ifndef STATEHIVE_TESTS_PROTO_PROTOBUF_READER_H_
#define STATEHIVE_TESTS_PROTO_PROTOBUF_READER_H_

#include <string>

#include "google/protobuf/arena.h"
#include "google/protobuf/descriptor.h"
#include "proto/mapping/commands.h"

namespace statehive {

// A request of each kind, and the two ways of reading it.
struct RequestReaders {
  const google::protobuf::Descriptor* type;
  absl::Status (*ours)(RequestBytes& request, Batch& batch);
  // False if protobuf refuses the bytes. The batch points into `arena`.
  bool (*protobufs)(const std::string& bytes, google::protobuf::Arena& arena, Batch& batch);
};
absl::Span<const RequestReaders> AllRequestReaders();

// Every field of the batch that a request can set.
std::string DescribeBatch(const Batch& batch);

// Empty if protobuf refuses `bytes`, or both read them alike. Otherwise, what each made of them.
std::string CompareReaders(const RequestReaders& readers, const std::string& bytes);

}  // namespace statehive

#endif  // STATEHIVE_TESTS_PROTO_PROTOBUF_READER_H_
