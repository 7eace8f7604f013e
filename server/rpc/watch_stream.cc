// WatchInstances.

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "proto/mapping/requests.h"
#include "proto/mapping/responses.h"
#include "server/query/watch.h"
#include "server/rpc/handlers.h"

namespace statehive {
namespace {

constexpr int kMaxWatchers = 4000;
constexpr size_t kWatchResponseBytes = 128 << 10;
constexpr int64_t kBytesOfAWatcher = 1 << 20;  // When it is slow, with gRPC's buffers.
constexpr Micros kTokenPeriod = 3 * kSecond;
constexpr Micros kCancellationPeriod = kSecond;

absl::StatusOr<WatchSpec> ToWatchSpec(const v1::WatchInstancesRequest& request) {
  absl::StatusOr<Filter> filter = ToFilter(request.filter());
  if (!filter.ok()) return filter.status();
  WatchSpec::Start start = WatchSpec::Start::kNow;
  if (!request.resume_token().empty()) start = WatchSpec::Start::kToken;
  if (request.with_current()) start = WatchSpec::Start::kWithCurrent;
  if (request.from_oldest()) start = WatchSpec::Start::kOldest;
  return WatchSpec{*std::move(filter), start, request.resume_token(), request.skip_variable_only(),
                   request.stop_when_caught_up()};
}

class ResponseWriter final : public Watch::Reader {
 public:
  explicit ResponseWriter(const Clock& clock) : clock_(clock) {}

  bool OnCurrent(const InstanceView& instance) override {
    out_.Message(Field::kCurrentFieldNumber, [&] { WriteInstance(instance, clock_, out_); });
    return out_.size() < kWatchResponseBytes;
  }
  bool OnChange(const StoredChange& change, bool left_filter) override {
    out_.Message(Field::kChangesFieldNumber, [&] {
      WriteChange(change, clock_, out_);
      out_.Number(v1::Change::kLeftFilterFieldNumber, left_filter ? 1 : 0);
    });
    return out_.size() < kWatchResponseBytes;
  }

  void OnFilterErrors(FilterErrors&& errors) override { errors_.Add(std::move(errors)); }

  bool empty() const { return out_.size() == 0 && errors_.empty(); }
  bool Send(const std::string& token, bool caught_up, SendBytes send) {
    out_.Text(Field::kResumeTokenFieldNumber, token);
    out_.Number(Field::kCaughtUpFieldNumber, caught_up ? 1 : 0);
    WriteFilterErrors(Field::kFilterErrorsFieldNumber, std::exchange(errors_, {}), out_);
    const bool sent = send(bytes_.view());
    bytes_.Clear();
    return sent;
  }

 private:
  using Field = v1::WatchInstancesResponse;

  const Clock& clock_;
  FilterErrors errors_;
  ByteWriter bytes_;
  WireWriter out_{bytes_};
};

}  // namespace

absl::Status Handle(const Call& call, const v1::WatchInstancesRequest& request, SendBytes send) {
  const absl::Cleanup leave = [&] { --call.stats.watchers; };
  if (++call.stats.watchers > kMaxWatchers) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server has its limit of ", kMaxWatchers, " watchers; share a watch"));
  }
  if (!call.hive->memory().MayGrow(call.stats.watchers * kBytesOfAWatcher)) {
    return call.hive->memory().Refusal("it takes no more watchers");
  }
  absl::StatusOr<WatchSpec> spec = ToWatchSpec(request);
  if (!spec.ok()) return spec.status();
  const absl::StatusOr<std::unique_ptr<Watch>> started = Watch::Start(call.hive, *std::move(spec));
  if (!started.ok()) return started.status();
  Watch& watch = **started;

  ResponseWriter response(call.hive->clock());
  Micros next_token = 0;  // So the first response goes at once.
  for (bool told_caught_up = false; !call.is_cancelled();) {
    const absl::StatusOr<bool> caught_up = watch.Read(response);
    if (!caught_up.ok()) return caught_up.status();
    if (!response.empty() || (*caught_up && !told_caught_up) || SteadyMicros() >= next_token) {
      told_caught_up = *caught_up;
      if (!response.Send(watch.Token(), *caught_up, send)) break;
      next_token = SteadyMicros() + kTokenPeriod;
    }
    if (*caught_up && request.stop_when_caught_up()) return absl::OkStatus();
    if (*caught_up) watch.WaitForMore(kCancellationPeriod);
  }
  return absl::CancelledError();
}

}  // namespace statehive
