// The part of Compiler for loops, switch and functions.
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/expr/compile/compiler.h"
#include "engine/expr/eval/loop_nodes.h"
#include "engine/expr/eval/nodes.h"

namespace statehive {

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
  // Last, so that they see every local of the block, wherever it is declared.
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
  ++writes_compiled_;  // There is no telling what it changes.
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

// A few nodes of scalar work are worth about one operation on an element.
size_t Compiler::CostSince(size_t nodes_before, int slot_count) const {
  return 1 + (nodes_compiled_ - nodes_before + slot_count) / 4;
}

}  // namespace statehive
