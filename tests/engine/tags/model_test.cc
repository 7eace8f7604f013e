// Random adds, removes, expiries and restarts, beside a model made of plain sets.

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "proto/mapping/responses.h"
#include "server/hive/supervisor.h"
#include "server/query/queries.h"
#include "server/store/memory_store.h"
#include "tests/support/sources.h"

namespace statehive {
namespace {

constexpr absl::string_view kModelled = R"(
    id: npc
    context: {drained: 0, wettings: 0, dryings: 0}
    initial: land
    states:
      land: {on: {flip: water}}
      water: {tags: [Wet], on: {flip: land}}
    tagRules:
      Poison: {duration: 5s, maxStacks: 3, blockedBy: [Immune]}
      Immune: {duration: 2s, removes: [Poison]}
      Wet: {duration: 3s, onAdd: wettings++, onRemove: dryings++}
    systems:
      - {with: Poison, without: Wet, every: 2s, do: drained += stacks('Poison')}
)";
const std::map<std::string, int> kSecondsOfTag = {{"Poison", 5}, {"Immune", 2}, {"Wet", 3}};

// Time is in whole seconds.
struct ModelNpc {
  std::set<std::string> Held() const {
    std::set<std::string> held;
    for (const auto& [tag, end] : ends) held.insert(tag);
    if (in_water) held.insert("Wet");
    return held;
  }
  void Add(const std::string& tag, int now) {
    if (tag == "Poison" && ends.contains("Immune")) return;
    if (tag == "Poison") poison_stacks = ends.contains(tag) ? std::min(poison_stacks + 1, 3) : 1;
    if (tag == "Immune") ends.erase("Poison");
    ends[tag] = now + kSecondsOfTag.at(tag);
  }
  void PassSecond(int now) {
    if (draining_since >= 0 && (now - draining_since) % 2 == 0) drained += poison_stacks;
    std::erase_if(ends, [&](const auto& entry) { return entry.second == now; });
    Settle(now);
  }
  void Settle(int now) {
    const bool wet = Held().contains("Wet");
    if (wet != (wettings > dryings)) ++(wet ? wettings : dryings);
    const bool draining = ends.contains("Poison") && !wet;
    if (draining != (draining_since >= 0)) draining_since = draining ? now : -1;
  }

  std::map<std::string, int> ends;  // Of the tags that were added.
  bool in_water = false;
  int poison_stacks = 0;
  int draining_since = -1;
  int drained = 0;
  int wettings = 0;
  int dryings = 0;
};

class KeptStore : public MemoryStore {
  bool outlives_process() const override { return true; }
};

class ModelRun {
 public:
  ModelRun(int seed, int threads) : random_(seed), threads_(threads) {
    Reopen();
    EXPECT_TRUE(supervisor_->hive()->definitions().Put("", Yaml(kModelled), false).ok());
    for (int number = 0; number < 8; ++number) {
      const std::string& id = npcs_.try_emplace(absl::StrCat("npc-", number)).first->first;
      Apply({.kind = Command::Kind::kCreate, .id = id, .name = "npc"});
    }
  }

  void DoSomething() {
    auto& [id, npc] = *std::next(npcs_.begin(), Below(npcs_.size()));
    const std::string& tag = std::next(kSecondsOfTag.begin(), Below(3))->first;
    const Value names = Value::Array({Value::String(tag)});
    const int deed = Below(40);
    if (deed < 22) {
      Apply({.kind = Command::Kind::kTags, .id = id, .data = Value::Array({names, Value()})});
      npc.Add(tag, now_);
    } else if (deed < 27) {
      Apply({.kind = Command::Kind::kTags, .id = id, .data = Value::Array({Value(), names})});
      npc.ends.erase(tag);
    } else if (deed < 31) {
      Apply({.kind = Command::Kind::kEvent, .id = id, .name = "flip"});
      npc.in_water = !npc.in_water;
    } else if (deed < 32) {
      Apply({.kind = Command::Kind::kControl,
             .id = id,
             .number = static_cast<int>(Control::kRestart)});
      npc = {};
    } else if (deed < 33) {
      Reopen();
    } else {
      EXPECT_TRUE(supervisor_->hive()->AdvanceClock(kSecond, [] { return false; }).ok());
      ++now_;
      for (auto& [other_id, other] : npcs_) other.PassSecond(now_);
    }
    npc.Settle(now_);
  }

  void Compare() {
    const auto page = ListInstances(*supervisor_->hive(), {}, 100, "");
    ASSERT_EQ(page->instances.size(), npcs_.size());
    int64_t poisoned_and_dry = 0;
    for (const InstanceSnapshot& snapshot : page->instances) {
      v1::Instance instance;
      FillInstance(snapshot.view(), instance);
      const ModelNpc& npc = npcs_.at(snapshot.id);
      ASSERT_EQ(std::set(instance.tags().begin(), instance.tags().end()), npc.Held());
      for (const auto& [tag, end] : npc.ends) {
        ASSERT_EQ(instance.tag_details().at(tag).expire_time().seconds(), end);
        ASSERT_EQ(instance.tag_details().at(tag).stacks(), tag == "Poison" ? npc.poison_stacks : 1);
      }
      const auto& variables = instance.variables().fields();
      ASSERT_EQ(variables.at("drained").number_value(), npc.drained);
      ASSERT_EQ(variables.at("wettings").number_value(), npc.wettings);
      ASSERT_EQ(variables.at("dryings").number_value(), npc.dryings);
      poisoned_and_dry += npc.draining_since >= 0 ? 1 : 0;
    }
    const Filter filter = {.with_tags = {"Poison"}, .without_tags = {"Wet"}};
    ASSERT_EQ(CountInstances(*supervisor_->hive(), filter)->total, poisoned_and_dry);
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }

  // The retention is so short that some of what comes back is from checkpoints.
  void Reopen() {
    supervisor_.reset();
    HiveOptions options;
    options.threads = threads_;
    options.shards = 4;
    options.manual_clock = true;
    options.retention = {.bytes = 2000};
    supervisor_ = *Supervisor::Open(store_, options);
  }

  void Apply(Command command) {
    Submission batch;
    batch.commands.push_back(std::move(command));
    supervisor_->hive()->Apply(batch);
    EXPECT_EQ(batch.results[0].status(), absl::OkStatus());
  }

  std::mt19937 random_;
  int threads_;
  std::shared_ptr<Store> store_ = std::make_shared<KeptStore>();
  std::unique_ptr<Supervisor> supervisor_;
  std::map<std::string, ModelNpc> npcs_;
  int now_ = 0;
};

TEST(TagModel, AgreesWithPlainSetsOnOneAndFourThreads) {
  for (int seed = 0; seed < 12; ++seed) {
    for (const int threads : {1, 4}) {
      ModelRun run(seed, threads);
      for (int step = 0; step < 300; ++step) {
        SCOPED_TRACE(absl::StrCat("seed ", seed, ", ", threads, " threads, step ", step));
        run.DoSomething();
        ASSERT_NO_FATAL_FAILURE(run.Compare());
      }
    }
  }
}

}  // namespace
}  // namespace statehive
