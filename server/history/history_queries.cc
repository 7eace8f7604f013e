#include "server/history/history_queries.h"

#include <algorithm>
#include <ranges>

#include "engine/base/text.h"
#include "engine/replay/explain.h"
#include "engine/replay/rehearsal.h"
#include "proto/mapping/instances.h"
#include "proto/mapping/values.h"
#include "server/history/instance_history.h"
#include "server/history/scenario_writer.h"
#include "server/query/token.h"
#include "server/query/watch.h"

namespace statehive {
namespace {

using Field = v1::ReadHistoryResponse;

constexpr size_t kResponseBytes = 2 << 20;
constexpr size_t kMaxBytesToReplay = 64 << 20;

absl::Status NoHistory(absl::string_view id) {
  return absl::NotFoundError(absl::StrCat("no instance ", Quote(id), ", and no history of one"));
}

absl::Status Unreadable() {
  return absl::DataLossError("the history is damaged; restore it from a backup");
}

Micros TimeOf(const google::protobuf::Timestamp& time) {
  constexpr int64_t kFarSeconds = int64_t{1} << 40;
  return std::clamp(time.seconds(), -kFarSeconds, kFarSeconds) * kSecond + time.nanos() / 1000;
}

bool IsCreation(const ReadItem& read) {
  return read.kind == RecordKind::kChange && read.change.cause.kind == Cause::Kind::kCreate;
}

// A refusal has the revision of the change before it, and so comes after that revision.
bool IsAfterLastRevision(const v1::ReadHistoryRequest& request, int64_t revision, RecordKind kind) {
  return request.until_revision() > 0 &&
         revision + (kind == RecordKind::kRefusal ? 1 : 0) > request.until_revision();
}

// Also records what ticks have done to the instance. Gives its revision, or NOT_FOUND.
// PERMISSION_DENIED if the id, or the instance that has it, is outside the scope.
absl::StatusOr<int64_t> CurrentRevision(Hive& hive, absl::string_view id,
                                        const AccessScope* scope) {
  if (scope != nullptr && !id.empty() && !scope->HasId(id)) return scope->CheckId(id);
  Submission read;
  read.commands = {{.id = id}};
  read.return_instances = scope != nullptr;
  hive.Apply(read);
  const Result& result = read.results[0];
  if (!result.status().ok()) return result.status();
  if (scope != nullptr && result.details != nullptr && result.details->instance.has_value() &&
      !scope->HasDefinition(result.details->instance->definition->name)) {
    return absl::PermissionDeniedError(
        absl::StrCat("the id ", Quote(id), " is taken by an instance outside this token's scope"));
  }
  return result.revision;
}

// The items back to the first that `is_enough`, oldest first. Without such a one, all that are
// kept.
absl::StatusOr<std::vector<std::unique_ptr<ReadItem>>> ReadBackTo(
    Hive& hive, absl::string_view id, const AccessScope* scope, DefinitionCache& definitions,
    absl::FunctionRef<bool(const ReadItem&)> is_enough) {
  std::vector<std::unique_ptr<ReadItem>> items;
  size_t bytes = 0;
  absl::Status problem;
  problem.Update(WalkHistory(hive, id, scope, [&](Item&& item) {
    items.push_back(ReadItem::Of(item, definitions));
    bytes += sizeof(ReadItem) + 3 * item.rest.size();
    if (items.back() == nullptr) problem = Unreadable();
    if (bytes > kMaxBytesToReplay)
      problem = absl::ResourceExhaustedError(
          absl::StrCat("the history of ", Quote(id), " is too long to run again"));
    if (!problem.ok()) return false;
    if (item.kind != RecordKind::kRefusal) return !is_enough(*items.back());
    if (!CanBeReplayed(items.back()->refusal)) items.pop_back();
    return true;
  }));
  if (!problem.ok()) return problem;
  std::ranges::reverse(items);
  return items;
}

PastStep StepOf(const ReadItem& read) {
  return read.kind == RecordKind::kRefusal ? PastStep{.declined = &read.refusal}
                                           : PastStep{&read.change};
}

// One page of a history, which is gathered from its end.
class Page {
 public:
  Page(Hive& hive, const v1::ReadHistoryRequest& request, const AccessScope* scope)
      : hive_(hive), request_(request), scope_(scope), definitions_(hive.NewDefinitionCache()) {}

