// Loading takes time in proportion to a file's size, whether the file is right or wrong.
#include <gmock/gmock.h>

#include <ctime>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/support/sources.h"

namespace statehive {
namespace {

// Returns `head`, then `count` copies of `line`, each with its number in place of $0.
std::string Repeated(absl::string_view head, absl::string_view line, int count) {
  std::string text(head);
  for (int number = 0; number < count; ++number) text += absl::Substitute(line, number);
  return text;
}

double CpuSecondsToLoad(const std::string& yaml, bool is_valid) {
  const std::clock_t start = std::clock();
  EXPECT_EQ(LoadErrors(Yaml(yaml)).empty(), is_valid);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// Catches quadratic loading, where ten times the lines take a hundred times as long.
void ExpectLinearLoad(absl::string_view head, absl::string_view line, bool is_valid) {
  EXPECT_LT(CpuSecondsToLoad(Repeated(head, line, 10'000), is_valid),
            40 * CpuSecondsToLoad(Repeated(head, line, 1'000), is_valid) + 0.1)
      << line;
}

TEST(LargeFiles, AChartOfTenThousandStates) {
  constexpr absl::string_view kHead = "initial: state0\nstates:\n";
  ExpectLinearLoad(kHead, "  state$0: {on: {e$0: {target: state0, if: In('state$0')}}}\n", true);
  ExpectLinearLoad(kHead, "  state$0: {on: {e: stale$0}}\n", false);
}

TEST(LargeFiles, ATreeOfTenThousandStates) {
  constexpr absl::string_view kHead = "stateTree:\n children:\n";
  ExpectLinearLoad(kHead, " - {name: state$0, transitions: {on: tick, target: state$0}}\n", true);
  ExpectLinearLoad(kHead, " - {name: state$0, transitions: {on: tick, target: stale$0}}\n", false);
}

TEST(LargeFiles, AWrongSubtreeThatIsLinkedTenThousandTimes) {
  ExpectLinearLoad(
      "subtrees: {s: {transitions: {on: tick, target: stale1}}}\nstateTree:\n children:\n",
      " - {name: state$0, link: s}\n", false);
}

TEST(LargeFiles, LinksCannotMultiplyASubtreeWithoutBound) {
  const std::string subtree = Repeated("subtrees:\n s:\n  tags:\n", "  - tag$0\n", 10'000);
  EXPECT_THAT(LoadErrors(Yaml(Repeated(subtree + "stateTree:\n children:\n",
                                       " - {name: state$0, link: s}\n", 10'000))),
              testing::HasSubstr("counted once for each link"));
}

}  // namespace
}  // namespace statehive
