#include "engine/value/value_codec.h"

#include <gmock/gmock.h>

#include <cmath>

#include "absl/strings/escaping.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

std::string Encoded(const Value& value) {
  std::string bytes;
  EncodeValue(value, bytes);
  return bytes;
}

bool Decodes(absl::string_view bytes) {
  Value value;
  return DecodeValue(bytes, value);
}

Value ValueOfEveryType() {
  Value list = ParseJson(R"([null, false, true, 300, -1, 0.5, "é", {"k": []}])").value();
  list.Append(Value());
  return list;
}

TEST(ValueCodec, TheStoredBytesNeverChange) {
  EXPECT_EQ(absl::BytesToHexString(Encoded(ValueOfEveryType())),
            "080901020304ac02050106000000000000e03f0702c3a90901016b080000");
}

TEST(ValueCodec, DecodingTakesOneValueOffTheFront) {
  const std::string bytes = Encoded(ValueOfEveryType()) + "rest";
  absl::string_view in = bytes;
  Value value;
  ASSERT_TRUE(DecodeValue(in, value));
  EXPECT_TRUE(value == ValueOfEveryType());
  EXPECT_EQ(in, "rest");
}

TEST(ValueCodec, NumbersComeBackBitForBit) {
  for (const double number :
       {0.0, -0.0, 0.1, 4294967295.0, -4294967296.0, -HUGE_VAL, std::nan("")}) {
    const std::string bytes = Encoded(Value::Number(number));
    absl::string_view in = bytes;
    Value value;
    ASSERT_TRUE(DecodeValue(in, value));
    EXPECT_EQ(value.bits(), Value::Number(number).bits());
  }
}

TEST(ValueCodec, DamageIsRefused) {
  const std::string bytes = Encoded(ValueOfEveryType());
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(Decodes(bytes.substr(0, size)));
  // An unknown tag, a huge count, a varint past 32 bits, invalid UTF-8 and a repeated key.
  for (const char* hex : {"0a", "08ffffffff0f", "04ffffffff1f", "0701ff", "0902016101016101"}) {
    EXPECT_FALSE(Decodes(absl::HexStringToBytes(hex))) << hex;
  }
}

TEST(ValueCodec, NestingHasAMarginOverTheLimitOfAValue) {
  Value value;
  for (int depth = 0; depth < kMaxValueDepth + 8; ++depth) value = Value::Array({value});
  EXPECT_TRUE(Decodes(Encoded(value)));
  EXPECT_FALSE(Decodes(Encoded(Value::Array({value}))));
}

}  // namespace
}  // namespace statehive