  absl::Status Read(ByteWriter& bytes) {
    if (request_.limit() < 0) return absl::InvalidArgumentError("limit cannot be negative");
    if (!request_.page_token().empty()) {
      const std::string token = DecodeToken(request_.page_token()).value_or("");
      ByteReader in(token);
      start_ = {static_cast<int64_t>(in.Varint()), in.Varint()};
      if (!in.ok())
        return absl::InvalidArgumentError(
            "that is not a page token; pass next_page_token unchanged");
    }
    // History can be read even while the instance's shard is not served.
    const absl::StatusOr<int64_t> current = CurrentRevision(hive_, request_.instance_id(), scope_);
    if (absl::IsPermissionDenied(current.status())) return current.status();
    if (current.ok()) newer_revision_ = *current + 1;
    problem_.Update(WalkHistory(hive_, request_.instance_id(), scope_,
                                [&](Item&& item) { return Take(item); }));
    if (!problem_.ok()) return problem_;
    if (!saw_any_ && !current.ok())
      return absl::IsNotFound(current.status()) ? NoHistory(request_.instance_id())
                                                : current.status();

    WireWriter out(bytes);
    for (const std::string& change : std::views::reverse(changes_))
      out.AddText(Field::kChangesFieldNumber, change);
    out.Text(Field::kNextPageTokenFieldNumber, next_token_);
    out.Number(Field::kEarlierChangesGoneFieldNumber,
               !is_complete_ && !ends_at_creation_ && next_token_.empty() ? 1 : 0);
    if (instance_ != nullptr && !instance_->change.deleted) {
      out.Message(Field::kInstanceFieldNumber,
                  [&] { WriteInstance(instance_->change.after(), hive_.clock(), out); });
      out.Number(Field::kInstanceMayBeOlderFieldNumber, instance_may_be_older_ ? 1 : 0);
    }
    return absl::OkStatus();
  }

 private:
  // A revision, and how many items it has after some item. Refusals share their instance's
  // revision.
  using Place = std::pair<int64_t, uint64_t>;

  bool Take(const Item& item) {
    constexpr int kDefaultLimit = 1000;
    saw_any_ = true;
    place_ = {item.revision(), item.revision() == place_.first ? place_.second + 1 : 0};
    if (place_.first > start_.first ||
        (place_.first == start_.first && place_.second < start_.second))
      return true;
    const Micros time = hive_.clock().ToWall(item.time);
    if ((request_.has_until() && time > TimeOf(request_.until())) ||
        IsAfterLastRevision(request_, item.revision(), item.kind)) {
      newer_revision_ = item.revision() + (item.is_change() ? 0 : 1);
      const std::unique_ptr<ReadItem> later =
          item.is_transition ? ReadItem::Of(item, definitions_) : nullptr;
      ends_at_creation_ = later != nullptr && IsCreation(*later);
      return true;
    }
    std::unique_ptr<ReadItem> read = ReadItem::Of(item, definitions_);
    if (read == nullptr) problem_ = Unreadable();
    if (read == nullptr) return false;
    ends_at_creation_ = IsCreation(*read);
    const bool is_listed =
        item.kind != RecordKind::kState &&
        !(item.kind == RecordKind::kRefusal && read->refusal.outcome == Outcome::kApplied) &&
        !(request_.skip_variable_only() && item.is_change() && ChangedOnlyVariables(read->change));
    is_complete_ = is_complete_ || (request_.has_since() && time < TimeOf(request_.since()));
    const bool is_full =
        std::ssize(changes_) >= (request_.limit() > 0 ? request_.limit() : kDefaultLimit) ||
        bytes_ >= kResponseBytes;
    if (is_listed && !is_complete_ && next_token_.empty()) is_full ? EndPage() : Add(*read);
    if (request_.with_instance() && instance_ == nullptr && item.kind != RecordKind::kRefusal) {
      instance_may_be_older_ = newer_revision_ != item.revision() + 1;
      instance_ = std::move(read);
    }
    return (!is_complete_ && next_token_.empty()) ||
           (request_.with_instance() && instance_ == nullptr);
  }

  void Add(const ReadItem& read) {
    ByteWriter bytes;
    WireWriter out(bytes);
    read.kind == RecordKind::kRefusal ? WriteRefusal(read.refusal, hive_.clock(), out)
                                      : WriteChange(read.change, hive_.clock(), out);
    bytes_ += bytes.size();
    changes_.push_back(std::move(bytes).Release());
  }

  void EndPage() {
    ByteWriter token;
    token.Varint(place_.first);
    token.Varint(place_.second);
    next_token_ = EncodeToken(token.view());
  }

