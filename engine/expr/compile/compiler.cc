#include "engine/expr/compile/compiler.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/builtins/builtins.h"
#include "engine/expr/compile/predefined_names.h"
#include "engine/expr/eval/nodes.h"
#include "engine/expr/eval/operator_nodes.h"
#include "engine/expr/eval/operators.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

constexpr char kFunctionIsNoValue[] =
    "a function is not a value; declare it, call it, or write it as the first argument of an "
    "array method such as map";

struct ActionForm {
  absl::string_view name;
  size_t least_arguments;
  size_t most_arguments;
  absl::string_view arguments;
  std::vector<std::string> Program::Uses::* names = nullptr;  // Lists its first arguments.
};

constexpr ActionForm kActionForms[] = {
    {"raise", 1, 3, "a name and, optionally, an object and {delay, id}",
     &Program::Uses::raised_names},
    {"cancel", 1, 1, "the id of a delayed event"},
    {"send", 2, 3, "an id, a name and, optionally, an object"},
    {"emit", 1, 2, "a name and, optionally, an object", &Program::Uses::emitted_names},
    {"spawn", 2, 4, "a definition, an id and, optionally, variables and {detached: true}",
     &Program::Uses::spawned_names}};

// A member's path for messages, such as `a.b[i]`. Computed parts are shown as `…`.
std::string PathOf(const Syntax& syntax, int levels = 8) {
  constexpr size_t kMaxPartBytes = 64;
  if (syntax.kind == Syntax::Kind::kName || syntax.kind == Syntax::Kind::kLiteral) {
    const std::string text = ToText(syntax.value);
    return text.size() > kMaxPartBytes ? Quote(text) : text;
  }
  if (syntax.kind != Syntax::Kind::kMember || levels == 0) return "…";
  const Syntax& key = syntax.children[1];
  const bool is_named = key.kind == Syntax::Kind::kLiteral && key.value.is_string();
  return absl::StrCat(PathOf(syntax.children[0], levels - 1), is_named ? "." : "[", PathOf(key, 0),
                      is_named ? "" : "]");
}

const Value* LiteralString(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::kLiteral && syntax.value.is_string() ? &syntax.value
                                                                           : nullptr;
}

}  // namespace

ExprPtr Compiler::CompileProgram(const Syntax& root) {
  locals_.Enter(/*is_function=*/true);
  ExprPtr params = scope_.FindVariable("params") ? nullptr : scope_.MakeParams();
  const int params_slot = params ? locals_.Declare("params", Syntax::Kind::kVar)->slot : 0;
  // A lone statement needs no block around it.
  const bool lone = root.kind == Syntax::Kind::kBlock && root.children.size() == 1 &&
                    kind_ != Program::Kind::kGlobalScript &&
                    root.children[0].kind != Syntax::Kind::kNamedFunction;
  ExprPtr body = Compile(lone ? root.children[0] : root);
  if (params != nullptr) {
    body =
        MakeNode([params_slot, params = std::move(params), body = std::move(body)](Frame& frame) {
          frame.locals[params_slot] = params->Evaluate(frame);
          return body->Evaluate(frame);
        });
  }
  if (locals_.slot_count() == 0) return body;
  return WithLocalsNode(locals_.slot_count(), std::move(body));
}

ExprPtr Compiler::Fail(const Syntax& at, std::string message) {
  error_.Report(at.offset, std::move(message));
  return ConstantNode(Value());
}

bool Compiler::IsGlobalCode() const {
  return kind_ == Program::Kind::kGlobalExpression || kind_ == Program::Kind::kGlobalScript;
}

void Compiler::AddFlaw(Scope::Flaw flaw, const Syntax& at, std::string message) {
  if (flaws_.size() < kMaxFlaws) flaws_.push_back({flaw, {at.offset, std::move(message)}});
}

ExprPtr Compiler::FailWhenReached(const Syntax& at, std::string message) {
  if (!IsGlobalCode()) return Fail(at, std::move(message));
  AddFlaw(Scope::Flaw::kFailsWhenReached, at, message);
  return MakeNode([message = std::move(message)](Frame& frame) { return frame.Fail(message); });
}

