// Declares the program's commands and flags, and parses a command line with them.
//
//   struct GreetOptions {
//     std::string name;
//   };
//   absl::Status Greet(const GreetOptions& options, CommandContext& context);
//
//   const CommandSpec greet = cli.Add("greet", "Say hello", "greet Ann");
//   GreetOptions& options = greet.Handle(Greet);
//   greet.Text("NAME", "Whom to greet", options.name).Required();
//
// CLI11 does the parsing. It is slow to compile, so only command_line.cc includes it.

#ifndef STATEHIVE_CLIENT_CLI_COMMAND_LINE_H_
#define STATEHIVE_CLIENT_CLI_COMMAND_LINE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace statehive::cli {

class CommandContext;
class CommandLine;
struct GlobalOptions;

// Runs a command that talks to a server. main() prints the error and chooses the exit code.
using RemoteHandler = std::function<absl::Status(CommandContext&)>;
// Runs a command that needs no server. It prints its own errors and returns the exit code.
using LocalHandler = std::function<int(const GlobalOptions&)>;

// Refines a flag or positional argument that has been declared. A cheap handle.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag Required() const;
  // What --help calls the value. Shells complete a FILE as a path.
  Flag ValueName(const std::string& name) const;
  Flag OneOf(const std::vector<std::string>& choices) const;
  // Takes the value from this environment variable when the flag is absent.
  Flag Environment(const std::string& variable) const;
  Flag Needs(Flag other) const;
  Flag Excludes(Flag other) const;
  // Lists the flag under this heading in --help.
  Flag Group(const std::string& heading) const;
  // Makes a positional argument take all the remaining words.
  Flag Variadic(int at_least) const;

 private:
  CLI::Option* option_;
};

// Declares one command's handler, flags and subcommands. A cheap handle, which is valid for as long
// as its CommandLine.
class CommandSpec {
 public:
  using TextSetter = std::function<void(const std::string&)>;
  using TextParser = std::function<absl::Status(const std::string&)>;

  // Sets the handler, and returns the options that it will get, for the flags to fill in.
  template <typename Options, typename Result, typename Context>
  Options& Handle(Result (*handler)(const Options&, Context&)) const {
    const auto options = std::make_shared<Options>();
    Handle(
        std::function([handler, options](Context& context) { return handler(*options, context); }));
    return *options;
  }
  // These set a handler that has no options, or that captures them.
  void Handle(const RemoteHandler& handler) const;
  void Handle(const LocalHandler& handler) const;

  // `examples` has one command on each line, without the word "statehive".
  CommandSpec AddSubcommand(const std::string& name, const std::string& help,
                            const std::string& examples) const;
  // Adds a paragraph to the end of --help.
  void AppendHelp(const std::string& paragraph) const;
  // Runs `check` once all the flags are read. Its error is a usage error.
  void CheckAfterParsing(const std::function<absl::Status()>& check) const;

  // Each of the rest declares a flag if `name` starts with dashes, and otherwise a positional
  // argument. A wrong value is a usage error that names the flag.
  Flag Text(const std::string& name, const std::string& help, std::string& value) const;
  Flag Text(const std::string& name, const std::string& help, const TextSetter& set) const;
  // Text that `parse` may refuse.
  Flag Parsed(const std::string& name, const std::string& help, const TextParser& parse) const;
  // Text that may be given several times.
  Flag Texts(const std::string& name, const std::string& help,
             std::vector<std::string>& values) const;
  Flag Texts(const std::string& name, const std::string& help, const TextSetter& add) const;
  Flag ParsedTexts(const std::string& name, const std::string& help, const TextParser& parse) const;
  // A path. `parse` gets the content of the file, which must not be empty.
  Flag File(const std::string& name, const std::string& help, const TextParser& parse) const;

  Flag Switch(const std::string& name, const std::string& help, bool& value) const;
  Flag Switch(const std::string& name, const std::string& help, std::function<void()> set) const;

  Flag Int32(const std::string& name, const std::string& help,
             const std::function<void(int32_t)>& set, int32_t min = 1,
             int32_t max = INT32_MAX) const;
  Flag Int64(const std::string& name, const std::string& help,
             const std::function<void(int64_t)>& set, int64_t min = 1,
             int64_t max = INT64_MAX) const;
  // A number from 1 to `max`. --help shows the present `value` as the default.
  Flag Count(const std::string& name, const std::string& help, int& value, int max) const;
  // A duration such as 250ms, of at least `min`.
  Flag Duration(const std::string& name, const std::string& help,
                const std::function<void(absl::Duration)>& set,
                absl::Duration min = -absl::InfiniteDuration()) const;

 private:
  friend class CommandLine;
  CommandSpec(CommandLine* line, CLI::App* app) : line_(line), app_(app) {}

  CommandLine* line_;
  CLI::App* app_;
};

// What may be typed after one command, for shell completion and for spelling hints.
struct CommandSyntax {
  struct Value {
    bool is_path = false;
    std::vector<std::string> choices;
  };
  struct Flag {
    std::string name;  // With its dashes.
    std::string help;
    std::optional<Value> value;  // Absent for a switch.
  };
  struct Subcommand {
    std::string name;
    std::string help;
  };

  std::string path;         // Empty for the program, else such as `/definitions/show`.
  std::vector<Flag> flags;  // Includes the flags of the commands above it.
  std::vector<Subcommand> subcommands;
  Value arguments;
};

class CommandLine {
 public:
  struct Exit {
    int code;
  };
  // The chosen command's handler, or Exit after printing help, the version or a usage error.
  using Outcome = std::variant<Exit, RemoteHandler, LocalHandler>;
  using Rewriter = std::function<void(std::vector<std::string>& words)>;

  explicit CommandLine(const std::string& description);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  // The program itself. Every command accepts its flags.
  CommandSpec program() { return {this, app_.get()}; }
  // --help lists the commands that are added next under this heading.
  void StartGroup(const std::string& heading) { group_ = heading; }
  // `examples` has one command on each line, without the word "statehive".
  CommandSpec Add(const std::string& name, const std::string& help, const std::string& examples);
  // Lets a command respell words that the parser would misread.
  void BeforeParsing(const Rewriter& rewrite) { rewriters_.push_back(rewrite); }

  // `words` leaves out the program's name. Call the handler while this object is alive.
  Outcome Parse(std::vector<std::string> words);
  // Describes the program and every command.
  std::vector<CommandSyntax> Describe() const;

 private:
  friend class CommandSpec;

  const std::unique_ptr<CLI::App> app_;
  std::string group_;
  std::vector<Rewriter> rewriters_;
  std::optional<Outcome> chosen_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_COMMAND_LINE_H_
