#include "engine/base/text.h"

#include <gmock/gmock.h>

namespace statehive {
namespace {

TEST(Text, OnlyWellFormedUtf8IsValid) {
  for (const char* text : {"", "plain", "é红😀"}) EXPECT_TRUE(IsValidUtf8(text));
  for (const char* text : {"a\x80", "\xc0\x80", "\xe7\xba", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_FALSE(IsValidUtf8(text)) << Quote(text);
  }
}

TEST(Text, QuoteEscapesWhatCouldDisturbATerminal) {
  EXPECT_EQ(Quote("红灯 \"a\"\\\n\x1b\xc2\x9b\xff"), R"("红灯 \"a\"\\\n\u001b\u009b\xff")");
}

TEST(Text, QuoteCutsLongTextBetweenCharacters) {
  const std::string start(199, 'a');
  EXPECT_EQ(Quote(start + "b"), '"' + start + "b\"");
  EXPECT_EQ(Quote(start + "é"), '"' + start + "…\"");
}

TEST(Text, DidYouMeanOffersOnlyACloseName) {
  const std::vector<std::string> names = {"open", "opening", "hp", "x"};
  EXPECT_EQ(DidYouMean("opneing", names), R"(; did you mean "opening"?)");
  EXPECT_EQ(DidYouMean("OPEN", names), R"(; did you mean "open"?)");
  EXPECT_EQ(DidYouMean("closed", names), "");
  EXPECT_EQ(DidYouMean("y", names), "");
}

}  // namespace
}  // namespace statehive
