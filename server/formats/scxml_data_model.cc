#include "server/formats/scxml_data_model.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/expr/globals.h"
#include "server/expr/text.h"
#include "server/machine/limits.h"

namespace statehive {
namespace {

constexpr std::pair<absl::string_view, const VariableRef * Session::*> kSystemVariables[] = {
    {"_event", &Session::event},
    {"_name", &Session::name_variable},
    {"_sessionid", &Session::id_variable},
    {"_ioprocessors", &Session::io_processors},
};

constexpr int kMaxFaultyExpressions = 1000;

bool IsSystemVariable(absl::string_view name) {
  return std::ranges::any_of(kSystemVariables,
                             [&](const auto& entry) { return entry.first == name; });
}

}  // namespace

const VariableRef* ScxmlDataModel::DeclareVariable(absl::string_view name,
                                                   const Location& location) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    builder_.diagnostics().Error(
        location, absl::StrCat("a variable's name has from 1 to ", kMaxNameBytes, " bytes"));
  } else if (IsSystemVariable(name)) {
    builder_.diagnostics().Error(
        location, absl::StrCat(Quote(name), " is a system variable; choose another name"));
  }
  builder_.Note(Mention::Kind::kVariable, name, location);
  return builder_.names().DeclarePublic(name).ref;
}

void ScxmlDataModel::DeclareFunction(const std::string& name, const Source& function) {
  Function*& declared = functions_[name];
  if (declared != nullptr) {
    builder_.diagnostics().Warn(function.location,
                                absl::StrCat("the function ", Quote(name),
                                             " is declared again; every call goes to this one"));
  }
  declared = &session_.functions.emplace_back();
  AddFunction(function, /*as_setter=*/false, *declared);
}

const Program* ScxmlDataModel::Expression(const Source& source) {
  return AddProgram(source, Program::Kind::kGlobalExpression);
}

const Program* ScxmlDataModel::Condition(const Source& source) {
  Program* program = AddProgram(source, Program::Kind::kGlobalExpression);
  pending_.emplace_back([program] { *program = ProgramOfCondition(*program); });
  return program;
}

const Program* ScxmlDataModel::Script(const Source& source) {
  const Globals globals = FindGlobals(source.text);
  script_variables_.insert(globals.variables.begin(), globals.variables.end());
  LineCounter lines(source.text);
  for (const auto& [name, text] : globals.functions) {
    Location location = source.location;
    location.line += lines.At(text.data() - source.text.data()).line - 1;
    DeclareFunction(name, {std::string(text), location});
  }
  return AddProgram(source, Program::Kind::kGlobalScript);
}

const Assignee* ScxmlDataModel::LocationOf(const Source& source) {
  Assignee* assignee = &session_.assignees.emplace_back();
  AddFunction(source, /*as_setter=*/true, assignee->setter);
  pending_.emplace_back(
      [this, assignee, name = std::string(absl::StripAsciiWhitespace(source.text))] {
        assignee->slot = finished_->layout.FindPublicVariable(name);
      });
  return assignee;
}

// An instance pays only for what its chart might use, and that must be known before compiling.
void ScxmlDataModel::NoteSource(const Source& source) {
  for (const auto& [name, member] : kSystemVariables) {
    if (session_.*member != nullptr || !absl::StrContains(source.text, name)) continue;
    system_variables_[std::string(name)] = session_.*member =
                                               builder_.names().DeclareHidden(name, "");
  }
  if (absl::StrContains(source.text, "random")) builder_.UseRandom();
  if (absl::StrContains(source.text, "send")) builder_.parts().sends = true;
}

Program* ScxmlDataModel::AddProgram(const Source& source, Program::Kind kind) {
  NoteSource(source);
  Program* program = &builder_.parts().programs.emplace_back();
  pending_.emplace_back([this, program, source, kind] {
    int line = 1;
    absl::StatusOr<Program> compiled = Program::Compile(source.text, kind, *this, &line);
    *program = compiled.ok() ? *std::move(compiled)
                             : Program(Faulty(source, line, compiled.status()), source.text, {});
  });
  return program;
}

void ScxmlDataModel::AddFunction(const Source& source, bool as_setter, Function& function) {
  NoteSource(source);
  pending_.emplace_back([this, &function, source, as_setter] {
    int line = 1;
    const absl::Status status =
        Program::CompileFunction(source.text, as_setter, *this, function, &line);
    if (!status.ok())
      function = {.body = Faulty(source, line, status), .slot_count = 1, .source = "?"};
  });
}

NodePtr ScxmlDataModel::Faulty(const Source& source, int line, const absl::Status& error) {
  Location location = source.location;
  if (line > 1) location = {location.path, location.line + line - 1, 1};
  builder_.diagnostics().Warn(location,
                              absl::StrCat("this will raise error.execution: ", error.message()));
  if (++faults_ > kMaxFaultyExpressions) {
    builder_.diagnostics().Error(
        location, absl::StrCat("more than ", kMaxFaultyExpressions,
                               " expressions do not compile, such as this one: ", error.message()));
  }
  return MakeNode([error](Frame& frame) {
    frame.environment.Fail(error);
    return Value();
  });
}

MachineParts ScxmlDataModel::Finish(const Location& file_start) {
  for (const std::string& name : script_variables_) {
    if (!functions_.contains(name) && !IsSystemVariable(name)) DeclareVariable(name, file_start);
  }
  MachineParts parts = builder_.Finish(file_start);
  parts.may_store_nan = true;
  finished_ = &parts;
  for (const std::function<void()>& compile : pending_) {
    if (builder_.diagnostics().ok()) compile();
  }
  finished_ = nullptr;
  return parts;
}

std::optional<Scope::Variable> ScxmlDataModel::FindVariable(absl::string_view name) const {
  if (const auto found = system_variables_.find(name); found != system_variables_.end()) {
    return Variable{.slot = found->second->slot, .writable = false};
  }
  const int slot = finished_->layout.FindPublicVariable(name);
  return slot == kNone ? std::nullopt : std::optional(Variable{slot});
}

std::vector<std::string> ScxmlDataModel::VariableNames() const {
  std::vector<std::string> names = finished_->layout.PublicVariableNames();
  for (const auto& [name, member] : kSystemVariables) names.emplace_back(name);
  return names;
}

absl::StatusOr<int> ScxmlDataModel::FindState(absl::string_view path) const {
  return FindStateByPath(finished_->layout, path);
}

absl::StatusOr<int> ScxmlDataModel::FindTag(absl::string_view name) const {
  return FindTagByName(finished_->layout, name);
}

const Function* ScxmlDataModel::FindFunction(absl::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second;
}

}  // namespace statehive
