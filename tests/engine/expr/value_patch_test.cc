#include "engine/value/value_patch.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/value/json.h"
#include "tests/support/dice.h"

namespace statehive {
namespace {

// Checks that the patch leads to `value`, and gives its size.
size_t PatchBytes(const Value& base, const Value& value) {
  ByteWriter out;
  WritePatch(out, base, value);
  ByteReader in(out.view());
  Value patched = base;
  ApplyPatch(in, patched);
  EXPECT_TRUE(in.ok() && in.empty());
  EXPECT_TRUE(AreIdentical(patched, value)) << ToJson(base) << "\n"
                                            << ToJson(value) << "\n"
                                            << ToJson(patched);
  return out.size();
}

Value RandomTree(Dice& dice, int depth) {
  const int kind = dice.Below(depth == 0 ? 2 : 4);
  if (kind == 0) return Value::Number(dice.Below(3));
  std::string text;
  for (int length = dice.Below(60); kind == 1 && length > 0; --length)
    text += dice.Pick({"a", "é", "è", "箱"});
  if (kind == 1) return Value::String(text);
  Value tree = kind == 2 ? Value::Array() : Value::Object();
  for (int count = dice.Below(depth == 1 ? 50 : 6); count > 0; --count) {
    kind == 2 ? tree.Append(RandomTree(dice, depth - 1))
              : tree.Set(absl::StrCat(dice.Below(60)), RandomTree(dice, depth - 1));
  }
  return tree;
}

void ChangeSomewhere(Dice& dice, Value& value) {
  const auto change_child = [&](Value& child) { ChangeSomewhere(dice, child); };
  if (const size_t size = value.items().size(); size > 0 && dice.OneIn(2)) {
    value.UpdateItem(dice.Below(size), change_child);
  } else if (size > 0) {
    const int at = dice.Below(size + 1);
    value.Splice(at, dice.Below(std::min<size_t>(size - at, 3) + 1),
                 std::vector(dice.Below(3), RandomTree(dice, 0)));
  } else if (!value.members().empty()) {
    const std::string key(value.members()[dice.Below(value.members().size())].key.string());
    if (dice.OneIn(2)) return value.UpdateMember(key, change_child);
    Value built = Value::Object();
    for (const auto& [name, member] : value.members()) {
      if (name.string() == key && dice.OneIn(2))
        built.Set(absl::StrCat(dice.Below(99)), RandomTree(dice, 0));
      if (name.string() != key || dice.OneIn(2)) built.Set(name.string(), member);
    }
    value = built;
  } else if (value.is_string() && !dice.OneIn(4)) {
    value = Value::String(absl::StrCat(dice.Pick({"", "è"}), value.string(), dice.Pick({"", "é"})));
  } else {
    value = RandomTree(dice, 1);
  }
}

TEST(ValuePatch, AnyChangeComesBackExactly) {
  for (int seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    Dice dice(seed);
    const Value base = RandomTree(dice, 1 + seed % 3);
    Value value = base;
    for (int changes = dice.Below(6); changes > 0; --changes) ChangeSomewhere(dice, value);
    PatchBytes(base, value);
    PatchBytes(value, base);
  }
}

TEST(ValuePatch, TakesAboutTheBytesOfTheChangeEvenIfNothingIsShared) {
  Value list = Value::Array();
  Value table = Value::Object();
  for (int number = 0; number < 2000; ++number) {
    list.Append(ParseJson(absl::StrCat(R"({"reading": )", number, "}")).value());
    table.Set(absl::StrCat("key", number), Value::Number(number));
  }
  const auto bytes_of = [](const Value& base, auto change) {
    Value value = ParseJson(ToJson(base)).value();
    change(value);
    return PatchBytes(base, value);
  };
  EXPECT_LT(bytes_of(list, [](Value&) {}), 3);
  EXPECT_LT(bytes_of(list, [](Value& v) { v.Append(Value::Null()); }), 12);
  EXPECT_LT(bytes_of(list, [](Value& v) { v.EraseItem(0), v.Append(Value::Null()); }), 16);
  EXPECT_LT(bytes_of(list, [](Value& v) { v.Splice(0, 0, {Value::Null()}), v.EraseItem(2000); }),
            16);
  EXPECT_LT(
      bytes_of(list, [](Value& v) { v.SetItem(5, Value::Null()), v.SetItem(900, Value::Null()); }),
      16);
  EXPECT_LT(bytes_of(table, [](Value& v) { v.Set("key77", Value::Null()), v.Erase("key3"); }), 20);
  EXPECT_LT(bytes_of(table, [](Value& v) { v.Set("new", Value::Null()); }), 12);
  EXPECT_LT(bytes_of(Value::String(std::string(50'000, 'x')),
                     [](Value& v) { v = Value::String(absl::StrCat(v.string(), "y")); }),
            10);
}

TEST(ValuePatch, OneThatDoesNotFitItsBaseIsRejected) {
  for (const absl::string_view patch :
       {"\x0b\x01\x05\x01", "\x0b\x02\x01\x09", "\x0c\x03\x01k", "\x0d\x01\x01\x01x", "\x0e"}) {
    for (const absl::string_view json : {"[1]", R"({"a": 1})", "\"é\"", "1"}) {
      Value value = ParseJson(json).value();
      const std::string bytes = absl::StrCat(patch, std::string(2, '\0'));
      ByteReader in(bytes);
      ApplyPatch(in, value);
      EXPECT_FALSE(in.ok()) << json;
    }
  }
}

}  // namespace
}  // namespace statehive
