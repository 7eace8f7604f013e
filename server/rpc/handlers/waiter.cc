#include "server/rpc/handlers/waiter.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "os/clocks.h"
#include "proto/mapping/instances.h"
#include "proto/mapping/responses.h"
#include "proto/mapping/values.h"
#include "server/query/watch.h"
#include "server/rpc/handlers/watch_room.h"

namespace statehive {
namespace {

constexpr Micros kLongestWait = 3600 * kSecond;

class Waiter final : public Watch::Reader, public std::enable_shared_from_this<Waiter> {
 public:
  Waiter(Call call, Submission& batch, StreamThreads& threads, WaitAnswer answer)
      : call_(std::move(call)), batch_(batch), threads_(threads), answer_(std::move(answer)) {}

  // The watch starts first, so that no change falls between it and the instance as it is read.
  void Start(absl::string_view request, Micros time_left) {
    ++call_.stats.waits;
    absl::Status status = CheckRoomToWatch(call_);
    if (status.ok()) status = ReadUntil(request, time_left);
    if (status.ok()) status = StartWatch();
    if (!status.ok()) return Finish(status);
    first_read_.commands = {{.id = command().id}};
    first_read_.return_instances = true;
    call_.caller->Sign(first_read_);
    Submit(first_read_, &Waiter::OnFirstRead);
  }

 private:
  using Step = void (Waiter::*)();

  const Command& command() const { return batch_.commands.front(); }
  bool sends() const { return command().kind == Command::Kind::kEvent; }

