// ExportInstances and ImportInstances.
#include <deque>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/snapshot/snapshot.h"
#include "server/query/queries.h"
#include "server/rpc/handlers/handlers.h"

namespace statehive {
namespace {

constexpr size_t kInstancesAtATime = 5000;
constexpr size_t kSnapshotPieceBytes = 1 << 20;

class Importer {
 public:
  Importer(const Call& call, v1::ImportInstancesResponse& response)
      : call_(call), response_(response) {
    call.caller->Sign(batch_);
    batch_.queue_even_if_full = true;
  }

  void Add(const Arrival& arrival) {
    if (!arrival.problem.ok()) return NoteError(arrival.id, arrival.problem);
    batch_.commands.push_back({.kind = Command::Kind::kImport,
                               .id = texts_.emplace_back(arrival.id),
                               .name = texts_.emplace_back((*arrival.definition)->name),
                               .data = PackArrival(arrival),
                               .number = arrival.export_time});
    if (batch_.commands.size() == kInstancesAtATime) Flush();
  }

  // Not OK if some instance may or may not have been imported.
  const absl::Status& Flush() {
    if (status_.ok() && !batch_.commands.empty()) status_ = call_.AwaitTurn(batch_.commands.size());
    if (status_.ok() && !batch_.commands.empty()) {
      call_.hive->Apply(batch_);
      status_ = batch_.results.Unsettled();
      for (size_t index = 0; index < batch_.commands.size(); ++index) {
        if (const absl::Status result = batch_.results[index].status(); !result.ok()) {
          NoteError(batch_.commands[index].id, result);
        } else {
          response_.set_imported(response_.imported() + 1);
        }
      }
    }
    batch_.commands.clear();
    texts_.clear();
    return status_;
  }

 private:
  void NoteError(absl::string_view id, const absl::Status& error) {
    response_.set_left_out(response_.left_out() + 1);
    if (response_.errors().size() < FilterErrors::kMaxListed)
      (*response_.mutable_errors())[std::string(id)] = std::string(error.message());
  }

  const Call& call_;
  v1::ImportInstancesResponse& response_;
  Submission batch_;
  std::deque<std::string> texts_;
  absl::Status status_;
};

}  // namespace

absl::Status Handle(const Call& call, const v1::ExportInstancesRequest& request,
                    Send<v1::ExportInstancesResponse> send) {
  const absl::StatusOr<Filter> filter = ScopedFilter(call, request.filter());
  if (!filter.ok()) return filter.status();
  SnapshotWriter writer(call.hive->clock().Now());
  v1::ExportInstancesResponse piece;
  for (std::string token;;) {
    absl::StatusOr<InstancePage> page =
        ListInstances(*call.hive, *filter, kInstancesAtATime, token);
    if (!page.ok()) return page.status();
    if (absl::Status allowed = call.caller->Continue(); !allowed.ok()) return allowed;
    if (!page->errors.empty()) {
      const auto& [id, error] = page->errors.listed.front();
      return {error.code(), absl::StrCat("for ", Quote(id), ": ", error.message())};
    }
    for (const InstanceSnapshot& instance : page->instances) writer.Add(instance.view());
    piece.set_instances(piece.instances() + std::ssize(page->instances));
    token = std::move(page->next_token);
    const std::string bytes = token.empty() ? writer.Finish() : writer.TakeBytes();
    for (size_t at = 0; at < bytes.size(); at += kSnapshotPieceBytes) {
      piece.set_data(bytes.substr(at, kSnapshotPieceBytes));
      if (!send(piece)) return absl::CancelledError();
    }
    if (token.empty()) return absl::OkStatus();
  }
}

absl::Status Handle(const Call& call, const v1::ImportInstancesRequest& request,
                    v1::ImportInstancesResponse& response) {
  Hive& hive = *call.hive;
  if (absl::Status serving = hive.journal().CheckServing(); !serving.ok()) return serving;
  Importer importer(call, response);
  Catalog in_scope;
  if (call.scope() != nullptr) CopyDefinitionsInScope(*call.scope(), hive.catalog(), in_scope);
  const absl::Status read =
      ReadArrivals(request.snapshot(), call.scope() != nullptr ? in_scope : hive.catalog(),
                   hive.options().nodes, [&](const Arrival& arrival) { importer.Add(arrival); });
  return read.ok() ? importer.Flush() : read;
}

}  // namespace statehive
