#include <gmock/gmock.h>

#include "server/access/gate.h"
#include "server/query/token.h"

namespace statehive {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

void SetTokenFile(Gate& gate, absl::string_view text) {
  gate.SetTokens(ParseTokenFile(text).value(), [] {});
}

absl::StatusOr<const Caller*> EnterGate(Gate& gate, absl::string_view method,
                                        absl::string_view header) {
  return gate.Enter(method, header, [] { return "here"; });
}

TEST(Gate, ARoleAllowsItsOwnCallsAndThoseOfLowerRoles) {
  Gate gate;
  SetTokenFile(gate,
               "read reader-0123456789\r\nwrite writer-0123456789\n# x\nadmin-01234567890\n"
               "admin scoped-0123456789 ids=eu/");
  const auto check = [&](const char* method, const char* header) {
    return EnterGate(gate, method, header).status();
  };
  EXPECT_EQ(check("GetInstance", "Bearer reader-0123456789"), absl::OkStatus());
  EXPECT_TRUE(absl::IsPermissionDenied(check("SendEvent", "Bearer reader-0123456789")));
  EXPECT_EQ(check("GetInstance", "Bearer writer-0123456789"), absl::OkStatus());
  EXPECT_TRUE(absl::IsPermissionDenied(check("NotYetInvented", "Bearer writer-0123456789")));
  EXPECT_TRUE(absl::IsPermissionDenied(check("NotYetInvented", "Bearer scoped-0123456789")));
  EXPECT_EQ(check("NotYetInvented", "Bearer admin-01234567890"), absl::OkStatus());
  for (const char* wrong :
       {"", "Bearer ", "Bearer reader-012345678", "Bearer reader-01234567890"}) {
    EXPECT_TRUE(absl::IsUnauthenticated(check("GetInstance", wrong))) << wrong;
  }
}

TEST(Gate, AReloadRetiresOnlyTheTokensWhoseLinesChanged) {
  Gate gate;
  SetTokenFile(gate, "write stays-01234567890 ids=a,b\nread shrinks-012345678");
  const Caller* stays = EnterGate(gate, "GetInstance", "Bearer stays-01234567890").value();
  const Caller* shrinks = EnterGate(gate, "GetInstance", "Bearer shrinks-012345678").value();
  const std::shared_ptr<Fences> fences = gate.fences();
  SetTokenFile(gate, "read shrinks-012345678 ids=c\nwrite stays-01234567890 ids=b,a  # Moved.");
  EXPECT_EQ(stays->Continue(), absl::OkStatus());
  EXPECT_TRUE(absl::IsUnavailable(shrinks->Continue()));
  EXPECT_EQ(gate.fences(), fences);
}

TEST(TokenFile, AWrongLineIsNamedWithItsCauseAndNeverQuoted) {
  const std::pair<const char*, const char*> cases[] = {{"id=eu/", "word 3"},
                                                       {"definitions=a, b", "no spaces"},
                                                       {"ids=", "takes a list"},
                                                       {"ids=\"eu/\"", "quotes"},
                                                       {"ids=eu/\xc2\xa0", "invisible"},
                                                       {"ids=eu/*", "no *"},
                                                       {"definitions=*-light", "only at the end"},
                                                       {"ids=a ids=b", "twice"},
                                                       {"name=a/b", "letters"},
                                                       {"rate=0", "above 0"},
                                                       {"instances=5", "needs ids="},
                                                       {"secret-9876543210", "word 3"}};
  for (const auto& [settings, cause] : cases) {
    const std::string said(
        ParseTokenFile(std::string("\nwrite secret-0123456789 ") + settings).status().message());
    EXPECT_THAT(said,
                testing::AllOf(HasSubstr("line 2"), HasSubstr(cause), Not(HasSubstr("secret-"))));
  }
  EXPECT_FALSE(ParseTokenFile("write definitions=light,crossing ids=eu/").ok());
}

TEST(RateLimit, AllowsASecondsWorthAtOnceAndPaysOffAnOverdraft) {
  RateLimit limit(10);
  for (int call = 0; call < 10; ++call) EXPECT_EQ(limit.TryTake(1, kSecond), 0);
  const Micros wait = limit.TryTake(1, kSecond);
  EXPECT_NEAR(wait, 100 * kMillisecond, 1);
  EXPECT_EQ(limit.TryTake(100, kSecond + wait), 0);
  EXPECT_GT(limit.TryTake(1, 11 * kSecond), 0);
  EXPECT_EQ(limit.TryTake(1, 12 * kSecond), 0);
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
