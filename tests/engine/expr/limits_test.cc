#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

using testing::HasSubstr;

std::string Times(int count, absl::string_view text) {
  std::string repeated;
  for (int i = 0; i < count; ++i) absl::StrAppend(&repeated, text);
  return repeated;
}

void ExpectExhausted(absl::string_view source, const std::string& limit) {
  Sandbox sandbox(R"({"x": []})");
  EXPECT_THAT(sandbox.Run(source), HasSubstr(limit));
  EXPECT_EQ(sandbox.error().code(), absl::StatusCode::kResourceExhausted) << source;
}

TEST(Limits, SourceIsCappedInLengthAndNesting) {
  EXPECT_THAT(Evaluated(Times(70'000, " ")), HasSubstr("longer than the limit"));
  for (const char* piece :
       {"(", "[", "{", "!", "1+", "1**", "x=", "1?1:", "x=>", "`${", "if(1)", "x.", "x[", "f("}) {
    EXPECT_THAT(Sandbox().Run(Times(5000, piece) + "x"), HasSubstr("nested deeper")) << piece;
  }
  EXPECT_EQ(Evaluated(Times(150, "(") + "1" + Times(150, ")") + Times(150, "+1")), "151");
}

TEST(Limits, AValueCannotGrowTooDeep) {
  EXPECT_THAT(Sandbox(R"({"x": 0})").Run(Times(kMaxValueDepth, "x = [x];")), HasSubstr("[[0]]"));
  for (const char* deepen :
       {"x = [x];", "x = {x};", "x[0] = x;", "x.push(x[0] ?? 0); x[0] = [x[0]];"}) {
    ExpectExhausted(Times(kMaxValueDepth + 1, deepen), "24 levels");
  }
  ExpectExhausted("JSON.parse('['.repeat(100000))", "24 levels");
}

TEST(Limits, AValueCannotGrowTooLarge) {
  const std::string start = "const s = 'a'.repeat(600000); ";
  for (const char* grow :
       {"s + s", "`${s}${s}`", "[s, s]", "({a: s, b: s})", "x.push(s, s)", "x[4e9] = 1",
        "s.repeat(1e300)", "s.padEnd(Infinity)", "s.split('')", "s.replaceAll('a', '$`')",
        "[1, 2, 3].join(s)", "[1, 2].map(n => s)", "x.length = 2; x.fill(s)"}) {
    ExpectExhausted(start + grow, "1000000 bytes");
  }
}

TEST(Limits, WorkThatGrowsWithItsInputSpendsBudget) {
  const std::string start = "x = [...'a'.repeat(5000)]; const s = x.join(''); ";
  for (const char* work : {"x.some(b => false)", "x.includes(0)", "s < s", "s + 1", "[...x]",
                           "{ let copy = x; copy.pop() }"}) {
    ExpectExhausted(absl::StrCat(start, "x.filter(a => ", work, ")"), "budget");
  }
}

TEST(Limits, ScalarWorkIsFreeAndAppendingIsLinear) {
  Sandbox sandbox(R"({"x": 1})");
  sandbox.Run("if (x < 30) x += 2 * dt");
  EXPECT_EQ(sandbox.spent(), 0);
  EXPECT_EQ(
      sandbox.Run(
          "x = [...'a'.repeat(20000)].reduce((all, a) => { all.push(a); return all }, []).length"),
      R"({"x":20000})");
}

}  // namespace
}  // namespace statehive
