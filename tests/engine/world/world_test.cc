// A World on its own, as a program that embeds the engine uses it.
#include "engine/world/world.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr absl::string_view kBell = R"yaml(
id: bell
initial: quiet
states:
  quiet: {on: {press: {target: ringing, do: "send('other', 'press')"}}}
  ringing: {after: {2s: quiet}}
)yaml";

class WorldTest : public testing::Test {
 protected:
  WorldTest() { Load(kBell).value(); }

  absl::StatusOr<PutResult> Load(absl::string_view yaml) {
    return world_.Load("", {{{"bell.yaml", std::string(yaml)}}});
  }
  Result Create(absl::string_view id) { return world_.Apply({Command::Kind::kCreate, id, "bell"}); }
  // Such as "front ringing at 0".
  std::vector<std::string> Drain() {
    std::vector<std::string> changes;
    world_.DrainChanges([&](const StoredChange& change) {
      change.after().row.ForEachActiveLeaf([&](int leaf) {
        changes.push_back(absl::StrCat(change.id, " ", change.definition->layout().paths[leaf],
                                       " at ", change.time / kSecond));
      });
    });
    return changes;
  }

  World world_{{.shards = 4}};
};

TEST_F(WorldTest, ACommandDeliversItsMessagesAndTimeFiresTimers) {
  Create("front");
  Create("other");
  EXPECT_THAT(Drain(), ElementsAre("front quiet at 0", "other quiet at 0"));
  ASSERT_EQ(world_.Advance(kSecond), absl::OkStatus());
  EXPECT_EQ(world_.Apply({Command::Kind::kEvent, "front", "press"}).outcome, Outcome::kApplied);
  EXPECT_THAT(Drain(), ElementsAre("front ringing at 1", "other ringing at 1"));
  ASSERT_EQ(world_.Advance(10 * kSecond), absl::OkStatus());
  EXPECT_THAT(Drain(), testing::UnorderedElementsAre("front quiet at 3", "other quiet at 3"));
  EXPECT_THAT(Drain(), IsEmpty());
  EXPECT_EQ(world_.clock().Now(), 11 * kSecond);
}

TEST_F(WorldTest, ATableKnowsWhatWasPublishedWhicheverWordsTicksChange) {
  Load("{id: bell, context: {note: first}, initial: quiet, states: {quiet: {}}}").value();
  std::vector<RowRef> refs;
  std::vector<OwnedRow> published;
  for (int number = 0; number < 40; ++number) {
    const std::string id = absl::StrCat("bell-", number);
    Create(id);
    refs.push_back(*world_.partition().Open(HashId(id), id));
    published.emplace_back(refs.back().row());
  }
  const Layout& layout = refs[0].row().layout();
  const auto words_of = [&](RowView row) {
    return absl::MakeConstSpan(row.words(), layout.row_words);
  };
  // Each round reaches one word further toward the start of the row.
  for (int word = layout.values_word; word > 0; --word) {
    for (const RowRef& ref : refs) {
      const OwnedRow before(ref.row());
      ref.row().values()[1] = Value::String(absl::StrCat("a text on the heap, ", word));
      if (word < layout.values_word) ref.row().words()[word] ^= 1;
      ref.table->MarkUnpublished(ref.handle.row, before.view());
    }
    for (size_t at = 0; at < refs.size(); ++at) {
      EXPECT_EQ(words_of(refs[at].table->LastPublished(refs[at].handle.row, refs[at].row())),
                words_of(published[at].view()));
    }
  }
}

TEST_F(WorldTest, OnlyNewContentMakesANewVersion) {
  EXPECT_EQ(Load(kBell)->definition->version, 1);
  EXPECT_EQ(Load(absl::StrCat(kBell, "  broken: {}\n"))->definition->version, 2);
  EXPECT_FALSE(Load("{initial: nowhere, states: {a: {}}}").ok());
  Create("front");
  EXPECT_EQ(world_.Look("front")->definition->version, 2);
  EXPECT_FALSE(world_.Look("back").has_value());
}

TEST_F(WorldTest, EachCommandOfABatchHasItsOwnResultAndARetryChangesNothing) {
  Batch batch{{{Command::Kind::kCreate, "front", "bell"}, {Command::Kind::kEvent, "back", "press"}},
              BatchId{"game", 1}};
  BatchResults results;
  for (const bool is_retry : {false, true}) {
    world_.Apply(batch, results);
    EXPECT_EQ(results[0].status(), absl::OkStatus());
    EXPECT_EQ(results[0].duplicate, is_retry);
    EXPECT_TRUE(absl::IsNotFound(results[1].status()));
    EXPECT_EQ(Drain().size(), is_retry ? 0 : 1);
  }
  batch.commands.resize(kMaxBatchCommands + 1);
  world_.Apply(batch, results);
  EXPECT_TRUE(absl::IsInvalidArgument(results.refusal()));
}

TEST_F(WorldTest, ItStartsNoThread) {
  Create("front");
  ASSERT_EQ(world_.Advance(kSecond), absl::OkStatus());
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")), 1);
}

}  // namespace
}  // namespace statehive