const Syntax* Compiler::UnknownStart(const Syntax& syntax) const {
  if (syntax.kind == Syntax::Kind::kMember) return UnknownStart(syntax.children[0]);
  if (syntax.kind != Syntax::Kind::kName || !IsGlobalCode()) return nullptr;
  const absl::string_view name = syntax.value.string();
  const bool is_known = IsDeclared(name) || IsBuiltinName(name) || name == "undefined" ||
                        scope_.FindConstant(name) != nullptr;
  return is_known ? nullptr : &syntax;
}

void Compiler::NoteCopy(const Syntax& name, const Syntax& from) {
  if (name.kind != Syntax::Kind::kName || IsTemporary(name) || !IsGlobalCode()) return;
  if (from.kind == Syntax::Kind::kName || from.kind == Syntax::Kind::kMember) {
    copies_.emplace(name.value.string());
  }
}

void Compiler::NoteWrite(const Syntax& name, bool replaces_it) {
  const std::string text(name.value.string());
  if (const Locals::Local* local = locals_.Find(text)) {
    (replaces_it ? replaced_locals_ : changed_locals_).insert(local->slot);
  }
  if (copies_.erase(text) > 0 && !replaces_it) {
    AddFlaw(Scope::Flaw::kChangesACopy, name,
            absl::StrCat(Quote(text), " is a copy, so what it came from does not change"));
  }
}

ExprPtr Compiler::Compile(const Syntax& syntax) {
  using enum Syntax::Kind;
  if (error_.found()) return ConstantNode(Value());
  ++nodes_compiled_;
  const bool writes = syntax.kind == kAssign || syntax.kind == kPrefixStep ||
                      syntax.kind == kPostfixStep || syntax.kind == kDelete;
  if (const Syntax* unknown = writes ? UnknownStart(syntax.children[0]) : nullptr) {
    return Compile(*unknown);
  }
  switch (syntax.kind) {
    case kLiteral:
      return ConstantNode(syntax.value);
    case kName:
      return CompileName(syntax);
    case kTemplate:
      return TemplateNode(CompileEach(syntax.children));
    case kArray:
      return ArrayNode(CompileElements(syntax.children));
    case kObject:
      return ObjectNode(CompileElements(syntax.children));
    case kMember:
      return CompileMember(syntax);
    case kChain:
      return ChainNode(Compile(syntax.children[0]));
    case kCall:
      return CompileCall(syntax);
    case kUnary:
      return CompileUnary(syntax);
    case kBinary:
      return CompileBinary(syntax);
    case kConditional:
      return CompileConditional(syntax);
    case kAssign:
      return CompileAssignment(syntax);
    case kPrefixStep:
    case kPostfixStep:
      return StepNode(CompilePlace(syntax.children[0], true), syntax.op,
                      syntax.kind == kPostfixStep);
    case kDelete:
      return CompileDelete(syntax);
    case kBlock:
      return CompileBlock(syntax);
    case kVar:
    case kLet:
    case kConst:
      return CompileDeclaration(syntax);
    case kReturn:
      if (open_functions_ == 0) return Fail(syntax, "return works only inside a function");
      return ReturnNode(Compile(syntax.children[0]));
    case kArrow:
    case kFunction:
    case kNamedFunction:
      return FailWhenReached(syntax, kFunctionIsNoValue);
    case kNew:
      return CompileOwnCall(syntax);
    case kWhile:
    case kDoWhile:
      return CompileLoop(syntax);
    case kForIn:
    case kForOf:
      return CompileEachLoop(syntax);
    case kSwitch:
      return CompileSwitch(syntax);
    case kBreak:
    case kContinue:
      return CompileJump(syntax);
    case kCase:
    case kProperty:
    case kSpread:
      break;
  }
  return Fail(syntax, "this belongs in an array, an object or a call");
}

std::vector<ExprPtr> Compiler::CompileEach(absl::Span<const Syntax> list) {
  std::vector<ExprPtr> nodes;
  for (const Syntax& syntax : list) nodes.push_back(Compile(syntax));
  return nodes;
}

std::vector<Element> Compiler::CompileElements(absl::Span<const Syntax> list) {
  std::vector<Element> elements;
  for (const Syntax& syntax : list) {
    if (syntax.kind == Syntax::Kind::kProperty) {
      elements.push_back(
          {.key = Compile(syntax.children[0]), .value = Compile(syntax.children[1])});
    } else if (syntax.kind == Syntax::Kind::kSpread) {
      elements.push_back({.value = Compile(syntax.children[0]), .spread = true});
    } else {
      elements.push_back({.value = Compile(syntax)});
    }
  }
  return elements;
}

