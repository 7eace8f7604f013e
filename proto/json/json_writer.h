// Writes messages in protobuf's JSON mapping. Protobuf's own writer looks every type up again for
// each message, which costs more than the rest of a call. Thread-safe.
#ifndef STATEHIVE_PROTO_JSON_JSON_WRITER_H_
#define STATEHIVE_PROTO_JSON_JSON_WRITER_H_

#include <string>

namespace google::protobuf {
class Message;
}

namespace statehive {

// One line. The keys of maps are sorted, so equal messages give equal text.
std::string MessageToJson(const google::protobuf::Message& message);

}  // namespace statehive

#endif  // STATEHIVE_PROTO_JSON_JSON_WRITER_H_
