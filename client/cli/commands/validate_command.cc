// `statehive validate`: loads definitions, and reports their flaws and what clients must supply.

#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/global_options.h"
#include "client/cli/local/playground.h"
#include "client/cli/output/print.h"
#include "client/cli/output/read.h"
#include "client/cli/shared_flags.h"
#include "engine/analysis/flaws.h"
#include "engine/analysis/needs.h"
#include "engine/value/json.h"
#include "engine/world/world.h"
#include "proto/mapping/requests.h"
#include "proto/mapping/responses.h"

namespace statehive::cli {
namespace {

struct ValidateOptions {
  std::vector<std::string> paths;
  std::vector<std::string> with_files;
  bool strict = false;
};

// Loads through a World, as a server does, so that the definition's name is checked too.
absl::StatusOr<PutResult> LoadAsServer(const v1::PutDefinitionRequest& request) {
  return Playground().world().Load(request.name(), ToSource(request));
}

std::string NeedAsJson(const Need& need) {
  Value object = Value::Object();
  object.Set("kind", Value::String(need.kind));
  object.Set("name", Value::String(need.name));
  object.Set("path", Value::String(Printable(need.location.path)));
  object.Set("line", Value::Number(need.location.line));
  if (!need.note.empty()) object.Set("note", Value::String(need.note));
  return ToJson(object);
}

void PrintValidationJson(const v1::PutDefinitionResponse& loaded, const std::vector<Need>& needs) {
  const auto add_warning = [](std::string* out, const auto& one) { *out += ToJsonLine(one); };
  const auto add_need = [](std::string* out, const Need& need) { *out += NeedAsJson(need); };
  std::cout << R"({"definition":)" << ToJsonLine(loaded.definition()) << R"(,"warnings":[)"
            << absl::StrJoin(loaded.warnings(), ",", add_warning) << R"(],"expects":[)"
            << absl::StrJoin(needs, ",", add_need) << "]}\n";
}

void PrintValidationText(const v1::PutDefinitionResponse& loaded, const std::vector<Need>& needs) {
  for (const v1::Diagnostic& warning : loaded.warnings()) std::cerr << FormatDiagnostic(warning);
  const v1::Definition& definition = loaded.definition();
  std::cout << Printable(definition.name()) << " loads"
            << (loaded.warnings().empty() ? ""
                                          : ", with " + Plural(loaded.warnings_size(), "warning"))
            << '\n';
  if (!definition.states().empty()) {
    std::cout << "Its states: " << FormatNames(definition.states()) << '\n';
  }
  std::vector<std::vector<std::string>> rows;
  rows.reserve(needs.size());
  for (const Need& need : needs) {
    rows.push_back({"  " + need.kind, Printable(need.name),
                    absl::StrCat(Printable(need.location.path), ":", need.location.line),
                    Printable(need.note)});
  }
  std::cout << (needs.empty() ? "It expects nothing from clients.\n" : "What clients supply:\n")
            << FormatTable(rows);
}

// Prints its own errors, and returns whether the definition passed.
bool ValidateFile(const std::string& path, const ValidateOptions& options, bool json) {
  const auto request = ReadDefinition(path, options.with_files);
  if (!request.ok()) {
    FailWith(request.status().message());
    return false;
  }
  absl::StatusOr<PutResult> put = LoadAsServer(*request);
  if (!put.ok()) {
    std::cerr << PrintableLines(put.status().message()) << '\n';
    return false;
  }
  const Machine& machine = *put->definition->machine;
  for (Diagnostic& flaw : FindFlaws(machine)) put->warnings.push_back(std::move(flaw));
  v1::PutDefinitionResponse loaded;
  FillResponse(*put, loaded);
  (json ? PrintValidationJson : PrintValidationText)(loaded, ListNeeds(machine));
  return !options.strict || put->warnings.empty();
}

int Validate(const ValidateOptions& options, const GlobalOptions& globals) {
  bool all_passed = true;
  for (const std::string& path : options.paths)
    all_passed &= ValidateFile(path, options, globals.json);
  return all_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

void DeclareValidate(CommandLine& cli) {
  const CommandSpec validate = cli.Add("validate", "Check definitions, and list what they expect",
                                       "validate door.yaml\nvalidate machines/*.yaml --strict");
  ValidateOptions& options = validate.Handle(Validate);
  validate.Texts("FILE", "A definition", options.paths).Variadic(/*at_least=*/1).Required();
  AddWithFiles(validate, options.with_files);
  validate.Switch("--strict", "Exit 1 on a warning too", options.strict);
}

}  // namespace statehive::cli
