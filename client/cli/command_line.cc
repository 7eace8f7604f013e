#include "client/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/output/text.h"
#include "engine/base/duration.h"
#include "engine/base/text.h"
#include "os/files.h"

namespace statehive::cli {
namespace {

constexpr int kExitUsage = 2;

CommandSpec::TextParser AcceptingAnything(const CommandSpec::TextSetter& set) {
  return [set](const std::string& text) {
    set(text);
    return absl::OkStatus();
  };
}

// CLI11 learns of a wrong value from an exception, which CommandLine::Parse() catches.
void ParseOrThrow(const std::string& flag, const std::string& text,
                  const CommandSpec::TextParser& parse) {
  if (!IsValidUtf8(text)) throw CLI::ValidationError(flag, "is not valid UTF-8");
  const absl::Status status = parse(text);
  if (!status.ok()) throw CLI::ValidationError(flag, std::string(status.message()));
}

// Goes by the names that --help shows: FILE, PATH and SOURCE are paths, and {a,b} lists choices.
CommandSyntax::Value ValueSyntaxOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::string shown = option.get_positional() ? option.get_name() : type;
  CommandSyntax::Value syntax{.is_path = shown == "FILE" || shown == "PATH" || shown == "SOURCE"};
  if (const size_t brace = type.find('{'); brace != std::string::npos) {
    syntax.choices = absl::StrSplit(type.substr(brace), absl::ByAnyChar("{,}"), absl::SkipEmpty());
  }
  return syntax;
}

CommandSyntax SyntaxOf(const CLI::App& app) {
  CommandSyntax syntax;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    syntax.subcommands.push_back({command->get_name(), command->get_description()});
  }
  for (const CLI::App* above = &app; above != nullptr; above = above->get_parent()) {
    if (above->get_parent() != nullptr) syntax.path.insert(0, "/" + above->get_name());
    for (const CLI::Option* option : above->get_options()) {
      const CommandSyntax::Value value = ValueSyntaxOf(*option);
      const std::string name = option->get_name();
      if (option->get_positional()) {
        if (value.is_path || !value.choices.empty()) syntax.arguments = value;
      } else if (std::ranges::count(syntax.flags, name, &CommandSyntax::Flag::name) == 0) {
        syntax.flags.push_back({name, option->get_description()});
        if (option->get_items_expected_max() > 0) syntax.flags.back().value = value;
      }
    }
  }
  return syntax;
}

void ListSyntax(const CLI::App& app, std::vector<CommandSyntax>& commands) {
  commands.push_back(SyntaxOf(app));
  for (const CLI::App* command : app.get_subcommands(nullptr)) ListSyntax(*command, commands);
}

// After a failed parse, explains the first unused word if it looks like a mistyped command or
// flag. Otherwise returns an empty string.
std::string ExplainUnknownWord(const CLI::App& app) {
  const std::vector<std::string> words = app.remaining(/*recurse=*/true);
  if (words.empty()) return "";
  const CLI::App* chosen = &app;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  const CommandSyntax syntax = SyntaxOf(*chosen);
  std::vector<std::string> known;
  if (absl::StartsWith(words.front(), "--") && words.front() != "--") {
    for (const CommandSyntax::Flag& flag : syntax.flags) known.push_back(flag.name);
    const std::string flag = words.front().substr(0, words.front().find('='));
    return absl::StrCat("no flag ", Quote(flag), DidYouMean(flag, known));
  }
  for (const CommandSyntax::Subcommand& command : syntax.subcommands) known.push_back(command.name);
  if (known.empty() || absl::StartsWith(words.front(), "-")) return "";
  return absl::StrCat("no command ", Quote(words.front()), DidYouMean(words.front(), known));
}

}  // namespace

Flag Flag::Required() const { return Flag(option_->required()); }

Flag Flag::ValueName(const std::string& name) const { return Flag(option_->type_name(name)); }

Flag Flag::OneOf(const std::vector<std::string>& choices) const {
  return Flag(option_->check(CLI::IsMember(choices)));
}

Flag Flag::Environment(const std::string& variable) const {
  return Flag(option_->envname(variable));
}

Flag Flag::Needs(Flag other) const { return Flag(option_->needs(other.option_)); }

Flag Flag::Excludes(Flag other) const { return Flag(option_->excludes(other.option_)); }

Flag Flag::Group(const std::string& heading) const { return Flag(option_->group(heading)); }

Flag Flag::Variadic(int at_least) const {
  return Flag(option_->expected(at_least, -1)->allow_extra_args());
}

void CommandSpec::Handle(const RemoteHandler& handler) const {
  app_->preparse_callback([line = line_, handler](size_t) { line->chosen_ = handler; });
}

void CommandSpec::Handle(const LocalHandler& handler) const {
  app_->preparse_callback([line = line_, handler](size_t) { line->chosen_ = handler; });
}

CommandSpec CommandSpec::AddSubcommand(const std::string& name, const std::string& help,
                                       const std::string& examples) const {
  // Allow one subcommand at most, so that a later word such as "stop" is read as an argument.
  CLI::App* added = app_->add_subcommand(name, help)->require_subcommand(0, 1);
  added->footer(absl::StrCat("Examples:\n  statehive ",
                             absl::StrReplaceAll(examples, {{"\n", "\n  statehive "}})));
  added->group(app_->get_parent() == nullptr ? line_->group_ : "Commands");
  return {line_, added};
}

void CommandSpec::AppendHelp(const std::string& paragraph) const {
  const std::string footer = app_->get_footer();
  app_->footer(absl::StrCat(footer, footer.empty() ? "" : "\n\n", paragraph));
}

