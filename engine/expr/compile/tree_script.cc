#include "engine/expr/compile/tree_script.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/eval/nodes.h"
#include "engine/expr/eval/operator_nodes.h"
#include "engine/expr/eval/operators.h"
#include "engine/expr/eval/quick_numbers.h"
#include "engine/expr/syntax/token_cursor.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

bool IsScriptWordByte(char byte) {
  return absl::ascii_isalnum(byte) || byte == '_' || static_cast<unsigned char>(byte) >= 0x80;
}

size_t ScriptNumberLength(absl::string_view text) {
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const char byte = text[length];
    const bool is_point = byte == '.' && !absl::StartsWith(text.substr(length), "..");
    const bool is_exponent_sign = (byte == '-' || byte == '+') &&
                                  absl::ascii_tolower(text[length - 1]) == 'e' &&
                                  !absl::StartsWithIgnoreCase(text, "0x");
    if (!IsScriptWordByte(byte) && !is_point && !is_exponent_sign) break;
  }
  return length;
}

// The token that `text` starts with.
Token ScriptToken(absl::string_view text) {
  using enum Token::Kind;
  const auto error = [](absl::string_view message) {
    return Token{.kind = kError, .value = Value::String(message)};
  };
  if (absl::ascii_isdigit(text[0])) {
    text = text.substr(0, ScriptNumberLength(text));
    const double number = TextToNumber(text);
    if (std::isnan(number)) return error(absl::StrCat(Quote(text), " is not a number"));
    return {.kind = kLiteral, .text = text, .value = Value::Number(number)};
  }
  if (text[0] == '\'' || text[0] == '"') {
    const size_t end = text.find(text[0], 1);
    if (end == absl::string_view::npos) return error("this string has no closing quote");
    return {kLiteral, 0, false, text.substr(0, end + 1), Value::String(text.substr(1, end - 1))};
  }
  if (IsScriptWordByte(text[0]) ||
      (text[0] == '@' && text.size() > 1 && IsScriptWordByte(text[1]))) {
    text = text.substr(
        0, std::find_if_not(text.begin() + 1, text.end(), IsScriptWordByte) - text.begin());
    if (text != "true" && text != "false") return {.kind = kWord, .text = text};
    return {.kind = kLiteral, .text = text, .value = Value::Number(text == "true" ? 1 : 0)};
  }
  for (const absl::string_view pair :
       {":=", "+=", "-=", "*=", "/=", "==", "!=", "<=", ">=", "&&", "||", ".."}) {
    if (absl::StartsWith(text, pair)) return {.kind = kSymbol, .text = pair};
  }
  return {.kind = kSymbol, .text = text.substr(0, 1)};
}

std::vector<Token> TokenizeScript(absl::string_view source) {
  std::vector<Token> tokens;
  for (absl::string_view rest = source;; rest.remove_prefix(tokens.back().text.size())) {
    rest = absl::StripLeadingAsciiWhitespace(rest);
    tokens.push_back(rest.empty() ? Token() : ScriptToken(rest));
    tokens.back().offset = source.size() - rest.size();
    if (tokens.back().text.empty()) return tokens;
  }
}

// Numbers are equal within the precision of a float, so that 0.1 + 0.2 == 0.3.
bool CompareInScript(Frame& frame, Operator op, const Value& left, const Value& right) {
  if (!left.is_number() || !right.is_number()) return CompareValues(frame, op, left, right);
  if (op != Operator::kEqual && op != Operator::kNotEqual) {
    return CompareNumbers(op, left.number(), right.number());
  }
  const bool equal = left.number() == right.number() || std::abs(left.number() - right.number()) <=
                                                            std::numeric_limits<float>::epsilon();
  return equal == (op == Operator::kEqual);
}

// `a < b <= c` holds if each neighboring pair does.
ExprPtr ComparisonChainNode(ExprPtr first, std::vector<std::pair<Operator, ExprPtr>> rest) {
  return MakeNode([first = std::move(first), rest = std::move(rest)](Frame& frame) {
    Value left = first->Evaluate(frame);
    for (const auto& [op, operand] : rest) {
      Value right = operand->Evaluate(frame);
      if (!CompareInScript(frame, op, left, right)) return false;
      left = std::move(right);
    }
    return true;
  });
}

