#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

TEST(Literals, Numbers) {
  EXPECT_EQ(Evaluated("0xff + 0b11 + 0o7"), "265");
  EXPECT_EQ(Evaluated("1_000.5e-1"), "100.05");
  EXPECT_EQ(Evaluated(".5"), "0.5");
  EXPECT_EQ(Evaluated("1e999"), "Infinity");
  EXPECT_EQ(Evaluated("0.1 + 0.2"), "0.30000000000000004");
  EXPECT_EQ(Evaluated("1e21"), "1e+21");
  EXPECT_EQ(Evaluated("123456789012345680000"), "123456789012345680000");
  EXPECT_EQ(Evaluated("0.000001"), "0.000001");
  EXPECT_EQ(Evaluated("1.5e-7"), "1.5e-7");
}

TEST(Literals, Strings) {
  EXPECT_EQ(Evaluated(R"('a\tb\x41\u00e9\0')"), R"("a\tbAé\u0000")");
  EXPECT_EQ(Evaluated(R"('\ud83d\ude00' === '\u{1f600}')"), "true");
  EXPECT_EQ(Evaluated("`a${1 + 1}b${`<${({k: 'c'}).k}>`}`"), R"("a2b<c>")");
}

TEST(Literals, ArraysAndObjects) {
  EXPECT_EQ(Evaluated("[1, ...[2, 3], ...'a😀',]"), R"([1,2,3,"a","😀"])");
  EXPECT_EQ(Evaluated("({a: 1, 'b c': 2, ['d' + 1]: 3, ...{a: 4}, ...null, if: 5})"),
            R"({"a":4,"b c":2,"d1":3,"if":5})");
  EXPECT_EQ(Evaluated("({b: 0, 10: 0, 2: 0})"), R"({"2":0,"10":0,"b":0})");
  EXPECT_EQ(Evaluated("[5][1]"), "undefined");
  EXPECT_EQ(Evaluated("[5, 6]['1']"), "6");
}

TEST(Literals, CommentsAreSpace) { EXPECT_EQ(Evaluated("1 /* one */ + 2 // three"), "3"); }

}  // namespace
}  // namespace statehive
