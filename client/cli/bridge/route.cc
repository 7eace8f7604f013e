#include "client/cli/bridge/route.h"

#include <algorithm>
#include <thread>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/output/text.h"
#include "engine/base/text.h"

namespace statehive::cli {
namespace {

constexpr absl::Duration kFirstRetryPause = absl::Milliseconds(100);
constexpr absl::Duration kLongestRetryPause = absl::Seconds(30);
// For what is under way when the bridge is stopped. What is then not acknowledged comes again.
constexpr absl::Duration kTimeToFinish = absl::Seconds(5);

Parcel DeadLetterOf(const Route& route, const Parcel& parcel) {
  Value message = Value::Object();
  for (size_t index = 0; index < parcel.values.size(); ++index)
    message.Set(route.source->names[index], parcel.values[index]);
  Parcel letter{.body = Value::Object()};
  letter.body.Set("route", Value::String(route.log->route()));
  letter.body.Set("error", Value::String(Printable(parcel.refusal.message())));
  letter.body.Set("message", std::move(message));
  return letter;
}

absl::Status SendDeadLetters(Route& route, std::vector<Parcel> letters,
                             const client::Cancellation& stop) {
  if (letters.empty()) return absl::OkStatus();
  std::vector<Parcel*> all;
  all.reserve(letters.size());
  for (Parcel& letter : letters) all.push_back(&letter);
  absl::Status status = route.dead_letters->Deliver(all, stop);
  // Stop the bridge, and so leave the message with its source, rather than lose it.
  for (const Parcel& letter : letters) {
    if (letter.refusal.ok()) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("cannot keep a dead letter: ", letter.refusal.message()));
  }
  return status;
}

absl::Status ForwardParcels(Route& route, absl::Span<Parcel> parcels,
                            const client::Cancellation& stop) {
  RouteLog& log = *route.log;
  std::vector<Parcel*> wanted;
  for (Parcel& parcel : parcels) {
    if (route.condition && parcel.refusal.ok()) {
      const absl::StatusOr<Value> holds = route.condition.Evaluate(parcel.values);
      parcel.refusal = holds.status();
      if (holds.ok() && !holds->truthy()) {
        ++log.skipped;
        continue;
      }
    }
    if (parcel.refusal.ok()) wanted.push_back(&parcel);
  }
  if (!wanted.empty()) {
    if (absl::Status status = route.sink->Deliver(wanted, stop); !status.ok()) return status;
  }
  std::vector<Parcel> letters;
  for (const Parcel& parcel : parcels) {
    if (parcel.refusal.ok()) continue;
    ++log.refused;
    log.Warn(
        absl::StrCat("refused a message of ", Quote(parcel.key), ": ", parcel.refusal.message()));
    if (route.dead_letters != nullptr && !route.source->takes_refusals)
      letters.push_back(DeadLetterOf(route, parcel));
  }
  absl::Status status = SendDeadLetters(route, std::move(letters), stop);
  for (const Parcel* parcel : wanted) {
    if (parcel->refusal.ok()) ++(parcel->is_repeat ? log.repeated : log.delivered);
  }
  return status;
}

}  // namespace

void RouteLog::Note(absl::string_view line) const { write_(absl::StrCat(route_, ": ", line)); }

void RouteLog::Warn(absl::string_view line) {
  const int64_t second = absl::ToUnixSeconds(absl::Now());
  if (last_warning_second_.exchange(second) != second) Note(line);
}

absl::Status RouteLog::PauseAfter(absl::string_view failure, int attempt,
                                  const client::Cancellation& stop, absl::Duration least) {
  if (stop.cancelled()) return absl::CancelledError();
  ++retries;
  Warn(absl::StrCat(failure, "; trying again"));
  const absl::Duration longest =
      std::min(kFirstRetryPause * (1 << std::min(attempt - 1, 16)), kLongestRetryPause);
  const absl::Duration pause = std::max(least, longest * absl::Uniform(absl::BitGen(), 0.5, 1.0));
  return stop.SleepFor(pause) ? absl::OkStatus() : absl::CancelledError();
}

absl::Status Route::Run(const client::Cancellation& stop) {
  const client::Cancellation ended;
  const client::Cancellation out_of_time;
  const std::jthread timer([&] {
    const client::Cancellation woken;
    const auto on_stop = stop.OnCancel([&] { woken.Cancel(); });
    const auto on_end = ended.OnCancel([&] { woken.Cancel(); });
    while (woken.SleepFor(absl::Hours(1))) {
    }
    if (ended.SleepFor(kTimeToFinish)) out_of_time.Cancel();
  });
  const auto forward = [&](absl::Span<Parcel> parcels, const client::Cancellation& unwanted) {
    const client::Cancellation either;
    const auto on_unwanted = unwanted.OnCancel([&] { either.Cancel(); });
    const auto on_time = out_of_time.OnCancel([&] { either.Cancel(); });
    return ForwardParcels(*this, parcels, either);
  };
  const absl::Status status = source->Run(forward, stop);
  ended.Cancel();
  if (status.ok() || absl::IsCancelled(status)) return absl::OkStatus();
  return {status.code(), absl::StrCat(log->route(), ": ", status.message())};
}

}  // namespace statehive::cli
