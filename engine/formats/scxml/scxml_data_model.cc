#include "engine/formats/scxml/scxml_data_model.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/expr/syntax/globals.h"
#include "engine/expr/syntax/lexer.h"
#include "engine/expr/syntax/syntax.h"
#include "engine/row/limits.h"
#include "engine/value/json.h"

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

Location LineOf(Location start, int line) {
  return line > 1 ? Location{start.path, start.line + line - 1, 1} : start;
}

// JEXL has these beside JavaScript's.
constexpr std::pair<absl::string_view, absl::string_view> kJexlOperators[] = {
    {"and", "&&"}, {"or", "||"}, {"not", "!"}, {"eq", "=="}, {"ne", "!="},
    {"lt", "<"},   {"le", "<="}, {"gt", ">"},  {"ge", ">="}, {"mod", "%"}};

std::string WithoutJexlOperators(absl::string_view code) {
  if (code.size() > kMaxSourceBytes || !IsValidUtf8(code)) return std::string(code);
  std::string result;
  size_t copied = 0;
  absl::string_view previous;
  for (const Token& token : Tokenize(code)) {
    for (const auto& [word, symbol] : kJexlOperators) {
      if (token.text != word || previous == ".") continue;
      absl::StrAppend(&result, code.substr(copied, token.offset - copied), symbol);
      copied = token.offset + word.size();
    }
    previous = token.text;
  }
  return absl::StrCat(result, code.substr(copied));
}

}  // namespace

ScxmlDataModel::ScxmlDataModel(const XmlElement& root, MachineBuilder& builder, Session& session,
                               ScxmlLibrary& library)
    : root_(root),
      builder_(builder),
      session_(session),
      library_(library),
      language_(root.Has("datamodel") ? absl::AsciiStrToLower(root.Get("datamodel"))
                                      : "ecmascript") {}

void ScxmlDataModel::ApplyBindings(bool is_child) {
  const Bindings& bindings = library_.bindings();
  for (const auto& [name, value, location] : bindings.context) {
    if (is_child) break;
    DeclareVariable(name, location);
    builder_.names().DeclarePublic(name).initial = value;
    bound_variables_.insert(name);
  }
  for (const auto& [name, value, location] : bindings.constants)
    builder_.names().DeclareConstant(name, value);
  if (bindings.guards.empty() && bindings.actions.empty()) return;
  // Each is a function of `params`. One that this chart never names may be meant for another, and
  // use that one's variables.
  const std::string markup = root_.InnerMarkup();
  const auto bind = [&](const Bindings::Code& code, absl::string_view opening,
                        absl::string_view closing, auto& bound) {
    if (!library_.CountWork(markup.size() / 64, code.source.location, builder_.diagnostics()) ||
        !absl::StrContains(markup, code.name))
      return;
    const std::string defaults =
        code.default_params.is_undefined()
            ? ""
            : absl::StrCat("params = {...", ToJson(code.default_params), ", ...params}; ");
    AddFunction({absl::StrCat("function (params) { ", defaults, opening, code.source.text, "\n",
                              closing, "}"),
                 code.source.location},
                /*as_setter=*/false, *(bound[code.name] = &session_.functions.emplace_back()));
  };
  reading_bindings_ = true;
  for (const Bindings::Code& guard : bindings.guards) bind(guard, "return (", ")", bound_guards_);
  for (const Bindings::Code& action : bindings.actions) bind(action, "", "", bound_actions_);
  reading_bindings_ = false;
}

const Function* ScxmlDataModel::BoundAction(absl::string_view name) const {
  const auto found = bound_actions_.find(name);
  return found == bound_actions_.end() ? nullptr : found->second;
}

const Program* ScxmlDataModel::BoundDelay(absl::string_view name) {
  const Source* source = nullptr;
  for (const Bindings::Code& delay : library_.bindings().delays) {
    if (delay.name == name) source = &delay.source;
  }
  if (source == nullptr) return nullptr;
  if (ParseDuration(source->text).ok()) return Constant(Value::String(source->text));
  reading_bindings_ = true;
  const Program* program = Expression(*source);
  reading_bindings_ = false;
  return program;
}

bool ScxmlDataModel::LogsText(const Source& source) {
  // To Qt Creator, a chart that names no data model has the null one.
  const bool is_null =
      language_ == "null" || (!root_.Has("datamodel") && root_.Has("qt:editorversion") &&
                              root_.Find("datamodel") == nullptr);
  const absl::string_view text = absl::StripAsciiWhitespace(source.text);
  if (!is_null || text.empty() || absl::StrContains("'\"`", text.front()) ||
      absl::StrContains(text, "_event"))
    return false;
  return library_.sources().NoteChange(source.location, "this <log> now gives its `expr` as text");
}

Source ScxmlDataModel::AsOurs(Source source) const {
  if (language_ == "jexl" && !reading_bindings_) source.text = WithoutJexlOperators(source.text);
  return source;
}

Source ScxmlDataModel::AsTest(Source source) {
  absl::string_view text = absl::StripAsciiWhitespace(source.text);
  if (bound_guards_.contains(text)) return {absl::StrCat(text, "()"), source.location};
  if (!absl::ConsumePrefix(&text, "In(") || !absl::ConsumeSuffix(&text, ")")) return source;
  text = absl::StripAsciiWhitespace(text);
  if (builder_.layout().paths.Find(text) == kNone || builder_.names().FindPublic(text) != nullptr)
    return source;
  library_.sources().NoteChange(source.location, "In() now takes this id without quotes");
  return {absl::StrCat("In(", ToJson(Value::String(text)), ")"), source.location};
}