bool Compiler::IsDeclared(absl::string_view name) const {
  return locals_.Find(name) != nullptr || scope_.FindVariable(name);
}

ExprPtr Compiler::CompileName(const Syntax& name) {
  const absl::string_view text = name.value.string();
  if (FindFunction(name) != nullptr) return FailWhenReached(name, kFunctionIsNoValue);
  if (const Locals::Local* local = locals_.Find(text)) return LocalNode(local->slot);
  if (text == "this")
    return FailWhenReached(name, "this is not supported here; name a variable directly");
  const std::optional<Scope::Variable> variable = scope_.FindVariable(text);
  if (!variable) return CompileBuiltinValue(name, std::string(text));
  uses_.variables.emplace(text, variable->slot);
  return variable->starts_unset ? RequiredVariableNode(variable->slot, text)
                                : VariableNode(variable->slot);
}

ExprPtr Compiler::CompileMember(const Syntax& member) {
  if (const std::optional<std::string> path = BuiltinPath(member))
    return CompileBuiltinValue(member, *path);
  ExprPtr object = Compile(member.children[0]);
  const size_t writes_before = writes_compiled_;
  ExprPtr key = Compile(member.children[1]);
  return MemberNode(std::move(object), std::move(key), member.optional,
                    writes_compiled_ > writes_before, PathOf(member));
}

ExprPtr Compiler::CompileUnary(const Syntax& unary) {
  const Syntax& operand = unary.children[0];
  // `typeof` is how to ask whether a variable is set, so it must not fail when it is not.
  if (unary.op == Operator::kTypeof && operand.kind == Syntax::Kind::kName &&
      locals_.Find(operand.value.string()) == nullptr) {
    if (const auto variable = scope_.FindVariable(operand.value.string())) {
      return UnaryNode(unary.op, VariableNode(variable->slot));
    }
    if (FindFunction(operand) != nullptr) return ConstantNode(Value::String("function"));
    if (UnknownStart(operand) != nullptr) return ConstantNode(TypeOf(Value()));
  }
  return UnaryNode(unary.op, Compile(operand));
}

ExprPtr Compiler::CompileBinary(const Syntax& binary) {
  if (binary.op == Operator::kInstanceOf) return CompileInstanceOf(binary);
  ExprPtr left = Compile(binary.children[0]);
  const size_t writes_before = writes_compiled_;
  ExprPtr right = Compile(binary.children[1]);
  return BinaryNode(binary.op, std::move(left), std::move(right), writes_compiled_ > writes_before);
}

ExprPtr Compiler::CompileConditional(const Syntax& conditional) {
  std::vector<ExprPtr> parts = CompileEach(conditional.children);
  return ConditionalNode(std::move(parts[0]), std::move(parts[1]), std::move(parts[2]));
}

ExprPtr Compiler::CompileBlock(const Syntax& block) {
  locals_.Enter(/*is_function=*/false);
  ExprPtr node = CompileStatements(block.children);
  locals_.Leave();
  return node;
}

int Compiler::Declare(const Syntax& name, Syntax::Kind declared_by, const Function* function) {
  if (const Locals::Local* local = locals_.Declare(name.value.string(), declared_by, function))
    return local->slot;
  Fail(name, absl::StrCat(Quote(name.value.string()), " is already declared"));
  return 0;
}

bool Compiler::DeclaresGlobal(const Syntax& declaration) const {
  constexpr int kBlocksOpenAtTop = 2;
  return kind_ == Program::Kind::kGlobalScript && open_functions_ == 0 &&
         !IsTemporary(declaration.children[0]) &&
         (declaration.kind == Syntax::Kind::kVar || locals_.open_blocks() == kBlocksOpenAtTop);
}

ExprPtr Compiler::CompileDeclaration(const Syntax& declaration) {
  const bool has_value = declaration.children.size() > 1;
  if (DeclaresGlobal(declaration)) {
    return has_value ? CompileAssignment(declaration) : ConstantNode(Value());
  }
  ExprPtr value = has_value ? Compile(declaration.children[1]) : ConstantNode(Value());
  const int slot = Declare(declaration.children[0], declaration.kind);
  if (has_value) NoteCopy(declaration.children[0], declaration.children[1]);
  if (!has_value && declaration.kind == Syntax::Kind::kVar) return value;
  return MakeNode([slot, value = std::move(value)](Frame& frame) {
    frame.locals[slot] = value->Evaluate(frame);
    return Value();
  });
}

