// Charts from outside the project, which are in ../shared/cases beside the checkout.
#include <filesystem>
#include <fstream>

#include "engine/formats/gather.h"
#include "engine/value/json.h"
#include "os/files.h"
#include "server/store/rocksdb/rocksdb_store.h"
#include "tests/engine/scxml/charts.h"
#include "tests/server/store/temp_folder.h"
#include "tests/support/served_world.h"

namespace statehive {
namespace {

class ScxmlReference : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(cases_)) GTEST_SKIP() << "There is no ../shared/cases.";
  }

  DefinitionSource Case(absl::string_view name) const {
    const std::string path = absl::StrCat(cases_, name);
    DefinitionSource source{{{path, ReadFile(path).value()}}};
    GatherFiles(source, [](const std::string& named) { return ReadFile(named); });
    return source;
  }

  const std::string cases_ =
      std::filesystem::path(STATEHIVE_SOURCE_DIR).parent_path() / "shared/cases/";
};

// Returns the end state of an instance whose runtime is closed and reopened from disk after its
// creation, and after each time that its timers fire.
std::string EndStateWithRestarts(const DefinitionSource& source, const std::string& folder) {
  const auto open = [&] { return ServedWorld(OpenRocksDbStore(folder).value(), {.shards = 1}); };
  {
    ServedWorld world = open();
    world.Put(source);
    world.Create(LoadDefinition(source, {}).value().name, "case");
  }
  while (true) {
    ServedWorld world = open();
    const Report report = world.Get("case");
    if (report.instance().timers().empty()) return report.states();
    const auto& due = report.instance().timers(0).due_time();
    world.Advance(absl::StrCat(due.seconds() * kSecond + due.nanos() / 1000 - world.now(), "us"));
  }
}

TEST_F(ScxmlReference, W3cCasesPassWhenRebuiltFromRocksDbAfterEveryStep) {
  std::ifstream lines(cases_ + "w3c/cases.jsonl");
  int count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    const std::string file(ParseJson(line).value().Find("file")->string());
    const TempFolder folder;
    EXPECT_EQ(EndStateWithRestarts(Case("w3c/" + file), folder / "store"), "pass") << file;
  }
  EXPECT_GT(count, 0);
}

TEST_F(ScxmlReference, ChartsFromEditorsRun) {
  for (const char* name :
       {"qt-examples/trafficlight-common", "qt-examples/invoke", "qt-examples/ftpclient",
        "zhornyak/morseEcma", "zhornyak/morseNull", "zhornyak/machine_dining_philosphers.flat"}) {
    const DefinitionSource source = Case(absl::StrCat("real/scxml/", name, ".scxml"));
    EXPECT_EQ(LoadWarnings(source), "") << name;
    EXPECT_EQ(Scenario(source).Do("advance 20s").status(), "running") << name;
  }
}

TEST_F(ScxmlReference, WhatAChartLacksIsNamed) {
  EXPECT_THAT(LoadErrors(Case("real/scxml/qt-examples/mediaplayer.scxml")), HasSubstr("cplusplus"));
  EXPECT_THAT(LoadErrors(Case("real/scxml/qt-examples/sudoku.scxml")), HasSubstr("sudoku.js"));
  EXPECT_THAT(LoadWarnings(Case("real/scxml/zhornyak/StopWatch.scxml")),
              HasSubstr("a function is not a value"));
}

}  // namespace
}  // namespace statehive
