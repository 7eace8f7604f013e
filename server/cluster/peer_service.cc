#include "server/cluster/peer_service.h"

#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "server/cluster/frame_pipe.h"
#include "server/cluster/wire.h"
#include "statehive/peer/v1/peer.pb.h"

namespace statehive {
namespace {

// One request, until it is answered, which may be after the exchange has ended.
struct PeerRequest {
  void Answer(absl::Status status, absl::FunctionRef<void(ByteWriter&)> write_body) const {
    ByteWriter out;
    if (status.ok()) write_body(out);
    if (out.size() > kMaxBodyBytes) status = BodyTooLarge();
    peer::v1::Answer answer;
    answer.set_number(number);
    answer.set_code(status.raw_code());
    answer.set_message(std::string(status.message()));
    if (status.ok()) answer.set_body(out.ToString());
    answers->Send(answer.SerializeAsString());
  }
  void RefuseAsMalformed() const {
    Answer(absl::InternalError(
               "a node could not read what another sent it; do they run the same release?"),
           [](ByteWriter&) {});
  }

  std::shared_ptr<FramePipe> answers;
  uint64_t number = 0;
  std::string body;
  Filter filter;
  Submission batch;
  ScanRequest scan;
};

void RunShare(std::unique_ptr<PeerRequest> request, Hive& hive) {
  Submission& batch = request->batch;
  ByteReader in(request->body);
  auto routes = std::make_shared<Routes>(hive.routes().local());
  routes->version = ReadShare(in, batch, request->filter);
  batch.routes = std::move(routes);
  if (!in.ok()) return request->RefuseAsMalformed();
  batch.done = [request = std::move(request)] {
    request->Answer(absl::OkStatus(),
                    [&](ByteWriter& out) { WriteResults(out, request->batch.results); });
  };
  hive.Submit(batch);
}

void RunScan(std::unique_ptr<PeerRequest> request, Hive& hive) {
  ByteReader in(request->body);
  const int shard = in.Below(hive.routes().shard_count());
  const ScanRequest& scan = request->scan = ReadScanRequest(in, request->filter);
  if (!in.ok()) return request->RefuseAsMalformed();
  hive.scanner().ScanHere(
      shard, scan, [request = std::move(request)](const absl::StatusOr<ScanResult>& result) {
        request->Answer(result.status(), [&](ByteWriter& out) { WriteScanResult(out, *result); });
      });
}

}  // namespace

absl::Status ServePeer(Hive& hive, absl::FunctionRef<bool(std::string&)> read,
                       absl::FunctionRef<bool(std::string&&)> write) {
  if (absl::Status ended = hive.journal().status(); !ended.ok()) return ended;
  if (!write("")) return absl::CancelledError();

  const auto answers = std::make_shared<FramePipe>();
  std::thread writer([&] { answers->WriteAll(write); });
  FramePipe::ReadAll(read, [&](absl::string_view frame) {
    peer::v1::Request asked;
    const bool parsed = asked.ParseFromArray(frame.data(), static_cast<int>(frame.size()));
    if (parsed && asked.has_messages()) {
      ByteReader in(asked.messages());
      MessageBatch messages = ReadMessages(in, hive.routes().shard_count());
      if (in.ok()) hive.messages().Deliver(std::move(messages));
      return;
    }
    auto request = std::make_unique<PeerRequest>();
    request->answers = answers;
    request->number = asked.number();
    const bool is_share = asked.has_share();
    if (!parsed || (!is_share && !asked.has_scan())) return request->RefuseAsMalformed();
    request->body = std::move(is_share ? *asked.mutable_share() : *asked.mutable_scan());
    (is_share ? RunShare : RunScan)(std::move(request), hive);
  });
  answers->Close();
  writer.join();
  return absl::OkStatus();
}

absl::Status CheckStoredDefinition(absl::string_view stored, const NodeRegistry& nodes) {
  const std::optional<Definition> definition = DecodeDefinition(stored);
  if (!definition.has_value())
    return absl::FailedPreconditionError("it cannot read its stored form");
  if (definition->source.files.empty()) return absl::OkStatus();  // It is being deleted.
  const absl::StatusOr<LoadedDefinition> loaded =
      LoadStoredDefinition(definition->source, nodes, &definition->layout());
  if (!loaded.ok()) return absl::FailedPreconditionError(loaded.status().message());
  if (EncodeLayout(loaded->machine->layout()) == EncodeLayout(definition->layout()))
    return absl::OkStatus();
  return absl::FailedPreconditionError("it lays the definition out differently");
}

}  // namespace statehive
