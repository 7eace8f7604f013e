// Scripts that teach shells to complete the command line, made from a description of it.
#ifndef STATEHIVE_CLIENT_CLI_COMPLETION_H_
#define STATEHIVE_CLIENT_CLI_COMPLETION_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace statehive::cli {

// What may be typed as the value of a flag, or as an argument.
struct ValueSyntax {
  bool is_path = false;
  std::vector<std::string> choices;
};

struct FlagSyntax {
  std::string name;  // With its dashes.
  std::string help;
  std::optional<ValueSyntax> value;
};

struct CommandSyntax {
  struct Subcommand {
    std::string name;
    std::string help;
  };

  std::string path;               // Empty for the program, else such as `/definitions/show`.
  std::vector<FlagSyntax> flags;  // With those of the commands above it.
  std::vector<Subcommand> subcommands;
  ValueSyntax arguments;
};

// `shell` is bash, zsh or fish.
std::string CompletionScript(absl::string_view shell, const std::vector<CommandSyntax>& commands);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMPLETION_H_
