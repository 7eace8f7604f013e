// The part of Parser for destructuring and default values. A pattern is rewritten as plain
// declarations or assignments, so the compiler never sees one.
#include <utility>

#include "engine/expr/syntax/parser_internal.h"

namespace statehive {

size_t Parser::SkipTarget(size_t ahead) const {
  int open = 0;
  do {
    const Token& token = tokens_.Peek(ahead++);
    if (token.kind == Token::Kind::kEnd || token.kind == Token::Kind::kError) break;
    open += static_cast<int>(token.text == "[" || token.text == "{") -
            static_cast<int>(token.text == "]" || token.text == "}");
  } while (open > 0);
  return ahead;
}

Syntax Parser::Pattern() {
  return Nested([&] {
    if (tokens_.At("[")) return List(Take(kArray), "]", [&] { return PatternItem(); });
    return List(Take(kObject), "}", [&] { return PatternProperty(); });
  });
}

// `target`, or a kAssign of it and its default.
Syntax Parser::PatternElement(Syntax target) {
  if (!tokens_.At("=")) return target;
  return Infix(kAssign, Operator::kNone, std::move(target), [&] { return Assignment(); });
}

Syntax Parser::PatternItem() {
  if (tokens_.At(",")) return NewTemporary(tokens_.Peek().offset);  // An item that is passed over.
  const auto target = [&] { return AtPattern() ? Pattern() : Chain(); };
  if (!tokens_.At("...")) return PatternElement(target());
  Syntax rest = Take(kSpread);
  Attach(rest, target());
  if (tokens_.At(",")) Fail("the part with ... comes last");
  return rest;
}

Syntax Parser::PatternProperty() {
  if (tokens_.At("...")) return PatternItem();
  Syntax property = Start(kProperty);
  const Token& token = tokens_.Peek();
  if (token.kind == Token::Kind::kWord && tokens_.Peek(1).text != ":") {
    Attach(property, {.offset = token.offset, .value = Value::String(token.text)});
    return With(std::move(property), PatternElement(Name("a name")));
  }
  Attach(property, PropertyKey());
  tokens_.Expect(":");
  return With(std::move(property), PatternElement(AtPattern() ? Pattern() : Chain()));
}

Syntax Parser::NewTemporary(size_t offset) {
  const std::string name = kTemporaryPrefix + std::to_string(++temporaries_) + ")";
  return {.kind = kName, .offset = offset, .value = Value::String(name)};
}

Syntax Parser::Hold(Syntax value, Syntax& block) {
  Syntax name = NewTemporary(value.offset);
  Attach(block, Make(kVar, name.offset, name, std::move(value)));
  return name;
}

void Parser::Bind(Syntax::Kind kind, Syntax target, Syntax value, Syntax& block) {
  const size_t offset = target.offset;
  if (target.kind == kArray) return BindItems(kind, std::move(target), std::move(value), block);
  if (target.kind == kObject) return BindMembers(kind, std::move(target), std::move(value), block);
  if (target.kind == kAssign) {
    const Syntax given = Hold(std::move(value), block);
    Syntax is_missing = Make(kBinary, offset, given, Syntax{.offset = offset});
    is_missing.op = Operator::kStrictEqual;
    Syntax chosen =
        Make(kConditional, offset, std::move(is_missing), std::move(target.children[1]), given);
    return Bind(kind, std::move(target.children[0]), std::move(chosen), block);
  }
  if (kind != kAssign && target.kind != kName) tokens_.Fail(offset, "expected a name to declare");
  if (!IsTemporary(target)) Attach(block, Make(kind, offset, std::move(target), std::move(value)));
}

void Parser::BindItems(Syntax::Kind kind, Syntax pattern, Syntax value, Syntax& block) {
  const size_t offset = pattern.offset;
  const auto literal = [&](Value held) {
    return Syntax{.offset = offset, .value = std::move(held)};
  };
  const Syntax list = Hold(Make(kArray, offset, Make(kSpread, offset, std::move(value))), block);
  for (size_t index = 0; index < pattern.children.size(); ++index) {
    Syntax& item = pattern.children[index];
    const Syntax position = literal(Value::Number(static_cast<double>(index)));
    if (item.kind == kSpread) {
      const Syntax slice = Make(kMember, offset, list, literal(Value::String("slice")));
      Bind(kind, std::move(item.children[0]), Make(kCall, offset, slice, position), block);
    } else {
      Bind(kind, std::move(item), Make(kMember, offset, list, position), block);
    }
  }
}

void Parser::BindMembers(Syntax::Kind kind, Syntax pattern, Syntax value, Syntax& block) {
  const size_t offset = pattern.offset;
  const Syntax object = Hold(std::move(value), block);
  std::vector<Syntax> keys;
  for (Syntax& member : pattern.children) {
    if (member.kind == kSpread) {
      const Syntax rest = Hold(Make(kObject, offset, Make(kSpread, offset, object)), block);
      for (const Syntax& key : keys) {
        Attach(block, Make(kDelete, offset, Make(kMember, offset, rest, key)));
      }
      return Bind(kind, std::move(member.children[0]), rest, block);
    }
    Syntax& key = member.children[0];
    keys.push_back(key.kind == kLiteral ? key : Hold(std::move(key), block));
    Bind(kind, std::move(member.children[1]), Make(kMember, offset, object, keys.back()), block);
  }
}

Syntax Parser::PatternAssignment() {
  Syntax block = Start(kBlock);
  Syntax pattern = Pattern();
  tokens_.Expect("=");
  const Syntax value = Hold(Nested([&] { return Assignment(); }), block);
  Bind(kAssign, std::move(pattern), value, block);
  Syntax sequence = Make(kBinary, value.offset, std::move(block), value);
  sequence.op = Operator::kComma;
  return sequence;
}

Syntax Parser::BindParameters(Syntax& function, Syntax body) {
  Syntax block{.kind = kBlock, .offset = body.offset};
  for (Syntax& parameter : function.children) {
    if (parameter.kind == kName) continue;
    Syntax pattern = std::exchange(parameter, NewTemporary(parameter.offset));
    Bind(kVar, std::move(pattern), parameter, block);
  }
  if (block.children.empty()) return body;
  const size_t offset = body.offset;
  if (body.kind != kBlock) body = Make(kReturn, offset, std::move(body));
  return With(std::move(block), std::move(body));
}

}  // namespace statehive
