#include "engine/expr/syntax/destructuring.h"

#include <utility>
#include <vector>

namespace statehive {
namespace {

void BindItems(SyntaxBuilder& tree, Syntax::Kind kind, Syntax pattern, Syntax value,
               Syntax& block) {
  using enum Syntax::Kind;
  const size_t offset = pattern.offset;
  const auto literal = [&](Value held) {
    return Syntax{.offset = offset, .value = std::move(held)};
  };
  const Syntax list = HoldInTemporary(
      tree, tree.Make(kArray, offset, tree.Make(kSpread, offset, std::move(value))), block);
  for (size_t index = 0; index < pattern.children.size(); ++index) {
    Syntax& item = pattern.children[index];
    const Syntax position = literal(Value::Number(static_cast<double>(index)));
    if (item.kind == kSpread) {
      const Syntax slice = tree.Make(kMember, offset, list, literal(Value::String("slice")));
      BindTarget(tree, kind, std::move(item.children[0]), tree.Make(kCall, offset, slice, position),
                 block);
    } else {
      BindTarget(tree, kind, std::move(item), tree.Make(kMember, offset, list, position), block);
    }
  }
}

void BindMembers(SyntaxBuilder& tree, Syntax::Kind kind, Syntax pattern, Syntax value,
                 Syntax& block) {
  using enum Syntax::Kind;
  const size_t offset = pattern.offset;
  const Syntax object = HoldInTemporary(tree, std::move(value), block);
  std::vector<Syntax> keys;
  for (Syntax& member : pattern.children) {
    if (member.kind == kSpread) {
      const Syntax rest = HoldInTemporary(
          tree, tree.Make(kObject, offset, tree.Make(kSpread, offset, object)), block);
      for (const Syntax& key : keys) {
        tree.Attach(block, tree.Make(kDelete, offset, tree.Make(kMember, offset, rest, key)));
      }
      return BindTarget(tree, kind, std::move(member.children[0]), rest, block);
    }
    Syntax& key = member.children[0];
    keys.push_back(key.kind == kLiteral ? key : HoldInTemporary(tree, std::move(key), block));
    BindTarget(tree, kind, std::move(member.children[1]),
               tree.Make(kMember, offset, object, keys.back()), block);
  }
}

}  // namespace

Syntax HoldInTemporary(SyntaxBuilder& tree, Syntax value, Syntax& block) {
  Syntax name = tree.NewTemporary(value.offset);
  tree.Attach(block, tree.Make(Syntax::Kind::kVar, name.offset, name, std::move(value)));
  return name;
}

void BindTarget(SyntaxBuilder& tree, Syntax::Kind kind, Syntax target, Syntax value,
                Syntax& block) {
  using enum Syntax::Kind;
  const size_t offset = target.offset;
  if (target.kind == kArray)
    return BindItems(tree, kind, std::move(target), std::move(value), block);
  if (target.kind == kObject)
    return BindMembers(tree, kind, std::move(target), std::move(value), block);
  if (target.kind == kAssign) {
    const Syntax given = HoldInTemporary(tree, std::move(value), block);
    Syntax is_missing = tree.Make(kBinary, offset, given, Syntax{.offset = offset});
    is_missing.op = Operator::kStrictEqual;
    Syntax chosen = tree.Make(kConditional, offset, std::move(is_missing),
                              std::move(target.children[1]), given);
    return BindTarget(tree, kind, std::move(target.children[0]), std::move(chosen), block);
  }
  if (kind != kAssign && target.kind != kName) tree.Fail(offset, "expected a name to declare");
  if (!IsTemporary(target))
    tree.Attach(block, tree.Make(kind, offset, std::move(target), std::move(value)));
}

Syntax BindParameters(SyntaxBuilder& tree, Syntax& function, Syntax body) {
  using enum Syntax::Kind;
  Syntax block{.kind = kBlock, .offset = body.offset};
  for (Syntax& parameter : function.children) {
    if (parameter.kind == kName) continue;
    Syntax pattern = std::exchange(parameter, tree.NewTemporary(parameter.offset));
    BindTarget(tree, kVar, std::move(pattern), parameter, block);
  }
  if (block.children.empty()) return body;
  const size_t offset = body.offset;
  if (body.kind != kBlock) body = tree.Make(kReturn, offset, std::move(body));
  return tree.With(std::move(block), std::move(body));
}

}  // namespace statehive
