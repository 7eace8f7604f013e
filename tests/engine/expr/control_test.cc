#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

// What `statements` leave in r, as JSON, or their error.
std::string ResultOf(absl::string_view statements) {
  const std::string variables = Sandbox(R"({"r": 0})").Run(statements);
  return variables.front() == '{' ? variables.substr(5, variables.size() - 6) : variables;
}

TEST(Loops, RunAsInJavaScript) {
  EXPECT_EQ(
      ResultOf("for (let i = 0; i < 9; i++) { if (i == 1) continue; if (i == 4) break; r += i }"),
      "5");
  EXPECT_EQ(ResultOf("while (r < 3) r++"), "3");
  EXPECT_EQ(ResultOf("do r++; while (false)"), "1");
  EXPECT_EQ(ResultOf("r = ''; for (var key in {a: 1, b: 2}) r += key"), R"("ab")");
  EXPECT_EQ(ResultOf("for (const row of [[1, 2], [3]]) for (const n of row) { r += n; break }"),
            "4");
}

TEST(Loops, SwitchFallsThroughUntilABreak) {
  EXPECT_EQ(
      ResultOf("r = []; for (const n of [1, 2, '2', 3]) { switch (n) { case 1: r.push('a'); "
               "default: r.push('b'); break; case 2: continue; case 3: r.push('c') } r.push(n) }"),
      R"(["a","b",1,"b","2","c",3])");
}

TEST(Loops, EndWithTheBudget) {
  EXPECT_THAT(ResultOf("for (;;) {}"), testing::HasSubstr("budget"));
  EXPECT_THAT(ResultOf("function f(n) { if (n) { f(n - 1); f(n - 1) } } f(60)"),
              testing::HasSubstr("budget"));
  EXPECT_THAT(ResultOf("function f() { f() } f()"), testing::HasSubstr("too deeply"));
}

TEST(OwnFunctions, AreHoistedRecurseAndSeeTheLocalsAroundThem) {
  EXPECT_EQ(ResultOf("r = fib(10); function fib(n) { if (n < 2) return n; const a = fib(n - 1); "
                     "return a + fib(n - 2) }"),
            "55");
  EXPECT_EQ(ResultOf("let total = 0; const add = n => { total += n }; add(2); add(3); r = total"),
            "5");
  EXPECT_EQ(ResultOf("function sum(t) { return t.reduce(function(a, n) { return a + (n instanceof "
                     "Array ? sum(n) : n) + 0 * a }, 0) } r = sum([1, [2, [3]], 4])"),
            "10");
  EXPECT_EQ(
      ResultOf("r = (function(list) { for (const n of list) if (n > 1) return n })([1, 2, 3])"),
      "2");
}

TEST(OwnFunctions, NewGivesWhatTheFunctionMadeOfThis) {
  EXPECT_EQ(ResultOf("function Point(x) { this.x = x } r = new Point(2)"), R"({"x":2})");
}

TEST(OwnFunctions, AnOperandIsReadBeforeACallChangesIt) {
  EXPECT_EQ(ResultOf("r = 'a'; function change() { r = 'b'; return '!' } r = r + change()"),
            R"("a!")");
}

}  // namespace
}  // namespace statehive
