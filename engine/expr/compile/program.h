// Compiles the expression language, a subset of ECMAScript, and runs what it compiled.
//
//   absl::StatusOr<Program> guard = Program::Compile("hp < 30", Program::Kind::kExpression, scope);
//   if (guard->Test(environment)) Flee();
#ifndef STATEHIVE_ENGINE_EXPR_COMPILE_PROGRAM_H_
#define STATEHIVE_ENGINE_EXPR_COMPILE_PROGRAM_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "engine/expr/eval/environment.h"
#include "engine/expr/eval/node.h"
#include "engine/value/value.h"

namespace statehive {

struct Function;

// The names that an expression may use.
class Scope {
 public:
  struct Variable {
    int slot = 0;
    bool writable = true;
    bool starts_unset = false;  // Reading it while it is undefined is an error that names it.
  };

  virtual ~Scope() = default;
  virtual std::optional<Variable> FindVariable(absl::string_view name) const = 0;
  virtual std::vector<std::string> VariableNames() const = 0;  // For suggestions.
  virtual absl::StatusOr<int> FindState(absl::string_view path) const = 0;
  virtual absl::StatusOr<int> FindTag(absl::string_view name) const = 0;
  // Finds a function that programs share. It need not be compiled yet, and must outlive the
  // programs.
  virtual const Function* FindFunction(absl::string_view) const { return nullptr; }
  // Null when no constant has the name.
  virtual const Value* FindConstant(absl::string_view) const { return nullptr; }
  // What `params` stands for in a binding; null anywhere else.
  virtual ExprPtr MakeParams() const { return nullptr; }

  // Problems that do not stop SCXML's global code from compiling. Each is reported with its line.
  enum class Flaw {
    kFailsWhenReached,  // Such as an unknown name.
    kChangesACopy,      // A write to a copy, which in JavaScript would change the original too.
  };
  virtual void NoteFlaw(Flaw, int, absl::string_view) const {}
};

// Immutable, so any number of threads may run one program.
class Program {
 public:
  enum class Kind {
    kExpression,  // Gives a value and changes nothing: no assignment, raise, send or emit.
    kStatements,
    kTreeScript,  // In the syntax of BehaviorTree.CPP. Gives the value of its last statement.
    // These two follow ECMAScript's global code, as SCXML needs: any expression may have effects,
    // an unknown name fails only when it is reached, and a script's declarations are variables of
    // the Scope (see globals.h).
    kGlobalExpression,
    kGlobalScript,
  };
  // What a program needs from the instance that runs it.
  struct Uses {
    bool random = false;
    bool send = false;
    bool raise = false;
    bool spawn = false;
    bool delays = false;  // It raises an event with a delay, or adds a tag for a time.
    std::vector<std::string> spawned_names;  // Only names written as literals.
    std::vector<std::string> emitted_names;  // Only names written as literals.
    std::vector<std::string> raised_names;   // Only names written as literals.
    std::map<std::string, int> variables;    // The variables that it reads, with their slots.
  };

  // A program that gives undefined.
  Program();

  // Runs `root`, which is written in C++. `source` is for messages.
  Program(ExprPtr root, absl::string_view source, Uses uses);

  // The error names the construct and where it is in `source`; `error_line` counts from 1.
  static absl::StatusOr<Program> Compile(absl::string_view source, Kind kind, const Scope& scope,
                                         int* error_line = nullptr);
  // Compiles a function for global code to share. `source` is a function. With `as_setter`, it is
  // instead a variable or a member of one, and the function assigns its argument to that.
  static absl::Status CompileFunction(absl::string_view source, bool as_setter, const Scope& scope,
                                      Function& function, int* error_line);
  static Program Constant(Value value);
  // Reads one variable, whose name need not be an identifier.
  static Program Read(absl::string_view name, Scope::Variable variable);

  // An error is reported to `environment`, with the source quoted, and the result is then
  // meaningless.
  Value Evaluate(Environment& environment) const {
    Frame frame{environment, source_};
    return root_->Evaluate(frame);
  }
  // Evaluates it, and stores the value in a variable.
  [[gnu::always_inline]] void EvaluateInto(Environment& environment, int slot) const {
    if (!IsRangeOfNumber(environment)) return EvaluateRootInto(environment, slot);
    environment.SetScalar(slot, Value::Bool(IsInRange(environment)));
  }
  // For a program whose value nothing needs.
  void Run(Environment& environment) const {
    Frame frame{environment, source_};
    root_->Run(frame);
  }
  bool Test(Environment& environment) const {
    if (IsRangeOfNumber(environment)) return IsInRange(environment);
    Frame frame{environment, source_};
    return root_->Test(frame);
  }

  const std::string& source() const { return source_; }
  const Uses& uses() const { return uses_; }

 private:
  void EvaluateRootInto(Environment& environment, int slot) const;
  bool IsRangeOfNumber(const Environment& environment) const {
    return range_.slot >= 0 && environment.variable(range_.slot).is_number();
  }
  bool IsInRange(const Environment& environment) const {
    return range_.Contains(environment.variable(range_.slot).number());
  }

  std::shared_ptr<const ExprNode> root_;
  // Most guards are one comparison, which then needs no call.
  NumberRange range_ = root_->range() != nullptr ? *root_->range() : NumberRange{.slot = -1};
  std::string source_;
  Uses uses_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_COMPILE_PROGRAM_H_