bool Compiler::IsPlace(const Syntax& syntax) const {
  if (syntax.kind == Syntax::Kind::kMember) return IsPlace(syntax.children[0]);
  return syntax.kind == Syntax::Kind::kName && IsDeclared(syntax.value.string());
}

Place Compiler::CompilePlace(const Syntax& target, bool replaces_target, absl::string_view advice) {
  if (target.kind == Syntax::Kind::kMember) {
    Place place = CompilePlace(target.children[0], false, advice);
    place.steps.push_back({Compile(target.children[1]), target.optional});
    return place;
  }
  ++writes_compiled_;
  Place place{.root = Compile(target)};
  if (UnknownStart(target) != nullptr && !flaws_.empty())
    Fail(target, flaws_.back().second.message);
  if (!IsPlace(target)) {
    Fail(target, target.kind == Syntax::Kind::kChain
                     ? "what is written cannot have ?. in it"
                     : "only a variable, or a member of one, can be changed");
    return place;
  }
  NoteWrite(target, replaces_target);
  const std::string quoted = Quote(target.value.string());
  if (const Locals::Local* local = locals_.Find(target.value.string())) {
    if (replaces_target && local->declared_by == Syntax::Kind::kConst) {
      Fail(target, absl::StrCat(quoted, " is a const; declare it with let to change it"));
    }
    place.is_local = true;
    place.slot = local->slot;
    return place;
  }
  const Scope::Variable variable = *scope_.FindVariable(target.value.string());
  if (kind_ == Program::Kind::kExpression) {
    Fail(target,
         absl::StrCat("this would change ", quoted, ", but only a value is wanted here", advice));
  }
  if (!variable.writable) Fail(target, absl::StrCat(quoted, " is read-only"));
  place.slot = variable.slot;
  return place;
}

ExprPtr Compiler::CompileAssignment(const Syntax& assignment) {
  const Operator op = assignment.op;
  Place place = CompilePlace(assignment.children[0], true,
                             op == Operator::kNone ? "; to compare, write ==" : "");
  ExprPtr value = Compile(assignment.children[1]);
  if (op == Operator::kNone) NoteCopy(assignment.children[0], assignment.children[1]);
  const bool whole_variable = !place.is_local && place.steps.empty();
  const bool needs_no_check = op == Operator::kNone || place.root->variable_slot();
  if (whole_variable && needs_no_check && !IsLogical(op))
    return AssignVariableNode(place.slot, op, std::move(value));
  return AssignNode(std::move(place), op, std::move(value));
}

ExprPtr Compiler::CompileDelete(const Syntax& deletion) {
  Place place = CompilePlace(deletion.children[0], false);
  if (place.steps.empty())
    return Fail(deletion, "delete needs a member, as in delete stock.apples");
  return DeleteNode(std::move(place));
}

std::optional<std::string> Compiler::BuiltinPath(const Syntax& syntax) const {
  const bool is_member = syntax.kind == Syntax::Kind::kMember;
  const Syntax& start = is_member ? syntax.children[0] : syntax;
  if (start.kind != Syntax::Kind::kName || IsDeclared(start.value.string())) return std::nullopt;
  if (!is_member) return std::string(start.value.string());
  const Value* key = LiteralString(syntax.children[1]);
  if (key == nullptr || !IsBuiltinNamespace(start.value.string()) ||
      scope_.FindConstant(start.value.string()) != nullptr) {
    return std::nullopt;
  }
  return absl::StrCat(start.value.string(), ".", key->string());
}

ExprPtr Compiler::CompileBuiltinValue(const Syntax& syntax, const std::string& path) {
  if (path == "undefined") return ConstantNode(Value());
  if (const Value* constant = scope_.FindConstant(path)) return ConstantNode(*constant);
  if (const double* number = FindBuiltinNumber(path)) return ConstantNode(Value::Number(*number));
  if (ExprPtr value = InstanceValueNode(path)) return value;
  if (FindBuiltinFunction(path) != nullptr || IsInstanceFunction(path)) {
    return FailWhenReached(syntax,
                           absl::StrCat(path, " is a function; call it, as in ", path, "(…)"));
  }
  if (IsBuiltinNamespace(path)) {
    return FailWhenReached(syntax, absl::StrCat(path, " is not a value; name one of its members"));
  }
  return FailOnUnknownName(syntax, path);
}

