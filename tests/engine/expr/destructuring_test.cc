#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

// What the statements leave in `x`.
std::string LeftInX(absl::string_view statements) {
  const std::string variables = Sandbox(R"({"x": 0})").Run(statements);
  return variables.front() == '{' ? variables.substr(5, variables.size() - 6) : variables;
}

TEST(Destructuring, DeclaresItemsAndMembersAtAnyDepth) {
  EXPECT_EQ(LeftInX("const [a, , b = 9, ...r] = [1, 2, undefined, 4, 5]; x = [a, b, r]"),
            "[1,9,[4,5]]");
  EXPECT_EQ(
      LeftInX("let {a, b: {c: [d]}, e = a + 1, ...r} = {a: 1, b: {c: [7]}, f: 2}; x = [d, e, r]"),
      R"([7,2,{"f":2}])");
  EXPECT_EQ(LeftInX("const k = 'p', {[k]: v, ...r} = {p: 1, q: 2}; x = [v, r]"), R"([1,{"q":2}])");
  EXPECT_EQ(LeftInX("var [a, b] = 'hi'; x = b + a"), R"("ih")");
  EXPECT_EQ(LeftInX("const {a = 1} = {a: null}; x = a"), "null");
}

TEST(Destructuring, AssignsAfterTheWholeValueIsRead) {
  EXPECT_EQ(LeftInX("x = [1, 2]; [x[0], x[1]] = [x[1], x[0]]"), "[2,1]");
  EXPECT_EQ(LeftInX("let a; x = ({a} = {a: 3, b: 4}); x.b = a"), R"({"a":3,"b":3})");
}

TEST(Destructuring, WorksInParametersAndLoops) {
  EXPECT_EQ(LeftInX("x = [[1, 2], [3, 4]].map(([a, b]) => a * b)"), "[2,12]");
  EXPECT_EQ(LeftInX("function f({a}, b = a + 1) { return b } x = [f({a: 1}), f({a: 1}, 7)]"),
            "[2,7]");
  EXPECT_EQ(LeftInX("x = ''; for (const [k, v] of Object.entries({a: 1, b: 2})) x += k + v"),
            R"("a1b2")");
}

TEST(Destructuring, WhatCannotBeTakenApartIsAnError) {
  EXPECT_THAT(LeftInX("const [a] = 5"), testing::HasSubstr("needs an array"));
  EXPECT_THAT(LeftInX("const {a} = null"), testing::HasSubstr("of null"));
  EXPECT_THAT(LeftInX("const [a] = [1]; a = 2"), testing::HasSubstr("is a const"));
  EXPECT_THAT(LeftInX("const [...a, b] = []"), testing::HasSubstr("comes last"));
  EXPECT_THAT(LeftInX("const [x.y] = []"), testing::HasSubstr("expected a name"));
}

TEST(ForEach, VisitsEachItemAndKeepsChangesToIt) {
  EXPECT_EQ(LeftInX("[5, 6].forEach((n, i) => { x += n * i })"), "6");
  EXPECT_EQ(LeftInX("x = [{n: 1}, {n: 2}]; x.forEach(item => item.n++)"), R"([{"n":2},{"n":3}])");
  EXPECT_EQ(LeftInX("x = [[1], [2]]; x.forEach(function (row) { row.push(0) })"), "[[1,0],[2,0]]");
  EXPECT_EQ(LeftInX("x = [1, 2]; x.forEach(n => { n = 7 })"), "[1,2]");
  EXPECT_THAT(LeftInX("x = [{}, {}]; x.forEach(item => { item.a = 1; x.shift() })"),
              testing::HasSubstr("cannot change both"));
}

TEST(Substr, TakesAStartAndALength) {
  EXPECT_EQ(
      LeftInX(
          "x = ['key.7'.substr(4), 'abcde'.substr(-3, 2), 'abc'.substr(1, -1), 'abc'.substr(9)]"),
      R"(["7","cd","",""])");
}

TEST(Dates, AreMillisecondsOnTheServersClockInUtc) {
  EXPECT_EQ(LeftInX("x = [Date.now(), new Date() - new Date(400), new Date().getTime()]"),
            "[1000,600,1000]");
  EXPECT_EQ(LeftInX("x = new Date(2024, 1, 30, 1, 2, 3, 4).toISOString()"),
            R"("2024-03-01T01:02:03.004Z")");
  EXPECT_EQ(LeftInX("const d = new Date('2001-09-09T03:46:40.5+02:00');"
                    "x = [d.getTime(), d.getFullYear(), d.getMonth(), d.getDate(), d.getDay(),"
                    "d.getUTCHours(), d.getMilliseconds()]"),
            "[1000000000500,2001,8,9,0,1,500]");
  EXPECT_EQ(LeftInX("x = [new Date(-1).getMilliseconds(), isNaN(new Date(1e16).getHours())]"),
            "[999,true]");
  EXPECT_THAT(LeftInX("x = Date.parse('next week')"), testing::HasSubstr("ISO form"));
}

TEST(Console, PublishesTheActionLog) {
  Sandbox sandbox;
  sandbox.Run("console.log(7); console.warn('n is', {a: 1})");
  EXPECT_THAT(sandbox.actions,
              testing::ElementsAre(R"(emit log {"value":7})",
                                   R"(emit log {"level":"warn","value":"n is {\"a\":1}"})"));
  EXPECT_THAT(sandbox.Evaluate("console.log(1)"), testing::HasSubstr("is an action"));
}

}  // namespace
}  // namespace statehive
