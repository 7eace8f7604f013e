#include "engine/expr/compile/compiler.h"

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/eval/nodes.h"
#include "engine/expr/eval/operator_nodes.h"
#include "engine/expr/eval/operators.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

constexpr char kFunctionIsNoValue[] =
    "a function is not a value; declare it, call it, or write it as the first argument of an "
    "array method such as map";

// A member as it was written, with what is not a plain name or key left out.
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

}  // namespace statehive
