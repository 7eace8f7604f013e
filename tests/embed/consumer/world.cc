// Uses the World from C++, with a node of its own.
#include "engine/world/world.h"

#include <iostream>

namespace {

class Always : public statehive::ConditionNode {
 public:
  explicit Always(statehive::NodeSetup&) {}
  bool Test(const statehive::NodeContext&) const override { return true; }
};

}  // namespace

int main() {
  statehive::WorldOptions options;
  options.nodes.Add<Always>("Always");
  statehive::World world(options);
  const char* door = "{initial: a, states: {a: {after: {1s: {guard: Always, target: b}}}, b: {}}}";
  if (!world.Load("door", {.files = {{"door.yaml", door}}}).ok()) return 1;
  world.Apply({.kind = statehive::Command::Kind::kCreate, .id = "door-1", .name = "door"});
  if (!world.Advance(statehive::kSecond).ok()) return 1;
  const auto instance = world.Look("door-1");
  std::cout << instance->definition->layout().paths[instance->row.view().ActiveLeaves()[0]] << "\n";
}
