#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

using testing::HasSubstr;

// Runs `source` with one variable, x, and gives its value afterwards.
std::string XAfter(absl::string_view x, absl::string_view source) {
  Sandbox sandbox(absl::StrCat(R"({"x": )", x, "}"));
  const std::string outcome = sandbox.Run(source);
  return outcome[0] == '{' ? sandbox.Evaluate("x") : outcome;
}

TEST(Statements, AssignmentAndItsCompoundForms) {
  EXPECT_EQ(XAfter("1", "x += 5; x -= 1; x *= 4; x /= 2; x %= 7; x **= 2; x <<= 1"), "18");
  EXPECT_EQ(XAfter("1", "x += 'a'"), R"("1a")");
  EXPECT_EQ(XAfter("null", "x ?\?= 0; x ||= 2; x &&= 3; x ||= null.y"), "3");
  EXPECT_EQ(XAfter("1", "x = [x++, ++x, x--, --x]"), "[1,3,3,1]");
}

TEST(Statements, OperandsAreEvaluatedLeftToRight) {
  EXPECT_EQ(XAfter("1", "x = x + (x = 5)"), "6");
  EXPECT_EQ(XAfter("1", "x += x++"), "2");
  EXPECT_EQ(XAfter("[7]", "x = x[x = 0]"), "7");
  EXPECT_EQ(XAfter("[5, 5]", "let i = 0; x[i++] += i"), "[6,5]");
}

TEST(Statements, MembersAndElementsAreWrittenAtAnyDepth) {
  EXPECT_EQ(XAfter(R"({"a": [{"n": 1}]})", "x.a[0].n++; x.b = 2"), R"({"a":[{"n":2}],"b":2})");
  EXPECT_EQ(XAfter("[]", "x[2] = 1"), "[null,null,1]");
  EXPECT_EQ(XAfter("[1, 2]", "x.length = 1"), "[1]");
  EXPECT_EQ(XAfter(R"({"a": 1, "b": 2})", "delete x.a; delete x['c']"), R"({"b":2})");
  EXPECT_THAT(XAfter("{}", "x.a.b = 1"), HasSubstr(R"(cannot set "b" of undefined)"));
  EXPECT_THAT(XAfter("[]", "x[-1] = 1"), HasSubstr(R"(cannot set "-1" of an array)"));
}

TEST(Statements, ChangingMethodsWriteBack) {
  EXPECT_EQ(XAfter(R"({"q": [2]})", "x.q.push(3, 4); x.q.unshift(x.q.pop())"), R"({"q":[4,2,3]})");
  EXPECT_EQ(XAfter("[1, 2, 3]", "x.shift(); x.splice(1, 1, 7, 8); x.reverse()"), "[8,7,2]");
  EXPECT_EQ(XAfter("[3, 1, 2]", "x.sort((a, b) => { x = 0; return a - b })"), "[1,2,3]");
  EXPECT_EQ(XAfter("{}", "x.q?.push(1)"), "{}");
}

TEST(Statements, ContainersAreCopiedByValue) {
  EXPECT_EQ(XAfter("[[1]]", "const copy = x; copy[0].push(2)"), "[[1]]");
  EXPECT_EQ(XAfter("[1]", "x.push(x)"), "[1,[1]]");
}

TEST(Statements, TheValueOfBeforeTheStepStaysAsItWas) {
  Sandbox sandbox(R"({"x": {"list": [1]}})");
  EXPECT_EQ(sandbox.Run("x.list.push(2); x.list[0] = 0; x = null"), R"({"x":null})");
  EXPECT_EQ(ToJson(sandbox.ValueBeforeStep(0)), R"({"list":[1]})");
}

TEST(Statements, LetBelongsToItsBlockAndVarToTheProgram) {
  EXPECT_EQ(XAfter("0", "let a = 1; { let a = 2, x = 9; var b = a } var b; x = [a, b]"), "[1,2]");
  EXPECT_THAT(XAfter("0", "{ let inner = 1 } x = inner"), HasSubstr("unknown name"));
}

TEST(Statements, ElseBelongsToTheNearestIf) {
  EXPECT_EQ(XAfter("2", "if (x == 1) x = 10; else if (x) if (!x) x = 20; else { x = 30 }"), "30");
}

TEST(Statements, ALineEndEndsAStatementThatCannotGoOn) {
  EXPECT_EQ(XAfter("0", "x = 1 +\r\n 2\r\nx\r\n++x // four\r\n"), "4");
  EXPECT_EQ(XAfter("0", "x = [1]\n  .concat(2)"), "[1,2]");
  EXPECT_EQ(XAfter("5", ""), "5");
}

TEST(Statements, AFailureStopsTheRestAndQuotesTheSource) {
  Sandbox sandbox;
  EXPECT_EQ(sandbox.Run("(1).trim(); emit('a')"),
            R"js(in "(1).trim(); emit('a')": cannot call trim() on a number)js");
  EXPECT_EQ(sandbox.error().code(), absl::StatusCode::kFailedPrecondition);
  EXPECT_THAT(sandbox.actions, testing::IsEmpty());
}

}  // namespace
}  // namespace statehive
