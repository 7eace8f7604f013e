// The real runtime on a manual clock, in this process. `statehive run`, `statehive test` and the
// project's own tests all drive their instances through this.
//
//   auto playground = Playground::Open({}).value();
//   playground->Put("", source);
//   playground->Create("door", "door-1", {}, std::nullopt);
//   playground->Report(playground->Advance(5 * kSecond), "door-1");
#ifndef STATEHIVE_CLIENT_CLI_LOCAL_PLAYGROUND_H_
#define STATEHIVE_CLIENT_CLI_LOCAL_PLAYGROUND_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/hive/supervisor.h"
#include "server/query/watch.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

// The data of a kTags command, from words such as +Poison and -Swim. Nothing for any other word.
std::optional<Value> ToTagChanges(const std::vector<std::string>& words);

class Playground {
 public:
  // On a memory store, with one shard.
  static absl::StatusOr<std::unique_ptr<Playground>> Open(HiveOptions options);
  static absl::StatusOr<std::unique_ptr<Playground>> Open(std::unique_ptr<Store> store,
                                                          HiveOptions options);

  // An empty `name` takes the file's.
  absl::StatusOr<Hive::Put> Put(absl::string_view name, DefinitionSource source);

  Result Apply(Command command);
  Result Create(absl::string_view definition, absl::string_view id, const Value& variables,
                std::optional<int64_t> seed);
  // Ends the oldest pending task of that name.
  Result EndTask(absl::string_view id, absl::string_view task, bool succeeded, const Value& output);
  Result Advance(Micros duration);
  Result Tick(int count);

  // `result`, the instance as it now is, and the changes of all instances since the last report.
  v1::SendEventResponse Report(const Result& result, absl::string_view id);
  std::optional<InstanceSnapshot> Look(absl::string_view id);
  // Whether the instance matches an expression, as in a filter's `where`.
  absl::StatusOr<bool> Holds(absl::string_view id, absl::string_view expression);
  Micros now() const { return runtime_->hive()->clock().Now(); }

  std::shared_ptr<Hive> hive() const { return runtime_->hive(); }

 private:
  absl::Status AddUnreadChanges(v1::SendEventResponse& response);

  std::unique_ptr<Supervisor> runtime_;
  std::unique_ptr<Watch> watch_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_LOCAL_PLAYGROUND_H_
