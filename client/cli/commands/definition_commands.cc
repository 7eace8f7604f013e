// `statehive definitions`: list, show and delete definitions.

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/output/print.h"

namespace statehive::cli {
namespace {

std::string FormatSources(const v1::GetDefinitionResponse& response) {
  const bool several = response.files_size() + response.with_files_size() > 1;
  std::string out;
  for (const auto* files : {&response.files(), &response.with_files()}) {
    for (const v1::SourceFile& file : *files) {
      if (several) absl::StrAppend(&out, "==> ", Printable(file.path()), " <==\n");
      out += PrintableLines(file.has_text() ? file.text() : file.data());
      if (!absl::EndsWith(out, "\n")) out += "\n";
    }
  }
  return out;
}

std::string FormatVersionAndRole(const v1::Definition& definition) {
  const std::string role = FormatRolloutRole(definition);
  return absl::StrCat(definition.version(), role.empty() ? "" : " ", role);
}

struct DefinitionOptions {
  std::string name;
  int32_t version = 0;
  bool source = false;
};

absl::Status ListDefinitions(CommandContext& context) {
  const auto definitions = context.client().ListDefinitions();
  if (!definitions.ok()) return definitions.status();
  std::vector<std::vector<std::string>> rows = {{"NAME", "VERSION", "STATES", "EVENTS"}};
  for (const v1::Definition& definition : *definitions) {
    context.Print(definition, "");
    rows.push_back({Printable(definition.name()), FormatVersionAndRole(definition),
                    absl::StrCat(definition.states_size()), FormatNames(definition.events())});
  }
  if (definitions->empty()) {
    context.Note("no definitions yet; add one with `statehive put FILE`");
  } else if (!context.globals().json) {
    context.Print(FormatTable(rows));
  }
  return absl::OkStatus();
}

absl::Status ShowDefinition(const DefinitionOptions& options, CommandContext& context) {
  const auto response = context.client().GetDefinition(options.name, options.version);
  if (!response.ok()) return response.status();
  context.Print(*response, options.source ? FormatSources(*response)
                                          : FormatDefinition(response->definition()));
  return absl::OkStatus();
}

absl::Status DeleteDefinition(const DefinitionOptions& options, CommandContext& context) {
  absl::Status status = context.client().DeleteDefinition(options.name, options.version);
  if (!status.ok()) return status;
  const std::string version = options.version ? absl::StrCat(" v", options.version) : "";
  context.Print(v1::DeleteDefinitionResponse(),
                absl::StrCat("deleted ", Printable(options.name), version, "\n"));
  return absl::OkStatus();
}

void AddNameAndVersion(const CommandSpec& spec, const std::string& version_help,
                       DefinitionOptions& options) {
  spec.Text("NAME", "The definition", options.name).Required();
  spec.Int32("--version", version_help, [&](int32_t version) { options.version = version; });
}

}  // namespace

void DeclareDefinitionCommands(CommandLine& cli) {
  const CommandSpec definitions = cli.Add("definitions", "List, show or delete definitions",
                                          "definitions\ndefinitions show guard --source");
  definitions.Handle(ListDefinitions);
  definitions.AddSubcommand("list", "List them (the default)", "definitions list")
      .Handle(ListDefinitions);

  const CommandSpec show = definitions.AddSubcommand("show", "Show its states and events",
                                                     "definitions show guard --version 2");
  DefinitionOptions& show_options = show.Handle(ShowDefinition);
  AddNameAndVersion(show, "Default: the stable one", show_options);
  show.Switch("--source", "Show its files instead", show_options.source);

  const CommandSpec remove = definitions.AddSubcommand(
      "delete", "Delete one that no instance runs on", "definitions delete guard --version 1");
  AddNameAndVersion(remove, "Default: every version", remove.Handle(DeleteDefinition));
}

}  // namespace statehive::cli
