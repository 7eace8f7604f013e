#include "client/cli/output/print.h"
#include "client/cli/output/read.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"

namespace statehive::cli {
namespace {

TEST(Printable, KeepsOrdinaryTextInAnyScript) {
  EXPECT_EQ(Printable("Door open, 红灯 😀 a\\.b"), "Door open, 红灯 😀 a\\.b");
}

TEST(Printable, EscapesWhatWouldDriveATerminal) {
  EXPECT_EQ(Printable("a\n\t\r\x1b[2J\x7f\u009b"), R"(a\n\t\u000d\u001b[2J\u007f\u009b)");
  EXPECT_EQ(PrintableLines("a\n\tb\x1b"), "a\n\tb\\u001b");
}

TEST(Printable, EscapesEachByteThatIsNotUtf8) {
  EXPECT_EQ(Printable("\xff"), R"(\xff)");
  EXPECT_EQ(Printable("\xc0\x9b"), R"(\xc0\x9b)") << "overlong";
  EXPECT_EQ(Printable("\xed\xa0\x80"), R"(\xed\xa0\x80)") << "a surrogate";
  EXPECT_EQ(Printable("\xe7\xba"), R"(\xe7\xba)") << "cut short";
}

TEST(FormatTable, AlignsByDisplayWidthInAnyLocale) {
  // The test runs in the "C" locale. 红灯 takes four columns, and the combining accent takes none.
  EXPECT_EQ(FormatTable({{"green", "1"}, {"红灯", "2"}, {"cafe\u0301", "3"}, {"黄灯闪", "4"}}),
            "green   1\n"
            "红灯    2\n"
            "cafe\u0301    3\n"
            "黄灯闪  4\n");
}

TEST(FormatChange, IsOneLineWithVariablesInOrderOfName) {
  v1::Change change;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      R"(instance_id: "door-1" revision: 4 change_time { seconds: 61 nanos: 500000000 }
         cause { kind: KIND_EVENT name: "open" sender: "lift" } status: RUN_STATUS_RUNNING
         exited: "closed.locked" exited: "closed" entered: "opening" states: "opening" actions { name: "motor" }
         cancelled_task_ids: 1 started_tasks { id: 2 name: "Move" })",
      &change));
  *change.mutable_variables() = ParseJsonObject(R"({"z": [1.5, null], "a": {"b": "c"}})").value();
  EXPECT_EQ(FormatChange(change),
            "1970-01-01T00:01:01.500Z  door-1  r4  closed.locked -> opening  (event open from lift)"
            "  actions: motor  set: a={b=\"c\"}, z=[1.5, null]  cancelled: #1  started: Move #2\n");
}

}  // namespace
}  // namespace statehive::cli
