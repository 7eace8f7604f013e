// Reads the input as each request that holds commands, and as each that a node sends another.
#include <string>

#include "fuzz/require.h"
#include "proto/mapping/commands.h"
#include "server/cluster/wire.h"
#include "tests/proto/protobuf_reader.h"

namespace statehive {
namespace {

void ForwardWhole(Batch& batch, absl::string_view input) {
  std::vector<RoutedCommand> routed(batch.commands.size());
  for (uint32_t index = 0; index < routed.size(); ++index) routed[index].index = index;
  ByteWriter out;
  WriteShare(out, {.batch = &batch, .routed = routed});
  ByteReader in(out.view());
  Batch forwarded;
  Filter filter;
  ReadShare(in, forwarded, filter);
  Require(in.ok() && in.empty(), "a forwarded batch can be read", input);
  Require(DescribeBatch(batch) == DescribeBatch(forwarded), "forwarding changes no command", input);
}

void ReadAsFromAClient(const std::string& input) {
  for (const RequestReaders& readers : AllRequestReaders()) {
    const std::string difference = CompareReaders(readers, input);
    Require(difference.empty(), "a request is read as protobuf reads it", difference);
    RequestBytes request{input};
    Batch batch;
    if (readers.ours(request, batch).ok()) ForwardWhole(batch, input);
  }
}

void ReadAsFromANode(absl::string_view input) {
  Batch batch;
  Filter filter;
  ByteReader in(input);
  ReadShare(in, batch, filter);
  ReadScanRequest(in = ByteReader(input), filter);
  ReadMessages(in = ByteReader(input), 64);
  std::vector<Result> results(3);
  ReadResults(in = ByteReader(input), DefinitionCache(Catalog()), absl::MakeSpan(results));
}

}  // namespace
}  // namespace statehive

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  google::protobuf::SetLogHandler(nullptr);
  statehive::ReadAsFromAClient({data, size});
  statehive::ReadAsFromANode({data, size});
  return 0;
}
