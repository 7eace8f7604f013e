#include "server/rpc/access.h"

#include <gmock/gmock.h>

#include "server/query/token.h"

namespace statehive {
namespace {

TEST(Access, ARoleAllowsItsOwnCallsAndThoseOfLowerRoles) {
  const Access access =
      Access::FromTokens(
          "read reader-0123456789\r\nwrite writer-0123456789\n# x\nadmin-01234567890\n")
          .value();
  EXPECT_EQ(access.Check("GetInstance", "Bearer reader-0123456789"), absl::OkStatus());
  EXPECT_TRUE(absl::IsPermissionDenied(access.Check("SendEvent", "Bearer reader-0123456789")));
  EXPECT_EQ(access.Check("GetInstance", "Bearer writer-0123456789"), absl::OkStatus());
  EXPECT_TRUE(absl::IsPermissionDenied(access.Check("NotYetInvented", "Bearer writer-0123456789")));
  EXPECT_EQ(access.Check("NotYetInvented", "Bearer admin-01234567890"), absl::OkStatus());
  for (const char* wrong :
       {"", "Bearer ", "Bearer reader-012345678", "Bearer reader-01234567890"}) {
    EXPECT_TRUE(absl::IsUnauthenticated(access.Check("GetInstance", wrong))) << wrong;
  }
}

TEST(Token, AnyOneMistypedLetterIsNoticed) {
  const std::string token = EncodeToken("door-17");
  EXPECT_EQ(DecodeToken(token), "door-17");
  for (size_t at = 0; at < token.size(); ++at) {
    std::string mistyped = token;
    mistyped[at] = token[at] == 'A' ? 'Q' : 'A';
    EXPECT_EQ(DecodeToken(mistyped), std::nullopt) << mistyped;
  }
}

}  // namespace
}  // namespace statehive
