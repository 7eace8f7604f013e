// Compares the server's request reader with protobuf's classes on an arena, from the bytes to the
// engine's commands, and prints a table.

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "statehive/v1/statehive.pb.h"
#include "tests/proto/protobuf_reader.h"

namespace statehive::bench {
namespace {

constexpr int kCommandsInARound = 200'000;
constexpr int kRounds = 9;

// Processor time per command, in the best of several rounds.
double Nanoseconds(int commands, auto read) {
  double best = 1e9;
  for (int round = 0; round < kRounds; ++round) {
    const std::clock_t started = std::clock();
    for (int done = 0; done < kCommandsInARound; done += commands) {
      if (!read()) std::abort();
    }
    best = std::min(best, 1e9 * static_cast<double>(std::clock() - started) / CLOCKS_PER_SEC);
  }
  return best / kCommandsInARound;
}

void Compare(const char* name, const google::protobuf::Message& message, int commands) {
  const absl::Span<const RequestReaders> all = AllRequestReaders();
  const RequestReaders& readers =
      *std::ranges::find(all, message.GetDescriptor(), &RequestReaders::type);
  RequestBytes request{message.SerializeAsString()};
  Batch batch;
  const double ours = Nanoseconds(commands, [&] { return readers.ours(request, batch).ok(); });
  // Protobuf's best case: the arena reuses one block that is large enough.
  std::vector<char> block(4 << 20);
  google::protobuf::Arena arena(block.data(), block.size());
  const double protobufs = Nanoseconds(commands, [&] {
    arena.Reset();
    return readers.protobufs(request.bytes, arena, batch);
  });
  std::cout << absl::StrFormat("| %s | %.0f | %.0f | %.0f%% |\n", name, ours, protobufs,
                               100 * (1 - ours / protobufs));
}

void AddBatchId(v1::BatchId& id) {
  id.set_client_id(std::string(32, 'c'));
  id.set_sequence(1000);
  id.set_answered_through(990);
}

void CompareBatches() {
  constexpr int kCommands = 1000;
  v1::StreamCommandsRequest batch;
  AddBatchId(*batch.mutable_batch_id());
  for (int number = 0; number < kCommands; ++number) {
    v1::Command& command = *batch.add_commands();
    command.set_instance_id(absl::StrCat("light-", number));
    command.mutable_event()->set_name("cycle");
  }
  Compare("A batch of 1,000 events", batch, kCommands);
  for (v1::Command& command : *batch.mutable_commands()) {
    auto& data = *command.mutable_event()->mutable_data()->mutable_fields();
    data["amount"].set_number_value(3);
    data["source"].set_string_value("arrow");
  }
  Compare("The same, with two fields of data", batch, kCommands);
}

void CompareSingleCalls() {
  v1::SendEventRequest send;
  send.set_instance_id("light-1");
  send.set_event("cycle");
  AddBatchId(*send.mutable_batch_id());
  Compare("`SendEvent`", send, 1);
  v1::CreateInstanceRequest create;
  create.set_instance_id("light-1");
  create.mutable_create()->set_definition("traffic-light");
  AddBatchId(*create.mutable_batch_id());
  Compare("`CreateInstance`", create, 1);
  v1::GetInstanceRequest get;
  get.set_instance_id("light-1");
  Compare("`GetInstance`", get, 1);
}

}  // namespace
}  // namespace statehive::bench

int main() {
  std::cout << "| Request | Our reader, ns | Protobuf, ns | Time saved |\n|---|---|---|---|\n";
  statehive::bench::CompareBatches();
  statehive::bench::CompareSingleCalls();
  return EXIT_SUCCESS;
}