// The bit operators of BehaviorTree.CPP work on 64 bits, where JavaScript's work on 32.
ExprPtr WideBitsNode(char op, ExprPtr left, ExprPtr right) {
  return MakeNode([op, left = std::move(left), right = std::move(right)](Frame& frame) {
    const auto whole = [&](const ExprNode& operand) {
      const double number = ToNumber(operand.Evaluate(frame));
      if (number == std::trunc(number) && std::abs(number) < 0x1p63) {
        return static_cast<int64_t>(number);
      }
      frame.Fail("the bit operators take whole numbers");
      return int64_t{0};
    };
    const int64_t a = whole(*left);
    const int64_t b = whole(*right);
    return Value::Number(static_cast<double>(op == '&' ? a & b : op == '|' ? a | b : a ^ b));
  });
}

ExprPtr ScriptAssignmentNode(int slot, absl::string_view name, bool creates, bool copies,
                             ExprPtr source) {
  return MakeNode([=, name = Quote(name), source = std::move(source)](Frame& frame) {
    Value value = source->Evaluate(frame);
    const Value& old_value = frame.environment.variable(slot);
    if (!value.is_number() || !old_value.is_number()) {
      if (old_value.is_undefined() && !creates) {
        return frame.Fail(absl::StrCat("the variable ", name, " is not set; create it with :="));
      }
      if (value.is_bool() && !copies) value = Value::Number(value.boolean() ? 1 : 0);
      std::optional<Value> converted = ConvertLike(old_value, value);
      if (!converted.has_value()) {
        return frame.Fail(absl::StrCat(name, " is ", DescribeType(old_value), ", and cannot take ",
                                       Quote(ToText(value))));
      }
      value = *std::move(converted);
    }
    frame.environment.mutable_variable(slot) = value;
    return value;
  });
}

class ScriptStatements final : public ExprNode {
 public:
  explicit ScriptStatements(std::vector<ExprPtr> statements) : statements_(std::move(statements)) {}

  Value Evaluate(Frame& frame) const override {
    Value last;
    for (const ExprPtr& statement : statements_) last = statement->Evaluate(frame);
    return last;
  }
  bool Test(Frame& frame) const override { return Evaluate(frame).truthy(); }
  void Run(Frame& frame) const override {
    for (const ExprPtr& statement : statements_) statement->Run(frame);
  }

 private:
  std::vector<ExprPtr> statements_;
};

class ScriptParser {
 public:
  ScriptParser(absl::string_view source, const Scope& scope, Program::Uses& uses,
               SourceError& error)
      : tokens_(TokenizeScript(source), error), scope_(scope), uses_(uses) {}

  ExprPtr Statements() {
    std::vector<ExprPtr> statements;
    do {
      statements.push_back(Assignment().node);
      if (!tokens_.done() && !tokens_.At(";")) tokens_.FailExpecting("an operator or ;");
      while (tokens_.Accept(";")) continue;
    } while (!tokens_.done());
    if (tokens_.Peek().kind == Token::Kind::kError) tokens_.FailExpecting("a value");
    if (statements.size() == 1) return std::move(statements.front());
    return std::make_unique<ScriptStatements>(std::move(statements));
  }

 private:
  struct Part {
    ExprPtr node;
    int height = 1;
    bool is_name = false;
  };
  using Symbols = std::initializer_list<absl::string_view>;

  // Takes the next token if it is one of `symbols`.
  std::optional<absl::string_view> AcceptAny(Symbols symbols) {
    for (const absl::string_view symbol : symbols) {
      if (tokens_.Accept(symbol)) return symbol;
    }
    return std::nullopt;
  }