const VariableRef* ScxmlDataModel::DeclareVariable(absl::string_view name,
                                                   const Location& location) {
  if (builder_.names().FindConstant(name) != nullptr) {
    builder_.diagnostics().Error(
        location, absl::StrCat(Quote(name), " is under constants too; put it under context"));
  } else if (name.empty() || name.size() > kMaxNameBytes) {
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

const Program* ScxmlDataModel::Test(const Source& source) { return Expression(AsTest(source)); }

const Program* ScxmlDataModel::Condition(const Source& source) {
  Program* program = AddProgram(AsTest(source), Program::Kind::kGlobalExpression);
  pending_.emplace_back([program] { *program = ProgramOfCondition(*program); });
  return program;
}

const Program* ScxmlDataModel::Script(const Source& written) {
  const Source source = AsOurs(written);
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
  const absl::string_view text = absl::StripAsciiWhitespace(source.text);
  const bool is_only_in = absl::StartsWith(text, "In(") && text.find(')') == text.size() - 1;
  if (language_ != "ecmascript" && !reading_bindings_ && !is_only_in &&
      !std::exchange(has_expressions_, true)) {
    builder_.diagnostics().Warn(
        source.location,
        language_ == "null"
            ? "the null data model has no expressions but In(), so this and the others are read as "
              "JavaScript"
            : absl::StrCat(
                  "the data model ", Quote(root_.Get("datamodel")),
                  " is not supported, so this expression and the others are read as JavaScript"));
  }
  if (library_.sources().purpose != LoadPurpose::kPut && HasNewerSyntax(source.text)) {
    library_.sources().NoteChange(source.location,
                                  "this now runs, and used to raise error.execution");
  }
  if (absl::StrContains(source.text, "console."))
    builder_.Note(Mention::Kind::kAction, "log", source.location);
  if (absl::StrContains(source.text, "random")) builder_.UseRandom();
  if (absl::StrContains(source.text, "send")) builder_.parts().sends = true;
}

Program* ScxmlDataModel::AddProgram(const Source& source, Program::Kind kind) {
  NoteSource(source);
  Program* program = &builder_.parts().programs.emplace_back();
  pending_.emplace_back([this, program, source = AsOurs(source), kind] {
    compiling_ = source.location;
    int line = 1;
    absl::StatusOr<Program> compiled = Program::Compile(source.text, kind, *this, &line);
    *program = compiled.ok() ? *std::move(compiled)
                             : Program(Faulty(source, line, compiled.status()), source.text, {});
  });
  return program;
}

void ScxmlDataModel::AddFunction(const Source& source, bool as_setter, Function& function) {
  NoteSource(source);
  pending_.emplace_back([this, &function, source = AsOurs(source), as_setter] {
    compiling_ = source.location;
    int line = 1;
    const absl::Status status =
        Program::CompileFunction(source.text, as_setter, *this, function, &line);
    if (!status.ok())
      function = {.body = Faulty(source, line, status), .slot_count = 1, .source = "?"};
  });
}

ExprPtr ScxmlDataModel::Faulty(const Source& source, int line, const absl::Status& error) {
  const Location location = LineOf(source.location, line);
  if (language_ != "ecmascript" && language_ != "null") RefuseLanguage(location, error.message());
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

void ScxmlDataModel::NoteFlaw(Flaw flaw, int line, absl::string_view message) const {
  const Location location = LineOf(compiling_, line);
  if (flaw == Flaw::kChangesACopy) return builder_.diagnostics().Warn(location, message);
  library_.sources().NoteChange(location, "the rest of this now runs, up to where it fails");
  const bool may_be_bound =
      absl::StrContains(message, ": unknown name ") && !absl::StrContains(message, "\"; ");
  const char* advice =
      may_be_bound ? "; bind it in a --with file, under context, guards or actions" : "";
  // In these a name that we do not know is the host's. In others it may be the language's own.
  if (language_ == "ecmascript" || language_ == "null" || language_ == "jexl") {
    builder_.diagnostics().Warn(location,
                                absl::StrCat("this will raise error.execution: ", message, advice));
  } else {
    RefuseLanguage(location, absl::StrCat(message, advice));
  }
}

void ScxmlDataModel::RefuseLanguage(const Location& location, absl::string_view cause) const {
  builder_.diagnostics().Error(
      location, absl::StrCat("the data model ", Quote(root_.Get("datamodel")),
                             " is not supported, and this does not read as JavaScript: ", cause));
}

MachineParts ScxmlDataModel::Finish(const Location& file_start) {
  for (const std::string& name : script_variables_) {
    if (FindFunction(name) == nullptr && !IsSystemVariable(name)) DeclareVariable(name, file_start);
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
  for (const auto* functions : {&bound_guards_, &bound_actions_, &functions_}) {
    if (const auto found = functions->find(name); found != functions->end()) return found->second;
  }
  return nullptr;
}

const Value* ScxmlDataModel::FindConstant(absl::string_view name) const {
  return builder_.names().FindConstant(name);
}

}  // namespace statehive
