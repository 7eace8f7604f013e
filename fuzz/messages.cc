// Reads the input as each request that holds commands, and as each that a node sends another.
#include <string>

#include "fuzz/require.h"
#include "server/cluster/wire.h"
#include "server/convert/commands.h"
#include "server/runtime/dedup.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {
namespace {

bool IsMalformed(const Command& command) { return command.kind == Command::Kind::kMalformed; }

void RequireSame(const Batch& one, const Batch& other, const char* rule, absl::string_view input) {
  Require(one.commands.size() == other.commands.size(), rule, input);
  for (size_t index = 0; index < one.commands.size(); ++index) {
    const Command& a = one.commands[index];
    const Command& b = other.commands[index];
    Require(a.id == b.id && FingerprintCommand(a, 0) == FingerprintCommand(b, 0), rule, input);
  }
}

// Protobuf merges what came in pieces or twice, so reading what it writes must give the same.
void CompareWithProtobuf(const Batch& batch, const std::string& input) {
  v1::ApplyCommandsRequest message;
  if (!message.ParseFromString(input) || std::ranges::any_of(batch.commands, IsMalformed)) return;
  const size_t size = message.ByteSizeLong();
  message.DiscardUnknownFields();
  // Among those are fields of the wrong type, which we read as empty and protobuf passes over.
  if (message.ByteSizeLong() != size) return;
  RequestBytes tidy{message.SerializeAsString()};
  Batch expected;
  Require(ReadCommands(tidy, expected).ok(), "what protobuf writes can be read", input);
  for (size_t index = 0; index < batch.commands.size(); ++index) {
    const Command& command = batch.commands[index];
    const Command& same = expected.commands[index];
    Require(command.id == message.commands(static_cast<int>(index)).instance_id() &&
                command.kind == same.kind && command.name == same.name &&
                command.number == same.number,
            "a command is read as protobuf reads it", input);
  }
}

void ForwardWhole(Batch& batch, absl::string_view input) {
  std::vector<Batch::Routed> routed(batch.commands.size());
  for (uint32_t index = 0; index < routed.size(); ++index) routed[index].index = index;
  ByteWriter out;
  WriteShare(out, {.batch = &batch, .routed = routed});
  ByteReader in(out.view());
  Batch forwarded;
  Filter filter;
  ReadShare(in, forwarded, filter);
  Require(in.ok() && in.empty(), "a forwarded batch can be read", input);
  RequireSame(batch, forwarded, "forwarding changes no command", input);
}

void ReadAsFromAClient(const std::string& input) {
  for (const auto read : {ReadSendEvent, ReadCreateInstance, ReadGetInstance, ReadCommands}) {
    RequestBytes request{input};
    Batch batch;
    if (!read(request, batch).ok()) continue;
    ForwardWhole(batch, input);
    if (read == ReadCommands) CompareWithProtobuf(batch, input);
  }
}

void ReadAsFromANode(absl::string_view input) {
  Batch batch;
  Filter filter;
  ByteReader in(input);
  ReadShare(in, batch, filter);
  ReadScanRequest(in = ByteReader(input), filter);
  ReadMail(in = ByteReader(input), 64);
  std::vector<Result> results(3);
  ReadResults(in = ByteReader(input), Catalog(), absl::MakeSpan(results));
}

}  // namespace
}  // namespace statehive

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  google::protobuf::SetLogHandler(nullptr);
  statehive::ReadAsFromAClient({data, size});
  statehive::ReadAsFromANode({data, size});
  return 0;
}
