// The controls that run their children in parallel. A child keeps its result until its parent ends,
// so the counts of successes and failures need no room in the row.
#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/behavior/built_in_nodes.h"

namespace statehive {
namespace {

using enum NodeStatus;

// A number of children. -1 is all of them, -2 all but one, and so on.
class Threshold {
 public:
  Threshold(Ports& ports, absl::string_view name, const char* fallback)
      : port_(ports.Input(name, Port::Type::kInteger, fallback)), children_(ports.child_count()) {
    if (port_.program == nullptr && port_.literal.number() > children_) {
      ports.Refuse(absl::StrCat("the port ", Quote(name), " is ", port_.literal.number(),
                                ", but the node has only ", children_, " under it"));
    }
  }

  int Get(StepContext& context) const {
    const int given = port_.Integer(context);
    return given < 0 ? std::max(children_ + given + 1, 0) : given;
  }
  bool IsRelative(StepContext& context) const { return port_.Integer(context) < 0; }

 private:
  Port port_;
  int children_;
};

// Counts children by status: those that finished in earlier ticks, plus the results of this tick.
class Tally {
 public:
  Tally(const BehaviorNode& node, TreeWalk& walk) : walk_(walk) {
    for (const BehaviorNode* child : node.children) {
      if (IsResult(walk.status(*child))) ++counts_[static_cast<int>(walk.status(*child))];
    }
  }

  void TickUnlessFinished(const BehaviorNode& child) {
    if (!IsResult(walk_.status(child))) ++counts_[static_cast<int>(walk_.Tick(child))];
  }
  int operator[](NodeStatus status) const { return counts_[static_cast<int>(status)]; }

 private:
  TreeWalk& walk_;
  std::array<int, 5> counts_{};
};

class ParallelNode final : public BehaviorNode {
 public:
  explicit ParallelNode(Ports& ports)
      : successes_(ports, "success_count", "-1"), failures_(ports, "failure_count", "1") {
    concurrent = true;
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    const int count = static_cast<int>(children.size());
    const int needed = successes_.Get(walk.context());
    const int fatal = failures_.Get(walk.context());
    // With a negative success_count, skipped children count as successes.
    const bool skips_count = successes_.IsRelative(walk.context());
    Tally tally(*this, walk);
    for (const BehaviorNode* next : children) {
      tally.TickUnlessFinished(*next);
      if (tally[kSuccess] + (skips_count ? tally[kSkipped] : 0) >= needed) {
        return walk.End(*this, kSuccess);
      }
      if (tally[kFailure] >= fatal || count - tally[kFailure] < needed) {
        return walk.End(*this, kFailure);
      }
    }
    if (tally[kRunning] > 0) return kRunning;
    return walk.End(*this, tally[kSkipped] == count ? kSkipped : kFailure);
  }

 private:
  Threshold successes_;
  Threshold failures_;
};

class ParallelAllNode final : public BehaviorNode {
 public:
  explicit ParallelAllNode(Ports& ports) : failures_(ports, "max_failures", "1") {
    concurrent = true;
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    const int fatal = failures_.Get(walk.context());
    Tally tally(*this, walk);
    for (const BehaviorNode* next : children) tally.TickUnlessFinished(*next);
    if (tally[kRunning] > 0) return kRunning;
    if (tally[kSkipped] == static_cast<int>(children.size())) return kSkipped;
    return walk.End(*this, SuccessIf(tally[kFailure] < fatal));
  }

 private:
  Threshold failures_;
};

}  // namespace

void AddParallels(NodeTypes& types) {
  types["Parallel"] = TypeOfNode<ParallelNode>(1, NodeType::kMany);
  types["ParallelAll"] = TypeOfNode<ParallelAllNode>(1, NodeType::kMany);
}

}  // namespace statehive
