// Turns a syntax tree into the nodes that run it, and resolves its names. Use it through Program.
#ifndef STATEHIVE_ENGINE_EXPR_COMPILE_COMPILER_H_
#define STATEHIVE_ENGINE_EXPR_COMPILE_COMPILER_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "engine/expr/builtins/call_nodes.h"
#include "engine/expr/compile/locals.h"
#include "engine/expr/compile/program.h"
#include "engine/expr/eval/function.h"
#include "engine/expr/eval/loop_nodes.h"
#include "engine/expr/eval/node.h"
#include "engine/expr/eval/place.h"
#include "engine/expr/syntax/syntax.h"

namespace statehive {

class Compiler {
 public:
  Compiler(Program::Kind kind, const Scope& scope, SourceError& error)
      : kind_(kind), scope_(scope), error_(error) {}

  // The result must not run if an error was found.
  ExprPtr CompileProgram(const Syntax& root);
  void CompileFunction(const Syntax& syntax, Function& function);
  void CompileSetter(const Syntax& target, Function& function);
  const Program::Uses& uses() const { return uses_; }
  const std::vector<std::pair<Scope::Flaw, SourceError>>& flaws() const { return flaws_; }

 private:
  struct Jumps {
    bool may_break = false;
    bool may_continue = false;
  };

  ExprPtr Compile(const Syntax& syntax);
  std::vector<ExprPtr> CompileEach(absl::Span<const Syntax> list);
  std::vector<Element> CompileElements(absl::Span<const Syntax> list);
  ExprPtr CompileName(const Syntax& name);
  ExprPtr CompileMember(const Syntax& member);
  ExprPtr CompileUnary(const Syntax& unary);
  ExprPtr CompileBinary(const Syntax& binary);
  ExprPtr CompileConditional(const Syntax& conditional);
  ExprPtr CompileBlock(const Syntax& block);
  ExprPtr CompileDeclaration(const Syntax& declaration);
  ExprPtr CompileAssignment(const Syntax& assignment);
  ExprPtr CompileDelete(const Syntax& deletion);
  // `advice` ends the error for assigning to a variable in a program that may change nothing.
  Place CompilePlace(const Syntax& target, bool replaces_target, absl::string_view advice = "");
  int Declare(const Syntax& name, Syntax::Kind declared_by, const Function* function = nullptr);
  bool DeclaresGlobal(const Syntax& declaration) const;
  bool IsDeclared(absl::string_view name) const;
  bool IsPlace(const Syntax& syntax) const;
  bool IsGlobalCode() const;
  // In global code, the first name of a chain such as `a.b.c`, if that name is unknown. Else null.
  const Syntax* UnknownStart(const Syntax& syntax) const;
  // These two find writes to a copy, which in JavaScript would also change the original.
  void NoteCopy(const Syntax& name, const Syntax& from);
  void NoteWrite(const Syntax& name, bool replaces_it);

  // A path such as "dt", "Math.PI" or "event.data", if `syntax` has that form and no variable
  // shadows its first name.
  std::optional<std::string> BuiltinPath(const Syntax& syntax) const;
  ExprPtr CompileBuiltinValue(const Syntax& syntax, const std::string& path);
  ExprPtr CompileCall(const Syntax& call);
  ExprPtr CompileFunctionCall(const Syntax& call, const std::string& path);
  ExprPtr CompileIn(const Syntax& call);
  ExprPtr CompileTagCall(const Syntax& call, const std::string& path);
  ExprPtr CompileMethodCall(const Syntax& call);
  ExprPtr CompileForEach(const Syntax& call);
  CallArguments CompileArguments(const Syntax& call, const Builtin& builtin);
  Callback CompileCallback(const Syntax& arrow);
  void NoteAction(const Syntax& call, absl::string_view name);
  ExprPtr FailOnUnknownName(const Syntax& syntax, const std::string& path);

  ExprPtr CompileLoop(const Syntax& loop);
  ExprPtr CompileEachLoop(const Syntax& loop);
  LoopBody CompileLoopBody(const Syntax& body, size_t nodes_before);
  ExprPtr CompileSwitch(const Syntax& choice);
  ExprPtr CompileJump(const Syntax& jump);
  ExprPtr CompileStatements(absl::Span<const Syntax> statements);
  ExprPtr CompileFunctionBody(const Syntax& syntax, bool has_this);
  const Function* FindFunction(const Syntax& name) const;
  ExprPtr CompileOwnCall(const Syntax& call);
  ExprPtr CompileInstanceOf(const Syntax& test);
  size_t CostSince(size_t nodes_before, int slot_count) const;

  // Reports an error, and gives a placeholder node so that compiling can go on.
  ExprPtr Fail(const Syntax& at, std::string message);
  // Like Fail, except in global code: there it gives a node that fails only if it is reached.
  ExprPtr FailWhenReached(const Syntax& at, std::string message);
  void AddFlaw(Scope::Flaw flaw, const Syntax& at, std::string message);
  static constexpr size_t kMaxFlaws = 10;

  Program::Kind kind_;
  const Scope& scope_;
  SourceError& error_;
  Program::Uses uses_;
  std::vector<std::pair<Scope::Flaw, SourceError>> flaws_;
  // The names that hold a copy of another variable or member.
  absl::flat_hash_set<std::string> copies_;
  // The slots of the locals that are assigned to, and of those whose members are assigned to.
  absl::flat_hash_set<int> replaced_locals_;
  absl::flat_hash_set<int> changed_locals_;
  Locals locals_;
  int open_functions_ = 0;
  Jumps jumps_;
  // Running totals. The difference across a subtree gives its size, and whether it writes anything.
  size_t nodes_compiled_ = 0;
  size_t writes_compiled_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_COMPILE_COMPILER_H_
