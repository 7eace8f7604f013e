// The engine's own containers and codecs, each checked against a plain one.
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "engine/instances/id_index.h"
#include "engine/instances/stats.h"
#include "engine/time/timer_wheel.h"
#include "engine/value/bytes.h"
#include "server/hive/options.h"

namespace statehive {
namespace {

// Small numbers as often as large ones.
uint64_t OfAnyWidth(std::mt19937_64& random, int most_bits) {
  const uint64_t bits = random();
  return bits >> (63 - random() % most_bits);
}

TEST(TimerWheelTest, GivesAlarmsAsASortedSetWould) {
  for (int seed = 0; seed < 40; ++seed) {
    std::mt19937_64 random(seed);
    TimerWheel wheel;
    std::multiset<TimerWheel::Alarm> model;
    Micros now = seed % 2 == 0 ? 0 : 1'800'000'000 * kSecond;
    for (int step = 0; step < 2000; ++step) {
      const auto span = static_cast<Micros>(OfAnyWidth(random, 8 + seed));
      if (random() % 4 > 0) {
        const Micros time = random() % 8 > 0 ? now + span : std::max<Micros>(now - span, 0);
        wheel.Add(*model.insert({time, random() % 3}));
        continue;
      }
      for (now += span; const auto alarm = wheel.PopDue(now); model.erase(model.begin())) {
        ASSERT_TRUE(*alarm == *model.begin() && alarm->time <= now) << seed;
      }
      ASSERT_EQ(wheel.size(), model.size());
      const Micros earliest = model.empty() ? kNever : model.begin()->time;
      ASSERT_GT(earliest, now);
      ASSERT_LE(wheel.Earliest(), earliest);
    }
  }
}

TEST(IdIndexTest, FindsWhatAMapWouldDespiteCollisions) {
  std::mt19937_64 random(1);
  IdIndex index;
  std::set<uint32_t> model;
  // Three rows share each hash, and their homes crowd both ends of the table.
  const auto hash_of = [](uint32_t row) {
    return (uint64_t{row} / 3 * 2 - 100) << RowHandle::kBits;
  };
  for (int step = 0; step < 50'000; ++step) {
    const auto row = static_cast<uint32_t>(random() % (step / 100 + 1));
    const bool found = index.Find(hash_of(row), [&](RowHandle other) { return other.row == row; });
    ASSERT_EQ(found, model.contains(row));
    if (model.insert(row).second) {
      index.Insert(hash_of(row), {7, row});
    } else {
      index.Erase(hash_of(row), {7, row});
      model.erase(row);
    }
    ASSERT_EQ(index.size(), model.size());
  }
}

TEST(IdIndexTest, TheHashIsTheOneThatStoresWereWrittenWith) {
  EXPECT_EQ(HashId(""), 0x2d06800538d394c2);
  EXPECT_EQ(ShardOfHash(HashId(""), 64), 0x38 / 4);
}

TEST(BytesTest, WhatIsWrittenReadsBackAndAnyPrefixIsRejected) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const uint64_t number = OfAnyWidth(random, 64);
    const uint64_t base = round % 2 == 0 ? random() : number ^ OfAnyWidth(random, 64);
    const std::string text(OfAnyWidth(random, 15), 'x');
    ByteWriter out;
    out.Varint(number);
    const size_t begin = out.BeginSized();
    out.Raw(text);
    out.EndSized(begin);
    out.Word(number);
    out.Keep(PutPacked(out.Room(kMaxPackedBytes), number, base));
    const auto reads_back = [&](ByteReader in) {
      return in.Varint() == number && in.Text() == text && in.Word() == number &&
             in.Packed(base) == number && in.ok() && in.empty();
    };
    ASSERT_TRUE(reads_back(ByteReader(out.view())));
    ASSERT_FALSE(reads_back(ByteReader(out.view().substr(0, random() % out.size()))));
  }
}

template <typename Histogram>
void ExpectBucketsOfASearch() {
  std::vector<Micros> durations = {0, INT64_MAX};
  for (const Micros bound : Histogram::kBounds) {
    durations.insert(durations.end(), {bound - 1, bound, bound + 1});
  }
  for (int bit = 0; bit < 63; ++bit) durations.push_back(Micros{1} << bit);
  for (const Micros duration : durations) {
    Histogram one;
    one.Add(duration);
    Histogram two = one;
    two.Merge(one);
    const auto& bounds = Histogram::kBounds;
    EXPECT_EQ(two.counts[std::ranges::lower_bound(bounds, duration) - bounds.begin()], 2);
    EXPECT_EQ(two.sum, 2 * static_cast<double>(duration));
  }
}

TEST(HistogramTest, ADurationFallsInTheFirstBucketThatHoldsIt) {
  ExpectBucketsOfASearch<LatencyHistogram>();
  ExpectBucketsOfASearch<StateHistogram>();
}

TEST(RetentionTest, IsAnAgeASizeOrBoth) {
  EXPECT_EQ(ParseRetention("2m").value().age, 120 * kSecond);
  EXPECT_EQ(ParseRetention("2m").value().bytes, UINT64_MAX);
  EXPECT_EQ(ParseRetention("24h,1.5KiB").value().bytes, 1536);
  for (const char* text : {"", "100", "0s", "1GiB,", "-1MB", "nanb", "soon"}) {
    EXPECT_FALSE(ParseRetention(text).ok()) << text;
  }
}

}  // namespace
}  // namespace statehive
