// The part of Parser for statements and declarations.
#include <utility>

#include "engine/expr/syntax/grammar.h"
#include "engine/expr/syntax/parser_internal.h"

namespace statehive {

Syntax Parser::Statements(bool in_switch) {
  Syntax block = Start(kBlock);
  while (!tokens_.done() && !tokens_.At("}") && !(in_switch && AtCase())) {
    if (tokens_.At("function")) {
      Attach(block, Nested([&] { return NamedFunction(); }));
    } else if (AtDeclaration()) {
      Declarations(block);
      EndStatement();
    } else if (!tokens_.Accept(";")) {
      Attach(block, Nested([&] { return Statement(); }));
    }
  }
  return block;
}

Syntax Parser::Statement() {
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

Syntax Parser::Body() {
  return Nested([&] { return Statement(); });
}

Syntax Parser::Parenthesized() {
  tokens_.Expect("(");
  Syntax inner = Expression();
  tokens_.Expect(")");
  return inner;
}

Syntax Parser::While() {
  Syntax loop = Take(kWhile);
  Attach(loop, Parenthesized());
  Attach(loop, Start(kLiteral));
  return With(std::move(loop), Body());
}

Syntax Parser::DoWhile() {
  Syntax loop = Take(kDoWhile);
  Syntax body = Body();
  tokens_.Expect("while");
  Attach(loop, Parenthesized());
  Attach(loop, Start(kLiteral));
  tokens_.Accept(";");
  return With(std::move(loop), std::move(body));
}

// The form with three parts becomes a block: the first part, then a loop.
Syntax Parser::For() {
  Syntax block = Take(kBlock);
  tokens_.Expect("(");
  const absl::string_view after_name = tokens_.Peek(SkipTarget(AtDeclaration() ? 1 : 0)).text;
  if (after_name == "in" || after_name == "of")
    return ForEach(after_name == "in" ? kForIn : kForOf);
  if (AtDeclaration()) {
    Declarations(block);
  } else if (!tokens_.At(";")) {
    Attach(block, Expression());
  }
  tokens_.Expect(";");
  Syntax loop = Start(kWhile);
  for (const absl::string_view end : {";", ")"}) {
    Attach(loop, tokens_.At(end) ? Syntax{.value = Value::Bool(true)} : Expression());
    tokens_.Expect(end);
  }
  return With(std::move(block), With(std::move(loop), Body()));
}

Syntax Parser::ForEach(Syntax::Kind kind) {
  Syntax loop = Start(kind);
  const Syntax::Kind declares = AtDeclaration() ? Take(DeclarationAhead()).kind : kAssign;
  Syntax target = DeclaredName();
  Syntax unpacking = Start(kBlock);
  if (target.kind == kName) {
    Attach(loop, declares == kAssign ? target : Make(declares, loop.offset, target));
  } else {
    const Syntax item = NewTemporary(target.offset);
    Attach(loop, Make(kLet, loop.offset, item));
    Bind(declares, std::move(target), item, unpacking);
  }
  tokens_.Take();
  Attach(loop, Expression());
  tokens_.Expect(")");
  Syntax body = Body();
  if (!unpacking.children.empty()) body = With(std::move(unpacking), std::move(body));
  return With(std::move(loop), std::move(body));
}

bool Parser::AtCase() const { return tokens_.At("case") || tokens_.At("default"); }

Syntax Parser::Switch() {
  Syntax choice = Take(kSwitch);
  Attach(choice, Parenthesized());
  tokens_.Expect("{");
  while (AtCase()) {
    const bool has_value = tokens_.At("case");
    Syntax option = Take(kCase);
    if (has_value) Attach(option, Expression());
    tokens_.Expect(":");
    Attach(choice, With(std::move(option), Statements(/*in_switch=*/true)));
  }
  tokens_.Expect("}");
  return choice;
}

bool Parser::AtStatementEnd() const {
  return tokens_.At(";") || tokens_.At("}") || tokens_.done() || tokens_.Peek().starts_line;
}

void Parser::EndStatement() {
  if (!AtStatementEnd()) tokens_.FailExpecting("an operator, \";\" or a new line");
  tokens_.Accept(";");
}

Syntax Parser::Block() {
  tokens_.Expect("{");
  Syntax block = Statements();
  tokens_.Expect("}");
  return block;
}

Syntax Parser::If() {
  Syntax choice = Take(kConditional);
  Attach(choice, Parenthesized());
  Attach(choice, Body());
  Attach(choice, tokens_.Accept("else") ? Body() : Start(kLiteral));
  return choice;
}

Syntax Parser::Return() {
  Syntax statement = Take(kReturn);
  Attach(statement, AtStatementEnd() ? Start(kLiteral) : Expression());
  return statement;
}

bool Parser::AtDeclaration() const {
  return tokens_.At("var") || tokens_.At("let") || tokens_.At("const");
}

Syntax::Kind Parser::DeclarationAhead() const {
  return tokens_.At("var") ? kVar : tokens_.At("let") ? kLet : kConst;
}

void Parser::Declarations(Syntax& block) {
  const Syntax::Kind kind = DeclarationAhead();
  tokens_.Take();
  do {
    if (AtPattern()) {
      Syntax pattern = Pattern();
      tokens_.Expect("=");
      Bind(kind, std::move(pattern), Assignment(), block);
      continue;
    }
    Syntax declaration = Start(kind);
    Attach(declaration, DeclaredName());
    if (kind == kConst && !tokens_.At("=")) Fail("a const needs a value");
    if (tokens_.Accept("=")) Attach(declaration, Assignment());
    if (IsFunction(declaration.children.back())) declaration.kind = kNamedFunction;
    Attach(block, std::move(declaration));
  } while (tokens_.Accept(","));
}

Syntax Parser::DeclaredName() {
  if (AtPattern()) return Pattern();
  if (tokens_.At("...")) Fail("rest parameters are not supported");
  return Name("a name");
}

Syntax Parser::Name(absl::string_view expected) {
  const Token& token = tokens_.Peek();
  if (token.kind != Token::Kind::kWord || IsKeyword(token.text)) tokens_.FailExpecting(expected);
  Syntax name = Take(kName);
  name.value = Value::String(token.text);
  return name;
}

}  // namespace statehive