ExprPtr Compiler::FailOnUnknownName(const Syntax& syntax, const std::string& path) {
  // Looking for a suggestion is slow, and a script may have any number of unknown names.
  if (flaws_.size() == kMaxFlaws) return FailWhenReached(syntax, "unknown name " + Quote(path));
  std::vector<std::string> known = scope_.VariableNames();
  for (std::string& name : locals_.Names()) known.push_back(std::move(name));
  const std::string advice = AdviceOnUnknownName(path, std::move(known));
  const Syntax& start = syntax.kind == Syntax::Kind::kMember ? syntax.children[0] : syntax;
  return FailWhenReached(start, absl::StrCat("unknown name ", Quote(path), advice));
}

ExprPtr Compiler::CompileCall(const Syntax& call) {
  const Syntax& callee = call.children[0];
  if (IsFunction(callee) || FindFunction(callee) != nullptr) return CompileOwnCall(call);
  if (const std::optional<std::string> path = BuiltinPath(callee))
    return CompileFunctionCall(call, *path);
  if (callee.kind == Syntax::Kind::kMember && LiteralString(callee.children[1]) != nullptr) {
    return CompileMethodCall(call);
  }
  if (callee.kind == Syntax::Kind::kName) {
    return FailWhenReached(
        callee, absl::StrCat(Quote(callee.value.string()), " is a variable, not a function"));
  }
  return FailWhenReached(callee, "a function or method can be called only by its name");
}

ExprPtr Compiler::CompileFunctionCall(const Syntax& call, const std::string& path) {
  if (const Builtin* function = FindBuiltinFunction(path)) {
    if (function->Has(Builtin::kActs)) NoteAction(call, path);
    return FunctionCallNode(*function, CompileArguments(call, *function));
  }
  if (path == "In") return CompileIn(call);
  if (path == "hasTag" || path == "stacks" || path == "addTag" || path == "removeTag") {
    return CompileTagCall(call, path);
  }
  if (!IsInstanceFunction(path)) {
    const bool is_known =
        path == "undefined" || IsBuiltinName(path) || scope_.FindConstant(path) != nullptr;
    if (!is_known) return FailOnUnknownName(call.children[0], path);
    return FailWhenReached(call, absl::StrCat(path, " is not a function; drop the parentheses"));
  }
  if (call.children.size() > 1) return Fail(call, absl::StrCat(path, "() takes no arguments"));
  if (path == "now")
    return MakeNode(
        [](Frame& frame) { return Value::Number(frame.environment.NowMilliseconds()); });
  uses_.random = true;
  return MakeNode([](Frame& frame) { return Value::Number(frame.environment.Random()); });
}

ExprPtr Compiler::CompileIn(const Syntax& call) {
  const Value* name = call.children.size() == 2 ? LiteralString(call.children[1]) : nullptr;
  if (name == nullptr) return Fail(call, "In takes one name in quotes, as in In('open')");
  const absl::StatusOr<int> state = scope_.FindState(name->string());
  if (!state.ok()) return Fail(call.children[1], std::string(state.status().message()));
  return MakeNode([state = *state](Frame& frame) { return frame.environment.In(state); });
}

ExprPtr Compiler::CompileTagCall(const Syntax& call, const std::string& path) {
  const bool has_duration = path == "addTag" && call.children.size() == 3;
  if (call.children.size() != 2 && !has_duration) {
    return Fail(call, absl::StrCat(path, " takes one name, as in ", path, "('Poison')"));
  }
  if (kind_ == Program::Kind::kExpression && (path == "addTag" || path == "removeTag")) {
    return Fail(call, absl::StrCat(path, "() is an action, but only a value is wanted here"));
  }
  const Value* name = LiteralString(call.children[1]);
  if (name != nullptr) {
    const absl::StatusOr<int> tag = scope_.FindTag(name->string());
    if (!tag.ok()) return Fail(call.children[1], std::string(tag.status().message()));
    if (!has_duration) return TagCallNode(path, *tag);
  }
  if (!has_duration) return TagCallNode(path, Compile(call.children[1]));
  uses_.delays = true;
  ExprPtr tag = Compile(call.children[1]);
  return AddTagForNode(std::move(tag), Compile(call.children[2]));
}

