// Commands for instances, and their results. These are plain data, with no locking.
#ifndef STATEHIVE_ENGINE_WORLD_COMMAND_H_
#define STATEHIVE_ENGINE_WORLD_COMMAND_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "engine/records/records.h"

namespace statehive {

// Marks a RESOURCE_EXHAUSTED whose command was not tried, and is worth sending again shortly.
inline constexpr absl::string_view kOverloadPayload = "statehive/overloaded";
inline absl::Status OverloadError(absl::string_view message) {
  absl::Status error = absl::ResourceExhaustedError(message);
  error.SetPayload(kOverloadPayload, absl::Cord());
  return error;
}
inline bool IsOverload(const absl::Status& status) {
  return status.GetPayload(kOverloadPayload).has_value();
}

// Its text must be valid UTF-8, and stay alive until the batch is done.
struct Command {
  // These numbers go into stored fingerprints, so never change them.
  enum class Kind : uint8_t {
    kGet,
    kCreate,     // Of definition `name` at version `number`, with the variables in `data`.
    kEvent,      // `name`, with `data`.
    kSet,        // The variables in `data`.
    kClaim,      // Task `number`, for the remote worker `name`.
    kSucceed,    // Task `number`, with the output in `data`, from the worker `name` if any.
    kFail,       // Likewise.
    kControl,    // The Control `number`, for the reason `name`. A deletion whose `data` is true
                 // purges.
    kMigrate,    // To version `number`, setting the variables in `data`.
    kTags,       // `data` is an array of two arrays of names: those to add, and those to remove.
                 // `number` is how long the added ones last, or 0.
    kMalformed,  // Answer with Extras::error.
    kImport,  // Of definition `name`. `data` is from PackArrival, and `number` the export's time.
  };
  struct Creation {
    std::string definition;
    int version = 0;
    Value variables;
  };
  // Rarely used fields, kept apart so that a Command stays small.
  struct Extras {
    std::string request_id;
    int64_t expected_revision = 0;
    std::optional<Creation> create_if_missing;
    std::optional<int64_t> seed;
    Micros lease = 30 * kSecond;
    bool no_retry = false;
    std::string sender;  // Only for a scenario: the event comes as if from this instance.
    std::string source;  // Of an event; `sequence` counts only if this is set.
    int64_t sequence = 0;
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
  // Rarely used fields, kept apart so that a Result stays small.
  struct Details {
    absl::StatusCode code = absl::StatusCode::kOk;
    std::string message;
    std::string records;  // With Batch::return_changes.
    // How many changes `records` holds, and a position in the server's journal at or shortly before
    // them. A duplicate's changes are found again from these.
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
  bool cut_off = false;  // Its shard is on a node that this one cannot reach, and will stay there.
  bool settled = false;  // For CommandRunner: the command has been run or refused.
  int64_t revision = 0;
  std::unique_ptr<Details> details;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_COMMAND_H_
