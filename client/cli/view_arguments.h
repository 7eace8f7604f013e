// The flags of the commands that show machines.

#ifndef STATEHIVE_CLIENT_CLI_VIEW_ARGUMENTS_H_
#define STATEHIVE_CLIENT_CLI_VIEW_ARGUMENTS_H_

#include <optional>
#include <string>

#include "absl/time/time.h"

namespace statehive::cli {

struct ViewArguments {
  // `graph`.
  std::string format = "mermaid";
  std::string direction;
  std::string around;
  std::optional<int> max_states;

  // `inspect`.
  int port = 9465;

  // `top`.
  absl::Duration interval = absl::Seconds(1);
  bool once = false;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_VIEW_ARGUMENTS_H_
