#include "engine/value/json.h"

#include <gmock/gmock.h>

namespace statehive {
namespace {

TEST(Json, TextSurvivesARoundTrip) {
  const std::string json = R"({"b":[1.5,-2,1e+21,5e-324,true,null],"a":"é😀\"\\\n\u0000\u001f"})";
  EXPECT_EQ(ToJson(ParseJson(json).value()), json);
  EXPECT_EQ(ParseJson(R"("\ud83d\ude00")")->string(), "😀");
}

TEST(Json, WhatJsonLacksBecomesNullOrIsLeftOut) {
  Value object = Value::Object();
  object.Set("gone", Value());
  EXPECT_EQ(ToJson(Value::Array({Value(), Value::Number(HUGE_VAL), object})), "[null,null,{}]");
  EXPECT_EQ(ToJson(Value()), "undefined");
}

TEST(Json, BadTextIsRefusedWithItsPlace) {
  EXPECT_EQ(ParseJson("[1,\n x]").status().message(),
            "invalid JSON at line 2, column 2: invalid value");
  for (const char* json :
       {"", "{a: 1}", "[1,]", "1 2", "-", "\"\xff\"", R"("\udc00")", R"("\ud83d")"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ParseJson(json).status())) << json;
  }
  EXPECT_FALSE(ParseJson(absl::string_view("1\0x", 3)).ok());
}

TEST(Json, TheLimitsOfAValueApply) {
  EXPECT_TRUE(ParseJson(std::string(kMaxValueDepth, '[') + std::string(kMaxValueDepth, ']')).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(ParseJson(std::string(kMaxValueDepth + 1, '[')).status()));
  EXPECT_TRUE(
      absl::IsResourceExhausted(ParseJson('"' + std::string(kMaxValueBytes, 'a') + '"').status()));
}

}  // namespace
}  // namespace statehive
