#include "engine/expr/syntax/parser.h"

#include <algorithm>
#include <string>
#include <utility>

#include "engine/expr/syntax/destructuring.h"
#include "engine/expr/syntax/grammar.h"
#include "engine/expr/syntax/lexer.h"
#include "engine/expr/syntax/syntax_builder.h"
#include "engine/expr/syntax/token_cursor.h"

namespace statehive {
namespace {

// A recursive-descent parser, with a method for each rule of the grammar: statements first, then
// expressions, then patterns.
class Parser {
 public:
  using enum Syntax::Kind;

  Parser(absl::string_view source, SourceError& error) : tokens_(Tokenize(source), error) {}

  Syntax WholeExpression() {
    if (tokens_.At("if") || AtDeclaration()) {
      Fail("a statement cannot stand where a value is needed; use ?: to choose between values");
    }
    Syntax expression = Expression();
    tokens_.Accept(";");
    ExpectEnd();
    return expression;
  }

  Syntax WholeProgram() {
    Syntax block = Statements();
    ExpectEnd();
    return block;
  }

 private:
  // Limits the parser's own recursion. SyntaxBuilder limits the height of the tree.
  template <typename Parse>
  Syntax Nested(Parse parse) {
    if (++nesting_ > kMaxSyntaxHeight) tree_.FailOnNesting();
    Syntax syntax = nesting_ > kMaxSyntaxHeight ? Syntax() : parse();
    --nesting_;
    return syntax;
  }
  void Fail(std::string message) { tokens_.Fail(tokens_.Peek().offset, std::move(message)); }
  void ExpectEnd() {
    if (tokens_.Peek().kind != Token::Kind::kEnd) tokens_.FailExpecting("an operator or the end");
  }

  // Makes a node at the position of the next token.
  Syntax Start(Syntax::Kind kind, Operator op = Operator::kNone) const {
    return {.kind = kind, .offset = tokens_.Peek().offset, .op = op};
  }
  // Like Start, and consumes that token.
  Syntax Take(Syntax::Kind kind, Operator op = Operator::kNone) {
    return {.kind = kind, .offset = tokens_.Take().offset, .op = op};
  }
  Syntax TakeLiteral(Value value) {
    return {.offset = tokens_.Take().offset, .value = std::move(value)};
  }
  // Takes an operator's token, then parses what is on its right.
  template <typename Parse>
  Syntax Infix(Syntax::Kind kind, Operator op, Syntax left, Parse right) {
    Syntax parent = tree_.With(Take(kind, op), std::move(left));
    tree_.Attach(parent, Nested(right));
    return parent;
  }
  // Parses comma-separated items up to `closing`. A trailing comma is allowed.
  template <typename Parse>
  Syntax List(Syntax parent, absl::string_view closing, Parse item) {
    while (!tokens_.At(closing) && !tokens_.done()) {
      tree_.Attach(parent, item());
      if (!tokens_.Accept(",")) break;
    }
    tokens_.Expect(closing);
    return parent;
  }

  Syntax Statements(bool in_switch = false) {
    Syntax block = Start(kBlock);
    while (!tokens_.done() && !tokens_.At("}") && !(in_switch && AtCase())) {
      if (tokens_.At("function")) {
        tree_.Attach(block, Nested([&] { return NamedFunction(); }));
      } else if (AtDeclaration()) {
        Declarations(block);
        EndStatement();
      } else if (!tokens_.Accept(";")) {
        tree_.Attach(block, Nested([&] { return Statement(); }));
      }
    }
    return block;
  }

  Syntax Statement() {
    if (tokens_.At("{")) return Block();
    if (tokens_.At("if")) return If();
    if (tokens_.At("for")) return For();
    if (tokens_.At("while")) return While();
    if (tokens_.At("do")) return DoWhile();
    if (tokens_.At("switch")) return Switch();
    Syntax statement = Start(kBlock);
    if (AtDeclaration()) {
      Declarations(statement);
    } else if (tokens_.At("break") || tokens_.At("continue")) {
      statement = Take(tokens_.At("break") ? kBreak : kContinue);
    } else if (!tokens_.At(";")) {
      statement = tokens_.At("return") ? Return() : Expression();
    }
    if (tokens_.At(":")) Fail("labels are not supported");
    EndStatement();
    return statement;
  }

