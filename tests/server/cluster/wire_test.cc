// What nodes send each other comes out as it went in.
#include "server/cluster/wire.h"

#include <gmock/gmock.h>

#include "server/cluster/frame_pipe.h"

namespace statehive {
namespace {

TEST(Wire, AForwardedShareKeepsItsPlaceInTheWholeBatch) {
  const Filter only_if{.definition = "door", .where = "n > 1"};
  Batch whole{
      {{Command::Kind::kEvent, "a", "open"}, {Command::Kind::kClaim, "b", "worker", Value(), 7}},
      BatchId{"client", 5, 3}};
  whole.only_if = &only_if;
  const std::vector<RoutedCommand> routed = {{.index = 1}};
  ByteWriter out;
  WriteShare(out, {.batch = &whole, .routed = routed, .fingerprint = 99, .routes_version = 12});

  Batch share;
  Filter filter;
  ByteReader in(out.view());
  EXPECT_EQ(ReadShare(in, share, filter), 12);
  ASSERT_TRUE(in.ok() && in.empty());
  ASSERT_EQ(share.commands.size(), 1);
  EXPECT_EQ(share.commands[0].id, "b");
  EXPECT_EQ(share.commands[0].number, 7);
  EXPECT_EQ(share.IndexInWhole(0), 1);
  EXPECT_EQ(share.origin->fingerprint, 99);
  EXPECT_EQ(share.id->answered_through, 3);
  EXPECT_EQ(share.only_if->where, "n > 1");

  for (size_t size = 0; size < out.size(); ++size) {
    Batch cut;
    ByteReader short_of_bytes(out.view().substr(0, size));
    ReadShare(short_of_bytes, cut, filter);
    EXPECT_FALSE(short_of_bytes.ok()) << size;
  }
}

TEST(Wire, AMessageForAShardThatDoesNotExistIsRefused) {
  MessageBatch sent;
  sent.envelopes.push_back({{1, ShardOfHash(HashId("to"), 64)},
                            4,
                            "sender",
                            {Value::String("to"), Value::String("ping")}});
  ByteWriter out;
  WriteMessages(out, sent);
  ByteReader in(out.view());
  EXPECT_EQ(ReadMessages(in, 64).envelopes.at(0).sender, "sender");
  EXPECT_TRUE(in.ok());
  ReadMessages(in = ByteReader(out.view()), 1);
  EXPECT_FALSE(in.ok());
}

TEST(FramePipe, FramesArriveWholeHoweverTheirBytesAreCut) {
  const std::vector<std::string> frames = {"first", std::string(70'000, 'x'), "last"};
  FramePipe pipe;
  for (const std::string& frame : frames) pipe.Send(frame);
  std::string bytes;
  pipe.WriteAll([&](const std::string& message) {
    bytes += message;
    return !bytes.ends_with("last");
  });
  for (const size_t piece : {1, 7, 100'000}) {
    size_t at = 0;
    std::vector<std::string> received;
    const auto read = [&](std::string& message) {
      if (at >= bytes.size()) return false;
      message = bytes.substr(std::exchange(at, at + piece), piece);
      return true;
    };
    FramePipe::ReadAll(read, [&](absl::string_view frame) { received.emplace_back(frame); });
    EXPECT_EQ(received, frames) << piece;
  }
}

}  // namespace
}  // namespace statehive
