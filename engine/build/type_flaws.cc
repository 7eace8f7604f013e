#include "engine/build/type_flaws.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/expr/syntax/parser.h"

namespace statehive {
namespace {

class TypeFlawFinder {
 public:
  TypeFlawFinder(const Scope& scope, const Types& types, absl::string_view event)
      : scope_(scope), types_(types), event_(event) {}

  std::vector<std::string> Find(const Syntax& root) {
    GatherLocals(root);
    Infer(root);
    return std::move(flaws_);
  }

 private:
  using enum Syntax::Kind;

  // What is known of an expression's value.
  struct Known {
    uint8_t kinds = ValueType::kAny;
    Value constant;
    const ValueType* type = nullptr;  // Set for a variable or event data, and for their parts.
    std::string path;                 // With `type`.
  };

  static Known Typed(const ValueType* type, std::string path) {
    return type == nullptr ? Known() : Known{type->kinds, Value(), type, std::move(path)};
  }
  static Known Constant(const Value& value) {
    return value.is_undefined() ? Known() : Known{ValueType::KindOf(value), value};
  }
  static std::string NameKinds(uint8_t kinds) {
    return absl::StrJoin(ValueType::NamesOf(kinds), " or ");
  }

  // A name that is a local anywhere in the code is taken for one everywhere.
  void GatherLocals(const Syntax& syntax) {
    const bool declares = syntax.kind == kVar || syntax.kind == kLet || syntax.kind == kConst;
    const size_t names = IsFunction(syntax) ? syntax.children.size() - 1 : declares ? 1 : 0;
    for (size_t at = 0; at < names; ++at) {
      if (syntax.children[at].kind == kName) locals_.emplace(syntax.children[at].value.string());
    }
    for (const Syntax& child : syntax.children) GatherLocals(child);
  }

  bool IsBuiltIn(const Syntax& syntax, absl::string_view name) const {
    return syntax.kind == kName && syntax.value.string() == name && !locals_.contains(name) &&
           !scope_.FindVariable(name).has_value();
  }

  Known Infer(const Syntax& syntax) {
    if (syntax.kind == kLiteral) return Constant(syntax.value);
    if (syntax.kind == kName) return InferName(syntax.value.string());
    if (syntax.kind == kMember) return InferMember(syntax);
    if (syntax.kind == kCall) return InferCall(syntax);
    std::vector<Known> parts;
    parts.reserve(syntax.children.size());
    for (const Syntax& child : syntax.children) parts.push_back(Infer(child));
    if (syntax.kind == kChain) return parts.front();
    if (syntax.kind == kTemplate) return {ValueType::kString};
    if (syntax.kind == kArray) return {ValueType::kArray};
    if (syntax.kind == kObject) return {ValueType::kObject};
    if (syntax.kind == kUnary) return InferUnary(syntax.op, parts[0]);
    if (syntax.kind == kBinary) return InferBinary(syntax.op, parts[0], parts[1]);
    if (syntax.kind == kPrefixStep || syntax.kind == kPostfixStep) NeedNumber(parts[0]);
    if (syntax.kind == kAssign) {
      CheckFit(parts[0], syntax.op == Operator::kNone ? parts[1]
                                                      : InferBinary(syntax.op, parts[0], parts[1]));
    }
    return {};
  }

  Known InferName(absl::string_view name) const {
    if (locals_.contains(name)) return {};
    if (const std::optional<Scope::Variable> variable = scope_.FindVariable(name)) {
      return Typed(types_.OfVariable(variable->slot), std::string(name));
    }
    const Value* constant = scope_.FindConstant(name);
    return constant != nullptr ? Constant(*constant) : Known();
  }

  Known InferMember(const Syntax& member) {
    const Known object = Infer(member.children[0]);
    const Known key = Infer(member.children[1]);
    if (IsBuiltIn(member.children[0], "event") && key.constant == Value::String("data")) {
      return Typed(types_.OfEvent(event_), "event.data");
    }
    if (object.type == nullptr) return {};
    if (!object.type->items.empty() && (key.kinds & ~ValueType::kNumber) == 0) {
      return Typed(&object.type->items.front(), object.path + "[…]");
    }
    if (!key.constant.is_string() || (object.kinds & ~ValueType::kNull) != ValueType::kObject)
      return {};
    const absl::string_view name = key.constant.string();
    const ValueType* type = object.type->FindMember(name);
    if (type == nullptr && (!object.type->members.empty() || object.path == "event.data")) {
      NoteUnknownMember(object, name);
    }
    return Typed(type, absl::StrCat(object.path, ".", name));
  }

  void NoteUnknownMember(const Known& object, absl::string_view name) {
    std::vector<std::string> known;
    known.reserve(object.type->members.size());
    for (const ValueType& member : object.type->members) known.push_back(member.name);
    flaws_.push_back(absl::StrCat("the type of ", object.path, " has no member ", Quote(name),
                                  DidYouMean(name, known)));
  }