  Syntax Body() {
    return Nested([&] { return Statement(); });
  }

  Syntax Parenthesized() {
    tokens_.Expect("(");
    Syntax inner = Expression();
    tokens_.Expect(")");
    return inner;
  }

  Syntax While() {
    Syntax loop = Take(kWhile);
    tree_.Attach(loop, Parenthesized());
    tree_.Attach(loop, Start(kLiteral));
    return tree_.With(std::move(loop), Body());
  }

  Syntax DoWhile() {
    Syntax loop = Take(kDoWhile);
    Syntax body = Body();
    tokens_.Expect("while");
    tree_.Attach(loop, Parenthesized());
    tree_.Attach(loop, Start(kLiteral));
    tokens_.Accept(";");
    return tree_.With(std::move(loop), std::move(body));
  }

  // `for (init; test; update)` becomes a block that holds `init`, then a while loop.
  Syntax For() {
    Syntax block = Take(kBlock);
    tokens_.Expect("(");
    const absl::string_view after_name = tokens_.Peek(SkipTarget(AtDeclaration() ? 1 : 0)).text;
    if (after_name == "in" || after_name == "of")
      return ForEach(after_name == "in" ? kForIn : kForOf);
    if (AtDeclaration()) {
      Declarations(block);
    } else if (!tokens_.At(";")) {
      tree_.Attach(block, Expression());
    }
    tokens_.Expect(";");
    Syntax loop = Start(kWhile);
    for (const absl::string_view end : {";", ")"}) {
      tree_.Attach(loop, tokens_.At(end) ? Syntax{.value = Value::Bool(true)} : Expression());
      tokens_.Expect(end);
    }
    return tree_.With(std::move(block), tree_.With(std::move(loop), Body()));
  }

  Syntax ForEach(Syntax::Kind kind) {
    Syntax loop = Start(kind);
    const Syntax::Kind declares = AtDeclaration() ? Take(DeclarationAhead()).kind : kAssign;
    Syntax target = DeclaredName();
    Syntax unpacking = Start(kBlock);
    if (target.kind == kName) {
      tree_.Attach(loop, declares == kAssign ? target : tree_.Make(declares, loop.offset, target));
    } else {
      const Syntax item = tree_.NewTemporary(target.offset);
      tree_.Attach(loop, tree_.Make(kLet, loop.offset, item));
      BindTarget(tree_, declares, std::move(target), item, unpacking);
    }
    tokens_.Take();
    tree_.Attach(loop, Expression());
    tokens_.Expect(")");
    Syntax body = Body();
    if (!unpacking.children.empty()) body = tree_.With(std::move(unpacking), std::move(body));
    return tree_.With(std::move(loop), std::move(body));
  }

  bool AtCase() const { return tokens_.At("case") || tokens_.At("default"); }

  Syntax Switch() {
    Syntax choice = Take(kSwitch);
    tree_.Attach(choice, Parenthesized());
    tokens_.Expect("{");
    while (AtCase()) {
      const bool has_value = tokens_.At("case");
      Syntax option = Take(kCase);
      if (has_value) tree_.Attach(option, Expression());
      tokens_.Expect(":");
      tree_.Attach(choice, tree_.With(std::move(option), Statements(/*in_switch=*/true)));
    }
    tokens_.Expect("}");
    return choice;
  }

  bool AtStatementEnd() const {
    return tokens_.At(";") || tokens_.At("}") || tokens_.done() || tokens_.Peek().starts_line;
  }

  void EndStatement() {
    if (!AtStatementEnd()) tokens_.FailExpecting("an operator, \";\" or a new line");
    tokens_.Accept(";");
  }

  Syntax Block() {
    tokens_.Expect("{");
    Syntax block = Statements();
    tokens_.Expect("}");
    return block;
  }

