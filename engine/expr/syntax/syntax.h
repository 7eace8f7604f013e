// The tree that a parser makes and the compiler reads. Names are not resolved yet, and nothing here
// depends on how the source was spelled, so another language needs only another parser.
#ifndef STATEHIVE_ENGINE_EXPR_SYNTAX_SYNTAX_H_
#define STATEHIVE_ENGINE_EXPR_SYNTAX_SYNTAX_H_

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "engine/value/value.h"

namespace statehive {

inline constexpr size_t kMaxSourceBytes = 65'536;
// Everything that walks a syntax tree recurses, so a parser must refuse a tree higher than this.
inline constexpr int kMaxSyntaxHeight = 200;

enum class Operator {
  kNone,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kPower,
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,
  kShiftRight,
  kShiftRightUnsigned,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kEqual,
  kNotEqual,
  kStrictEqual,
  kStrictNotEqual,
  kIn,
  kAnd,
  kOr,
  kCoalesce,
  kComma,
  kNot,
  kNegate,
  kToNumber,
  kBitNot,
  kTypeof,
  kInstanceOf,
};

struct Syntax {
  // Each comment lists the children.
  enum class Kind {
    kLiteral,
    kName,
    kTemplate,       // The parts.
    kArray,          // The items.
    kObject,         // Properties and spreads.
    kProperty,       // Key, value.
    kSpread,         // What is spread.
    kMember,         // Object, key.
    kChain,          // Members and calls. A `?.` among them can skip the rest.
    kCall,           // Callee, then the arguments.
    kArrow,          // The parameters' names, then the body.
    kUnary,          // Operand.
    kBinary,         // Left, right.
    kConditional,    // Condition, then, else. For both `if` and `?:`.
    kAssign,         // Target, value.
    kPrefixStep,     // Target of ++ or --.
    kPostfixStep,    // Likewise.
    kDelete,         // A member.
    kBlock,          // Statements.
    kVar,            // Name, then the value if there is one.
    kLet,            // Likewise.
    kConst,          // Likewise.
    kReturn,         // Value.
    kFunction,       // As kArrow. The `value` of both is the offset of their end.
    kNamedFunction,  // Name, then a kFunction or kArrow.
    kNew,            // As kCall.
    kWhile,          // Condition, what follows each round, body. Also for `for (;;)`.
    kDoWhile,        // Likewise.
    kForIn,          // Target or declaration, collection, body.
    kForOf,          // Likewise.
    kSwitch,         // Subject, then cases.
    kCase,           // The value, unless it is `default`; then a block.
    kBreak,
    kContinue,
  };

  Kind kind = Kind::kLiteral;
  size_t offset = 0;  // In the source.
  Operator op = Operator::kNone;
  Value value;            // A literal's value, or a name's text.
  bool optional = false;  // A member after `?.`.
  bool parenthesized = false;
  int height = 1;
  std::vector<Syntax> children;
};

inline bool IsFunction(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::kFunction || syntax.kind == Syntax::Kind::kArrow;
}

// The parser makes locals of its own for destructuring, under names that no source can spell.
inline constexpr char kTemporaryPrefix = '(';
inline bool IsTemporary(const Syntax& name) {
  return name.kind == Syntax::Kind::kName && name.value.string().find(kTemporaryPrefix) == 0;
}

// Keeps the first error found in a source text, since later errors mostly follow from it.
struct SourceError {
  void Report(size_t at, std::string cause) {
    if (found()) return;
    offset = at;
    message = std::move(cause);
  }
  bool found() const { return !message.empty(); }

  size_t offset = 0;
  std::string message;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_SYNTAX_H_
