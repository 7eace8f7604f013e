#include "engine/instances/memory_meter.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

constexpr int64_t kBytesBetweenMeasures = 512 << 10;
// Loading or handing over a shard takes up to this many copies of its checkpoint.
constexpr int64_t kCopiesOfACheckpoint = 4;

}  // namespace

void MemoryMeter::NoteAllocation(int64_t bytes) {
  bytes_since_measure_ += bytes;
  if (bytes_since_measure_ < kBytesBetweenMeasures) return;
  bytes_since_measure_ = 0;
  limit_.Measure();
}

bool MemoryMeter::MayHoldMore(int64_t owned, int64_t more) {
  NoteAllocation(more);
  // Ids hash evenly, so the owner holds about as much in each of the other worlds.
  return limit_.MayGrow(owned * threads_) || limit_.MayUseLastRoom(owned * threads_);
}

absl::Status MemoryMeter::CheckGrowth(const Stepper& stepper, const MachineParts& parts,
                                      const Account& account,
                                      const std::optional<Footprint>& replaced) {
  // A value that keeps its size can still cost memory, when it ceases to be shared.
  constexpr int64_t kSmallInstanceBytes = 256;
  const Cause& cause = stepper.cause();
  if (cause.kind == Cause::Kind::kControl && cause.symbol != static_cast<int>(Control::kRestart)) {
    return absl::OkStatus();
  }
  const StepContext& context = stepper.context();
  const Footprint after = Footprint::Of(context.row(), parts);
  NoteAllocation(after.bytes);
  if (!limit_.near()) return absl::OkStatus();

  const Footprint more =
      after - (replaced.has_value() ? *replaced : Footprint::Of(context.before(), parts));
  if (more.bytes < 0 || (more.bytes == 0 && after.bytes < kSmallInstanceBytes))
    return absl::OkStatus();
  // A large fleet that is merely running should outlast a small one that keeps growing.
  const bool is_new = cause.kind == Cause::Kind::kCreate;
  if ((account.instances.bytes + more.bytes <= account.peak_bytes && limit_.has_slack()) ||
      MayHoldMore(is_new ? account.instances.bytes : account.instances.grown, 0)) {
    return absl::OkStatus();
  }
  return limit_.Refusal(
      absl::StrCat(Quote(account.name), is_new ? " gets no new instances" : " may not grow"));
}

void MemoryMeter::Add(Account& account, const Footprint& more) {
  account.instances += more;
  account.peak_bytes = std::max(account.peak_bytes, account.instances.bytes);
  unreported_stored_bytes_ += more.stored;
  if (std::abs(unreported_stored_bytes_) < kBytesBetweenMeasures) return;
  limit_.AddReserved(std::exchange(unreported_stored_bytes_, 0) * kCopiesOfACheckpoint /
                     shard_count_);
}

}  // namespace statehive
