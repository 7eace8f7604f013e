#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

TEST(Arrays, Reading) {
  EXPECT_EQ(Evaluated("[1, 2, 3].at(-1)"), "3");
  EXPECT_EQ(Evaluated("[NaN].includes(NaN)"), "true");
  EXPECT_EQ(Evaluated("[NaN].indexOf(NaN)"), "-1");
  EXPECT_EQ(Evaluated("[1, 2, 1].lastIndexOf(1, -2)"), "0");
  EXPECT_EQ(Evaluated("[1, null, [2, 3]].join('-')"), R"("1--2,3")");
  EXPECT_EQ(Evaluated("[1, 2, 3].slice(1, -1)"), "[2]");
  EXPECT_EQ(Evaluated("[1].concat(2, [3, [4]])"), "[1,2,3,[4]]");
  EXPECT_EQ(Evaluated("[1, [2, [3]]].flat()"), "[1,2,[3]]");
}

TEST(Arrays, CallbacksSeeItemIndexAndArray) {
  EXPECT_EQ(Evaluated("[5, 6].map((x, i, all) => x * i + all.length)"), "[2,8]");
  EXPECT_EQ(Evaluated("[1, 2, 3].filter(x => x % 2)"), "[1,3]");
  EXPECT_EQ(Evaluated("[[].some(x => true), [].every(x => false)]"), "[false,true]");
  EXPECT_EQ(Evaluated("[1, 4, 9].find(x => x > 1)"), "4");
  EXPECT_EQ(Evaluated("[1].findIndex(x => x > 1)"), "-1");
  EXPECT_EQ(Evaluated("[1, 2, 3].reduce((sum, x) => sum + x)"), "6");
  EXPECT_EQ(Evaluated("[1, 2].map(x => [10, 20].map(y => x + y))"), "[[11,21],[12,22]]");
}

TEST(Arrays, CallbacksMayHaveStatements) {
  EXPECT_EQ(Evaluated("[1, 0].map(x => { if (x) var y = 7; return y })"), "[7,null]");
  EXPECT_EQ(Evaluated("[1, 2].map(x => { if (x > 1) { return 0 } })"), "[null,0]");
  EXPECT_EQ(Evaluated("[1, 2].reduce((out, x) => { out.unshift(x); return out }, [])"), "[2,1]");
}

TEST(Arrays, SortIsStableAndByTextUnlessTold) {
  EXPECT_EQ(Evaluated("[10, 9, undefined, 1].sort()"), "[1,10,9,null]");
  EXPECT_EQ(Evaluated("[10, 9, 1].sort((a, b) => a - b)"), "[1,9,10]");
  EXPECT_EQ(Evaluated("['bb', 'a', 'aa'].sort((a, b) => a.length - b.length)"),
            R"(["a","bb","aa"])");
  EXPECT_EQ(Evaluated("[1, 2, 3].reverse().fill(0, 2)"), "[3,2,0]");
}

TEST(Arrays, AnInconsistentOrderLosesNoItem) {
  EXPECT_EQ(Evaluated("[...'x'.repeat(100)].sort((a, b) => -1).join('').length"), "100");
}

}  // namespace
}  // namespace statehive
