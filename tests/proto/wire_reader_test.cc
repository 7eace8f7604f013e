// The server reads requests as protobuf does.
#include <bit>
#include <string>

#include "google/protobuf/descriptor.h"
#include "gtest/gtest.h"
#include "proto/mapping/proto_wire.h"
#include "tests/proto/protobuf_reader.h"
#include "tests/support/dice.h"

namespace statehive {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

// Writes messages as no library would: fields in any order, twice, unknown or of the wrong type.
class OddWriter {
 public:
  explicit OddWriter(int seed) : dice_(seed) {}

  std::string Message(const Descriptor& type, int depth = 0) {
    ByteWriter out;
    for (int left = dice_.Below(depth < 6 ? 7 : 1); left > 0; --left) {
      const FieldDescriptor& field = *type.field(dice_.Below(type.field_count()));
      if (!dice_.OneIn(5)) {
        Known(field, depth, out);
      } else {
        Unknown(dice_.OneIn(2) ? field.number() : 1 + dice_.Below(70), 0, out);
      }
    }
    return out.ToString();
  }

 private:
  static void Key(int number, WireType type, ByteWriter& out) {
    out.Varint(number << 3 | static_cast<int>(type));
  }

  void Known(const FieldDescriptor& field, int depth, ByteWriter& out) {
    if (field.message_type() != nullptr) {
      Key(field.number(), WireType::kBytes, out);
      out.Text(Message(*field.message_type(), depth + 1));
    } else if (field.type() == FieldDescriptor::TYPE_STRING) {
      Key(field.number(), WireType::kBytes, out);
      out.Text(dice_.Pick({"", "a", "b", "ünï"}));
    } else if (field.type() == FieldDescriptor::TYPE_DOUBLE) {
      Key(field.number(), WireType::kFixed64, out);
      out.Word(std::bit_cast<uint64_t>(dice_.Below(9) / 2.0));
    } else {
      Key(field.number(), WireType::kVarint, out);
      out.Varint(dice_.OneIn(8) ? ~uint64_t{0} << dice_.Below(40) : dice_.Below(6));
    }
  }

  void Unknown(int number, int depth, ByteWriter& out) {
    constexpr WireType kTypes[] = {WireType::kVarint, WireType::kFixed64, WireType::kBytes,
                                   WireType::kFixed32, WireType::kGroupStart};
    const WireType type = kTypes[dice_.Below(depth < 3 ? 5 : 4)];
    Key(number, type, out);
    if (type == WireType::kVarint) out.Varint(dice_.Below(300));
    if (type == WireType::kFixed64) out.Raw("12345678");
    if (type == WireType::kFixed32) out.Raw("1234");
    if (type == WireType::kBytes) out.Text("");
    if (type != WireType::kGroupStart) return;
    for (int left = dice_.Below(3); left > 0; --left) Unknown(1 + dice_.Below(9), depth + 1, out);
    Key(number, WireType::kGroupEnd, out);
  }

  Dice dice_;
};

TEST(WireReader, AgreesWithProtobufOnEveryFieldOfOddMessages) {
  for (const RequestReaders& readers : AllRequestReaders()) {
    OddWriter writer(1);
    for (int round = 0; round < 3000; ++round) {
      const std::string bytes = writer.Message(*readers.type);
      google::protobuf::Arena arena;
      Batch batch;
      ASSERT_TRUE(readers.protobufs(bytes, arena, batch));
      ASSERT_EQ(CompareReaders(readers, bytes), "");
    }
  }
}

TEST(WireReader, ReadsHighFieldNumbers) {
  ByteWriter bytes;
  WireWriter out(bytes);
  out.Number(16, 7);
  out.Text(31, "high");
  out.Number(32 + 16, 8);
  std::forward_list<std::string> joined;
  WireReading reading{.joined = joined};
  const WireMessage message(bytes.view(), reading);
  EXPECT_EQ(message.Int64(16), 7);
  EXPECT_EQ(message.Text(31), "high");
}

TEST(WireReader, RefusesGroupsThatAreOpenMismatchedOrTooDeep) {
  const std::string deep = std::string(100'000, '\x7b') + std::string(100'000, '\x7c');
  for (const std::string& bytes :
       {std::string("\x7b"), std::string("\x7b\x74"), std::string("\x7c"), deep}) {
    RequestBytes request{bytes};
    Batch batch;
    EXPECT_TRUE(absl::IsInvalidArgument(ReadCommands(request, batch)));
  }
}

}  // namespace
}  // namespace statehive
