// Runs one instance of one definition in a Playground, from the lines that `statehive run` reads.
//
//   auto door = Console::Open("", source, {}).value();
//   door->Start("", std::nullopt);
//   door->Do("send open");
#ifndef STATEHIVE_CLIENT_CLI_LOCAL_CONSOLE_H_
#define STATEHIVE_CLIENT_CLI_LOCAL_CONSOLE_H_

#include <memory>
#include <optional>
#include <string>

#include "client/cli/local/playground.h"

namespace statehive::cli {

class Console {
 public:
  static constexpr absl::string_view kCommandsHelp =
      "the commands are: send EVENT [JSON], set JSON, tag +ADD -REMOVE, advance DURATION, "
      "tick [N], complete TASK success|failure [JSON], and pause, resume, stop or restart [REASON]";

  static absl::StatusOr<std::unique_ptr<Console>> Open(absl::string_view name,
                                                       DefinitionSource source,
                                                       const WorldOptions& options);

  Playground& playground() { return *playground_; }
  const v1::PutDefinitionResponse& loaded() const { return loaded_; }

  // Each response has every change since the previous one. An error means that the text was not
  // understood. Whether the instance accepted a command is in the response.
  absl::StatusOr<v1::SendEventResponse> Start(absl::string_view variables_json,
                                              std::optional<int64_t> seed);
  absl::StatusOr<v1::SendEventResponse> Do(absl::string_view line);

 private:
  const std::string& id() const { return loaded_.definition().name(); }
  absl::StatusOr<Result> Interpret(absl::string_view line);
  absl::StatusOr<Result> Complete(absl::string_view arguments);
  absl::StatusOr<Result> Tick(absl::string_view count);
  absl::StatusOr<Result> Tag(absl::string_view line);

  std::unique_ptr<Playground> playground_;
  v1::PutDefinitionResponse loaded_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_LOCAL_CONSOLE_H_
