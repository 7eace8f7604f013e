#include "tests/engine/scxml/charts.h"

namespace statehive {
namespace {

std::string StatesOfFile(const std::string& path, const std::string& bytes) {
  return Scenario(DefinitionSource{{{path, bytes}}}).states();
}

TEST(ScxmlLoading, PrefixesAreResolvedAndOtherNamespacesIgnored) {
  EXPECT_EQ(
      StatesOfFile(
          "saved.xml",
          R"(<s:scxml xmlns:s="http://www.w3.org/2005/07/scxml" xmlns:qt="urn:editor" qt:v="1">
    <qt:state id="layout"/><s:state id="real"><info xmlns="urn:editor"><state id="no"/></info></s:state></s:scxml>)"),
      "real");
}

TEST(ScxmlLoading, TheEncodingComesFromTheMarkOrTheDeclaration) {
  EXPECT_EQ(StatesOfFile("a.scxml", "\xEF\xBB\xBF" + ScxmlText("<state id='红'/>")), "红");
  EXPECT_EQ(StatesOfFile("a.scxml", "<?xml version='1.0' encoding='windows-1252'?>" +
                                        ScxmlText("<state id='\x80\xE9'/>")),
            "€é");
  std::string utf16 = "\xFF\xFE";
  for (const char byte : ScxmlText("<state id='wide'/>")) utf16 += {byte, '\0'};
  EXPECT_EQ(StatesOfFile("a.scxml", utf16), "wide");
  EXPECT_THAT(LoadErrors(Scxml("\n<state id='\xE9'/>")), HasSubstr(R"(line 2 is not in "UTF-8")"));
}

TEST(ScxmlLoading, ErrorsSayWhereAndWhat) {
  EXPECT_EQ(LoadErrors(Scxml("\n<state id='open'>\n  <transition target='opne'/></state>")),
            R"(test.scxml:3:3: no state has the id "opne"; did you mean "open"?)");
  const std::pair<const char*, const char*> faults[] = {
      {"<state id='a'>", "not well-formed"},
      {"<state id='a'/><state id='a'/>", "already a state"},
      {"<state><onentry><rase event='x'/></onentry></state>", R"(did you mean "raise"?)"},
      {"<state initial='b'><state id='a'/></state><state id='b'/>", "is not inside"},
      {"<state id='a'><transition target='a b'/></state><state id='b'/>",
       "cannot be active together"},
      {"<state initial='h'><history id='h'/><state id='a'/></state>", "needs a <transition>"},
      {"<state><onentry><send event='a' eventexpr='b'/></onentry></state>", "not both"},
      {"<state><onentry><send event='a' delay='soon'/></onentry></state>", "not a duration"},
      {"<script src='absent.js'/>", R"(no file "absent.js")"},
      {"<state><invoke src='file:test.scxml'/></state>", "would invoke itself"},
      {"<state><invoke/></state>", "needs src"},
      {"<state id='&#xD800;'/>", "does not exist"},
  };
  for (const auto& [body, cause] : faults) EXPECT_THAT(LoadErrors(Scxml(body)), HasSubstr(cause));
  EXPECT_THAT(LoadErrors(Scxml("<script>$a/@b</script>", "datamodel='xpath'")),
              HasSubstr(R"("xpath" is not supported)"));
}

TEST(ScxmlLoading, WhatIsOutsideTheSubsetIsNamedWithItsLine) {
  EXPECT_THAT(LoadWarnings(Scxml("<script>\nfunction today() {\n  return new Map()\n}</script>")),
              testing::AllOf(HasSubstr("test.scxml:3:"), HasSubstr("new Map is not supported")));
  EXPECT_THAT(LoadWarnings(Scxml("<state><transition evnt='x' cond='false'/></state>")),
              HasSubstr(R"(did you mean "event"?)"));
}

TEST(ScxmlLoading, DeepNestingIsRefused) {
  std::string body;
  for (int level = 0; level < 50'000; ++level) body += "<if>";
  for (int level = 0; level < 50'000; ++level) body += "</if>";
  EXPECT_THAT(LoadErrors(Scxml(body)), HasSubstr("nested deeper"));
}

TEST(ScxmlLoading, APlainChartsInstanceIsAsSmallAsANativeOne) {
  const auto words = [](const DefinitionSource& source) {
    return LoadDefinition(source, {}).value().machine->layout().row_words;
  };
  EXPECT_EQ(words(Scxml("<state id='a'><transition event='x' target='b'/></state><state id='b'/>")),
            words(Yaml("{initial: a, states: {a: {on: {x: b}}, b: {}}}")));
}

}  // namespace
}  // namespace statehive