  Hive& hive_;
  const v1::ReadHistoryRequest& request_;
  const AccessScope* const scope_;
  DefinitionCache definitions_;
  Place start_ = {INT64_MAX, 0};
  Place place_ = {-1, 0};
  int64_t newer_revision_ = -1;       // The next that is known to have come after `until`.
  std::vector<std::string> changes_;  // Newest first.
  size_t bytes_ = 0;
  std::string next_token_;
  std::unique_ptr<ReadItem> instance_;
  bool instance_may_be_older_ = false;
  bool saw_any_ = false;
  bool is_complete_ = false;  // It has reached `since`.
  bool ends_at_creation_ = false;
  absl::Status problem_;
};

absl::Status WriteAsScenario(Hive& hive, const v1::ReadHistoryRequest& request, ByteWriter& bytes,
                             const AccessScope* scope) {
  absl::Status current = CurrentRevision(hive, request.instance_id(), scope).status();
  if (absl::IsPermissionDenied(current)) return current;
  DefinitionCache definitions = hive.NewDefinitionCache();
  const auto is_late = [&](const ReadItem& read) {
    const int64_t revision = read.kind == RecordKind::kRefusal ? read.refusal.revision
                                                               : read.change.after().row.revision();
    return IsAfterLastRevision(request, revision, read.kind) ||
           (request.has_until() &&
            hive.clock().ToWall(StepOf(read).time()) > TimeOf(request.until()));
  };
  const auto items =
      ReadBackTo(hive, request.instance_id(), scope, definitions,
                 [&](const ReadItem& read) { return IsCreation(read) && !is_late(read); });
  if (!items.ok()) return items.status();
  std::vector<PastStep> steps;
  for (const std::unique_ptr<ReadItem>& read : *items) {
    if (read->kind != RecordKind::kState && !is_late(*read)) steps.push_back(StepOf(*read));
  }
  if (steps.empty()) return NoHistory(request.instance_id());
  const absl::StatusOr<std::string> scenario = WriteScenario(steps, hive.clock());
  if (!scenario.ok()) return scenario.status();
  if (scenario->size() > 2 * kResponseBytes - 1000)
    return absl::ResourceExhaustedError(
        "the scenario would be over 4 MB; end it sooner with --until");
  WireWriter(bytes).Text(Field::kScenarioFieldNumber, *scenario);
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadHistory(Hive& hive, const v1::ReadHistoryRequest& request, ByteWriter& out,
                         const AccessScope* scope) {
  if (request.until_revision() < 0)
    return absl::InvalidArgumentError("until_revision cannot be negative");
  return request.as_scenario() ? WriteAsScenario(hive, request, out, scope)
                               : Page(hive, request, scope).Read(out);
}

absl::Status ExplainChange(Hive& hive, const v1::ExplainChangeRequest& request,
                           v1::ExplainChangeResponse& response, const AccessScope* scope) {
  absl::Status current = CurrentRevision(hive, request.instance_id(), scope).status();
  if (absl::IsPermissionDenied(current)) return current;
  DefinitionCache definitions = hive.NewDefinitionCache();
  std::unique_ptr<ReadItem> change;
  std::unique_ptr<ReadItem> previous;
  absl::Status walked = WalkHistory(hive, request.instance_id(), scope, [&](Item&& item) {
    if (item.kind == RecordKind::kRefusal) return true;
    if (change != nullptr) {
      previous = ReadItem::Of(item, definitions);
      return false;
    }
    if (item.is_change() && (request.revision() == 0 || item.revision() == request.revision()))
      change = ReadItem::Of(item, definitions);
    return change == nullptr ? item.revision() >= request.revision() : !IsCreation(*change);
  });
  if (!walked.ok()) return walked;
  if (change == nullptr) {
    return absl::NotFoundError(absl::StrCat(
        request.revision() == 0 ? "no change" : absl::StrCat("no revision ", request.revision()),
        " of ", Quote(request.instance_id()), " is kept; `statehive history` shows what is"));
  }
  ParseWritten(*response.mutable_change(),
               [&](WireWriter& out) { WriteChange(change->change, hive.clock(), out); });
  Explanation told =
      Explain(change->change, previous == nullptr ? nullptr : &previous->change, hive.clock());
  for (std::string& line : told.lines) response.add_reasons(std::move(line));
  response.set_exact(told.is_exact);
  response.set_doubt(told.doubt);
  return absl::OkStatus();
}

absl::StatusOr<std::string> RehearseMigration(Hive& hive, absl::string_view id,
                                              const Command& migration, Micros duration,
                                              const AccessScope* scope) {
  DefinitionCache definitions = hive.NewDefinitionCache();
  const Micros end = hive.clock().Now();
  const auto items = ReadBackTo(hive, id, scope, definitions, [&](const ReadItem& read) {
    return read.change.time <= end - duration || IsCreation(read) ||
           (read.kind == RecordKind::kChange && read.change.cause.kind == Cause::Kind::kMigrate);
  });
  if (!items.ok()) return items.status();
  std::vector<PastStep> history;
  int64_t revision = 0;
  for (const std::unique_ptr<ReadItem>& read : *items) {
    const bool is_refusal = read->kind == RecordKind::kRefusal;
    const int64_t next = is_refusal ? read->refusal.revision : read->change.after().row.revision();
    // After a gap, only what follows can be run.
    if (next > std::exchange(revision, next) + (is_refusal ? 0 : 1)) history.clear();
    if (history.empty() ? !is_refusal : read->kind != RecordKind::kState)
      history.push_back(StepOf(*read));
  }
  if (history.empty()) return "";
  const absl::StatusOr<VersionSplit> target = hive.catalog().FindSplit(
      history.front().change->definition->name, static_cast<int>(migration.number));
  if (!target.ok()) return target.status();
  const StateMap state_map = migration.extras == nullptr ? StateMap() : migration.extras->state_map;
  return FindDivergence(history, {*target->For(id), state_map, migration.data, end}, hive.clock());
}

}  // namespace statehive
