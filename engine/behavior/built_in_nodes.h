// The built-in nodes, by name. docs/behavior-trees.md gives the rule of each.
#ifndef STATEHIVE_ENGINE_BEHAVIOR_BUILT_IN_NODES_H_
#define STATEHIVE_ENGINE_BEHAVIOR_BUILT_IN_NODES_H_

#include <climits>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/btree_map.h"
#include "engine/behavior/node.h"
#include "engine/behavior/ports.h"

namespace statehive {

struct NodeType {
  static constexpr int kMany = INT_MAX;

  int min_children = 0;
  int max_children = 0;
  std::function<std::unique_ptr<BehaviorNode>(Ports&)> make;
  // BehaviorTree.CPP lacks this node, so in XML the name means a node of the user's.
  bool native_only = false;
  // Whether a user's leaf or C++ node of the same name takes precedence.
  bool gives_way = false;
};
using NodeTypes = absl::btree_map<std::string, NodeType>;

const NodeTypes& BuiltInNodes();

// A NodeType that constructs its nodes as Node(ports, arguments…).
template <typename Node, typename... Arguments>
NodeType TypeOfNode(int min_children, int max_children, Arguments... arguments) {
  return {min_children, max_children,
          [... arguments = std::move(arguments)](Ports& ports) -> std::unique_ptr<BehaviorNode> {
            return std::make_unique<Node>(ports, arguments...);
          }};
}

// Each is defined in the file named after it, such as sequences.cc.
void AddSequences(NodeTypes& types);
void AddBranches(NodeTypes& types);
void AddParallels(NodeTypes& types);
void AddDecorators(NodeTypes& types);
void AddTimedNodes(NodeTypes& types);
void AddBlackboardNodes(NodeTypes& types);
void AddNav2Controls(NodeTypes& types);
void AddNav2Decorators(NodeTypes& types);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BEHAVIOR_BUILT_IN_NODES_H_
