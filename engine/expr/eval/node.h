// The compiled form of a program: a tree of nodes, each of which knows how to run itself.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_NODE_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_NODE_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/strings/string_view.h"
#include "engine/expr/eval/environment.h"
#include "engine/value/value.h"

namespace statehive {

// One run of a program. After a failure nodes carry on with undefined, but do no costly work.
struct Frame {
  enum class Jump : uint8_t { kNone, kReturn, kBreak, kContinue };

  // Reading this many bytes of a value costs one unit of budget.
  static constexpr size_t kBytesPerUnit = 8;

  bool failed() const { return environment.failed(); }
  // Fails the step. Gives undefined, for the failing node to return.
  Value Fail(absl::string_view cause,
             absl::StatusCode code = absl::StatusCode::kFailedPrecondition);
  // These give false if the step has failed, in this call or earlier.
  bool Spend(size_t units) { return !failed() && environment.Spend(static_cast<int64_t>(units)); }
  bool SpendOn(const Value& value) {
    return Spend(value.on_heap() ? value.byte_size() / kBytesPerUnit : 0);
  }
  bool CheckLimits(int depth, size_t bytes);
  bool CheckLimits(const Value& value) { return CheckLimits(value.depth(), value.byte_size()); }
  // Makes a string, spends budget for it, and checks its size.
  Value MakeString(absl::string_view utf8);

  Environment& environment;
  const std::string& source;
  Value* locals = nullptr;
  int height = 0;           // The total Function::height of the calls in progress.
  Jump jump = Jump::kNone;  // While set, blocks stop early and pass up the value of a `return`.
  bool chain_cut = false;   // A `?.` met null or undefined, so the rest of its chain is skipped.
};

// The test `low <= variable && variable <= high`, for a variable that holds a number.
struct NumberRange {
  bool Contains(double number) const { return (number >= low) & (number <= high); }

  int slot = 0;
  double low = 0;
  double high = 0;
};

class ExprNode {
 public:
  virtual ~ExprNode() = default;

  virtual Value Evaluate(Frame& frame) const = 0;
  virtual bool Test(Frame& frame) const = 0;
  // Evaluate() without a copy. The result may live in `holder`, and lasts until the next write.
  virtual const Value& Borrow(Frame& frame, Value& holder) const {
    return holder = Evaluate(frame);
  }

  // Evaluate() for a statement, whose value nothing needs.
  virtual void Run(Frame& frame) const { Evaluate(frame); }
  // The value, if plain arithmetic on numbers gives it. Otherwise NaN, and then call Evaluate.
  virtual double QuickNumber(Environment&) const {
    return std::numeric_limits<double>::quiet_NaN();
  }

  // These let a parent node inline this node's work, which saves a virtual call.
  virtual const Value* constant() const { return nullptr; }
  virtual std::optional<int> variable_slot() const { return std::nullopt; }
  // Also for a variable that it is an error to read while it is unset.
  virtual std::optional<int> slot_read() const { return variable_slot(); }
  virtual const NumberRange* range() const { return nullptr; }
  virtual bool is_dt() const { return false; }
};

using ExprPtr = std::unique_ptr<const ExprNode>;

// A node that calls a C++ function, which takes the frame and gives a Value or a bool.
template <typename Function>
class FunctionNode : public ExprNode {
 public:
  explicit FunctionNode(Function function) : function_(std::move(function)) {}

  Value Evaluate(Frame& frame) const final {
    if constexpr (kGivesBool) {
      return Value::Bool(function_(frame));
    } else {
      return function_(frame);
    }
  }
  bool Test(Frame& frame) const final {
    if constexpr (kGivesBool) {
      return function_(frame);
    } else {
      return function_(frame).truthy();
    }
  }

 private:
  static constexpr bool kGivesBool = std::is_same_v<std::invoke_result_t<Function, Frame&>, bool>;

  Function function_;
};

template <typename Function>
ExprPtr MakeNode(Function function) {
  return ExprPtr(new FunctionNode<Function>(std::move(function)));
}

// The same, with a function for QuickNumber.
template <typename Function, typename Quick>
ExprPtr MakeNode(Function function, Quick quick) {
  struct Node final : FunctionNode<Function> {
    Node(Function general, Quick given)
        : FunctionNode<Function>(std::move(general)), quick(std::move(given)) {}
    double QuickNumber(Environment& environment) const override { return quick(environment); }

    Quick quick;
  };
  return ExprPtr(new Node(std::move(function), std::move(quick)));
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_NODE_H_
