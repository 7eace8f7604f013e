#include "engine/formats/scxml/scxml_data_model.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/expr/syntax/globals.h"
#include "engine/expr/syntax/syntax.h"
#include "engine/formats/scxml/jexl.h"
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
constexpr absl::string_view kLogIsNowText = "this <log> now gives its `expr` as text";

bool IsSystemVariable(absl::string_view name) {
  return std::ranges::any_of(kSystemVariables,
                             [&](const auto& entry) { return entry.first == name; });
}

Location LineOf(Location start, int line) {
  return line > 1 ? Location{start.path, start.line + line - 1, 1} : start;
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
  // Each guard and action becomes a function of `params`. Skip those that this chart never names:
  // they may be meant for another chart, and use its variables.
  const std::string markup = root_.InnerMarkup() + library_.stand_ins().AllCode();
  const auto bind = [&](const Bindings::Code& code, absl::string_view opening,
                        absl::string_view closing, auto& bound) {
    if (!library_.CountWork(markup.size() / 64, code.source.location, builder_.diagnostics()) ||
        !absl::StrContains(markup, code.name))
      return;
    const std::string defaults =
        code.default_params.is_undefined()
            ? ""
            : absl::StrCat("params = {...", ToJson(code.default_params), ", ...params}; ");
    AddFunction({{absl::StrCat("function (params) { ", defaults, opening, code.source.text, "\n",
                               closing, "}"),
                  code.source.location},
                 Origin::kBinding},
                /*as_setter=*/false, *(bound[code.name] = &session_.functions.emplace_back()));
  };
  for (const Bindings::Code& guard : bindings.guards) bind(guard, "return (", ")", bound_guards_);
  for (const Bindings::Code& action : bindings.actions) bind(action, "", "", bound_actions_);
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
  return AddProgram({*source, Origin::kBinding}, Program::Kind::kGlobalExpression);
}

const Program* ScxmlDataModel::LogValue(const Source& source) {
  const absl::string_view text = absl::StripAsciiWhitespace(source.text);
  if (text.empty() || absl::StrContains("'\"`", text.front()) || absl::StrContains(text, "_event"))
    return Expression(source);
  // In Qt, a chart that names no data model has the null one.
  const bool may_be_null = !root_.Has("datamodel") && root_.Find("datamodel") == nullptr;
  if (language_ != "null" && !(may_be_null && root_.Has("qt:editorversion"))) {
    Code code = Translate(source);
    code.may_be_text = may_be_null && code.origin == Origin::kChart;
    return AddProgram(std::move(code), Program::Kind::kGlobalExpression);
  }
  if (!library_.sources().NoteChange(source.location, kLogIsNowText)) return Expression(source);
  // Stored versions that read this as code must keep their layout.
  Reserve(source.text);
  return Constant(Value::String(source.text));
}

ScxmlDataModel::Code ScxmlDataModel::Translate(const Source& written) {
  if (const Source* stand_in = library_.stand_ins().Use(written.text)) {
    // Each use compiles it again, so a short chart could otherwise stand for a huge one.
    const bool fits = library_.sources().Count(0, stand_in->text.size(), written.location,
                                               builder_.diagnostics());
    return {fits ? *stand_in : Source{}, Origin::kStandIn};
  }
  Code code{written, Origin::kChart};
  if (language_ == "jexl") code.source.text = WithoutJexlOperators(written.text);
  if (language_ != "ecmascript") code.advice = StandIns::Advice(written.text);
  return code;
}

const Program* ScxmlDataModel::StandInFor(const Source& source) {
  return library_.stand_ins().Use(source.text) == nullptr ? nullptr : Expression(source);
}

void ScxmlDataModel::WarnOfTextValue(const Source& text) {
  if (language_ == "ecmascript" || language_ == "null") {
    const absl::string_view code = absl::StripAsciiWhitespace(text.text);
    if (absl::StartsWith(code, "{") || absl::StartsWith(code, "[") || IsFunctionSource(code)) {
      builder_.diagnostics().Warn(
          text.location, "this is not JSON, so it is read as text; to run it, move it to `expr`");
    }
    return;
  }
  builder_.diagnostics().Warn(
      text.location,
      absl::StrCat("this is not JSON, so it is read as text and not in the data model ",
                   Quote(root_.Get("datamodel")), StandIns::Advice(text.text)));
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
  AddNamedFunction(name, Translate(function));
}

void ScxmlDataModel::AddNamedFunction(const std::string& name, Code function) {
  Function*& declared = functions_[name];
  if (declared != nullptr) {
    builder_.diagnostics().Warn(function.source.location,
                                absl::StrCat("the function ", Quote(name),
                                             " is declared again; every call goes to this one"));
  }
  declared = &session_.functions.emplace_back();
  AddFunction(std::move(function), /*as_setter=*/false, *declared);
}

const Program* ScxmlDataModel::Expression(const Source& source) {
  return AddProgram(Translate(source), Program::Kind::kGlobalExpression);
}

const Program* ScxmlDataModel::Test(const Source& source) { return Expression(AsTest(source)); }

const Program* ScxmlDataModel::Condition(const Source& source) {
  Program* program = AddProgram(Translate(AsTest(source)), Program::Kind::kGlobalExpression);
  pending_.emplace_back([program] { *program = ProgramOfCondition(*program); });
  return program;
}

const Program* ScxmlDataModel::Script(const Source& source) {
  const Code code = Translate(source);
  const std::string& script = code.source.text;
  const Globals globals = FindGlobals(script);
  script_variables_.insert(globals.variables.begin(), globals.variables.end());
  LineCounter lines(script);
  for (const auto& [name, text] : globals.functions) {
    Location location = code.source.location;
    location.line += lines.At(text.data() - script.data()).line - 1;
    AddNamedFunction(name, {{std::string(text), location}, code.origin, code.advice});
  }
  return AddProgram(code, Program::Kind::kGlobalScript);
}