void Compiler::NoteAction(const Syntax& call, absl::string_view name) {
  if (kind_ == Program::Kind::kExpression) {
    Fail(call, absl::StrCat(name, "() is an action, but only a value is wanted here"));
  }
  if (absl::StartsWith(name, "console.")) {
    if (std::ranges::count(uses_.emitted_names, "log") == 0)
      uses_.emitted_names.emplace_back("log");
    return;
  }
  const ActionForm& form = *std::ranges::find(kActionForms, name, &ActionForm::name);
  const size_t count = call.children.size() - 1;
  if (count < form.least_arguments || count > form.most_arguments) {
    Fail(call, absl::StrCat(name, " takes ", form.arguments));
    return;
  }
  uses_.raise |= name == "raise";
  uses_.send |= name == "send" || name == "spawn";
  uses_.spawn |= name == "spawn";
  uses_.delays |= name == "raise" && count == 3;
  if (form.names == nullptr) return;
  const Value* literal = LiteralString(call.children[1]);
  std::vector<std::string>& names = uses_.*form.names;
  if (literal != nullptr && std::ranges::count(names, literal->string()) == 0) {
    names.emplace_back(literal->string());
  }
}

ExprPtr Compiler::CompileMethodCall(const Syntax& call) {
  const Syntax& callee = call.children[0];
  const Syntax& receiver = callee.children[0];
  const absl::string_view name = callee.children[1].value.string();
  if (const Syntax* unknown = UnknownStart(receiver)) return Compile(*unknown);
  if (name == "forEach" && IsPlace(receiver) && call.children.size() == 2 &&
      IsFunction(call.children[1])) {
    return CompileForEach(call);
  }
  const Method method = FindMethod(name);
  const Builtin* builtin = method.any();
  if (builtin != nullptr && builtin->Has(Builtin::kChangesSelf) && IsPlace(receiver)) {
    Place place =
        CompilePlace(receiver, false, "; call the method on a copy, as in list.slice().sort()");
    return ChangingCallNode(std::move(place), callee.optional, method,
                            CompileArguments(call, *builtin));
  }
  ExprPtr self = Compile(receiver);
  if (builtin == nullptr) {
    return FailWhenReached(callee.children[1],
                           absl::StrCat("the method ", Quote(name), " is not supported",
                                        DidYouMean(name, MethodNames())));
  }
  if (builtin->Has(Builtin::kUselessOnCopy)) {
    return Fail(
        callee.children[1],
        absl::StrCat(name, " would change only a copy; call it on a variable or a member of one"));
  }
  return MethodCallNode(std::move(self), callee.optional, method, CompileArguments(call, *builtin));
}

// In JavaScript, `list.forEach(item => item.n++)` changes the list, though values here are copies.
ExprPtr Compiler::CompileForEach(const Syntax& call) {
  const Syntax& callee = call.children[0];
  const Syntax& function = call.children[1];
  Callback callback = CompileCallback(function);
  if (callback.parameter_count == 0 || !changed_locals_.contains(callback.first_slot)) {
    return MethodCallNode(Compile(callee.children[0]), callee.optional, FindMethod("forEach"),
                          {.callback = std::move(callback)});
  }
  if (replaced_locals_.contains(callback.first_slot)) {
    return Fail(function, "this both assigns its item and changes it; use a second name");
  }
  return ChangingEachNode(CompilePlace(callee.children[0], false), callee.optional,
                          std::move(callback));
}

CallArguments Compiler::CompileArguments(const Syntax& call, const Builtin& builtin) {
  absl::Span<const Syntax> list = absl::MakeSpan(call.children).subspan(1);
  CallArguments arguments;
  if (builtin.Has(Builtin::kNeedsCallback) ||
      (builtin.Has(Builtin::kMayTakeCallback) && !list.empty())) {
    if (list.empty() || !IsFunction(list[0])) {
      Fail(call, absl::StrCat(builtin.name,
                              " takes an arrow function written in place, such as x => x > 0"));
      return arguments;
    }
    if (builtin.name == "forEach") NoteCopy(list[0].children[0], list[0].children[0]);
    arguments.callback = CompileCallback(list[0]);
    list.remove_prefix(1);
  }
  arguments.values = CompileElements(list);
  return arguments;
}

