#include "engine/formats/document/document.h"

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// The document as JSON, or the error's message.
std::string DocumentAsJson(const absl::StatusOr<DocumentNode>& document) {
  if (!document.ok()) return std::string(document.status().message());
  const absl::StatusOr<Value> value = document->ToValue();
  return value.ok() ? ToJson(*value) : std::string(value.status().message());
}
std::string YamlOutcome(absl::string_view yaml) { return DocumentAsJson(ReadYaml("f.yaml", yaml)); }
std::string JsonOutcome(absl::string_view json) { return DocumentAsJson(ReadJson("f.json", json)); }

std::string KeyAndValuePlaces(const DocumentNode& node) {
  return absl::StrCat(node.key_line, ":", node.key_column, " ", node.line, ":", node.column);
}

TEST(Document, KeysAndValuesKnowWhereTheyStand) {
  const DocumentNode yaml = ReadYaml("f", "id: a\nstates:\n  é: [1]\n").value();
  EXPECT_EQ(KeyAndValuePlaces(*yaml.Find("states")), "2:1 3:3");
  EXPECT_EQ(KeyAndValuePlaces(*yaml.Find("states")->Find("é")), "3:3 3:6");
  const DocumentNode json = ReadJson("f", "{\"id\": 12,\r\n\t\"é\" : [ true]}").value();
  EXPECT_EQ(KeyAndValuePlaces(*json.Find("id")), "1:2 1:8");
  EXPECT_EQ(KeyAndValuePlaces(*json.Find("é")), "2:2 2:8");
  EXPECT_EQ(json.Find("é")->children[0].column, 10);
  EXPECT_EQ(json.Find("missing"), nullptr);
}

TEST(Document, PlainScalarsAreTypedAsInYaml12) {
  EXPECT_EQ(YamlOutcome("[~, Null, TRUE, false, -1.5e1, 0x1f, 0o7, 010, .5]"),
            "[null,null,true,false,-15,31,7,10,0.5]");
  EXPECT_EQ(YamlOutcome("[on, no, '1', 5s, 0b1, Infinity, 1_0, 1.2.3, '']"),
            R"(["on","no","1","5s","0b1","Infinity","1_0","1.2.3",""])");
  EXPECT_EQ(ReadYaml("f", "-.inf")->ToValue()->number(), -HUGE_VAL);
  EXPECT_EQ(ReadYaml("f", "0x10")->text, "0x10");
  EXPECT_EQ(JsonOutcome(R"(["1", 1, "null", null])"), R"(["1",1,"null",null])");
}

TEST(Document, FilesReadTheSameHoweverTheyWereSaved) {
  const std::string expected = R"({"a":"😀"})";
  EXPECT_EQ(YamlOutcome("\xef\xbb\xbf---\r\na: 😀\r\n"), expected);
  const std::u16string utf16 = u"\ufeffa: 😀\n";
  EXPECT_EQ(YamlOutcome({reinterpret_cast<const char*>(utf16.data()), utf16.size() * 2}), expected);
  EXPECT_EQ(JsonOutcome("\xef\xbb\xbf{\r\n\t\"a\":\t\"\\ud83d\\ude00\"}"), expected);
  EXPECT_THAT(JsonOutcome("\xff\xfe{"), HasSubstr("save JSON as UTF-8"));
  EXPECT_THAT(YamlOutcome("a: 1\nb: caf\xe9 x\n"),
              AllOf(StartsWith("f.yaml:2:"), HasSubstr("UTF-8")));
}

TEST(Document, AnEmptyFileIsCalledEmpty) {
  for (const char* yaml : {"", "# nothing\n", "---\n"})
    EXPECT_EQ(YamlOutcome(yaml), "f.yaml:1:1: the file is empty");
  EXPECT_EQ(JsonOutcome(" \n"), "f.json:1:1: the file is empty");
}

TEST(Document, AliasesCopyAndMergesFillIn) {
  EXPECT_EQ(YamlOutcome("[&a {x: 1, y: 1}, &b {y: 2, z: 2}, *a, {<<: [*a, *b], x: 3}]"),
            R"([{"x":1,"y":1},{"y":2,"z":2},{"x":1,"y":1},{"y":1,"z":2,"x":3}])");
  EXPECT_THAT(YamlOutcome("<<: 1"), HasSubstr("takes a map"));
}

TEST(Document, TextThatYamlWouldMisreadIsRefusedWithAHintToQuote) {
  for (const char* yaml : {"if: !a && b", "if: !ready", "if: ! a", "if: !(a || b)", "if: !!a",
                           "on: *all", "on: *", "if: a ? b : c", "do: {{a}: 1}", "a: &a [*a]"}) {
    EXPECT_THAT(YamlOutcome(yaml), AllOf(StartsWith("f.yaml:1:"), HasSubstr("in quotes"))) << yaml;
  }
}

TEST(Document, AmbiguousAndMalformedFilesAreRefused) {
  EXPECT_THAT(YamlOutcome("a: 1\n'a': 2"),
              StartsWith(R"(f.yaml:2:1: duplicate key "a", first given on line 1)"));
  EXPECT_THAT(JsonOutcome(R"({"a": 1, "a": 2})"), StartsWith("f.json:1:10: duplicate key"));
  EXPECT_THAT(YamlOutcome("a: 1\n---\nb: 2"), StartsWith("f.yaml:2:1: a second document"));
  EXPECT_THAT(YamlOutcome("a: 'open\nb: 1\n"), HasSubstr("starts on line 1"));
  EXPECT_THAT(YamlOutcome("a:\n\tb: 1"), HasSubstr("indent with spaces"));
  EXPECT_THAT(JsonOutcome("{\"a\": 1\n \"b\": 2}"), StartsWith("f.json:2:2: missing a comma"));
}

TEST(Document, SizeAndNestingAreCapped) {
  for (const auto read : {ReadYaml, ReadJson}) {
    EXPECT_TRUE(read("f", std::string(200, '[') + std::string(200, ']')).ok());
    EXPECT_THAT(DocumentAsJson(read("f", std::string(1'000'000, '['))), HasSubstr("200 levels"));
    EXPECT_THAT(DocumentAsJson(read("f", std::string(5'000'000, ' '))), HasSubstr("4 MB"));
  }
  EXPECT_THAT(YamlOutcome(std::string(25, '[') + std::string(25, ']')), HasSubstr("24 levels"));
}

TEST(Document, AliasesCannotGetAroundTheCaps) {
  std::string wide = "- &a0 x\n";
  std::string deep = wide;
  for (int i = 0; i < 300; ++i) {
    absl::StrAppend(&wide, "- &a", i + 1, " [*a", i, ", *a", i, "]\n");
    absl::StrAppend(&deep, "- &a", i + 1, " [*a", i, "]\n");
  }
  EXPECT_THAT(YamlOutcome(wide), HasSubstr("aliases expand past the limit"));
  EXPECT_THAT(YamlOutcome(deep), HasSubstr("200 levels"));
}

}  // namespace
}  // namespace statehive
