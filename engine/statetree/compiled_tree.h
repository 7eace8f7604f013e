// The state tree engine's own view of a Tree, with lookup tables that make steps quick.
#ifndef STATEHIVE_ENGINE_STATETREE_COMPILED_TREE_H_
#define STATEHIVE_ENGINE_STATETREE_COMPILED_TREE_H_

#include <deque>
#include <vector>

#include "engine/statetree/tree.h"

namespace statehive {

struct CompiledTree : Tree {
  // A state's tick transitions are a list, which goes on with those of its parent.
  struct TickLink {
    const Transition* transition = nullptr;
    const TickLink* next = nullptr;
    unsigned priorities = 0;  // A bit for each, from here on.
  };

  std::deque<TickLink> tick_links;
  std::vector<const TickLink*> first_tick_link;  // By state.
  // By state: a bit for each priority among its transitions and those of its ancestors.
  std::vector<uint8_t> priorities;
  std::vector<const Transition*> transition_of_timer;
  std::vector<const TaskUse*> use_of_task;
};

Outline DescribeTree(const Tree& tree, const MachineParts& parts);
Outcome RunTreeStep(const CompiledTree& tree, const Input& input, StepContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATETREE_COMPILED_TREE_H_
