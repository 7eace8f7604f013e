#include "server/cluster/peer_service.h"

#include <memory>
#include <thread>
#include <utility>

#include "server/cluster/frame_pipe.h"
#include "server/cluster/wire.h"

namespace statehive {
namespace {

// One request, until it is answered, which may be after the exchange has ended.
struct PeerRequest {
  void Answer(const absl::Status& status, absl::FunctionRef<void(ByteWriter&)> write_body) const {
    ByteWriter out;
    out.Varint(number);
    WriteStatus(out, status);
    if (status.ok()) write_body(out);
    answers->Send(out.view());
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
  Batch batch;
  ScanRequest scan;
};

void RunShare(std::unique_ptr<PeerRequest> request, Dispatcher& dispatcher) {
  Batch& batch = request->batch;
  ByteReader in(request->body);
  batch.routes = dispatcher.LocalRoutes(ReadShare(in, batch, request->filter));
  if (!in.ok()) return request->RefuseAsMalformed();
  batch.done = [request = std::move(request)] {
    request->Answer(absl::OkStatus(), [&](ByteWriter& out) { WriteResults(out, request->batch); });
  };
  dispatcher.Submit(batch);
}

void RunScan(std::unique_ptr<PeerRequest> request, Dispatcher& dispatcher) {
  ByteReader in(request->body);
  const int shard = in.Below(dispatcher.shard_count());
  const ScanRequest& scan = request->scan = ReadScanRequest(in, request->filter);
  if (!in.ok()) return request->RefuseAsMalformed();
  dispatcher.ScanHere(
      shard, scan, [request = std::move(request)](const absl::StatusOr<ScanResult>& result) {
        request->Answer(result.status(), [&](ByteWriter& out) { WriteScanResult(out, *result); });
      });
}

}  // namespace

absl::Status ServePeer(Hive& hive, absl::FunctionRef<bool(std::string&)> read,
                       absl::FunctionRef<bool(std::string&&)> write) {
  if (absl::Status ended = hive.journal().status(); !ended.ok()) return ended;
  if (!write("")) return absl::CancelledError();
  Dispatcher& dispatcher = hive.dispatcher();
  const auto answers = std::make_shared<FramePipe>();
  std::thread writer([&] { answers->WriteAll(write); });
  FramePipe::ReadAll(read, [&](absl::string_view frame) {
    ByteReader in(frame);
    const auto kind = static_cast<RequestKind>(in.Byte());
    const uint64_t number = in.Varint();
    if (kind == RequestKind::kMail) {
      Mail mail = ReadMail(in, dispatcher.shard_count());
      if (in.ok()) dispatcher.PostMail(std::move(mail), *dispatcher.LocalRoutes(0));
      return;
    }
    auto request = std::make_unique<PeerRequest>();
    request->answers = answers;
    request->number = number;
    request->body = std::string(in.rest());
    (kind == RequestKind::kShare ? RunShare : RunScan)(std::move(request), dispatcher);
  });
  answers->Close();
  writer.join();
  return absl::OkStatus();
}

}  // namespace statehive
