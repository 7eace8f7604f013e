// Charts that are put together from several files, by XInclude and by <state src>.
#include <map>

#include "engine/formats/gather.h"
#include "tests/engine/scxml/charts.h"

namespace statehive {
namespace {

// The chart, and those of `disk` that GatherFiles finds from it.
DefinitionSource Gathered(absl::string_view body, const std::map<std::string, std::string>& disk) {
  DefinitionSource source = Scxml(body, "xmlns:xi='http://www.w3.org/2001/XInclude'");
  GatherFiles(source, [&](const std::string& path) -> absl::StatusOr<std::string> {
    if (!disk.contains(path)) return absl::NotFoundError(path);
    return disk.at(path);
  });
  return source;
}

std::string OvenChart() {
  return ScxmlText(R"(<datamodel><data id='heat' expr='180'/></datamodel><state id='cold'/>
    <state id='baking'><onentry><log label='theirs'/></onentry>
      <transition event='ring' target='baked'/></state><final id='baked'/>)",
                   "initial='baking'");
}

TEST(ScxmlIncludes, AnElementTakesThePlaceOfItsIncludeAndPathsFollowItsFile) {
  const DefinitionSource source =
      Gathered("<xi:include href='parts/first.xml'><xi:fallback/></xi:include><state id='second'/>",
               {{"parts/first.xml",
                 "<state id='first'><onentry><log label='a'/><xi:include href='b.xml'/>"
                 "<log label='c'/></onentry></state>"},
                {"parts/b.xml", "<log label='b'/>"}});
  EXPECT_EQ(LoadWarnings(source), "");
  const Scenario chart(source);
  EXPECT_EQ(chart.states(), "first");
  EXPECT_EQ(Logged(chart), "a b c");
}

TEST(ScxmlIncludes, AWholeChartGivesItsStatesDataAndInitial) {
  for (const char* opening :
       {"<state id='oven' src='oven.scxml'>", "<state id='oven'><xi:include href='oven.scxml'/>"}) {
    const DefinitionSource source = Gathered(
        absl::StrCat(
            opening,
            "<transition event='done.state.oven' target='served'/></state><state id='served'/>"),
        {{"oven.scxml", OvenChart()}});
    EXPECT_EQ(LoadWarnings(source), "");
    Scenario chart(source);
    EXPECT_EQ(chart.states(), "baking");
    EXPECT_EQ(chart.variable("heat"), "180");
    EXPECT_EQ(chart.Do("send ring").states(), "served");
  }
}

TEST(ScxmlIncludes, AFragmentGivesTheContentOfOneStateBeforeTheStatesOwn) {
  Scenario chart(
      Gathered(R"(<state id='s' src='oven.scxml#baking'><onentry><log label='ours'/></onentry>
    <transition event='ring' target='other'/></state><state id='baked'/><state id='other'/>)",
               {{"oven.scxml", OvenChart()}}));
  EXPECT_EQ(Logged(chart), "theirs ours");
  EXPECT_EQ(chart.Do("send ring").states(), "baked");
}

TEST(ScxmlIncludes, TheIncludingStatesOwnInitialWinsWithAWarning) {
  const DefinitionSource source =
      Gathered("<state src='oven.scxml' initial='cold'/>", {{"oven.scxml", OvenChart()}});
  EXPECT_EQ(Scenario(source).states(), "cold");
  EXPECT_THAT(LoadWarnings(source), HasSubstr("oven.scxml:1:1: `initial` is ignored"));
}

TEST(ScxmlIncludes, ValuesAndScriptsCanBeIncluded) {
  const Scenario chart(
      Gathered(R"(<datamodel><data id='x'><xi:include href='x.xml'/></data></datamodel>
    <script>var n = 1 + <xi:include href='n.txt' parse='text'/> * 3</script>
    <state><invoke><content><xi:include href='oven.scxml'/></content></invoke></state>)",
               {{"x.xml", "<state src='x'/>"}, {"n.txt", "2"}, {"oven.scxml", OvenChart()}}));
  EXPECT_EQ(chart.variable("n"), "7");
  EXPECT_THAT(chart.variable("x"), HasSubstr("<state src="));
  EXPECT_EQ(Logged(chart), "theirs");
}