const Assignee* ScxmlDataModel::LocationOf(const Source& source) {
  Assignee* assignee = &session_.assignees.emplace_back();
  const Code code = Translate(source);
  AddFunction(code, /*as_setter=*/true, assignee->setter);
  // A variable may be named like one of JEXL's operators, so look it up as it is written.
  const std::string& text = code.origin == Origin::kStandIn ? code.source.text : source.text;
  pending_.emplace_back([this, assignee, name = std::string(absl::StripAsciiWhitespace(text))] {
    assignee->slot = finished_->layout.FindPublicVariable(name);
  });
  return assignee;
}

// Reserves system variables and features only if the code mentions them, to keep instances small.
// It searches the text, since the layout is fixed before any code compiles.
void ScxmlDataModel::Reserve(absl::string_view code) {
  for (const auto& [name, member] : kSystemVariables) {
    if (session_.*member != nullptr || !absl::StrContains(code, name)) continue;
    system_variables_[std::string(name)] = session_.*member =
                                               builder_.names().DeclareHidden(name, "");
  }
  if (absl::StrContains(code, "random")) builder_.UseRandom();
  if (absl::StrContains(code, "send")) builder_.parts().sends = true;
  if (absl::StrContains(code, "spawn")) builder_.parts().sends = builder_.parts().spawns = true;
}

void ScxmlDataModel::NoteCode(const Code& code) {
  const Source& source = code.source;
  Reserve(source.text);
  const absl::string_view text = absl::StripAsciiWhitespace(source.text);
  const bool is_only_in = absl::StartsWith(text, "In(") && text.find(')') == text.size() - 1;
  if (language_ != "ecmascript" && code.origin == Origin::kChart && !is_only_in &&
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
}

Program* ScxmlDataModel::AddProgram(Code code, Program::Kind kind) {
  NoteCode(code);
  Program* program = &builder_.parts().programs.emplace_back();
  pending_.emplace_back([this, program, code = std::move(code), kind] {
    compiling_ = &code;
    int line = 1;
    absl::StatusOr<Program> compiled = Program::Compile(code.source.text, kind, *this, &line);
    if (compiled.ok()) {
      *program = *std::move(compiled);
    } else if (kind != Program::Kind::kGlobalExpression ||
               !(CompileAsJexl(*program) || ReadAsText(*program))) {
      *program = Program(Faulty(line, compiled.status()), code.source.text, {});
    }
  });
  return program;
}

bool ScxmlDataModel::CompileAsJexl(Program& program) {
  const Source& source = compiling_->source;
  if (root_.Has("datamodel") || compiling_->origin != Origin::kChart) return false;
  const std::string text = WithoutJexlOperators(source.text);
  if (text == source.text || HasAmbiguousNot(source.text)) return false;
  int line = 1;
  absl::StatusOr<Program> compiled =
      Program::Compile(text, Program::Kind::kGlobalExpression, *this, &line);
  if (!compiled.ok() ||
      !library_.sources().NoteChange(source.location,
                                     "this now runs as JEXL, and used to raise error.execution")) {
    return false;
  }
  builder_.diagnostics().Warn(root_.location,
                              "this chart names no data model, so words such as `and` and `lt` "
                              "are read as JEXL's operators");
  program = *std::move(compiled);
  return true;
}

bool ScxmlDataModel::ReadAsText(Program& program) {
  const Source& source = compiling_->source;
  if (!compiling_->may_be_text || !library_.sources().NoteChange(source.location, kLogIsNowText))
    return false;
  builder_.diagnostics().Warn(source.location,
                              "this is not JavaScript, and the chart names no data model, so it is "
                              "logged as text");
  program = Program::Constant(Value::String(source.text));
  return true;
}

void ScxmlDataModel::AddFunction(Code code, bool as_setter, Function& function) {
  NoteCode(code);
  pending_.emplace_back([this, &function, code = std::move(code), as_setter] {
    compiling_ = &code;
    int line = 1;
    const absl::Status status =
        Program::CompileFunction(code.source.text, as_setter, *this, function, &line);
    if (!status.ok()) function = {.body = Faulty(line, status), .slot_count = 1, .source = "?"};
  });
}

ExprPtr ScxmlDataModel::Faulty(int line, const absl::Status& error) {
  const Location location = LineOf(compiling_->source.location, line);
  if (compiling_->origin == Origin::kStandIn) {
    builder_.diagnostics().Error(location, error.message());
  } else if (language_ != "ecmascript" && language_ != "null") {
    RefuseLanguage(location, error.message());
  }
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
  const Location location = LineOf(compiling_->source.location, line);
  if (flaw == Flaw::kChangesACopy) return builder_.diagnostics().Warn(location, message);
  if (compiling_->origin == Origin::kStandIn)
    return builder_.diagnostics().Error(location, message);
  library_.sources().NoteChange(location, "the rest of this now runs, up to where it fails");
  const bool may_be_bound =
      absl::StrContains(message, ": unknown name ") && !absl::StrContains(message, "\"; ");
  const char* advice =
      may_be_bound ? "; bind it in a --with file, under context, guards or actions" : "";
  // In these languages, an unknown name belongs to the host program, so only warn. In others it may
  // be part of the language, so refuse.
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
                             " is not supported, and this does not read as JavaScript: ", cause,
                             compiling_->advice));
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
  compiling_ = nullptr;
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
