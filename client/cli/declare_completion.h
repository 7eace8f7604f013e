// The `completion` command, and hints for mistyped words. Both read the other declarations.
#ifndef STATEHIVE_CLIENT_CLI_DECLARE_COMPLETION_H_
#define STATEHIVE_CLIENT_CLI_DECLARE_COMPLETION_H_

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/cli/command_line.h"
#include "client/cli/commands.h"
#include "client/cli/completion.h"

namespace statehive::cli {

// By the names that --help shows: FILE, PATH and SOURCE are paths, and {a,b} lists the choices.
inline ValueSyntax ValueSyntaxOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::string shown = option.get_positional() ? option.get_name() : type;
  ValueSyntax syntax{.is_path = shown == "FILE" || shown == "PATH" || shown == "SOURCE"};
  if (const size_t brace = type.find('{'); brace != std::string::npos) {
    syntax.choices = absl::StrSplit(type.substr(brace), absl::ByAnyChar("{,}"), absl::SkipEmpty());
  }
  return syntax;
}

inline CommandSyntax SyntaxOf(const CLI::App& app) {
  CommandSyntax syntax;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    syntax.subcommands.push_back({command->get_name(), command->get_description()});
  }
  for (const CLI::App* above = &app; above != nullptr; above = above->get_parent()) {
    if (above->get_parent() != nullptr) syntax.path.insert(0, "/" + above->get_name());
    for (const CLI::Option* option : above->get_options()) {
      const ValueSyntax value = ValueSyntaxOf(*option);
      if (option->get_positional()) {
        if (value.is_path || !value.choices.empty()) syntax.arguments = value;
      } else if (std::ranges::count(syntax.flags, option->get_name(), &FlagSyntax::name) == 0) {
        syntax.flags.push_back({option->get_name(), option->get_description()});
        if (option->get_items_expected_max() > 0) syntax.flags.back().value = value;
      }
    }
  }
  return syntax;
}

inline void ListSyntax(const CLI::App& app, std::vector<CommandSyntax>& commands) {
  commands.push_back(SyntaxOf(app));
  for (const CLI::App* command : app.get_subcommands(nullptr)) ListSyntax(*command, commands);
}

inline void DeclareCompletion(CommandLine& cli) {
  const auto make_script = [&cli](const std::string& shell) {
    std::vector<CommandSyntax> commands;
    ListSyntax(cli.app, commands);
    cli.arguments.completion_script = CompletionScript(shell, commands);
  };
  cli.AddLocal("completion", PrintCompletion, "Print a script that completes these commands",
               "completion bash > ~/.local/share/bash-completion/completions/statehive\n"
               "completion fish > ~/.config/fish/completions/statehive.fish")
      .Text("SHELL", "The shell", make_script)
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->required();
}

// After a parse that failed: what is wrong with the first word that nothing took, if it was meant
// as a command or a flag. Otherwise empty.
inline std::string ExplainUnknownWord(const CLI::App& app) {
  const std::vector<std::string> words = app.remaining(/*recurse=*/true);
  if (words.empty()) return "";
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  const CommandSyntax syntax = SyntaxOf(*chosen);
  std::vector<std::string> known;
  if (absl::StartsWith(words.front(), "--") && words.front() != "--") {
    for (const FlagSyntax& flag : syntax.flags) known.push_back(flag.name);
    const std::string flag = words.front().substr(0, words.front().find('='));
    return absl::StrCat("no flag ", Quote(flag), DidYouMean(flag, known));
  }
  for (const CommandSyntax::Subcommand& command : syntax.subcommands) known.push_back(command.name);
  if (known.empty() || absl::StartsWith(words.front(), "-")) return "";
  return absl::StrCat("no command ", Quote(words.front()), DidYouMean(words.front(), known));
}

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DECLARE_COMPLETION_H_
