// Reads messages in protobuf's JSON mapping, with errors that name the field. Thread-safe.
#ifndef STATEHIVE_PROTO_JSON_JSON_READER_H_
#define STATEHIVE_PROTO_JSON_JSON_READER_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace google::protobuf {
class Message;
}

namespace statehive {

// Adds to `message`. A field that it lacks is an error, since that is most often a misspelling.
absl::Status JsonToMessage(absl::string_view json, google::protobuf::Message& message);

}  // namespace statehive

#endif  // STATEHIVE_PROTO_JSON_JSON_READER_H_
