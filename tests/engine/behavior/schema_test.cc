// tests/e2e/test_schema.py compares the keys and ports of the schema with the loader's.
#include <gmock/gmock.h>

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "engine/behavior/built_in_nodes.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

TEST(Schema, HasExactlyTheBuiltInNodes) {
  std::ostringstream text;
  text << std::ifstream(STATEHIVE_SOURCE_DIR "/schema/definition.schema.json").rdbuf();
  const Value schema = ParseJson(text.str()).value();
  std::vector<std::string> in_schema;
  for (const Value& node :
       schema.Find("definitions")->Find("builtInNode")->Find("anyOf")->items()) {
    in_schema.emplace_back(node.Find("required")->items().front().string());
  }
  std::vector<std::string> built_in;
  for (const auto& [name, type] : BuiltInNodes()) built_in.push_back(name);
  EXPECT_THAT(in_schema, testing::UnorderedElementsAreArray(built_in));
}

}  // namespace
}  // namespace statehive