  Syntax If() {
    Syntax choice = Take(kConditional);
    tree_.Attach(choice, Parenthesized());
    tree_.Attach(choice, Body());
    tree_.Attach(choice, tokens_.Accept("else") ? Body() : Start(kLiteral));
    return choice;
  }

  Syntax Return() {
    Syntax statement = Take(kReturn);
    tree_.Attach(statement, AtStatementEnd() ? Start(kLiteral) : Expression());
    return statement;
  }

  bool AtDeclaration() const {
    return tokens_.At("var") || tokens_.At("let") || tokens_.At("const");
  }

  Syntax::Kind DeclarationAhead() const {
    return tokens_.At("var") ? kVar : tokens_.At("let") ? kLet : kConst;
  }

  void Declarations(Syntax& block) {
    const Syntax::Kind kind = DeclarationAhead();
    tokens_.Take();
    do {
      if (AtPattern()) {
        Syntax pattern = Pattern();
        tokens_.Expect("=");
        BindTarget(tree_, kind, std::move(pattern), Assignment(), block);
        continue;
      }
      Syntax declaration = Start(kind);
      tree_.Attach(declaration, DeclaredName());
      if (kind == kConst && !tokens_.At("=")) Fail("a const needs a value");
      if (tokens_.Accept("=")) tree_.Attach(declaration, Assignment());
      if (IsFunction(declaration.children.back())) declaration.kind = kNamedFunction;
      tree_.Attach(block, std::move(declaration));
    } while (tokens_.Accept(","));
  }

  Syntax DeclaredName() {
    if (AtPattern()) return Pattern();
    if (tokens_.At("...")) Fail("rest parameters are not supported");
    return Name("a name");
  }

  Syntax Name(absl::string_view expected) {
    const Token& token = tokens_.Peek();
    if (token.kind != Token::Kind::kWord || IsKeyword(token.text)) tokens_.FailExpecting(expected);
    Syntax name = Take(kName);
    name.value = Value::String(token.text);
    return name;
  }

  Syntax Expression() {
    Syntax left = Assignment();
    while (tokens_.At(",")) {
      left = Infix(kBinary, Operator::kComma, std::move(left), [&] { return Assignment(); });
    }
    return left;
  }

  Syntax Assignment() {
    if (AtArrow()) return Nested([&] { return Arrow(); });
    if (AtPattern() && tokens_.Peek(SkipTarget(0)).text == "=") return PatternAssignment();
    const auto assignment = [&] { return Assignment(); };
    Syntax left = Binary(1);
    if (tokens_.At("?")) {
      Syntax choice = Infix(kConditional, Operator::kNone, std::move(left), assignment);
      tokens_.Expect(":");
      return tree_.With(std::move(choice), Nested(assignment));
    }
    const Operator op = FindCompoundAssignment(tokens_.Peek().text);
    if (op == Operator::kNone && !tokens_.At("=")) return left;
    return Infix(kAssign, op, std::move(left), assignment);
  }

  bool AtArrow() const {
    size_t ahead = 0;
    int open = 0;
    do {
      const absl::string_view text = tokens_.Peek(ahead++).text;
      if (text.empty() || tokens_.Peek(ahead).kind == Token::Kind::kError) return false;
      open += static_cast<int>(text == "(") - static_cast<int>(text == ")");
    } while (open > 0);
    return tokens_.Peek(ahead).text == "=>";
  }

  Syntax Parameter() { return PatternElement(DeclaredName()); }

  Syntax Parameters(Syntax function) {
    tokens_.Expect("(");
    return List(std::move(function), ")", [&] { return Parameter(); });
  }

  Syntax WithBody(Syntax function, Syntax body) {
    function.value = Value::Number(static_cast<double>(tokens_.Peek().offset));
    body = BindParameters(tree_, function, std::move(body));
    return tree_.With(std::move(function), std::move(body));
  }

  Syntax Arrow() {
    Syntax arrow = Start(kArrow);
    arrow =
        tokens_.At("(") ? Parameters(std::move(arrow)) : tree_.With(std::move(arrow), Parameter());
    tokens_.Expect("=>");
    return WithBody(std::move(arrow), tokens_.At("{") ? Block() : Assignment());
  }