  void CheckHeight(int height) {
    if (height <= kMaxSyntaxHeight) return;
    tokens_.Fail(tokens_.Peek().offset,
                 absl::StrCat("this is nested deeper than the limit of ", kMaxSyntaxHeight));
  }
  Part Above(int height, ExprPtr node) {
    CheckHeight(height + 1);
    return {std::move(node), height + 1};
  }
  Part Nested(Part (ScriptParser::*parse)()) {
    CheckHeight(++depth_);
    Part part = (this->*parse)();
    --depth_;
    return part;
  }

  int SlotOf(const Token& name) {
    if (scope_.FindConstant(name.text) != nullptr) {
      tokens_.Fail(name.offset, absl::StrCat(Quote(name.text), " is a constant"));
      return 0;
    }
    const std::optional<Scope::Variable> variable = scope_.FindVariable(name.text);
    if (!variable.has_value()) {
      tokens_.Fail(name.offset, absl::StrCat("no variable ", Quote(name.text)));
      return 0;
    }
    uses_.variables.emplace(name.text, variable->slot);
    return variable->slot;
  }

  Part Assignment() {
    static constexpr absl::string_view kSigns[] = {":=", "=", "+=", "-=", "*=", "/="};
    if (tokens_.Peek().kind != Token::Kind::kWord ||
        std::ranges::count(kSigns, tokens_.Peek(1).text) == 0) {
      return Choice();
    }
    const Token name = tokens_.Take();
    const absl::string_view sign = tokens_.Take().text;
    const int slot = SlotOf(name);
    Part value = Nested(&ScriptParser::Assignment);
    if (sign != ":=" && sign != "=") {
      value = Join(sign.substr(0, 1), {RequiredVariableNode(slot, name.text)}, std::move(value));
    }
    const ExprNode& source = *value.node;
    ExprPtr general =
        ScriptAssignmentNode(slot, name.text, sign == ":=", value.is_name, std::move(value.node));
    return Above(value.height,
                 WithQuickAssignment(slot, Operator::kNone, source, std::move(general)));
  }

  Part Choice() {
    Part condition = Either();
    if (!tokens_.Accept("?")) return condition;
    Part if_true = Nested(&ScriptParser::Assignment);
    tokens_.Expect(":");
    Part if_false = Nested(&ScriptParser::Choice);
    return Above(std::max({condition.height, if_true.height, if_false.height}),
                 ConditionalNode(std::move(condition.node), std::move(if_true.node),
                                 std::move(if_false.node)));
  }

  Part Either() { return Chain({"||"}, &ScriptParser::Both); }
  Part Both() { return Chain({"&&"}, &ScriptParser::Comparison); }
  Part AnyBits() { return Chain({"|", "^"}, &ScriptParser::CommonBits); }
  Part CommonBits() { return Chain({"&"}, &ScriptParser::Sum); }
  Part Sum() { return Chain({"+", "-", ".."}, &ScriptParser::Product); }
  Part Product() { return Chain({"*", "/"}, &ScriptParser::Unary); }

  Part Chain(Symbols symbols, Part (ScriptParser::*operand)()) {
    Part left = (this->*operand)();
    while (const std::optional<absl::string_view> symbol = AcceptAny(symbols)) {
      left = Join(*symbol, std::move(left), (this->*operand)());
    }
    return left;
  }

  Part Join(absl::string_view symbol, Part left, Part right) {
    return Above(std::max(left.height, right.height),
                 OperatorNode(symbol, std::move(left.node), std::move(right.node)));
  }

  static ExprPtr OperatorNode(absl::string_view symbol, ExprPtr a, ExprPtr b) {
    if (symbol == "&&" || symbol == "||") {
      return MakeNode(
          [decisive = symbol == "||", a = std::move(a), b = std::move(b)](Frame& frame) {
            return a->Test(frame) == decisive ? decisive : b->Test(frame);
          });
    }
    if (symbol == "..") {
      std::vector<ExprPtr> parts;
      parts.push_back(std::move(a));
      parts.push_back(std::move(b));
      return TemplateNode(std::move(parts));
    }
    if (absl::StrContains("&|^", symbol))
      return WideBitsNode(symbol[0], std::move(a), std::move(b));
    const Operator op = symbol == "+"   ? Operator::kAdd
                        : symbol == "-" ? Operator::kSubtract
                        : symbol == "*" ? Operator::kMultiply
                                        : Operator::kDivide;
    return BinaryNode(op, std::move(a), std::move(b), /*right_writes=*/true);
  }

