// What callers ask of instances, in batches, and what they are told.
#ifndef STATEHIVE_ENGINE_WORLD_COMMAND_H_
#define STATEHIVE_ENGINE_WORLD_COMMAND_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "engine/records/records.h"

namespace statehive {

class Filter;
struct Routes;

inline constexpr size_t kMaxBatchCommands = 10'000;

// RESOURCE_EXHAUSTED for what was turned away unread, and is worth sending again shortly.
inline constexpr absl::string_view kOverloadPayload = "statehive/overloaded";
inline absl::Status OverloadError(absl::string_view message) {
  absl::Status error = absl::ResourceExhaustedError(message);
  error.SetPayload(kOverloadPayload, absl::Cord());
  return error;
}
inline bool IsOverload(const absl::Status& status) {
  return status.GetPayload(kOverloadPayload).has_value();
}

// Text is valid UTF-8, and stays alive until the batch is done.
struct Command {
  // The numbers go into stored fingerprints.
  enum class Kind : uint8_t {
    kGet,
    kCreate,    // Of definition `name` at version `number`, with the variables in `data`.
    kEvent,     // `name`, with `data`.
    kSet,       // The variables in `data`.
    kClaim,     // Task `number`, for the worker `name`.
    kSucceed,   // Task `number`, with the output in `data`, from the worker `name` if any.
    kFail,      // Likewise.
    kControl,   // The Control `number`, for the reason `name`.
    kMigrate,   // To version `number`, setting the variables in `data`.
    kTags,      // `data` is an array of two arrays of names: those to add, and those to remove.
    kMalformed  // Answer with Extras::error.
  };
  struct Creation {
    std::string definition;
    int version = 0;
    Value variables;
  };
  // What few commands have.
  struct Extras {
    std::string request_id;
    int64_t expected_revision = 0;
    std::optional<Creation> create_if_missing;
    std::optional<int64_t> seed;
    Micros lease = 30 * kSecond;
    StateMap state_map;
    absl::Status error;
  };

  bool is_deletion() const {
    return kind == Kind::kControl && number == static_cast<int>(Control::kDelete);
  }

  Kind kind = Kind::kGet;
  absl::string_view id;
  absl::string_view name;
  Value data;
  int64_t number = 0;
  std::shared_ptr<const Extras> extras;
};

struct Result {
  // What only some results have.
  struct Details {
    absl::StatusCode code = absl::StatusCode::kOk;
    std::string message;
    std::string records;  // With Batch::return_changes.
    // Those records are this many changes, which the journal has at or soon after this position.
    int change_count = 0;
    uint64_t changes_from = 0;
    std::optional<InstanceSnapshot> instance;
  };

  Details& mutable_details() {
    if (details == nullptr) details = std::make_unique<Details>();
    return *details;
  }
  void Fail(const absl::Status& error) {
    outcome = Outcome::kError;
    mutable_details().code = error.code();
    details->message = std::string(error.message());
    overloaded = IsOverload(error);
  }
  // For a command that was not tried, as its shard is not where the routes said.
  void Misroute() {
    Fail(absl::UnavailableError("no node can be reached that serves this instance; try again"));
    misrouted = true;
  }
  absl::Status status() const {
    if (overloaded) return OverloadError(details->message);
    return outcome == Outcome::kError ? absl::Status(details->code, details->message)
                                      : absl::OkStatus();
  }

  Outcome outcome = Outcome::kApplied;
  bool duplicate = false;
  bool skipped = false;  // With Batch::only_if: it did not match, or had no need of the command.
  bool misrouted = false;
  bool overloaded = false;
  bool settled = false;  // For its worker: the command has been run or refused.
  int64_t revision = 0;
  std::unique_ptr<Details> details;
};

// Makes it safe to submit the same batch again.
struct BatchId {
  absl::string_view client;
  int64_t sequence = 0;
  int64_t answered_through = 0;
};

// Commands apply in order for each instance, and each has its own result. The caller owns the
// batch, leaves it alone from Submit until `done`, and may then use it again.
class Batch {
 public:
  struct Routed {
    uint64_t hash;
    uint32_t index;  // Among the commands.
  };
  // Of a batch that is part of another. Retries are known by the whole, however it was split.
  struct Origin {
    uint64_t fingerprint = 0;
    std::vector<uint32_t> indexes;  // Of each command in the whole.
  };

  Result& result(size_t index) { return results_[position_of_command_[index]]; }
  const Result& result(size_t index) const { return results_[position_of_command_[index]]; }

  uint32_t IndexInWhole(uint32_t index) const {
    return origin.has_value() ? origin->indexes[index] : index;
  }

  // Not OK when it was turned away whole, with that error as every result.
  const absl::Status& refusal() const { return refusal_; }
  // Not OK when some command may or may not have been applied, and so must be sent again.
  absl::Status Unsettled() const {
    for (const Result& result : results_) {
      if (result.outcome == Outcome::kError && absl::IsUnavailable(result.status()))
        return result.status();
    }
    return absl::OkStatus();
  }

  std::vector<Command> commands;
  std::optional<BatchId> id;
  bool return_instances = false;
  bool return_changes = false;
  bool dry_run = false;
  const Filter* only_if = nullptr;
  // For a caller that has few batches under way and cannot have one refused out of turn.
  bool queue_even_if_full = false;
  // In a cluster. A command whose shard is moving waits for it, unless the caller gives the routes.
  // Batches with the same routes keep their order: after one that was misrouted, all are.
  std::shared_ptr<const Routes> routes;
  std::optional<Origin> origin;
  // Called once all that the results tell of is durable, on a thread that it must not hold up.
  absl::AnyInvocable<void()> done;

 private:
  friend class Dispatcher;
  friend class WaitingRoom;

  // Both are grouped by worker, so that no two workers write to the same cache lines.
  std::vector<Routed> routed_;
  std::vector<Result> results_;
  std::vector<uint32_t> position_of_command_;
  std::vector<uint64_t> hashes_;
  absl::Status refusal_;
  uint64_t fingerprint_ = 0;
  size_t bytes_ = 0;           // Of the commands' data.
  Micros shard_deadline_ = 0;  // When it stops waiting for a shard that is moving.
  std::atomic<int> shares_left_ = 0;
};

// The part of a batch that falls to one worker, or to one other node.
struct BatchShare {
  Batch* batch = nullptr;
  absl::Span<const Batch::Routed> routed;
  absl::Span<Result> results;
  uint64_t fingerprint = 0;  // Of the whole batch, when it has an id.
  int64_t routes_version = 0;
  Micros posted = 0;  // By SteadyMicros.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_COMMAND_H_