  Syntax FunctionAfterName(Syntax function) {
    function = Parameters(std::move(function));
    return WithBody(std::move(function), Block());
  }

  Syntax NamedFunction() {
    Syntax declaration = Start(kNamedFunction);
    Syntax function = Take(kFunction);
    tree_.Attach(declaration, Name("the function's name"));
    return tree_.With(std::move(declaration), FunctionAfterName(std::move(function)));
  }

  Syntax FunctionExpression() {
    Syntax function = Take(kFunction);
    if (!tokens_.At("(")) Name("the function's name");
    return FunctionAfterName(std::move(function));
  }

  Syntax New() {
    Syntax call = Take(kNew);
    tree_.Attach(call, Name("a function's name"));
    return tokens_.Accept("(") ? List(std::move(call), ")", [&] { return Item(); }) : call;
  }

  Syntax Binary(int lowest_precedence) {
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

  static bool IsBareAndOr(const Syntax& syntax) {
    return !syntax.parenthesized && (syntax.op == Operator::kAnd || syntax.op == Operator::kOr);
  }

  Operator StepAhead() const {
    if (tokens_.At("++")) return Operator::kAdd;
    return tokens_.At("--") ? Operator::kSubtract : Operator::kNone;
  }

  Syntax Unary() {
    const auto prefix = [&](Syntax::Kind kind, Operator op) {
      Syntax parent = Take(kind, op);
      return tree_.With(std::move(parent), Nested([&] { return Unary(); }));
    };
    const Operator op = FindUnaryOperator(tokens_.Peek().text);
    if (op != Operator::kNone) return prefix(kUnary, op);
    if (StepAhead() != Operator::kNone) return prefix(kPrefixStep, StepAhead());
    if (tokens_.At("delete")) return prefix(kDelete, Operator::kNone);
    Syntax operand = Chain();
    if (StepAhead() == Operator::kNone || tokens_.Peek().starts_line) return operand;
    return tree_.With(Take(kPostfixStep, StepAhead()), std::move(operand));
  }

  // A primary with the members and calls that follow it.
  Syntax Chain() {
    Syntax left = Primary();
    bool has_optional = false;
    while (true) {
      if (tokens_.At("(")) {
        Syntax call{.kind = kCall, .offset = left.offset};
        tokens_.Take();
        left = List(tree_.With(std::move(call), std::move(left)), ")", [&] { return Item(); });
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
    return tree_.With(std::move(chain), std::move(left));
  }

  Syntax Member(Syntax object) {
    Syntax member = tree_.With(Start(kMember), std::move(object));
    member.optional = tokens_.Accept("?.");
    if (tokens_.At("(")) Fail("optional calls are not supported");
    if (tokens_.Accept("[")) {
      tree_.Attach(member, Expression());
      tokens_.Expect("]");
      return member;
    }
    if (!member.optional) tokens_.Expect(".");
    return tree_.With(std::move(member), WordAsString());
  }

  Syntax WordAsString() {
    if (tokens_.Peek().kind != Token::Kind::kWord) tokens_.FailExpecting("a member's name");
    return TakeLiteral(Value::String(tokens_.Peek().text));
  }

  Syntax Primary() {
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

  Syntax Template() {
    Syntax parts = Start(kTemplate);
    do {
      tree_.Attach(parts, TakeLiteral(tokens_.Peek().value));
      tree_.Attach(parts, Expression());
    } while (tokens_.Peek().kind == Token::Kind::kTemplateMiddle);
    if (tokens_.Peek().kind != Token::Kind::kTemplateEnd) tokens_.FailExpecting("\"}\"");
    return tree_.With(std::move(parts), TakeLiteral(tokens_.Peek().value));
  }

  // An item of an array, or an argument of a call.
  Syntax Item() {
    if (!tokens_.At("...")) return Assignment();
    Syntax spread = Take(kSpread);
    return tree_.With(std::move(spread), Assignment());
  }

  Syntax PropertyKey() {
    if (!tokens_.Accept("[")) {
      const Token& token = tokens_.Peek();
      return token.kind == Token::Kind::kLiteral ? TakeLiteral(token.value) : WordAsString();
    }
    Syntax key = Assignment();
    tokens_.Expect("]");
    return key;
  }

  Syntax Property() {
    if (tokens_.At("...")) return Item();
    Syntax property = Start(kProperty);
    const Token& token = tokens_.Peek();
    const absl::string_view next = tokens_.Peek(1).text;
    if (token.kind == Token::Kind::kWord && (next == "," || next == "}")) {
      tree_.Attach(property, {.offset = token.offset, .value = Value::String(token.text)});
      return tree_.With(std::move(property), Name("a name"));
    }
    tree_.Attach(property, PropertyKey());
    if (tokens_.At("(") || (!tokens_.At(":") && tokens_.Peek(1).text == "(")) {
      Fail("methods and accessors are not supported");
    }
    tokens_.Expect(":");
    return tree_.With(std::move(property), Assignment());
  }

  bool AtPattern() const { return tokens_.At("[") || tokens_.At("{"); }

  // Skips the name or bracketed pattern that starts `ahead` tokens on, and gives the index of the
  // token after it.
  size_t SkipTarget(size_t ahead) const {
    int open = 0;
    do {
      const Token& token = tokens_.Peek(ahead++);
      if (token.kind == Token::Kind::kEnd || token.kind == Token::Kind::kError) break;
      open += static_cast<int>(token.text == "[" || token.text == "{") -
              static_cast<int>(token.text == "]" || token.text == "}");
    } while (open > 0);
    return ahead;
  }

  Syntax Pattern() {
    return Nested([&] {
      if (tokens_.At("[")) return List(Take(kArray), "]", [&] { return PatternItem(); });
      return List(Take(kObject), "}", [&] { return PatternProperty(); });
    });
  }

  // `target`, or a kAssign of it and its default.
  Syntax PatternElement(Syntax target) {
    if (!tokens_.At("=")) return target;
    return Infix(kAssign, Operator::kNone, std::move(target), [&] { return Assignment(); });
  }

  Syntax PatternItem() {
    if (tokens_.At(","))
      return tree_.NewTemporary(tokens_.Peek().offset);  // A hole, as in `[, b]`.
    const auto target = [&] { return AtPattern() ? Pattern() : Chain(); };
    if (!tokens_.At("...")) return PatternElement(target());
    Syntax rest = Take(kSpread);
    tree_.Attach(rest, target());
    if (tokens_.At(",")) Fail("the part with ... comes last");
    return rest;
  }

  Syntax PatternProperty() {
    if (tokens_.At("...")) return PatternItem();
    Syntax property = Start(kProperty);
    const Token& token = tokens_.Peek();
    if (token.kind == Token::Kind::kWord && tokens_.Peek(1).text != ":") {
      tree_.Attach(property, {.offset = token.offset, .value = Value::String(token.text)});
      return tree_.With(std::move(property), PatternElement(Name("a name")));
    }
    tree_.Attach(property, PropertyKey());
    tokens_.Expect(":");
    return tree_.With(std::move(property), PatternElement(AtPattern() ? Pattern() : Chain()));
  }

  Syntax PatternAssignment() {
    Syntax block = Start(kBlock);
    Syntax pattern = Pattern();
    tokens_.Expect("=");
    const Syntax value = HoldInTemporary(tree_, Nested([&] { return Assignment(); }), block);
    BindTarget(tree_, kAssign, std::move(pattern), value, block);
    Syntax sequence = tree_.Make(kBinary, value.offset, std::move(block), value);
    sequence.op = Operator::kComma;
    return sequence;
  }

  TokenCursor tokens_;
  SyntaxBuilder tree_{tokens_};
  int nesting_ = 0;
};

}  // namespace

Syntax ParseExpression(absl::string_view source, SourceError& error) {
  return Parser(source, error).WholeExpression();
}

Syntax ParseStatements(absl::string_view source, SourceError& error) {
  return Parser(source, error).WholeProgram();
}

}  // namespace statehive