Callback Compiler::CompileCallback(const Syntax& arrow) {
  Callback callback{.first_slot = locals_.slot_count(),
                    .parameter_count = static_cast<int>(arrow.children.size()) - 1};
  const size_t nodes_before = nodes_compiled_;
  callback.body = CompileFunctionBody(arrow, /*has_this=*/false);
  callback.slot_count = locals_.slot_count() - callback.first_slot;
  callback.cost = CostSince(nodes_before, callback.slot_count);
  return callback;
}

ExprPtr Compiler::CompileLoop(const Syntax& loop) {
  const size_t nodes_before = nodes_compiled_;
  ExprPtr condition = Compile(loop.children[0]);
  ExprPtr update = Compile(loop.children[1]);
  return LoopNode(std::move(condition), std::move(update),
                  CompileLoopBody(loop.children[2], nodes_before),
                  loop.kind == Syntax::Kind::kWhile);
}

ExprPtr Compiler::CompileEachLoop(const Syntax& loop) {
  const Syntax& head = loop.children[0];
  const bool declares = head.kind == Syntax::Kind::kVar || head.kind == Syntax::Kind::kLet ||
                        head.kind == Syntax::Kind::kConst;
  ExprPtr collection = Compile(loop.children[1]);
  const size_t nodes_before = nodes_compiled_;
  locals_.Enter(/*is_function=*/false);
  if (declares) CompileDeclaration(head);
  const Syntax& name = declares ? head.children[0] : head;
  Place variable = CompilePlace(name, !declares);
  NoteCopy(name, loop.children[1]);
  LoopBody body = CompileLoopBody(loop.children[2], nodes_before);
  locals_.Leave();
  return EachNode(std::move(variable), std::move(collection), std::move(body),
                  loop.kind == Syntax::Kind::kForIn);
}

LoopBody Compiler::CompileLoopBody(const Syntax& body, size_t nodes_before) {
  const Jumps outer = std::exchange(jumps_, {.may_break = true, .may_continue = true});
  ExprPtr statement = Compile(body);
  jumps_ = outer;
  return {std::move(statement), CostSince(nodes_before, 0)};
}

ExprPtr Compiler::CompileSwitch(const Syntax& choice) {
  ExprPtr subject = Compile(choice.children[0]);
  const bool outer_may_break = std::exchange(jumps_.may_break, true);
  std::vector<SwitchCase> cases;
  for (const Syntax& option : absl::MakeSpan(choice.children).subspan(1)) {
    ExprPtr value = option.children.size() > 1 ? Compile(option.children[0]) : nullptr;
    cases.push_back({std::move(value), Compile(option.children.back())});
  }
  jumps_.may_break = outer_may_break;
  return SwitchNode(std::move(subject), std::move(cases));
}

ExprPtr Compiler::CompileJump(const Syntax& jump) {
  if (jump.kind == Syntax::Kind::kBreak) {
    return jumps_.may_break ? JumpNode(Frame::Jump::kBreak)
                            : Fail(jump, "break works only inside a loop or a switch");
  }
  return jumps_.may_continue ? JumpNode(Frame::Jump::kContinue)
                             : Fail(jump, "continue works only inside a loop");
}

ExprPtr Compiler::CompileStatements(absl::Span<const Syntax> statements) {
  std::vector<std::pair<const Syntax*, std::unique_ptr<Function>>> declared;
  for (const Syntax& statement : statements) {
    if (statement.kind != Syntax::Kind::kNamedFunction || DeclaresGlobal(statement)) continue;
    declared.emplace_back(&statement.children[1], std::make_unique<Function>());
    Declare(statement.children[0], statement.kind, declared.back().second.get());
  }
  std::vector<ExprPtr> nodes;
  for (const Syntax& statement : statements) {
    if (statement.kind != Syntax::Kind::kNamedFunction) nodes.push_back(Compile(statement));
  }
  // Compile the functions last, so that they see every local of the block, wherever it is declared.
  for (auto& [syntax, function] : declared) {
    CompileFunction(*syntax, *function);
    nodes.push_back(MakeNode([owner = std::move(function)](Frame&) { return Value(); }));
  }
  return BlockNode(std::move(nodes));
}