  template <typename Request>
  static std::optional<v1::Until> UntilOf(absl::string_view bytes) {
    Request request;
    if (!request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
    return request.until();
  }

  absl::Status ReadUntil(absl::string_view request, Micros time_left) {
    if (command().kind == Command::Kind::kMalformed) return command().extras->error;
    const std::optional<v1::Until> until = sends() ? UntilOf<v1::SendEventRequest>(request)
                                                   : UntilOf<v1::WaitInstanceRequest>(request);
    if (!until.has_value())
      return absl::InvalidArgumentError("the request is not a valid protobuf message");
    const absl::StatusOr<Micros> timeout =
        until->has_timeout() ? ToMicros(until->timeout()) : kLongestWait;
    if (!timeout.ok()) return timeout.status();
    if (*timeout > kLongestWait)
      return absl::InvalidArgumentError("a wait lasts at most 1h; wait again after it");
    deadline_ = SteadyMicros() + std::min(*timeout, time_left);
    state_ = until->state();
    condition_ = {.where = until->where(), .for_watch = true};
    return absl::OkStatus();
  }

  absl::Status StartWatch() {
    absl::StatusOr<std::unique_ptr<Watch>> watch = Watch::Start(
        call_.hive, {.filter = {.ids = {std::string(command().id)}, .scope = call_.caller->scope()},
                     .with_all_variables = true});
    if (!watch.ok()) return watch.status();
    watch_ = *std::move(watch);
    return absl::OkStatus();
  }

  // The callback only hands its reference to a pool, since it runs on the journal's thread or under
  // the feed's lock.
  auto Then(Step step) {
    return [self = shared_from_this(), step]() mutable {
      TaskPool& pool = self->threads_.watchers;
      pool.Post([self = std::move(self), step] { (*self.*step)(); });
    };
  }

  void Submit(Submission& batch, Step then) {
    batch.done = Then(then);
    call_.hive->Submit(batch);
  }

  // Refuses a state or a condition that the instance's definition cannot have.
  absl::Status CheckUntil(const Definition& definition) {
    absl::Status problem = matcher_.Problem(definition);
    if (!state_.empty()) problem.Update(FindStateByPath(definition.layout(), state_).status());
    return problem.ok()
               ? problem
               : absl::InvalidArgumentError(absl::StrCat("in `until`: ", problem.message()));
  }

  void OnFirstRead() {
    const Result& read = first_read_.results[0];
    absl::StatusOr<DefinitionPtr> definition =
        absl::UnavailableError("the instance could not be read");
    if (const Command::Extras* extras = command().extras.get();
        absl::IsNotFound(read.status()) && extras != nullptr &&
        extras->create_if_missing.has_value()) {
      // The command itself is refused, and the catalog's hint could name another scope's
      // definition.
      if (call_.scope() != nullptr &&
          !call_.scope()
               ->CheckDefinition(extras->create_if_missing->definition, call_.hive->catalog())
               .ok())
        return Submit(batch_, &Waiter::OnSent);
      const absl::StatusOr<VersionSplit> versions = call_.hive->catalog().FindSplit(
          extras->create_if_missing->definition, extras->create_if_missing->version);
      if (!versions.ok()) return Finish(versions.status());
      definition = versions->For(command().id);
    } else if (!read.status().ok()) {
      definition = read.status();
    } else if (read.details != nullptr && read.details->instance.has_value()) {
      definition = read.details->instance->definition;
    }
    const absl::Status status = definition.ok() ? CheckUntil(**definition) : definition.status();
    if (!status.ok()) return Finish(status);
    if (sends()) return Submit(batch_, &Waiter::OnSent);
    FollowFrom(first_read_.results[0], {});
  }

  void OnSent() {
    Result& result = batch_.results[0];
    if (result.outcome != Outcome::kApplied) return Finish(result.status());
    const Result::Details& details = result.mutable_details();
    StoredChange change;
    for (ByteReader in(details.records); !in.empty() && details.instance.has_value();) {
      if (change.ReadState(ReadRecord(in), definitions_) && change.ReadStep(definitions_) &&
          change.cause.kind == Cause::Kind::kEvent &&
          change.definition->id == details.instance->definition->id) {
        return FollowFrom(result, change.effects);
      }
    }
    FollowFrom(result, {});
  }

  // `effects` are those of the command that gave `result`.
  void FollowFrom(Result& result, absl::Span<const Effect> effects) {
    seen_revision_ = result.revision;
    std::optional<InstanceSnapshot>& instance = result.mutable_details().instance;
    if (instance.has_value()) Judge(instance->view(), effects, call_.hive->clock().Now());
    if (!instance.has_value()) GiveUp("was deleted");
    latest_ = std::exchange(instance, std::nullopt);
    Follow();
  }

  void Follow() {
    for (bool caught_up = false; !is_over_ && !caught_up;) {
      const absl::StatusOr<bool> read = watch_->Read(*this);
      if (!read.ok()) return Finish(absl::UnavailableError(read.status().message()));
      caught_up = *read || SteadyMicros() >= deadline_;
    }
    if (const absl::Status allowed = call_.caller->Continue(); !allowed.ok())
      return Finish(allowed);
    const Micros time_left = deadline_ - SteadyMicros();
    if (!is_over_ && time_left <= 0) GiveUp("has not got there in time");
    if (is_over_) return Finish(absl::OkStatus());
    watch_->NotifyOfMore(time_left, Then(&Waiter::Follow));
  }

  bool OnCurrent(const InstanceView&) override { return true; }

  bool OnChange(const StoredChange& change, bool) override {
    const InstanceView after = change.after();
    if (after.row.revision() <= seen_revision_) return true;
    if (change.deleted) {
      latest_.reset();
      GiveUp("was deleted");
    } else {
      latest_ = {std::string(after.id), definitions_.Find(after.definition->id),
                 OwnedRow(after.row)};
      Judge(after, change.effects, change.time);
    }
    return !is_over_;
  }

  void Judge(const InstanceView& instance, absl::Span<const Effect> effects, Micros time) {
    const RowView row = instance.row;
    const int state = row.layout().paths.Find(state_);
    const auto enters = [&](const Effect& effect) {
      return effect.kind == Effect::Kind::kEnter && effect.symbol == state;
    };
    const bool is_there =
        state_.empty() ||
        (state != kNone && (row.IsActive(state) || std::ranges::any_of(effects, enters)));
    matcher_.set_wall_offset(call_.hive->clock().ToWall(time) - time);
    const bool awaits_end = state_.empty() && condition_.where.empty();
    reached_ = is_over_ =
        awaits_end ? IsFinished(row.status()) : is_there && matcher_.Matches(instance, time);
    if (const FilterErrors errors = matcher_.TakeErrors(); !errors.empty()) {
      GiveUp(absl::StrCat("could not be tested: ", errors.listed.front().second.message()));
    } else if (!reached_ && IsFinished(row.status())) {
      GiveUp(absl::StrCat("has ", RunStatusName(row.status()), " without getting there"));
    }
  }

  void GiveUp(absl::string_view why) {
    is_over_ = true;
    message_ = absl::StrCat(Quote(command().id), " ", why);
  }

  void WriteResponse(WireWriter& out) {
    if (sends()) {
      Result::Details& details = batch_.results[0].mutable_details();
      if (is_over_) {
        details.instance = std::move(latest_);
        details.message = message_;
      }
      WriteSentEvent(batch_.results, call_.hive->clock(), call_.hive->NewDefinitionCache(), out)
          .IgnoreError();
      return out.Number(v1::SendEventResponse::kReachedFieldNumber, reached_ ? 1 : 0);
    }
    using Field = v1::WaitInstanceResponse;
    out.Number(Field::kReachedFieldNumber, reached_ ? 1 : 0);
    out.Text(Field::kMessageFieldNumber, message_);
    if (!latest_.has_value()) return;
    out.Message(Field::kInstanceFieldNumber,
                [&] { WriteInstance(latest_->view(), call_.hive->clock(), out); });
  }

  void Finish(const absl::Status& status) {
    ByteWriter response;
    WireWriter out(response);
    if (status.ok()) WriteResponse(out);
    --call_.stats.waits;
    answer_(status, response.view());
  }

  const Call call_;
  Submission& batch_;
  StreamThreads& threads_;
  WaitAnswer answer_;
  std::string state_;
  Filter condition_;
  Matcher matcher_{condition_};
  Micros deadline_ = 0;
  DefinitionCache definitions_ = call_.hive->NewDefinitionCache();
  std::unique_ptr<Watch> watch_;
  Submission first_read_;
  int64_t seen_revision_ = 0;
  std::optional<InstanceSnapshot> latest_;
  bool is_over_ = false;
  bool reached_ = false;
  std::string message_;
};

}  // namespace

void ServeWait(Call call, absl::string_view request, Submission& batch, Micros time_left,
               StreamThreads& threads, WaitAnswer answer) {
  auto waiter = std::make_shared<Waiter>(std::move(call), batch, threads, std::move(answer));
  threads.watchers.Post(
      [waiter = std::move(waiter), request, time_left] { waiter->Start(request, time_left); });
}

}  // namespace statehive
