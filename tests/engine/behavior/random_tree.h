// Writes seeded random behavior trees, over the variables `a`, `b` and `n` and the task `Work`.
#ifndef STATEHIVE_TESTS_ENGINE_BEHAVIOR_RANDOM_TREE_H_
#define STATEHIVE_TESTS_ENGINE_BEHAVIOR_RANDOM_TREE_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/dice.h"
#include "tests/support/sources.h"

namespace statehive {

inline DefinitionSource TreeOver(absl::string_view root) {
  return Yaml(absl::StrCat("context: {a: 0, b: 1, n: 2, alive: true}\nbehaviorTree: ", root));
}

class TreeDrawer {
 public:
  explicit TreeDrawer(Dice& dice) : dice_(dice) {}

  std::string root() { return Node(4); }

 private:
  std::string Test() { return dice_.Pick({"a", "'!a'", "b", "a == b"}); }

  std::string Hooks() {
    if (!dice_.OneIn(3)) return "";
    return absl::StrCat(", ", dice_.Pick({"_skipIf", "_while", "_successIf", "_failureIf"}), ": ",
                        Test());
  }

  std::string Leaf() {
    const std::string name = absl::StrCat("t", ++leaves_);
    const std::string task = "task: Work, name: " + name;
    return dice_.Pick({task, task, task + ", timeout: 90ms", "wait: 50ms", "if: " + Test(),
                       "do: b = 1 - b", "WasEntryUpdated: {entry: a}"});
  }

  std::string Parent(int depth) {
    static const std::vector<std::pair<std::string, int>> kTypes = {
        {"Sequence", 3},
        {"Fallback", 3},
        {"AsyncSequence", 2},
        {"SequenceWithMemory", 3},
        {"ReactiveSequence", 2},
        {"ReactiveFallback", 3},
        {"Parallel", 3},
        {"success_count: 1, Parallel", 2},
        {"ParallelAll", 2},
        {"IfThenElse", 2},
        {"IfThenElse", 3},
        {"WhileDoElse", 3},
        {"variable: '{n}', case_1: 0, case_2: 1, Switch2", 3},
        {"catch_on_halt: true, TryCatch", 3},
        {"PipelineSequence", 3},
        {"RecoveryNode", 2},
        {"wrap_around: true, RoundRobin", 3},
        {"RandomSelector", 3},
        {"Inverter", 1},
        {"num_cycles: '{n}', Repeat", 1},
        {"num_attempts: '{n}', RetryUntilSuccessful", 1},
        {"RunOnce", 1},
        {"if: a, else: RUNNING, Precondition", 1},
        {"queue: [1, 2], LoopInt", 1},
        {"entry: b, SkipUnlessUpdated", 1},
        {"msec: 120, Timeout", 1},
        {"delay_msec: 40, Delay", 1},
        {"hz: 9, RateController", 1},
        {"msec: 200, Cooldown", 1}};
    const auto& [type, count] = kTypes[dice_.Below(kTypes.size())];
    std::string text = type + ": [";
    for (int child = 0; child < count; ++child)
      absl::StrAppend(&text, child > 0 ? ", " : "", Node(depth - 1));
    return text + "]";
  }

  std::string Node(int depth) {
    const std::string body = depth == 0 || dice_.OneIn(6) ? Leaf() : Parent(depth);
    return absl::StrCat("{", body, Hooks(), "}");
  }

  Dice& dice_;
  int leaves_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_ENGINE_BEHAVIOR_RANDOM_TREE_H_
