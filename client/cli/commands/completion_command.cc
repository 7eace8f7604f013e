// `statehive completion`: prints a script with which bash, zsh or fish completes the command line.

#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/commands.h"

namespace statehive::cli {
namespace {

// Each script finds the command that has been typed so far, such as /definitions/show, and asks
// a table what may come next. A line of the table is a candidate, a tab and its help; the line
// "/" stands for paths. The table's keys are a command alone for its arguments, the command and
// " -" for its flags, and the command and " --flag" for the values of a flag that takes one.

constexpr absl::string_view kBashScript = R"script(# Completes the statehive command line in bash.
_statehive_table() {
  case $1 in
@TABLE@    *) return 1 ;;
  esac
}

_statehive() {
  local typed=${COMP_WORDS[COMP_CWORD]} command=. flag='' word candidate
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $word == = ]]; then
      continue
    elif [[ -n $flag ]]; then
      flag=''
    elif [[ $word == --* ]] && _statehive_table "$command $word" >/dev/null; then
      flag=" $word"
    elif _statehive_table "$command/$word" >/dev/null; then
      command+=/$word
    fi
  done
  [[ $typed == = ]] && typed=''
  [[ -z $flag && $typed == -* ]] && flag=' -'
  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    if [[ $candidate == / ]]; then
      compopt -o default
    elif [[ -n $candidate && $candidate == "$typed"* ]]; then
      COMPREPLY+=("$candidate")
    fi
  done < <(_statehive_table "$command$flag")
}
complete -F _statehive statehive
)script";

constexpr absl::string_view kZshScript = R"script(#compdef statehive
_statehive_table() {
  case $1 in
@TABLE@    *) return 1 ;;
  esac
}

_statehive() {
  local command=. flag='' word
  local -a candidates
  for word in "${(@)words[2,CURRENT-1]}"; do
    if [[ -n $flag ]]; then
      flag=''
    elif [[ $word == --* ]] && _statehive_table "$command $word" >/dev/null; then
      flag=" $word"
    elif _statehive_table "$command/$word" >/dev/null; then
      command+=/$word
    fi
  done
  [[ -z $flag && $PREFIX == -* ]] && flag=' -'
  candidates=(${(f)"$(_statehive_table "$command$flag")"})
  if [[ $candidates == / ]]; then
    _files
  else
    candidates=("${(@)candidates/$'\t'/:}")
    _describe statehive candidates
  fi
}

# It is either loaded from $fpath at the first completion, or sourced.
if [[ $funcstack[1] == _statehive ]]; then _statehive "$@"; else compdef _statehive statehive; fi
)script";

constexpr absl::string_view kFishScript = R"script(# Completes the statehive command line in fish.
function __statehive_table
  switch $argv[1]
@TABLE@    case '*'; return 1
  end
end

function __statehive
  set -l typed (commandline -ct)
  set -l command .
  set -l flag ''
  for word in (commandline -opc)[2..]
    if test -n "$flag"
      set flag ''
    else if string match -q -- '--*' $word; and __statehive_table "$command $word" >/dev/null
      set flag " $word"
    else if __statehive_table "$command/$word" >/dev/null
      set command "$command/$word"
    end
  end
  test -z "$flag"; and string match -q -- '-*' "$typed"; and set flag ' -'
  set -l candidates (__statehive_table "$command$flag")
  if test "$candidates" = /
    __fish_complete_path "$typed"
  else
    string join \n -- $candidates
  end
end
complete -c statehive -f -a '(__statehive)'
)script";

struct TableEntry {
  std::string key;
  std::vector<std::string> lines;
};

std::vector<std::string> CandidatesOf(const CommandSyntax::Value& value) {
  return value.is_path ? std::vector<std::string>{"/"} : value.choices;
}

std::vector<TableEntry> CompletionTable(const std::vector<CommandSyntax>& commands) {
  std::vector<TableEntry> table;
  for (const CommandSyntax& command : commands) {
    TableEntry words{"." + command.path, CandidatesOf(command.arguments)};
    TableEntry flags{words.key + " -"};
    for (const auto& [name, help] : command.subcommands) {
      words.lines.push_back(absl::StrCat(name, "\t", help));
    }
    for (const CommandSyntax::Flag& flag : command.flags) {
      flags.lines.push_back(absl::StrCat(flag.name, "\t", flag.help));
      if (!flag.value.has_value()) continue;
      table.push_back({absl::StrCat(words.key, " ", flag.name), CandidatesOf(*flag.value)});
    }
    table.push_back(std::move(words));
    table.push_back(std::move(flags));
  }
  return table;
}

// Quotes `text` so that bash, zsh and fish all read it literally.
void AppendShellQuoted(std::string* out, const std::string& text) {
  absl::StrAppend(out, "'", absl::StrReplaceAll(text, {{"'", R"('\'')"}, {"\\", R"('\\')"}}), "'");
}

std::string CompletionScript(absl::string_view shell, const std::vector<CommandSyntax>& commands) {
  const bool is_fish = shell == "fish";
  std::string cases;
  for (const auto& [key, lines] : CompletionTable(commands)) {
    const std::string print =
        lines.empty() ? "true" : R"(printf '%s\n' )" + absl::StrJoin(lines, " ", AppendShellQuoted);
    absl::StrAppend(&cases, is_fish ? absl::StrCat("    case '", key, "'; ", print, "\n")
                                    : absl::StrCat("    '", key, "') ", print, " ;;\n"));
  }
  const absl::string_view script =
      is_fish ? kFishScript : (shell == "zsh" ? kZshScript : kBashScript);
  return absl::StrReplaceAll(script, {{"@TABLE@", cases}});
}

}  // namespace

void DeclareCompletion(CommandLine& cli) {
  const CommandSpec completion =
      cli.Add("completion", "Print a script that completes these commands",
              "completion bash > ~/.local/share/bash-completion/completions/statehive\n"
              "completion fish > ~/.config/fish/completions/statehive.fish");
  const auto shell = std::make_shared<std::string>();
  completion.Text("SHELL", "The shell", *shell).OneOf({"bash", "zsh", "fish"}).Required();
  completion.Handle([&cli, shell](const GlobalOptions&) {
    std::cout << CompletionScript(*shell, cli.Describe()) << std::flush;
    return std::cout ? EXIT_SUCCESS : EXIT_FAILURE;
  });
}

}  // namespace statehive::cli
