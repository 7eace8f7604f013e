#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

TEST(Functions, Math) {
  EXPECT_EQ(Evaluated("Math.round(-2.5)"), "-2");
  EXPECT_EQ(Evaluated("Math.round(-0.2)"), "-0");
  EXPECT_EQ(Evaluated("Math.round(0.49999999999999994)"), "0");
  EXPECT_EQ(Evaluated("Math.max(1, ...[5, '7'])"), "7");
  EXPECT_EQ(Evaluated("Math.min()"), "Infinity");
  EXPECT_EQ(Evaluated("Math.min(0, -0)"), "-0");
  EXPECT_EQ(Evaluated("Math.max(NaN, 1)"), "NaN");
  EXPECT_EQ(Evaluated("Math.hypot(3, 4)"), "5");
  EXPECT_EQ(Evaluated("Math.cbrt(27)"), "3");
  EXPECT_EQ(Evaluated("Math.floor(Math.PI)"), "3");
  EXPECT_EQ(Evaluated("Math.sign(-3)"), "-1");
}

TEST(Functions, Conversions) {
  EXPECT_EQ(Evaluated("[Number(''), Number([7]), Number('1e3')]"), "[0,7,1000]");
  EXPECT_EQ(Evaluated("Number('1px')"), "NaN");
  EXPECT_EQ(Evaluated("parseInt(' -0x1Fg')"), "-31");
  EXPECT_EQ(Evaluated("parseInt('12', 2)"), "1");
  EXPECT_EQ(Evaluated("parseFloat('1.5e')"), "1.5");
  EXPECT_EQ(Evaluated("[isNaN('a'), Number.isNaN('a'), Number.isInteger(2)]"), "[true,false,true]");
  EXPECT_EQ(Evaluated("String(null) + Boolean('0')"), R"("nulltrue")");
}

TEST(Functions, NumbersAsText) {
  EXPECT_EQ(Evaluated("(2.5).toFixed(0)"), R"("3")");
  EXPECT_EQ(Evaluated("(0.125).toFixed(2)"), R"("0.13")");
  EXPECT_EQ(Evaluated("(1.005).toFixed(2)"), R"("1.00")");
  EXPECT_EQ(Evaluated("(-0.001).toFixed(1)"), R"("-0.0")");
  EXPECT_EQ(Evaluated("(-255).toString(16)"), R"("-ff")");
  EXPECT_EQ(Evaluated("true.toString()"), R"("true")");
}

TEST(Functions, ObjectsAndJson) {
  EXPECT_EQ(Evaluated("Object.keys({b: 1, a: 2, 0: 3})"), R"(["0","b","a"])");
  EXPECT_EQ(Evaluated("Object.values({a: 1})"), "[1]");
  EXPECT_EQ(Evaluated("Object.fromEntries(Object.entries({a: 1}).map(e => [e[1], e[0]]))"),
            R"({"1":"a"})");
  EXPECT_EQ(Evaluated("Array.isArray({})"), "false");
  EXPECT_EQ(Evaluated("JSON.stringify({a: [1], b: {}}, null, 1)"),
            R"("{\n \"a\": [\n  1\n ],\n \"b\": {}\n}")");
  EXPECT_EQ(Evaluated("JSON.parse('[1, 2]')[1]"), "2");
  EXPECT_EQ(Evaluated("JSON.stringify(undefined)"), "undefined");
}

}  // namespace
}  // namespace statehive
