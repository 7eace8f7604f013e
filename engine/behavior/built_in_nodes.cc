#include "engine/behavior/built_in_nodes.h"

namespace statehive {

const NodeTypes& BuiltInNodes() {
  static const NodeTypes kTypes = [] {
    NodeTypes types;
    AddNav2Controls(types);
    AddNav2Decorators(types);
    for (auto& [name, type] : types) type.gives_way = true;
    for (const auto add : {AddSequences, AddBranches, AddParallels, AddDecorators, AddTimedNodes,
                           AddBlackboardNodes}) {
      add(types);
    }
    // BehaviorTree.CPP 3 has this misspelling.
    types["RetryUntilSuccesful"] = NodeType(types.at("RetryUntilSuccessful"));
    return types;
  }();
  return kTypes;
}

}  // namespace statehive