TEST(ScxmlIncludes, WhatCannotBeIncludedIsRefused) {
  const std::map<std::string, std::string> disk = {
      {"oven.scxml", OvenChart()},
      {"loop.xml", "<state><xi:include href='loop.xml'/></state>"},
      {"typo.xml", "<state>\n<onentri/></state>"},
      {"only.xml", "<xi:include href='oven.scxml'/>"},
      {"lua.scxml", ScxmlText("<state/>", "datamodel='lua'")}};
  const std::pair<const char*, const char*> faults[] = {
      {"<xi:include href='gone.xml'><xi:fallback/></xi:include>", R"(no file "gone.xml")"},
      {"<xi:include/>", "needs the path"},
      {"<xi:fallback/>", "cannot stand here"},
      {"<xi:include href='loop.xml'/>", "would include itself"},
      {"<xi:include href='typo.xml'/>", "typo.xml:2:1:"},
      {"<xi:include href='only.xml'/>", "only an XInclude"},
      {"<xi:include href='oven.scxml' xpointer='cold'/>", "not supported"},
      {"<xi:include href='oven.scxml' xml:base='parts/'/>", "not supported"},
      {"<xi:include href='oven.scxml' parse='text'/>", "text can be included only"},
      {"<state src='test.scxml'/>", "would include itself"},
      {"<state src='oven.scxml#warm'/>", R"(no <state> with the id "warm")"},
      {"<state src='typo.xml'/>", "must be <scxml>"},
      {"<state src='lua.scxml'/>", "another datamodel"},
      {"<state src='oven.scxml'/><state src='oven.scxml'/>", "already a state"},
  };
  for (const auto& [body, cause] : faults)
    EXPECT_THAT(LoadErrors(Gathered(body, disk)), HasSubstr(cause)) << body;
}

TEST(ScxmlIncludes, DepthAndSizeAreBounded) {
  // File N includes file N + 1 `uses` times, inside `nesting` states.
  const auto errors = [](int files, int uses, int nesting, size_t padding = 0) {
    std::map<std::string, std::string> disk = {
        {absl::StrCat(files, ".xml"), "<state/>" + std::string(padding, ' ')}};
    for (int file = 0; file < files; ++file) {
      std::string& text = disk[absl::StrCat(file, ".xml")];
      for (int level = 0; level < nesting; ++level) text += "<state>";
      for (int use = 0; use < uses; ++use)
        absl::StrAppend(&text, "<xi:include href='", file + 1, ".xml'/>");
      for (int level = 0; level < nesting; ++level) text += "</state>";
    }
    return LoadErrors(Gathered("<xi:include href='0.xml'/>", disk));
  };
  EXPECT_EQ(errors(7, 1, 1), "");
  EXPECT_THAT(errors(8, 1, 1), HasSubstr("includes are nested deeper"));
  EXPECT_THAT(errors(3, 1, 150), HasSubstr("elements are nested deeper"));
  EXPECT_THAT(errors(7, 50, 1), HasSubstr("the includes pass the limit"));
  EXPECT_THAT(errors(1, 5, 1, 1'000'000), HasSubstr("the includes pass the limit"));
}

TEST(ScxmlIncludes, AStoredVersionKeepsTheLayoutThatItWasStoredWith) {
  const DefinitionSource source =
      Gathered("<state id='oven' src='oven.scxml'/>", {{"oven.scxml", OvenChart()}});
  for (const DefinitionSource& as_put : {source, Scxml("<state id='oven'/>")}) {
    const LoadedDefinition put = LoadDefinition(as_put, {}).value();
    const Layout& layout = put.machine->layout();
    const LoadedDefinition stored = LoadStoredDefinition(source, {}, &layout).value();
    EXPECT_EQ(stored.machine->layout().paths.size(), layout.paths.size());
    EXPECT_EQ(stored.machine->layout().row_words, layout.row_words);
  }
}

}  // namespace
}  // namespace statehive
