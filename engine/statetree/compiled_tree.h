// The state tree engine's own view of a Tree, with lookup tables that make steps quick.
#ifndef STATEHIVE_ENGINE_STATETREE_COMPILED_TREE_H_
#define STATEHIVE_ENGINE_STATETREE_COMPILED_TREE_H_

#include <vector>

#include "engine/statetree/tree.h"

namespace statehive {

struct CompiledTree : Tree {
  // By state: a bit for each priority among its transitions and those of its ancestors.
  std::vector<uint8_t> priorities;
  std::vector<const Transition*> transition_of_timer;
  std::vector<const TaskUse*> use_of_task;
};

Outline DescribeTree(const Tree& tree, const MachineParts& parts);
Outcome RunTreeStep(const CompiledTree& tree, const Input& input, StepContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATETREE_COMPILED_TREE_H_