  Known InferCall(const Syntax& call) {
    const Syntax& callee = call.children[0];
    Infer(callee.kind == kMember ? callee.children[0] : callee);
    for (size_t at = 1; at < call.children.size(); ++at) Infer(call.children[at]);
    if (IsBuiltIn(callee, "raise") && call.children[1].kind == kLiteral &&
        call.children[1].value.is_string()) {
      CheckRaise(call.children[1].value.string(),
                 call.children.size() > 2 ? &call.children[2] : nullptr);
    }
    return {};
  }

  void CheckRaise(absl::string_view event, const Syntax* data) {
    const Known fields = Typed(types_.OfEvent(event), "the data of " + Quote(event));
    if (fields.type == nullptr || (data != nullptr && data->kind != kObject)) return;
    absl::flat_hash_set<absl::string_view> given;
    for (size_t at = 0; data != nullptr && at < data->children.size(); ++at) {
      const Syntax& property = data->children[at];
      if (property.kind != kProperty || property.children[0].kind != kLiteral ||
          !property.children[0].value.is_string())
        return;
      const absl::string_view name = *given.insert(property.children[0].value.string()).first;
      const ValueType* field = fields.type->FindMember(name);
      if (field == nullptr) NoteUnknownMember(fields, name);
      // The caller has reported the flaws inside the value.
      const size_t reported = flaws_.size();
      const Known value = Infer(property.children[1]);
      flaws_.resize(reported);
      CheckFit(Typed(field, std::string(name)), value);
    }
    for (const ValueType& field : fields.type->members) {
      if (field.required && !given.contains(field.name)) {
        flaws_.push_back(absl::StrCat(fields.path, " lacks ", Quote(field.name)));
      }
    }
  }

  Known InferUnary(Operator op, const Known& operand) {
    if (op == Operator::kNot) return {ValueType::kBoolean};
    if (op == Operator::kTypeof) return {ValueType::kString};
    if (op == Operator::kNegate && operand.constant.is_number())
      return Constant(Value::Number(-operand.constant.number()));
    return {ValueType::kNumber};
  }

  Known InferBinary(Operator op, const Known& left, const Known& right) {
    if (op == Operator::kAdd) {
      if (left.kinds == ValueType::kString || right.kinds == ValueType::kString)
        return {ValueType::kString};
      return ((left.kinds | right.kinds) & ~ValueType::kNumber) == 0 ? Known{ValueType::kNumber}
                                                                     : Known();
    }
    if (op >= Operator::kSubtract && op <= Operator::kPower) {
      NeedNumber(left);
      NeedNumber(right);
      return {ValueType::kNumber};
    }
    if (op >= Operator::kEqual && op <= Operator::kStrictNotEqual) {
      CheckComparison(left, right);
      CheckComparison(right, left);
    }
    return op >= Operator::kLess && op <= Operator::kIn ? Known{ValueType::kBoolean} : Known();
  }

  void NeedNumber(const Known& operand) {
    if (operand.type == nullptr ||
        (operand.kinds & (ValueType::kNumber | ValueType::kBoolean)) != 0)
      return;
    flaws_.push_back(absl::StrCat(operand.path, " is used as a number, but is of the type ",
                                  NameKinds(operand.kinds)));
  }

  void CheckComparison(const Known& typed, const Known& other) {
    // Comparing with null is how code asks whether a value is there.
    if (typed.type == nullptr || other.constant.is_nullish()) return;
    if (const std::optional<std::string> misfit = typed.type->Misfit(other.constant, typed.path)) {
      flaws_.push_back("this compares with a value that cannot occur: " + *misfit);
    }
  }

  void CheckFit(const Known& target, const Known& value) {
    if (target.type == nullptr) return;
    if (!value.constant.is_undefined()) {
      if (std::optional<std::string> misfit = target.type->Misfit(value.constant, target.path))
        flaws_.push_back(*std::move(misfit));
    } else if ((target.kinds & value.kinds) == 0) {
      flaws_.push_back(absl::StrCat(target.path, " must be of the type ", NameKinds(target.kinds),
                                    ", not ", NameKinds(value.kinds)));
    }
  }

  const Scope& scope_;
  const Types& types_;
  absl::string_view event_;
  absl::flat_hash_set<std::string> locals_;
  std::vector<std::string> flaws_;
};

}  // namespace

std::vector<std::string> FindTypeFlaws(const Program& program, Program::Kind kind,
                                       const Scope& scope, const Types& types,
                                       absl::string_view event) {
  if (kind != Program::Kind::kExpression && kind != Program::Kind::kStatements) return {};
  SourceError error;
  const auto parse = kind == Program::Kind::kExpression ? ParseExpression : ParseStatements;
  return TypeFlawFinder(scope, types, event).Find(parse(program.source(), error));
}

}  // namespace statehive
