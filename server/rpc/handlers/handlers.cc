#include "server/rpc/handlers/handlers.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "proto/mapping/commands.h"
#include "proto/mapping/requests.h"
#include "proto/mapping/responses.h"
#include "proto/mapping/values.h"
#include "server/history/history_queries.h"
#include "server/query/backup.h"
#include "server/query/queries.h"
#include "server/query/token.h"

namespace statehive {
namespace {

// Well under the 4 MB that clients take by default.
constexpr size_t kResponseBytes = 1 << 20;

absl::StatusOr<size_t> PageSize(int asked, int most) {
  constexpr int kDefault = 100;
  if (asked < 0) return absl::InvalidArgumentError("page_size cannot be negative");
  return asked == 0 ? kDefault : std::min(asked, most);
}

absl::Status CheckBroadcast(const v1::Command& command, const Filter& filter) {
  if (filter.empty()) {
    return absl::InvalidArgumentError(
        "a broadcast needs a filter, so that none reaches every instance by mistake");
  }
  if (!command.instance_id().empty() || command.has_create() || command.has_create_if_missing()) {
    return absl::InvalidArgumentError(
        "a broadcast's command goes to instances that exist; leave out instance_id and any create");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<uint32_t>> CanaryShare(const v1::PutDefinitionRequest& request) {
  if (!request.has_canary_percent()) return std::nullopt;
  const double percent = request.canary_percent();
  if (std::isnan(percent) || percent < 0 || percent > 100)
    return absl::InvalidArgumentError("canary_percent is from 0 to 100");
  return static_cast<uint32_t>(std::lround(percent * kSharePerPercent));
}

void FillRollout(const Catalog& catalog, v1::Definition& out) {
  out.set_withdrawn(catalog.RolloutOf(out.name()).IsWithdrawn(out.version()));
  const absl::StatusOr<VersionSplit> split = catalog.FindSplit(out.name(), 0);
  if (!split.ok() || split->canary == nullptr) return;
  v1::Rollout& rollout = *out.mutable_rollout();
  rollout.set_stable_version(split->stable->version);
  rollout.set_canary_version(split->canary->version);
  rollout.set_percent(split->share / kSharePerPercent);
}

// These refuse an unknown name too, since the catalog's own hint could name another scope's.
absl::Status CheckMayRead(const Call& call, absl::string_view name) {
  return call.scope() == nullptr ? absl::OkStatus()
                                 : call.scope()->CheckDefinition(name, call.hive->catalog());
}
absl::Status CheckMayManage(const Call& call, absl::string_view name) {
  absl::Status allowed =
      call.scope() == nullptr ? absl::OkStatus() : CheckManages(*call.scope(), name);
  return allowed.ok() ? CheckMayRead(call, name) : allowed;
}

}  // namespace

absl::StatusOr<Filter> ScopedFilter(const Call& call, const v1::Filter& filter) {
  absl::StatusOr<Filter> scoped = ToFilter(filter);
  if (scoped.ok()) scoped->scope = call.caller->scope();
  return scoped;
}

absl::Status Handle(const Call& call, const v1::PutDefinitionRequest& request,
                    v1::PutDefinitionResponse& response) {
  const absl::StatusOr<std::optional<uint32_t>> share = CanaryShare(request);
  if (!share.ok()) return share.status();
  const absl::StatusOr<Definitions::Stored> put =
      call.hive->definitions().Put(request.name(), ToSource(request), request.validate_only(),
                                   Definitions::From::kClient, *share, call.caller->scope());
  if (!put.ok()) return put.status();
  FillResponse(*put, response);
  FillRollout(call.hive->catalog(), *response.mutable_definition());
  return absl::OkStatus();
}

absl::Status Handle(const Call& call, const v1::GetDefinitionRequest& request,
                    v1::GetDefinitionResponse& response) {
  if (absl::Status serving = call.hive->journal().CheckServing(); !serving.ok()) return serving;
  if (absl::Status allowed = CheckMayRead(call, request.name()); !allowed.ok()) return allowed;
  const absl::StatusOr<DefinitionPtr> found =
      call.hive->catalog().Find(request.name(), request.version());
  if (!found.ok()) return found.status();
  FillResponse(**found, response);
  FillRollout(call.hive->catalog(), *response.mutable_definition());
  return absl::OkStatus();
}

absl::Status Handle(const Call& call, const v1::ListDefinitionsRequest& request,
                    v1::ListDefinitionsResponse& response) {
  if (absl::Status serving = call.hive->journal().CheckServing(); !serving.ok()) return serving;
  const absl::StatusOr<size_t> size = PageSize(request.page_size(), 1000);
  if (!size.ok()) return size.status();
  // A token is the name and version that the next page starts with.
  std::pair<absl::string_view, int> first;
  const std::string token = DecodeToken(request.page_token()).value_or("");
  if (!request.page_token().empty()) {
    ByteReader in(token);
    first = {in.Text(), in.Below(INT32_MAX)};
    if (!in.ok() || !in.empty()) {
      return absl::InvalidArgumentError("that is not a page token; pass next_page_token unchanged");
    }
  }
  size_t bytes = 0;
  for (const DefinitionPtr& definition : call.hive->catalog().List()) {
    if (std::pair<absl::string_view, int>(definition->name, definition->version) < first) continue;
    if (call.scope() != nullptr && !call.scope()->HasDefinition(definition->name)) continue;
    if (static_cast<size_t>(response.definitions_size()) == *size || bytes > kResponseBytes) {
      ByteWriter next;
      next.Text(definition->name);
      next.Varint(definition->version);
      response.set_next_page_token(EncodeToken(next.view()));
      break;
    }
    v1::Definition& added = *response.add_definitions();
    FillDefinition(*definition, added);
    FillRollout(call.hive->catalog(), added);
    bytes += added.ByteSizeLong();
  }
  return absl::OkStatus();
}

absl::Status Handle(const Call& call, const v1::DeleteDefinitionRequest& request,
                    v1::DeleteDefinitionResponse&) {
  if (absl::Status allowed = CheckMayManage(call, request.name()); !allowed.ok()) return allowed;
  return call.hive->definitions().Delete(request.name(), request.version(), call.caller->scope());
}

absl::Status Handle(const Call& call, const v1::FinishRolloutRequest& request,
                    v1::FinishRolloutResponse& response) {
  const bool promotes = request.verdict() == v1::FinishRolloutRequest::VERDICT_PROMOTE;
  if (!promotes && request.verdict() != v1::FinishRolloutRequest::VERDICT_ROLL_BACK)
    return absl::InvalidArgumentError("give the verdict: VERDICT_PROMOTE or VERDICT_ROLL_BACK");
  if (absl::Status allowed = CheckMayManage(call, request.name()); !allowed.ok()) return allowed;
  const absl::StatusOr<DefinitionPtr> stable = call.hive->definitions().FinishRollout(
      request.name(), promotes ? Verdict::kPromote : Verdict::kRollBack, request.canary_version());
  if (stable.ok()) FillDefinition(**stable, *response.mutable_definition());
  return stable.status();
}

absl::Status Handle(const Call& call, const v1::ListInstancesRequest& request, SendBytes send) {
  const absl::StatusOr<size_t> size = PageSize(request.page_size(), 10'000);
  if (!size.ok()) return size.status();
  absl::StatusOr<Filter> filter = ScopedFilter(call, request.filter());
  if (!filter.ok()) return filter.status();
  filter->key = request.order_by();
  filter->descending = request.descending();
  const absl::StatusOr<InstancePage> page =
      ListInstances(*call.hive, *filter, *size, request.page_token());
  if (!page.ok()) return page.status();
  using Field = v1::ListInstancesResponse;
  ByteWriter bytes;
  WireWriter out(bytes);
  for (const InstanceSnapshot& instance : page->instances) {
    out.Message(Field::kInstancesFieldNumber,
                [&] { WriteInstance(instance.view(), call.hive->clock(), out); });
  }
  out.Text(Field::kNextPageTokenFieldNumber, page->next_token);
  WriteFilterErrors(Field::kFilterErrorsFieldNumber, page->errors, out);
  return send(bytes.view()) ? absl::OkStatus() : absl::CancelledError();
}

absl::Status Handle(const Call& call, const v1::CountInstancesRequest& request,
                    v1::CountInstancesResponse& response) {
  absl::StatusOr<Filter> filter = ScopedFilter(call, request.filter());
  if (!filter.ok()) return filter.status();
  filter->key = request.group_by();
  const absl::StatusOr<InstanceCount> count = CountInstances(*call.hive, *filter);
  if (!count.ok()) return count.status();
  ParseWritten(response, [&](WireWriter& out) {
    WriteFilterErrors(v1::CountInstancesResponse::kFilterErrorsFieldNumber, count->errors, out);
  });
  response.set_total(count->total);
  response.mutable_by_group()->insert(count->by_group.begin(), count->by_group.end());
  for (const auto& [state, instances] : count->by_leaf)
    (*response.mutable_by_state())[state] = instances;
  return absl::OkStatus();
}

absl::Status Handle(const Call& call, const v1::AdvanceClockRequest& request,
                    v1::AdvanceClockResponse& response) {
  absl::StatusOr<Micros> time = ToMicros(request.duration());
  if (time.ok()) time = call.hive->AdvanceClock(*time, call.is_cancelled);
  if (time.ok()) FillTime(call.hive->clock().ToWall(*time), *response.mutable_clock_time());
  return time.status();
}

absl::Status Handle(const Call& call, const v1::AcceptClockRequest&, v1::AcceptClockResponse&) {
  return call.hive->AcceptWallClock();
}

absl::Status Handle(const Call& call, const v1::GetCallerRequest&,
                    v1::GetCallerResponse& response) {
  const TokenLine& line = call.caller->line();
  response.set_name(line.name);
  response.set_role(static_cast<v1::Role>(v1::ROLE_READ + static_cast<int>(line.role)));
  response.set_max_rate(line.max_rate);
  response.set_max_instances(line.scope.max_instances);
  for (const std::string& pattern : line.scope.definitions)
    response.mutable_scope()->add_definitions(pattern);
  for (const std::string& prefix : line.scope.id_prefixes)
    response.mutable_scope()->add_id_prefixes(prefix);
  return absl::OkStatus();
}

absl::Status Handle(const Call& call, const v1::BroadcastCommandRequest& request,
                    Send<v1::BroadcastCommandResponse> send) {
  const absl::StatusOr<Filter> filter = ScopedFilter(call, request.filter());
  if (!filter.ok()) return filter.status();
  if (absl::Status checked = CheckBroadcast(request.command(), *filter); !checked.ok())
    return checked;
  RequestBytes command_bytes{request.command().SerializeAsString()};
  const Command command = ReadCommand(command_bytes);
  if (command.kind == Command::Kind::kMalformed) return command.extras->error;
  const absl::StatusOr<Micros> replay = ToMicros(request.replay());
  if (!replay.ok()) return replay.status();
  if (*replay > 0 && !(request.validate_only() && command.kind == Command::Kind::kMigrate)) {
    return absl::InvalidArgumentError("`replay` is only for a dry run of a migration");
  }
  const absl::StatusOr<InstanceCount> count = CountInstances(*call.hive, *filter);
  if (!count.ok()) return count.status();

  v1::BroadcastCommandResponse progress;
  progress.set_total(count->total + count->errors.count);
  if (!send(progress)) return absl::CancelledError();
  absl::Status turn;
  absl::Status sent = Broadcast(
      *call.hive, *filter, command, request.validate_only(),
      [&](const Submission& batch) {
        progress.clear_not_applied();
        for (size_t index = 0; index < batch.commands.size(); ++index) {
          Result rehearsed;
          if (*replay > 0 && !batch.results[index].skipped && batch.results[index].status().ok()) {
            if (call.is_cancelled()) return false;
            const absl::StatusOr<std::string> divergence = RehearseMigration(
                *call.hive, batch.commands[index].id, command, *replay, call.scope());
            if (!divergence.ok() || !divergence->empty())
              rehearsed.Fail(divergence.ok() ? absl::FailedPreconditionError(*divergence)
                                             : divergence.status());
          }
          const Result& result = rehearsed.status().ok() ? batch.results[index] : rehearsed;
          if (result.skipped) continue;
          if (result.outcome == Outcome::kApplied) {
            progress.set_applied(progress.applied() + 1);
          } else {
            FillResult(result, call.hive->clock(),
                       (*progress.mutable_not_applied())[std::string(batch.commands[index].id)]);
          }
        }
        if (!send(progress)) return false;
        turn = call.AwaitTurn(batch.commands.size());
        return turn.ok();
      },
      call.trace, call.caller->name());
  return turn.ok() ? sent : turn;
}

absl::Status Handle(const Call& call, const v1::BackupRequest&, Send<v1::BackupResponse> send) {
  v1::BackupResponse chunk;
  return WriteBackup(*call.hive, [&](absl::string_view bytes) {
    chunk.set_data(bytes.data(), bytes.size());
    return send(chunk);
  });
}

}  // namespace statehive