  Part Comparison() {
    Part first = AnyBits();
    int height = first.height;
    std::vector<std::pair<Operator, ExprPtr>> rest;
    while (const auto symbol = AcceptAny({"==", "!=", "<", "<=", ">", ">="})) {
      using enum Operator;
      const Operator op = symbol == "=="   ? kEqual
                          : symbol == "!=" ? kNotEqual
                          : symbol == "<"  ? kLess
                          : symbol == "<=" ? kLessOrEqual
                          : symbol == ">"  ? kGreater
                                           : kGreaterOrEqual;
      Part operand = AnyBits();
      height = std::max(height, operand.height);
      rest.emplace_back(op, std::move(operand.node));
    }
    if (rest.empty()) return first;
    auto& [op, right] = rest.front();
    if (rest.size() > 1 || op == Operator::kEqual || op == Operator::kNotEqual) {
      return Above(height, ComparisonChainNode(std::move(first.node), std::move(rest)));
    }
    return Above(height, BinaryNode(op, std::move(first.node), std::move(right), true));
  }

  Part Unary() {
    const std::optional<absl::string_view> symbol = AcceptAny({"-", "~", "!"});
    if (!symbol.has_value()) return Operand();
    Part operand = Nested(&ScriptParser::Unary);
    if (symbol == "~") return Join("^", std::move(operand), {ConstantNode(Value::Number(-1))});
    return Above(operand.height, UnaryNode(symbol == "-" ? Operator::kNegate : Operator::kNot,
                                           std::move(operand.node)));
  }

  Part Operand() {
    if (tokens_.Peek().kind == Token::Kind::kLiteral) return {ConstantNode(tokens_.Take().value)};
    if (tokens_.Peek().kind == Token::Kind::kWord) {
      const Token name = tokens_.Take();
      if (const Value* constant = scope_.FindConstant(name.text)) return {ConstantNode(*constant)};
      return {.node = RequiredVariableNode(SlotOf(name), name.text), .is_name = true};
    }
    if (tokens_.Accept("(")) {
      Part inner = Nested(&ScriptParser::Assignment);
      tokens_.Expect(")");
      return inner;
    }
    tokens_.FailExpecting("a value");
    return {ConstantNode(Value())};
  }

  TokenCursor tokens_;
  const Scope& scope_;
  Program::Uses& uses_;
  int depth_ = 0;
};

}  // namespace

ExprPtr CompileTreeScript(absl::string_view source, const Scope& scope, Program::Uses& uses,
                          SourceError& error) {
  return ScriptParser(source, scope, uses, error).Statements();
}

Value ReadLiteral(absl::string_view text) {
  for (const bool truth : {true, false}) {
    if (absl::EqualsIgnoreCase(text, truth ? "true" : "false")) return Value::Bool(truth);
  }
  const double number = TextToNumber(text);
  return std::isfinite(number) && !TrimStart(text).empty() ? Value::Number(number)
                                                           : Value::String(text);
}

std::optional<Value> ConvertLike(const Value& model, const Value& value) {
  const auto is_scalar = [](const Value& any) { return any.is_bool() || any.is_number(); };
  if (model.is_string()) {
    if (is_scalar(value)) return Value::String(ToText(value));
    return value.is_string() ? std::optional(value) : std::nullopt;
  }
  if (!is_scalar(model)) return value;
  const Value read = value.is_string() ? ReadLiteral(value.string()) : value;
  if (!is_scalar(read)) return std::nullopt;
  return model.is_bool() ? Value::Bool(read.truthy()) : Value::Number(ToNumber(read));
}

}  // namespace statehive
