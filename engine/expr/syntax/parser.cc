#include "engine/expr/syntax/parser.h"

#include <algorithm>
#include <utility>

#include "engine/expr/syntax/grammar.h"
#include "engine/expr/syntax/parser_internal.h"

namespace statehive {

Syntax Parser::Expression() {
  Syntax left = Assignment();
  while (tokens_.At(",")) {
    left = Infix(kBinary, Operator::kComma, std::move(left), [&] { return Assignment(); });
  }
  return left;
}

Syntax Parser::Assignment() {
  if (AtArrow()) return Nested([&] { return Arrow(); });
  if (AtPattern() && tokens_.Peek(SkipTarget(0)).text == "=") return PatternAssignment();
  const auto assignment = [&] { return Assignment(); };
  Syntax left = Binary(1);
  if (tokens_.At("?")) {
    Syntax choice = Infix(kConditional, Operator::kNone, std::move(left), assignment);
    tokens_.Expect(":");
    return With(std::move(choice), Nested(assignment));
  }
  const Operator op = FindCompoundAssignment(tokens_.Peek().text);
  if (op == Operator::kNone && !tokens_.At("=")) return left;
  return Infix(kAssign, op, std::move(left), assignment);
}

bool Parser::AtArrow() const {
  size_t ahead = 0;
  int open = 0;
  do {
    const absl::string_view text = tokens_.Peek(ahead++).text;
    if (text.empty() || tokens_.Peek(ahead).kind == Token::Kind::kError) return false;
    open += static_cast<int>(text == "(") - static_cast<int>(text == ")");
  } while (open > 0);
  return tokens_.Peek(ahead).text == "=>";
}

Syntax Parser::Parameter() { return PatternElement(DeclaredName()); }

Syntax Parser::Parameters(Syntax function) {
  tokens_.Expect("(");
  return List(std::move(function), ")", [&] { return Parameter(); });
}

Syntax Parser::WithBody(Syntax function, Syntax body) {
  function.value = Value::Number(static_cast<double>(tokens_.Peek().offset));
  body = BindParameters(function, std::move(body));
  return With(std::move(function), std::move(body));
}

Syntax Parser::Arrow() {
  Syntax arrow = Start(kArrow);
  arrow = tokens_.At("(") ? Parameters(std::move(arrow)) : With(std::move(arrow), Parameter());
  tokens_.Expect("=>");
  return WithBody(std::move(arrow), tokens_.At("{") ? Block() : Assignment());
}

Syntax Parser::FunctionAfterName(Syntax function) {
  function = Parameters(std::move(function));
  return WithBody(std::move(function), Block());
}

Syntax Parser::NamedFunction() {
  Syntax declaration = Start(kNamedFunction);
  Syntax function = Take(kFunction);
  Attach(declaration, Name("the function's name"));
  return With(std::move(declaration), FunctionAfterName(std::move(function)));
}

Syntax Parser::FunctionExpression() {
  Syntax function = Take(kFunction);
  if (!tokens_.At("(")) Name("the function's name");
  return FunctionAfterName(std::move(function));
}

Syntax Parser::New() {
  Syntax call = Take(kNew);
  Attach(call, Name("a function's name"));
  return tokens_.Accept("(") ? List(std::move(call), ")", [&] { return Item(); }) : call;
}

Syntax Parser::Binary(int lowest_precedence) {
  const bool starts_with_unary = FindUnaryOperator(tokens_.Peek().text) != Operator::kNone;
  Syntax left = Nested([&] { return Unary(); });
  if (starts_with_unary && tokens_.At("**")) Fail("put parentheses around the left side of **");
  while (const BinaryOperator* binary = FindBinaryOperator(tokens_.Peek().text)) {
    if (binary->precedence < lowest_precedence) break;
    const int on_right = binary->precedence + (binary->op == Operator::kPower ? 0 : 1);
    left = Infix(kBinary, binary->op, std::move(left), [&] { return Binary(on_right); });
    if (left.op == Operator::kCoalesce && std::ranges::any_of(left.children, IsBareAndOr)) {
      tokens_.Fail(left.offset, "use parentheses to mix ?? with && or ||");
    }
  }
  return left;
}

bool Parser::IsBareAndOr(const Syntax& syntax) {
  return !syntax.parenthesized && (syntax.op == Operator::kAnd || syntax.op == Operator::kOr);
}

Operator Parser::StepAhead() const {
  if (tokens_.At("++")) return Operator::kAdd;
  return tokens_.At("--") ? Operator::kSubtract : Operator::kNone;
}

Syntax Parser::Unary() {
  const auto prefix = [&](Syntax::Kind kind, Operator op) {
    Syntax parent = Take(kind, op);
    return With(std::move(parent), Nested([&] { return Unary(); }));
  };
  const Operator op = FindUnaryOperator(tokens_.Peek().text);
  if (op != Operator::kNone) return prefix(kUnary, op);
  if (StepAhead() != Operator::kNone) return prefix(kPrefixStep, StepAhead());
  if (tokens_.At("delete")) return prefix(kDelete, Operator::kNone);
  Syntax operand = Chain();
  if (StepAhead() == Operator::kNone || tokens_.Peek().starts_line) return operand;
  return With(Take(kPostfixStep, StepAhead()), std::move(operand));
}

// A primary with the members and calls that follow it.
Syntax Parser::Chain() {
  Syntax left = Primary();
  bool has_optional = false;
  while (true) {
    if (tokens_.At("(")) {
      Syntax call{.kind = kCall, .offset = left.offset};
      tokens_.Take();
      left = List(With(std::move(call), std::move(left)), ")", [&] { return Item(); });
    } else if (tokens_.At(".") || tokens_.At("?.") || tokens_.At("[")) {
      has_optional |= tokens_.At("?.");
      left = Member(std::move(left));
    } else {
      break;
    }
  }
  if (tokens_.Peek().text.substr(0, 1) == "`") Fail("tagged templates are not supported");
  if (!has_optional) return left;
  Syntax chain{.kind = kChain, .offset = left.offset};
  return With(std::move(chain), std::move(left));
}

Syntax Parser::Member(Syntax object) {
  Syntax member = With(Start(kMember), std::move(object));
  member.optional = tokens_.Accept("?.");
  if (tokens_.At("(")) Fail("optional calls are not supported");
  if (tokens_.Accept("[")) {
    Attach(member, Expression());
    tokens_.Expect("]");
    return member;
  }
  if (!member.optional) tokens_.Expect(".");
  return With(std::move(member), WordAsString());
}

Syntax Parser::WordAsString() {
  if (tokens_.Peek().kind != Token::Kind::kWord) tokens_.FailExpecting("a member's name");
  return TakeLiteral(Value::String(tokens_.Peek().text));
}

Syntax Parser::Primary() {
  const Token& token = tokens_.Peek();
  if (token.kind == Token::Kind::kLiteral) return TakeLiteral(token.value);
  if (token.kind == Token::Kind::kTemplateStart) return Template();
  if (tokens_.At("true") || tokens_.At("false"))
    return TakeLiteral(Value::Bool(tokens_.At("true")));
  if (tokens_.At("null")) return TakeLiteral(Value::Null());
  if (tokens_.At("[")) return List(Take(kArray), "]", [&] { return Item(); });
  if (tokens_.At("{")) return List(Take(kObject), "}", [&] { return Property(); });
  if (tokens_.At("/") || tokens_.At("/=")) {
    Fail("regular expressions are not supported; use includes, startsWith or split");
  }
  if (tokens_.At("function")) return FunctionExpression();
  if (tokens_.At("new")) return New();
  if (tokens_.At("this"))
    return {.kind = kName, .offset = tokens_.Take().offset, .value = Value::String("this")};
  if (!tokens_.At("(")) return Name("a value");
  Syntax inner = Parenthesized();
  inner.parenthesized = true;
  return inner;
}

Syntax Parser::Template() {
  Syntax parts = Start(kTemplate);
  do {
    Attach(parts, TakeLiteral(tokens_.Peek().value));
    Attach(parts, Expression());
  } while (tokens_.Peek().kind == Token::Kind::kTemplateMiddle);
  if (tokens_.Peek().kind != Token::Kind::kTemplateEnd) tokens_.FailExpecting("\"}\"");
  return With(std::move(parts), TakeLiteral(tokens_.Peek().value));
}

// Of an array or of a call's arguments.
Syntax Parser::Item() {
  if (!tokens_.At("...")) return Assignment();
  Syntax spread = Take(kSpread);
  return With(std::move(spread), Assignment());
}

Syntax Parser::PropertyKey() {
  if (!tokens_.Accept("[")) {
    const Token& token = tokens_.Peek();
    return token.kind == Token::Kind::kLiteral ? TakeLiteral(token.value) : WordAsString();
  }
  Syntax key = Assignment();
  tokens_.Expect("]");
  return key;
}

Syntax Parser::Property() {
  if (tokens_.At("...")) return Item();
  Syntax property = Start(kProperty);
  const Token& token = tokens_.Peek();
  const absl::string_view next = tokens_.Peek(1).text;
  if (token.kind == Token::Kind::kWord && (next == "," || next == "}")) {
    Attach(property, {.offset = token.offset, .value = Value::String(token.text)});
    return With(std::move(property), Name("a name"));
  }
  Attach(property, PropertyKey());
  if (tokens_.At("(") || (!tokens_.At(":") && tokens_.Peek(1).text == "(")) {
    Fail("methods and accessors are not supported");
  }
  tokens_.Expect(":");
  return With(std::move(property), Assignment());
}

Syntax ParseExpression(absl::string_view source, SourceError& error) {
  return Parser(source, error).WholeExpression();
}

Syntax ParseStatements(absl::string_view source, SourceError& error) {
  return Parser(source, error).WholeProgram();
}

}  // namespace statehive
