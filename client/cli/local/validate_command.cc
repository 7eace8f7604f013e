#include "client/cli/local/validate_command.h"

#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/output/print.h"
#include "engine/analysis/flaws.h"
#include "engine/analysis/needs.h"
#include "engine/value/json.h"
#include "engine/world/world.h"
#include "proto/mapping/requests.h"
#include "proto/mapping/responses.h"

namespace statehive::cli {
namespace {

// As a server would take it, so that its name is checked too.
absl::StatusOr<PutResult> LoadAsServer(const v1::PutDefinitionRequest& request) {
  return World().Load(request.name(), ToSource(request));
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

}  // namespace

bool Validate(const v1::PutDefinitionRequest& request, const ValidateOptions& options) {
  absl::StatusOr<PutResult> put = LoadAsServer(request);
  if (!put.ok()) {
    std::cerr << PrintableLines(put.status().message()) << '\n';
    return false;
  }
  const Machine& machine = *put->definition->machine;
  for (Diagnostic& flaw : FindFlaws(machine)) put->warnings.push_back(std::move(flaw));
  v1::PutDefinitionResponse loaded;
  FillResponse(*put, loaded);
  (options.json ? PrintValidationJson : PrintValidationText)(loaded, ListNeeds(machine));
  return !options.strict || put->warnings.empty();
}

}  // namespace statehive::cli
