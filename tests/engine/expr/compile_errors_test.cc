#include <gmock/gmock.h>

#include <random>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

using testing::HasSubstr;

constexpr absl::string_view kSomeVariables = R"({"health": 1, "list": [], "fixed": 0})";

void ExpectRefusals(std::initializer_list<std::pair<const char*, const char*>> sources_and_causes) {
  for (const auto& [source, cause] : sources_and_causes) {
    EXPECT_THAT(Sandbox(kSomeVariables).Run(source),
                testing::AllOf(HasSubstr("column"), HasSubstr(cause)));
  }
}

TEST(CompileErrors, SayWhereAndSuggestAName) {
  Sandbox sandbox(kSomeVariables);
  EXPECT_EQ(sandbox.Evaluate("1 < helth"),
            R"(in "1 < helth" at column 5: unknown name "helth"; did you mean "health"?)");
  EXPECT_EQ(sandbox.Run("health = 1\nhealth = )\n"),
            R"js(in "health = )" at line 2, column 10: expected a value but found ")")js");
  ExpectRefusals({{"Math.flor(1)", R"(did you mean "Math.floor"?)"},
                  {"list.fliter(x => x)", R"(did you mean "filter"?)"},
                  {"event.amount", "under event.data"},
                  {"In('ajar')", "no such state"}});
}

TEST(CompileErrors, NameWhatIsOutsideTheSubset) {
  ExpectRefusals({{"try {} catch (e) {}", "try is not"},
                  {"outer: for (;;) {}", "labels"},
                  {"break", "only inside a loop"},
                  {"health = new Map()", "new Map is not"},
                  {"list instanceof Map", "only with Array"},
                  {"/a'/.test('')", "regular expressions"},
                  {"health = {f() {}}", "methods"},
                  {"health = x => x", "not a value"},
                  {"list.map(Number)", "arrow function"},
                  {"In(self)", "one name in quotes"},
                  {"return 1", "only inside a function"}});
}

TEST(CompileErrors, ExplainMalformedSource) {
  ExpectRefusals({{"health = 'a", "no closing quote"},
                  {"health = `a${1", R"(expected "}")"},
                  {"/* a", "no closing */"},
                  {"health = 5s", R"("5s" is not a number)"},
                  {"health = 010", "leading zero"},
                  {R"('\ud83d')", "lone surrogates"},
                  {"health = “a”", "unexpected character"},
                  {"health and list", "write &&"},
                  {"1 ?? 2 || 3", "parentheses"},
                  {"-1 ** 2", "parentheses"},
                  {"raise()", "takes a name"},
                  {"now", "is a function"},
                  {"dt()", "not a function"}});
  EXPECT_THAT(Evaluated(""), HasSubstr("expected a value but found the end"));
  EXPECT_THAT(Evaluated("'\xff'"), HasSubstr("not valid UTF-8"));
}

TEST(CompileErrors, OnlyWritableVariablesCanBeChanged) {
  ExpectRefusals({{"fixed++", "read-only"},
                  {"const a = 1; a = 2", "is a const"},
                  {"let a; let a", "already declared"},
                  {"event.data.amount = 1", "only a variable"},
                  {"event.data.list.push(1)", "only a copy"},
                  {"delete health", "needs a member"}});
}

TEST(CompileErrors, AnExpressionChangesNothing) {
  Sandbox sandbox(kSomeVariables);
  EXPECT_THAT(sandbox.Evaluate("health = 1"), HasSubstr("to compare, write =="));
  EXPECT_THAT(sandbox.Evaluate("list.pop()"), HasSubstr(R"(would change "list")"));
  EXPECT_THAT(sandbox.Evaluate("list.map(x => health++)"), HasSubstr(R"(would change "health")"));
  EXPECT_THAT(sandbox.Evaluate("raise('a')"), HasSubstr("is an action"));
}

TEST(CompileErrors, AnyJumbleOfTokensRunsOrIsRefused) {
  const std::vector<std::string> tokens = {
      "list", "health", "1",  "'a'", "`${",    "}`",     "`",         "(",  ")", "[", "]",
      "{",    "}",      ",",  ";",   ".",      "?.",     "...",       "=>", "=", "+", "++",
      "?",    ":",      "if", "let", "delete", ".push(", ".map(x =>", "\n", "\\"};
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    std::string source;
    for (size_t n = random() % 8; n > 0; --n) source += tokens[random() % tokens.size()] + " ";
    ASSERT_THAT(Sandbox(kSomeVariables).Run(source),
                testing::AnyOf(testing::StartsWith("{"), testing::StartsWith("in \"")))
        << source;
  }
}

}  // namespace
}  // namespace statehive