void Compiler::CompileFunction(const Syntax& syntax, Function& function) {
  function.first_slot = locals_.slot_count();
  function.parameter_count = static_cast<int>(syntax.children.size()) - 1;
  function.height = syntax.height;
  const size_t nodes_before = nodes_compiled_;
  auto outer_copies = std::exchange(copies_, {});
  for (int i = 0; i < function.parameter_count; ++i)
    NoteCopy(syntax.children[i], syntax.children[i]);
  function.body = CompileFunctionBody(syntax, /*has_this=*/true);
  copies_ = std::move(outer_copies);
  function.slot_count = locals_.slot_count() - function.first_slot;
  function.cost = CostSince(nodes_before, function.slot_count);
}

ExprPtr Compiler::CompileFunctionBody(const Syntax& syntax, bool has_this) {
  locals_.Enter(/*is_function=*/true);
  const Jumps outer = std::exchange(jumps_, {});
  ++open_functions_;
  if (has_this) locals_.Declare("this", Syntax::Kind::kConst);
  for (size_t i = 0; i + 1 < syntax.children.size(); ++i) {
    const int slots_before = locals_.slot_count();
    if (Declare(syntax.children[i], Syntax::Kind::kVar) < slots_before) {
      Fail(syntax.children[i], "this parameter is already declared");
    }
  }
  ExprPtr body = Compile(syntax.children.back());
  --open_functions_;
  jumps_ = outer;
  locals_.Leave();
  return body;
}

void Compiler::CompileSetter(const Syntax& target, Function& function) {
  function.parameter_count = 1;
  locals_.Enter(/*is_function=*/true);
  locals_.Declare("(this)", Syntax::Kind::kConst);
  const int value = locals_.Declare("(value)", Syntax::Kind::kConst)->slot;
  function.body = AssignNode(CompilePlace(target, true), Operator::kNone, LocalNode(value));
  function.slot_count = locals_.slot_count();
}

const Function* Compiler::FindFunction(const Syntax& name) const {
  if (name.kind != Syntax::Kind::kName) return nullptr;
  const Locals::Local* local = locals_.Find(name.value.string());
  return local != nullptr ? local->function : scope_.FindFunction(name.value.string());
}

ExprPtr Compiler::CompileOwnCall(const Syntax& call) {
  const Syntax& callee = call.children[0];
  const Function* function = FindFunction(callee);
  std::unique_ptr<Function> in_place;
  if (IsFunction(callee)) {
    in_place = std::make_unique<Function>();
    CompileFunction(callee, *in_place);
    function = in_place.get();
  } else if (function == nullptr) {
    const absl::string_view name = callee.kind == Syntax::Kind::kName ? callee.value.string() : "…";
    if (const Builtin* builtin = FindBuiltinFunction(absl::StrCat("new ", name))) {
      return FunctionCallNode(*builtin, CompileArguments(call, *builtin));
    }
    return FailWhenReached(call, absl::StrCat("new ", name, " is not supported; use [] or {}"));
  }
  ++writes_compiled_;  // A function of the user's may write any variable.
  return MakeNode([function, in_place = std::move(in_place),
                   arguments = CompileElements(absl::MakeSpan(call.children).subspan(1)),
                   constructs = call.kind == Syntax::Kind::kNew](Frame& frame) {
    return function->Call(frame, EvaluateList(frame, arguments), constructs);
  });
}

ExprPtr Compiler::CompileInstanceOf(const Syntax& test) {
  const Syntax& type = test.children[1];
  const absl::string_view name = type.kind == Syntax::Kind::kName ? type.value.string() : "";
  if (name != "Array" && name != "Object") {
    return FailWhenReached(type, "instanceof is supported only with Array and Object");
  }
  return MakeNode([operand = Compile(test.children[0]), any = name == "Object"](Frame& frame) {
    const Value value = operand->Evaluate(frame);
    return value.is_array() || (any && value.is_object());
  });
}

// The budget that one run costs. Four nodes cost about as much as one operation on an element.
size_t Compiler::CostSince(size_t nodes_before, int slot_count) const {
  return 1 + (nodes_compiled_ - nodes_before + slot_count) / 4;
}

}  // namespace statehive
