// Finds which nodes of a behavior tree can run, from the results that each node can give.

#include <algorithm>
#include <initializer_list>
#include <string>

#include "absl/strings/match.h"
#include "engine/analysis/reach.h"

namespace statehive::cli {
namespace {

struct Endings {
  bool success = true;
  bool failure = true;
  bool skipped = true;
};

bool IsOneOf(const Outline::State& node, std::initializer_list<absl::string_view> types) {
  return std::ranges::count(types, absl::string_view(node.node)) > 0;
}

bool HasPort(const Outline::State& node, std::initializer_list<absl::string_view> prefixes) {
  return std::ranges::any_of(node.ports, [&](const std::string& port) {
    return std::ranges::any_of(
        prefixes, [&](absl::string_view prefix) { return absl::StartsWith(port, prefix); });
  });
}

class NodeReach {
 public:
  explicit NodeReach(const Outline& outline) : nodes_(outline.states), reached_(nodes_.size()) {}

  std::vector<bool> Find() {
    Visit(kRoot);
    return reached_;
  }

 private:
  using Type = Outline::State::Type;

  Endings Visit(int index) {
    reached_[index] = true;
    const Outline::State& node = nodes_[index];
    const Endings endings = node.children.empty() ? OfLeaf(node) : VisitParent(node);
    return HasPort(node, {"_failureIf", "_successIf", "_skipIf", "_while"}) ? Endings() : endings;
  }

  static Endings OfLeaf(const Outline::State& node) {
    const bool only_acts = IsOneOf(node, {"do", "actions"}) && HasPort(node, {"do: ", "actions: "});
    const bool only_waits = node.node == "Sleep" && HasPort(node, {"msec="});
    return {.success = node.node != "AlwaysFailure",
            .failure = !only_acts && node.node != "AlwaysSuccess" && !only_waits,
            .skipped = false};
  }

  Endings VisitParent(const Outline::State& node) {
    if (node.type == Type::kSubtree) return Visit(node.children.front());
    if (IsOneOf(node, {"Sequence", "ReactiveSequence", "SequenceWithMemory", "AsyncSequence"})) {
      return VisitInTurn(node, &Endings::success, &Endings::failure);
    }
    if (IsOneOf(node, {"Fallback", "ReactiveFallback", "AsyncFallback"})) {
      return VisitInTurn(node, &Endings::failure, &Endings::success);
    }
    Endings child;
    for (const int next : node.children) child = Visit(next);
    const bool ends = child.success || child.failure;
    if (node.node == "Inverter") return {child.failure, child.success, child.skipped};
    if (node.node == "ForceSuccess") return {ends, false, child.skipped};
    if (node.node == "ForceFailure") return {false, ends, child.skipped};
    if (node.node == "KeepRunningUntilFailure" ||
        (node.node == "Repeat" && std::ranges::count(node.ports, "num_cycles=-1") > 0)) {
      return {false, child.failure, child.skipped};
    }
    return {};
  }

  // For a sequence or a fallback. A child is reached if the one before it can give `goes_on` or be
  // skipped. The result `stops` ends the parent.
  Endings VisitInTurn(const Outline::State& node, bool Endings::* goes_on, bool Endings::* stops) {
    Endings endings;
    endings.*stops = false;
    for (const int next : node.children) {
      const Endings child = Visit(next);
      endings.*stops |= child.*stops;
      endings.skipped &= child.skipped;
      if (child.*goes_on || child.skipped) continue;
      endings.*goes_on = false;
      break;
    }
    return endings;
  }

  const std::vector<Outline::State>& nodes_;
  std::vector<bool> reached_;
};

}  // namespace

std::vector<bool> FindReachableNodes(const Outline& outline) { return NodeReach(outline).Find(); }

}  // namespace statehive::cli
