// Short ways to write a behavior tree in a test.
#ifndef STATEHIVE_TESTS_ENGINE_BEHAVIOR_TREES_H_
#define STATEHIVE_TESTS_ENGINE_BEHAVIOR_TREES_H_

#include <gmock/gmock.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/support/scenario.h"
#include "tests/support/test_world.h"

namespace statehive {

using testing::HasSubstr;

// What goes inside <root>, in a file called test.xml.
inline DefinitionSource XmlRoot(absl::string_view content) {
  return {{{"test.xml", absl::StrCat("<root BTCPP_format='4'>", content, "</root>")}}};
}

// The one node of the main tree, and any other trees.
inline DefinitionSource Xml(absl::string_view node, absl::string_view others = "") {
  return XmlRoot(absl::StrCat("<BehaviorTree ID='Main'>", node, "</BehaviorTree>", others));
}

// A tree that has had its first tick.
class RunningTree : public Scenario {
 public:
  explicit RunningTree(const DefinitionSource& source, const std::string& variables = "")
      : Scenario(source, {.variables = variables}) {
    Do("tick");
  }
  explicit RunningTree(absl::string_view node, const std::string& variables = "")
      : RunningTree(Xml(node), variables) {}

  // Each of these is followed by a tick.
  Scenario& Succeed(absl::string_view task, absl::string_view output = "") {
    return Do(absl::StrCat("complete ", task, " success ", output)).Do("tick");
  }
  Scenario& Fail(absl::string_view task) {
    return Do(absl::StrCat("complete ", task, " failure")).Do("tick");
  }
  Scenario& Set(absl::string_view json) { return Do(absl::StrCat("set ", json)).Do("tick"); }

  std::string input() const { return StructAsJson(instance().tasks(0).input()); }
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_ENGINE_BEHAVIOR_TREES_H_
