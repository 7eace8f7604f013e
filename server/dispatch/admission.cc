#include "server/dispatch/admission.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

constexpr size_t kMaxQueuedBytes = 64 << 20;

size_t BytesOfData(const Batch& batch) {
  size_t bytes = 0;
  for (const Command& command : batch.commands) {
    if (command.data.on_heap()) bytes += command.data.byte_size();
    if (command.extras != nullptr && command.extras->create_if_missing.has_value()) {
      bytes += command.extras->create_if_missing->variables.byte_size();
    }
  }
  return bytes;
}

}  // namespace

absl::Status Admission::Admit(Submission& batch) {
  if (absl::Status checked = batch.Check(); !checked.ok()) return checked;
  const size_t count = batch.commands.size();
  const size_t bytes = batch.in_flight.admitted_bytes = BytesOfData(batch);
  const size_t limit = options_.max_queued_commands;
  const size_t byte_limit = std::min<uint64_t>(kMaxQueuedBytes, options_.max_memory / 32);
  // Beyond each limit is a reserve of a quarter that only small batches can use. So a flood of
  // large batches, perhaps waiting for one slow definition, does not shut everyone out.
  const auto fits_reserve = [](size_t queued, size_t size, size_t most) {
    return queued + 256 * size < most + most / 4;
  };
  const size_t commands_before = queued_commands_.fetch_add(count, std::memory_order_relaxed);
  const bool too_many =
      commands_before + count > limit && !fits_reserve(commands_before, count, limit);
  // Only bytes already queued count, so a batch larger than the limit can still get in.
  const size_t bytes_before =
      bytes > 0 ? queued_bytes_.fetch_add(bytes, std::memory_order_relaxed) : 0;
  const bool too_large =
      bytes_before > byte_limit && !fits_reserve(bytes_before, bytes, byte_limit);
  if (batch.queue_even_if_full || (!too_many && !too_large)) return absl::OkStatus();
  Release(batch);
  return OverloadError(absl::StrCat("the server has its limit of ", too_many ? limit : byte_limit,
                                    too_many ? " commands" : " bytes of commands",
                                    " waiting; try again shortly"));
}

void Admission::Release(const Submission& batch) {
  queued_commands_.fetch_sub(batch.commands.size(), std::memory_order_relaxed);
  if (batch.in_flight.admitted_bytes > 0)
    queued_bytes_.fetch_sub(batch.in_flight.admitted_bytes, std::memory_order_relaxed);
}

}  // namespace statehive
