#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

TEST(Operators, ArithmeticFollowsPrecedence) {
  EXPECT_EQ(Evaluated("1 + 2 * 3 - 4 / 8"), "6.5");
  EXPECT_EQ(Evaluated("2 ** 3 ** 2"), "512");
  EXPECT_EQ(Evaluated("(-2) ** 2"), "4");
  EXPECT_EQ(Evaluated("7 % 3"), "1");
  EXPECT_EQ(Evaluated("-7 % 7"), "-0");
  EXPECT_EQ(Evaluated("5.5 % 2"), "1.5");
  EXPECT_EQ(Evaluated("1 / 0"), "Infinity");
  EXPECT_EQ(Evaluated("1 ** Infinity"), "NaN");
  EXPECT_EQ(Evaluated("(1, 2)"), "2");
}

TEST(Operators, PlusJoinsWhenEitherSideIsText) {
  EXPECT_EQ(Evaluated("1 + 2 + '3'"), R"("33")");
  EXPECT_EQ(Evaluated("[1, [2, null]] + 1"), R"("1,2,1")");
  EXPECT_EQ(Evaluated("({}) + ''"), R"("[object Object]")");
  EXPECT_EQ(Evaluated("true + null"), "1");
  EXPECT_EQ(Evaluated("undefined + 1"), "NaN");
  EXPECT_EQ(Evaluated("'6' * '7'"), "42");
  EXPECT_EQ(Evaluated("+' 0x1f '"), "31");
  EXPECT_EQ(Evaluated("-''"), "-0");
}

TEST(Operators, BitOperatorsWrapTo32Bits) {
  EXPECT_EQ(Evaluated("6 & 3 | 8 ^ 1"), "11");
  EXPECT_EQ(Evaluated("1 << 31"), "-2147483648");
  EXPECT_EQ(Evaluated("1 << 33"), "2");
  EXPECT_EQ(Evaluated("-8 >> 1"), "-4");
  EXPECT_EQ(Evaluated("-1 >>> 0"), "4294967295");
  EXPECT_EQ(Evaluated("~5.9"), "-6");
  EXPECT_EQ(Evaluated("1e21 | 0"), "-559939584");
  EXPECT_EQ(Evaluated("NaN | 0"), "0");
}

TEST(Operators, LooseEqualityConverts) {
  EXPECT_EQ(Evaluated("1 == '1'"), "true");
  EXPECT_EQ(Evaluated("1 === '1'"), "false");
  EXPECT_EQ(Evaluated("null == undefined"), "true");
  EXPECT_EQ(Evaluated("null == 0"), "false");
  EXPECT_EQ(Evaluated("[5] == '5'"), "true");
  EXPECT_EQ(Evaluated("NaN != NaN"), "true");
  EXPECT_EQ(Evaluated("0 === -0"), "true");
}

TEST(Operators, OrderIsByUtf16UnitsOrByNumber) {
  EXPECT_EQ(Evaluated("'10' < '9'"), "true");
  EXPECT_EQ(Evaluated("'10' < 9"), "false");
  EXPECT_EQ(Evaluated(R"('😀' < '\uffff')"), "true");
  EXPECT_EQ(Evaluated("null >= 0"), "true");
  EXPECT_EQ(Evaluated("undefined >= 0"), "false");
}

TEST(Operators, LogicGivesAnOperandAndSkipsTheOther) {
  EXPECT_EQ(Evaluated("0 || 'b'"), R"("b")");
  EXPECT_EQ(Evaluated("0 && null.x"), "0");
  EXPECT_EQ(Evaluated("1 || null.x"), "1");
  EXPECT_EQ(Evaluated("0 ?? 1"), "0");
  EXPECT_EQ(Evaluated("null ?? 1"), "1");
  EXPECT_EQ(Evaluated("![]"), "false");
  EXPECT_EQ(Evaluated("NaN ? 1 : '' ? 2 : 3"), "3");
  EXPECT_EQ(Evaluated("true?.5:1"), "0.5");
}

TEST(Operators, OptionalChainSkipsItsRest) {
  EXPECT_EQ(Evaluated("null?.a.b[null.x].trim()"), "undefined");
  EXPECT_EQ(Evaluated("({a: {b: 1}})?.a?.b"), "1");
  EXPECT_EQ(Evaluated("[null?.a, [7]?.[0]]"), "[null,7]");
}

TEST(Operators, TypeofAndIn) {
  EXPECT_EQ(Evaluated("[typeof 1, typeof null, typeof [], typeof undefined]"),
            R"(["number","object","object","undefined"])");
  EXPECT_EQ(Evaluated("'a' in {a: undefined}"), "true");
  EXPECT_EQ(Evaluated("2 in [5, 6]"), "false");
  EXPECT_EQ(Evaluated("'length' in []"), "true");
}

TEST(Operators, ContainersCompareByContent) {
  EXPECT_EQ(Evaluated("[1, {a: 2, b: 3}] === [1, {b: 3, a: 2}]"), "true");
  EXPECT_EQ(Evaluated("[1] == ['1']"), "false");
  EXPECT_EQ(Evaluated("[{a: 1}].includes({a: 1})"), "true");
}

TEST(Operators, VariablesGiveWhatLiteralsGive) {
  for (const char* op : {"+", "-", "*", "/", "%", "**", "<", "<=", ">",
                         ">=", "==", "!=", "===", "!==", "&&", "||", "??", "|"}) {
    for (const char* b : {"2", "7", "\"7\"", "null"}) {
      Sandbox sandbox(absl::StrCat(R"({"a": 7, "b": )", b, "}"));
      const std::string expected = Evaluated(absl::StrCat("7", op, b));
      EXPECT_EQ(sandbox.Evaluate(absl::StrCat("a", op, "b")), expected) << op << b;
      EXPECT_EQ(sandbox.Evaluate(absl::StrCat("a", op, b)), expected) << op << b;
      EXPECT_EQ(sandbox.Evaluate(absl::StrCat("a", op, "[b][0]")), expected) << op << b;
    }
  }
}

}  // namespace
}  // namespace statehive
