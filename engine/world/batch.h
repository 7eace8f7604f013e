// A batch of commands, and its results.
//
// Not thread-safe, but different threads may fill in the results of different shares.
#ifndef STATEHIVE_ENGINE_WORLD_BATCH_H_
#define STATEHIVE_ENGINE_WORLD_BATCH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "engine/records/filter.h"
#include "engine/world/command.h"

namespace statehive {

inline constexpr size_t kMaxBatchCommands = 10'000;

// Makes it safe to submit the same batch again.
struct BatchId {
  absl::string_view client;
  int64_t sequence = 0;
  int64_t answered_through = 0;
};

// A request. Its commands apply in order for each instance, and each has its own result.
struct Batch {
  // Identifies the batch that this one was split from, so that retries are recognized.
  struct Origin {
    uint64_t fingerprint = 0;
    std::vector<uint32_t> indexes;  // Each command's index in the original batch.
  };

  uint32_t IndexInWhole(uint32_t index) const {
    return origin.has_value() ? origin->indexes[index] : index;
  }
  // INVALID_ARGUMENT if the batch is too large, or its id is malformed.
  absl::Status Check() const;

  std::vector<Command> commands;
  std::optional<BatchId> id;
  Value trace;  // A W3C traceparent, or undefined. It is no part of the fingerprint.
  bool return_instances = false;
  bool return_changes = false;
  bool dry_run = false;
  const Filter* only_if = nullptr;  // Commands for instances that do not match are skipped.
  // Skips the overload limits, for a caller that has few batches in flight and needs their order.
  bool queue_even_if_full = false;
  std::optional<Origin> origin;
  absl::string_view caller;   // The name of its token, to record with each change.
  ScopePtr scope;             // Commands for instances outside it are refused.
  std::string scoped_client;  // With a scope, the text of `id->client`.
};

struct RoutedCommand {
  uint64_t hash;   // Of its instance's id.
  uint32_t index;  // Among the batch's commands.
};

// The commands of a batch that fall to one place: a world, or another node.
struct BatchShare {
  Batch* batch = nullptr;
  absl::Span<const RoutedCommand> routed;
  absl::Span<Result> results;
  uint64_t fingerprint = 0;  // Of the whole batch, when it has an id.
  int64_t routes_version = 0;
  Micros posted = 0;  // By Clock::Stopwatch.
};

// The results of a batch. Reuse it for the next batch, to save allocations.
class BatchResults {
 public:
  Result& operator[](size_t index) { return results_[position_of_command_[index]]; }
  const Result& operator[](size_t index) const { return results_[position_of_command_[index]]; }
  size_t size() const { return position_of_command_.size(); }

  // Not OK when the batch was refused whole. Every result then has that error.
  const absl::Status& refusal() const { return refusal_; }
  // Not OK when some command may or may not have been applied, and so must be sent again.
  absl::Status Unsettled() const;
  bool AnyMisrouted() const;
  uint64_t fingerprint() const { return fingerprint_; }

  // Clears the results, and gives the share of each place, which may be empty. A share's results
  // lie together, so that no two threads write to the same cache lines.
  absl::InlinedVector<BatchShare, 8> Divide(Batch& batch, absl::Span<const uint16_t> place_of_shard,
                                            size_t place_count);
  void Refuse(size_t command_count, const absl::Status& error);

 private:
  std::vector<RoutedCommand> routed_;
  std::vector<Result> results_;
  std::vector<uint32_t> position_of_command_;
  std::vector<uint64_t> hashes_;
  absl::Status refusal_;
  uint64_t fingerprint_ = 0;
};

// A hash of the command that is the same in every process. `id_hash` is HashId(command.id).
uint64_t FingerprintCommand(const Command& command, uint64_t id_hash);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_BATCH_H_
