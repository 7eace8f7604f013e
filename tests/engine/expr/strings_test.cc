#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

TEST(Strings, PositionsCountUtf16Units) {
  EXPECT_EQ(Evaluated("'a😀b'.length"), "4");
  EXPECT_EQ(Evaluated("'a😀b'[3]"), R"("b")");
  EXPECT_EQ(Evaluated("'a😀b'.indexOf('b')"), "3");
  EXPECT_EQ(Evaluated("'a😀b'.slice(1, 3)"), R"("😀")");
  EXPECT_EQ(Evaluated("'😀'.charCodeAt(1)"), "56832");
  EXPECT_EQ(Evaluated("'é😀é'.lastIndexOf('é')"), "3");
}

TEST(Strings, Searching) {
  EXPECT_EQ(Evaluated("'abab'.indexOf('b', 2)"), "3");
  EXPECT_EQ(Evaluated("'abab'.lastIndexOf('ab', 1)"), "0");
  EXPECT_EQ(Evaluated("'abc'.includes('')"), "true");
  EXPECT_EQ(Evaluated("'abc'.startsWith('b', 1)"), "true");
  EXPECT_EQ(Evaluated("'abc'.endsWith('b', 2)"), "true");
}

TEST(Strings, Cutting) {
  EXPECT_EQ(Evaluated("'hello'.slice(-3, -1)"), R"("ll")");
  EXPECT_EQ(Evaluated("'hello'.substring(3, 1)"), R"("el")");
  EXPECT_EQ(Evaluated("'hello'.at(-1)"), R"("o")");
  EXPECT_EQ(Evaluated("'hello'.charAt(9)"), R"("")");
  EXPECT_EQ(Evaluated("'a,b,'.split(',')"), R"(["a","b",""])");
  EXPECT_EQ(Evaluated("'héé'.split('', 2)"), R"(["h","é"])");
  EXPECT_EQ(Evaluated(R"('\u00a0 a\n'.trim())"), R"("a")");
  EXPECT_EQ(Evaluated("' a '.trimStart() + ' b '.trimEnd()"), R"("a  b")");
}

TEST(Strings, Building) {
  EXPECT_EQ(Evaluated("'7'.padStart(4, 'ab')"), R"("aba7")");
  EXPECT_EQ(Evaluated("'7'.padEnd(2)"), R"("7 ")");
  EXPECT_EQ(Evaluated("'ab'.repeat(2)"), R"("abab")");
  EXPECT_EQ(Evaluated("'a'.concat(1, [2])"), R"("a12")");
  EXPECT_EQ(Evaluated("'aXaX'.replace('X', '[$&$$]')"), R"("a[X$]aX")");
  EXPECT_EQ(Evaluated("'ab'.replaceAll('', '-')"), R"("-a-b-")");
  EXPECT_EQ(Evaluated("'Éa'.toLowerCase() + 'éa'.toUpperCase()"), R"("éaÉA")");
}

TEST(Strings, HalfACharacterFailsTheStep) {
  for (const char* source : {"'😀'[0]", "'😀'.slice(1)", "'😀'.split('')", "''.padEnd(1, '😀')"}) {
    EXPECT_THAT(Evaluated(source), testing::HasSubstr("lone surrogate"));
  }
}

}  // namespace
}  // namespace statehive