void CommandSpec::CheckAfterParsing(const std::function<absl::Status()>& check) const {
  app_->callback([check] {
    const absl::Status status = check();
    if (!status.ok()) throw CLI::ValidationError(std::string(status.message()));
  });
}

Flag CommandSpec::Text(const std::string& name, const std::string& help, std::string& value) const {
  return Text(name, help, [&value](const std::string& text) { value = text; });
}

Flag CommandSpec::Text(const std::string& name, const std::string& help,
                       const TextSetter& set) const {
  return Parsed(name, help, AcceptingAnything(set));
}

Flag CommandSpec::Parsed(const std::string& name, const std::string& help,
                         const TextParser& parse) const {
  const auto read = [name, parse](const std::string& text) { ParseOrThrow(name, text, parse); };
  return Flag(app_->add_option_function<std::string>(name, read, help));
}

Flag CommandSpec::Texts(const std::string& name, const std::string& help,
                        std::vector<std::string>& values) const {
  return Texts(name, help, [&values](const std::string& text) { values.push_back(text); });
}

Flag CommandSpec::Texts(const std::string& name, const std::string& help,
                        const TextSetter& add) const {
  return ParsedTexts(name, help, AcceptingAnything(add));
}

Flag CommandSpec::ParsedTexts(const std::string& name, const std::string& help,
                              const TextParser& parse) const {
  const auto read_all = [name, parse](const CLI::results_t& texts) {
    for (const std::string& text : texts) ParseOrThrow(name, text, parse);
    return true;
  };
  return Flag(
      app_->add_option(name, read_all, help + "; repeatable")->type_name("TEXT")->take_all());
}

Flag CommandSpec::File(const std::string& name, const std::string& help,
                       const TextParser& parse) const {
  const auto read = [parse](const std::string& path) {
    const std::string bytes = ReadFile(path).value_or("");
    if (bytes.empty()) return absl::InvalidArgumentError(path + " is empty, or cannot be read");
    return parse(bytes);
  };
  return Parsed(name, help, read).ValueName("FILE");
}

Flag CommandSpec::Switch(const std::string& name, const std::string& help, bool& value) const {
  return Switch(name, help, [&value] { value = true; });
}

Flag CommandSpec::Switch(const std::string& name, const std::string& help,
                         std::function<void()> set) const {
  return Flag(app_->add_flag_callback(name, std::move(set), help));
}

Flag CommandSpec::Int32(const std::string& name, const std::string& help,
                        const std::function<void(int32_t)>& set, int32_t min, int32_t max) const {
  return Int64(name, help, [set](int64_t number) { set(static_cast<int32_t>(number)); }, min, max);
}

Flag CommandSpec::Int64(const std::string& name, const std::string& help,
                        const std::function<void(int64_t)>& set, int64_t min, int64_t max) const {
  const auto parse = [set, min, max](const std::string& text) {
    int64_t number = 0;
    if (!absl::SimpleAtoi(text, &number) || number < min || number > max) {
      return absl::InvalidArgumentError(
          absl::StrCat("expected a whole number from ", min, " to ", max));
    }
    set(number);
    return absl::OkStatus();
  };
  return Parsed(name, help, parse).ValueName("N");
}

Flag CommandSpec::Count(const std::string& name, const std::string& help, int& value,
                        int max) const {
  const auto set = [&value](int number) { value = number; };
  return Int32(name, absl::StrCat(help, " (default ", value, ")"), set, 1, max);
}

Flag CommandSpec::Duration(const std::string& name, const std::string& help,
                           const std::function<void(absl::Duration)>& set,
                           absl::Duration min) const {
  const auto parse = [set, min](const std::string& text) -> absl::Status {
    const absl::StatusOr<Micros> micros = ParseDuration(text);
    if (!micros.ok()) return micros.status();
    const absl::Duration duration = absl::Microseconds(*micros);
    if (duration < min) {
      return absl::InvalidArgumentError("must be at least " + absl::FormatDuration(min));
    }
    set(duration);
    return absl::OkStatus();
  };
  return Parsed(name, help, parse).ValueName("DURATION");
}

CommandLine::CommandLine(const std::string& description)
    : app_(std::make_unique<CLI::App>(description, "statehive")) {
  app_->fallthrough()->require_subcommand(0, 1);
  app_->set_version_flag("--version", "statehive " STATEHIVE_VERSION, "Print the version");
  app_->get_formatter()->label("SUBCOMMAND", "COMMAND");
}

CommandLine::~CommandLine() = default;

CommandSpec CommandLine::Add(const std::string& name, const std::string& help,
                             const std::string& examples) {
  return program().AddSubcommand(name, help, examples);
}

CommandLine::Outcome CommandLine::Parse(std::vector<std::string> words) {
  for (const Rewriter& rewrite : rewriters_) rewrite(words);
  std::ranges::reverse(words);  // CLI11 takes words from the back.
  try {
    app_->parse(std::move(words));
  } catch (const CLI::Success& request) {
    return Exit{app_->exit(request)};
  } catch (const CLI::ParseError& error) {
    const std::string unknown = ExplainUnknownWord(*app_);
    std::cerr << "statehive: " << Printable(unknown.empty() ? error.what() : unknown)
              << "\nTry --help.\n";
    return Exit{kExitUsage};
  }
  if (chosen_.has_value()) return *chosen_;
  std::cerr << app_->help();
  return Exit{kExitUsage};
}

std::vector<CommandSyntax> CommandLine::Describe() const {
  std::vector<CommandSyntax> commands;
  ListSyntax(*app_, commands);
  return commands;
}

}  // namespace statehive::cli
