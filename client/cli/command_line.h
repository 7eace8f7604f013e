// What the declare_*.h headers declare commands on. Only arguments.cc includes them, so that CLI11
// is compiled once.

#ifndef STATEHIVE_CLIENT_CLI_COMMAND_LINE_H_
#define STATEHIVE_CLIENT_CLI_COMMAND_LINE_H_

#include <functional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/arguments.h"
#include "client/cli/flags.h"

namespace statehive::cli {

struct CommandLine {
  using Remote = decltype(Arguments::remote);
  using Local = decltype(Arguments::local);

  // `examples` has one a line, without the word "statehive". `prepare` runs once the command is
  // chosen, before its flags are read.
  Flags AddRemote(CLI::App& parent, const std::string& name, Remote run, const std::string& help,
                  const std::string& examples, std::function<void()> prepare = nullptr) {
    // Once a command is chosen, words such as "stop" are its arguments and no longer commands.
    CLI::App* added = parent.add_subcommand(name, help)->require_subcommand(0, 1);
    added->footer(absl::StrCat("Examples:\n  statehive ",
                               absl::StrReplaceAll(examples, {{"\n", "\n  statehive "}})));
    added->group(&parent == &app ? group : "Commands");
    added->preparse_callback([this, run, prepare = std::move(prepare)](size_t) {
      arguments.remote = run;
      if (prepare) prepare();
    });
    return Flags(added);
  }
  Flags AddRemote(const std::string& name, Remote run, const std::string& help,
                  const std::string& examples, std::function<void()> prepare = nullptr) {
    return AddRemote(app, name, run, help, examples, std::move(prepare));
  }
  // A command that needs no server.
  Flags AddLocal(const std::string& name, Local run, const std::string& help,
                 const std::string& examples) {
    return AddRemote(name, nullptr, help, examples, [this, run] { arguments.local = run; });
  }

  void AddWithFiles(const Flags& flags) {
    flags
        .Texts("--with", "A file of bindings, or XML with more trees or node models",
               [this](auto& path) { arguments.with_files.push_back(path); })
        ->type_name("FILE");
  }
  void AddSourceFlags(const Flags& flags) {
    flags.Text("FILE", "The definition", arguments.file)->required();
    AddWithFiles(flags);
  }
  void AddInstanceId(const Flags& flags) {
    flags.Text("ID", "The instance", *command().mutable_instance_id())->required();
  }
  void AddIdOrFilter(const Flags& flags) {
    flags.Text("ID", "Short for --id", [this](auto& id) { arguments.filter.add_ids(id); });
    flags.Filter(arguments.filter);
  }
  void AddDryRun(const Flags& flags) {
    flags.Switch("--dry-run", "Say what would happen, and change nothing", arguments.dry_run);
  }

  v1::Command& command() { return arguments.command; }

  Arguments arguments;
  CLI::App app{"Talks to a statehive server: state machines, state trees and behavior trees.",
               "statehive"};
  std::string group;  // The heading in --help for the commands being declared.
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMMAND_LINE_H_
