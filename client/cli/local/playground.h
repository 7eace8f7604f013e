// Wraps a World to answer with the API's messages, for `statehive run` and `statehive test`.
//
//   Playground playground;
//   playground.world().Load("", source).value();
//   playground.Create("door", "door-1", {}, std::nullopt);
//   playground.Report(playground.Advance(5 * kSecond), "door-1");
#ifndef STATEHIVE_CLIENT_CLI_LOCAL_PLAYGROUND_H_
#define STATEHIVE_CLIENT_CLI_LOCAL_PLAYGROUND_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/world/world.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

// Makes the data of a kTags command from words such as +Poison and -Swim. Returns nothing if there
// are no words, or if one lacks its sign.
std::optional<Value> ToTagChanges(const std::vector<std::string>& words);

Result ResultOf(const absl::Status& status);
// Such as `left/MoveTo`. It tells a task from others of its name.
std::string TaskKey(const Layout& layout, int task);

class Playground {
 public:
  // The world gets the system's time zones.
  explicit Playground(const WorldOptions& options = {});

  World& world() { return world_; }
  Micros now() const { return world_.clock().Now(); }

  Result Apply(Command command) { return world_.Apply(std::move(command)); }
  Result Create(absl::string_view definition, absl::string_view id, const Value& variables,
                std::optional<int64_t> seed);
  // Applies the command to its instance's `nth` oldest pending task of that name or key.
  Result ApplyToTask(absl::string_view task, Command command, int nth = 1);
  // Ends that task.
  Result EndTask(absl::string_view id, absl::string_view task, bool succeeded, const Value& output,
                 bool no_retry = false, int nth = 1);
  // For a date in ISO form, which is in UTC unless it has an offset. Refuses one in the past.
  Result AdvanceTo(absl::string_view date);
  Result Advance(Micros duration);
  Result Tick(int count);

  // Returns `result`, the instance as it now is, and all instances' changes since the last report.
  v1::SendEventResponse Report(const Result& result, absl::string_view id);
  // Whether the instance matches an expression, as in a filter's `where`.
  absl::StatusOr<bool> Holds(absl::string_view id, absl::string_view expression);

 private:
  World world_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_LOCAL_PLAYGROUND_H_
