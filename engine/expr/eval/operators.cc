#include "engine/expr/eval/operators.h"

#include <array>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/base/utf16.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

// A container turns into text before an operator looks at it, so `on_heap` means "is text" below.
bool LooselyEqual(const Value& left, const Value& right) {
  if (left.is_nullish() || right.is_nullish()) return left.is_nullish() && right.is_nullish();
  if (!left.on_heap() || !right.on_heap()) return ToNumber(left) == ToNumber(right);
  return left.is_string() == right.is_string() ? left == right : ToText(left) == ToText(right);
}

bool HasMember(Frame& frame, const Value& container, const Value& key) {
  if (!frame.SpendOn(key)) return false;
  if (container.is_object()) return container.Find(ToText(key)) != nullptr;
  if (!container.is_array()) {
    frame.Fail(absl::StrCat("\"in\" needs an object or array on its right, not ",
                            DescribeType(container)));
    return false;
  }
  const std::optional<size_t> index = ToIndex(key);
  return index ? *index < container.items().size() : ToText(key) == "length";
}

}  // namespace

double Remainder(double left, double right) {
  // Whole numbers are the usual case, and several times quicker than fmod.
  if (left > 0 && left <= UINT32_MAX && right >= 1 && right <= UINT32_MAX) {
    const auto whole_left = static_cast<uint32_t>(left);
    const auto whole_right = static_cast<uint32_t>(right);
    if (whole_left == left && whole_right == right) return whole_left % whole_right;
  }
  return std::fmod(left, right);
}

double Power(double base, double exponent) {
  if (std::abs(base) == 1 && !std::isfinite(exponent)) return std::nan("");  // C gives 1.
  return std::pow(base, exponent);
}

double CalculateBits(Operator op, double left, double right) {
  const int32_t a = ToInt32(left);
  const int32_t b = ToInt32(right);
  switch (op) {
    case Operator::kBitAnd:
      return a & b;
    case Operator::kBitOr:
      return a | b;
    case Operator::kBitXor:
      return a ^ b;
    case Operator::kShiftLeft:
      return a << (b & 31);
    case Operator::kShiftRight:
      return a >> (b & 31);
    default:
      return static_cast<uint32_t>(a) >> (b & 31);
  }
}

Value CalculateValues(Frame& frame, Operator op, const Value& left, const Value& right) {
  if (op == Operator::kAdd && (left.on_heap() || right.on_heap())) {
    return frame.failed() ? Value() : frame.MakeString(ToText(left) + ToText(right));
  }
  if (!frame.SpendOn(left) || !frame.SpendOn(right)) return Value();
  Value result = Value::Number(Calculate(op, ToNumber(left), ToNumber(right)));
  if (result.has_nan()) frame.environment.NoteNan(frame.source, left, right);
  return result;
}

bool StrictlyEqual(const Value& left, const Value& right) {
  return left.is_number() && right.is_number() ? left.number() == right.number() : left == right;
}

bool CompareValues(Frame& frame, Operator op, const Value& left, const Value& right) {
  if (op == Operator::kIn) return HasMember(frame, right, left);
  const bool negated = op == Operator::kNotEqual || op == Operator::kStrictNotEqual;
  const bool strict = op == Operator::kStrictEqual || op == Operator::kStrictNotEqual;
  // A test such as `list != null` does not look inside the value, so it spends no budget.
  const bool looks_inside = !left.is_nullish() && !right.is_nullish();
  const bool loose = op == Operator::kEqual || op == Operator::kNotEqual;
  if ((looks_inside || !(strict || loose)) && !(frame.SpendOn(left) && frame.SpendOn(right)))
    return false;
  if (strict) return StrictlyEqual(left, right) != negated;
  if (loose) return LooselyEqual(left, right) != negated;
  if (left.on_heap() && right.on_heap()) {
    return CompareNumbers(op, CompareAsUtf16(ToText(left), ToText(right)), 0);
  }
  return CompareNumbers(op, ToNumber(left), ToNumber(right));
}

const Value& TypeOf(const Value& value) {
  static const auto& in_order_of_type =
      *new std::array{Value::String("undefined"), Value::String("object"), Value::String("boolean"),
                      Value::String("number"),    Value::String("string"), Value::String("object"),
                      Value::String("object")};
  return in_order_of_type[static_cast<size_t>(value.type())];
}

Value ReadMember(Frame& frame, const Value& object, const Value& key) {
  if (!frame.SpendOn(key)) return Value();
  if (object.is_nullish()) {
    return frame.Fail(absl::StrCat("cannot read ", Quote(ToText(key)), " of ", DescribeType(object),
                                   "; use ?. if it may be missing"));
  }
  if (object.is_object()) {
    const Value* member = key.is_string() ? object.Find(key.string()) : object.Find(ToText(key));
    return member == nullptr ? Value() : *member;
  }
  if (!object.on_heap()) return Value();
  if (key.is_array()) return ReadMember(frame, object, Value::String(ToText(key)));
  const size_t length = object.is_array() ? object.items().size() : object.utf16_length();
  if (key.is_string() && key.string() == "length") return Value::Number(length);
  const size_t index = ToIndex(key).value_or(length);
  if (index >= length) return Value();
  return object.is_array() ? object.items()[index] : SliceString(frame, object, index, index + 1);
}

void ForEachEntry(Frame& frame, const Value& container,
                  absl::FunctionRef<void(const Value& key, const Value& value)> visit) {
  if (!frame.SpendOn(container)) return;
  for (const Value::Member& member : MembersInListingOrder(container))
    visit(member.key, member.value);
  const size_t length = container.is_string() ? container.utf16_length() : container.items().size();
  for (size_t i = 0; i < length && frame.Spend(1); ++i) {
    visit(Value::String(absl::StrCat(i)), ReadMember(frame, container, Value::Number(i)));
  }
}

Value SliceString(Frame& frame, const Value& text, size_t begin, size_t end) {
  const absl::string_view utf8 = text.string();
  if (begin >= end) return Value::String("");
  if (utf8.size() == text.utf16_length()) return frame.MakeString(utf8.substr(begin, end - begin));
  if (!frame.Spend(end / Frame::kBytesPerUnit)) return Value();
  const Utf8Offset from = OffsetOfUtf16Index(utf8, begin);
  const Utf8Offset to = OffsetOfUtf16Index(utf8, end);
  if (from.splits_character || to.splits_character) return FailOnLoneSurrogate(frame);
  return frame.MakeString(utf8.substr(from.bytes, to.bytes - from.bytes));
}

Value FailOnLoneSurrogate(Frame& frame) {
  return frame.Fail(
      "this would cut a character in half, leaving a lone surrogate; "
      "use [...text] to take whole characters");
}

}  // namespace statehive
