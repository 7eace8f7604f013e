// The recursive-descent parser behind parser.h. parser.cc has its expressions,
// parser_statements.cc its statements, and parser_patterns.cc its destructuring.
#ifndef STATEHIVE_ENGINE_EXPR_SYNTAX_PARSER_INTERNAL_H_
#define STATEHIVE_ENGINE_EXPR_SYNTAX_PARSER_INTERNAL_H_

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/expr/syntax/lexer.h"
#include "engine/expr/syntax/token_cursor.h"

namespace statehive {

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
  // The tree's height limits what follows the parser; Nested() limits the parser itself.
  void Attach(Syntax& parent, Syntax child) {
    parent.height = std::max(parent.height, child.height + 1);
    if (parent.height > kMaxSyntaxHeight) FailOnNesting();
    parent.children.push_back(std::move(child));
  }
  template <typename Parse>
  Syntax Nested(Parse parse) {
    if (++nesting_ > kMaxSyntaxHeight) FailOnNesting();
    Syntax syntax = nesting_ > kMaxSyntaxHeight ? Syntax() : parse();
    --nesting_;
    return syntax;
  }
  void FailOnNesting() {
    Fail(absl::StrCat("this is nested deeper than the limit of ", kMaxSyntaxHeight, " levels"));
  }
  void Fail(std::string message) { tokens_.Fail(tokens_.Peek().offset, std::move(message)); }
  void ExpectEnd() {
    if (tokens_.Peek().kind != Token::Kind::kEnd) tokens_.FailExpecting("an operator or the end");
  }

  // A node at the next token.
  Syntax Start(Syntax::Kind kind, Operator op = Operator::kNone) const {
    return {.kind = kind, .offset = tokens_.Peek().offset, .op = op};
  }
  // The same, taking that token.
  Syntax Take(Syntax::Kind kind, Operator op = Operator::kNone) {
    return {.kind = kind, .offset = tokens_.Take().offset, .op = op};
  }
  Syntax TakeLiteral(Value value) {
    return {.offset = tokens_.Take().offset, .value = std::move(value)};
  }
  Syntax With(Syntax parent, Syntax child) {
    Attach(parent, std::move(child));
    return parent;
  }
  // Takes an operator's token, then parses what is on its right.
  template <typename Parse>
  Syntax Infix(Syntax::Kind kind, Operator op, Syntax left, Parse right) {
    Syntax parent = With(Take(kind, op), std::move(left));
    Attach(parent, Nested(right));
    return parent;
  }
  // Items with commas between them, and perhaps one after.
  template <typename Parse>
  Syntax List(Syntax parent, absl::string_view closing, Parse item) {
    while (!tokens_.At(closing) && !tokens_.done()) {
      Attach(parent, item());
      if (!tokens_.Accept(",")) break;
    }
    tokens_.Expect(closing);
    return parent;
  }

  Syntax Statements(bool in_switch = false);
  Syntax Statement();
  Syntax Body();
  Syntax Parenthesized();
  Syntax While();
  Syntax DoWhile();
  Syntax For();
  Syntax ForEach(Syntax::Kind kind);
  bool AtCase() const;
  Syntax Switch();
  bool AtStatementEnd() const;
  void EndStatement();
  Syntax Block();
  Syntax If();
  Syntax Return();
  bool AtDeclaration() const;
  Syntax::Kind DeclarationAhead() const;
  void Declarations(Syntax& block);
  Syntax DeclaredName();
  Syntax Name(absl::string_view expected);

  Syntax Expression();
  Syntax Assignment();
  Syntax Pattern();
  Syntax PatternElement(Syntax target);
  Syntax PatternItem();
  Syntax PatternProperty();
  Syntax PropertyKey();
  bool AtArrow() const;
  Syntax Parameter();
  Syntax Parameters(Syntax function);
  Syntax WithBody(Syntax function, Syntax body);
  Syntax Arrow();
  Syntax FunctionAfterName(Syntax function);
  Syntax NamedFunction();
  Syntax FunctionExpression();
  Syntax New();
  Syntax Binary(int lowest_precedence);
  static bool IsBareAndOr(const Syntax& syntax);
  Operator StepAhead() const;
  Syntax Unary();
  Syntax Chain();
  Syntax Member(Syntax object);
  Syntax WordAsString();
  Syntax Primary();
  Syntax Template();
  Syntax Item();
  Syntax Property();

  bool AtPattern() const { return tokens_.At("[") || tokens_.At("{"); }
  // Of the token after the name or the bracketed pattern that starts `ahead` tokens on.
  size_t SkipTarget(size_t ahead) const;
  Syntax NewTemporary(size_t offset);
  // Appends a declaration of a new local that holds `value`, and gives its name.
  Syntax Hold(Syntax value, Syntax& block);
  // Appends to `block` what gives `value` to `target`: a name, a member, a pattern, or one of
  // these with a default. `kind` is kAssign, or a kind of declaration.
  void Bind(Syntax::Kind kind, Syntax target, Syntax value, Syntax& block);
  void BindItems(Syntax::Kind kind, Syntax pattern, Syntax value, Syntax& block);
  void BindMembers(Syntax::Kind kind, Syntax pattern, Syntax value, Syntax& block);
  Syntax PatternAssignment();
  // Leaves `function` with plain names as parameters, and gives the body that then stands for it.
  Syntax BindParameters(Syntax& function, Syntax body);
  template <typename... Children>
  Syntax Make(Syntax::Kind kind, size_t offset, Children... children) {
    Syntax parent{.kind = kind, .offset = offset};
    (Attach(parent, std::move(children)), ...);
    return parent;
  }

  TokenCursor tokens_;
  int nesting_ = 0;
  int temporaries_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_PARSER_INTERNAL_H_
