#include "proto/mapping/responses.h"

#include "gtest/gtest.h"

namespace statehive {
namespace {

TEST(Responses, OnlyAnOverloadIsMarkedAsOne) {
  const auto is_marked = [](const absl::Status& error) {
    Result result;
    result.Fail(error);
    EXPECT_EQ(result.status(), error);
    v1::Result message;
    FillResult(result, Clock(/*tick_rate=*/60), message);
    return message.overloaded();
  };
  EXPECT_TRUE(is_marked(OverloadError("busy")));
  EXPECT_FALSE(is_marked(absl::ResourceExhaustedError("too large; try again shortly")));
}

}  // namespace
}  // namespace statehive
