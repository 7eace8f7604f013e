// Writes seeded random state trees. They handle the events `poke` and `bump`, and send `bump` to
// the instance that their variable `peer` names.
#ifndef STATEHIVE_TESTS_ENGINE_STATETREE_RANDOM_TREE_H_
#define STATEHIVE_TESTS_ENGINE_STATETREE_RANDOM_TREE_H_

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/dice.h"

namespace statehive {

// Each inline task has a number N, and publishes +N when it is entered and -N when it exits.
class RandomTree {
 public:
  explicit RandomTree(int seed) : dice_(seed) {}

  std::string Write() {
    std::string text = R"(
      context: {x: 0, y: 0, seen: 0, peer: ''}
      on: {bump: {do: x = (x + 1) % 4}}
      stateTree: {
        evaluators: [
          {name: odd, value: (x + y) % 2 == 1},
          {tick: "if (x != seen && random() < 0.8) send(peer, 'bump'); seen = x"}], )";
    absl::StrAppend(&text, "globalTasks: [", InlineTask("background: true"), "], ");
    return absl::StrCat(text, Body(/*depth=*/0, /*has_next=*/false), "}");
  }

 private:
  std::string Condition() { return dice_.Pick({"odd", "x < 2", "y == 1", "x != y"}); }

  std::string InlineTask(const std::string& more) {
    const int number = tasks_++;
    return absl::StrCat("{enter: emit('+", number, "'), exit: emit('-", number, "'), ", more, "}");
  }

  std::string AnyTask() {
    if (dice_.OneIn(3)) {
      return dice_.Pick(
          {"{wait: 70ms}", "{wait: 300ms, sustain: true}", "{task: A, timeout: 200ms}"});
    }
    return InlineTask(
        dice_.Pick({"sustain: true", "succeedIf: odd", "failIf: x == 3", "tick: y = x % 3",
                    "completed: y = (y + 1) % 3", "tick: y = (y + dt) % 3, succeedIf: y > 2"}));
  }

  std::string Transition(bool has_next) {
    std::string text =
        "{on: " + dice_.Pick({"tick", "event, event: poke", "succeeded", "failed", "completed"});
    absl::StrAppend(&text, ", if: ", Condition());
    std::vector<std::string> targets = {"root", "none", "s0", "s1"};
    if (has_next) targets.insert(targets.end(), {"next", "nextSelectable"});
    if (dice_.OneIn(10)) targets = {"succeeded"};
    absl::StrAppend(&text, ", target: ", dice_.Pick(targets));
    absl::StrAppend(&text, dice_.Pick({"", "", ", priority: high", ", delay: 90ms, jitter: 40ms"}));
    return text + "}";
  }

  std::string Body(int depth, bool has_next) {
    std::string text = "complete: " + dice_.Pick({"any", "all"}) + ", tasks: [";
    for (int left = dice_.Below(3); left > 0; --left) text += AnyTask() + ", ";
    text += "], transitions: [";
    for (int left = dice_.Below(3); left > 0; --left) text += Transition(has_next) + ", ";
    text += "], select: " + dice_.Pick({"inOrder", "inOrder", "random", "utility", "weighted"});
    text += ", children: [";
    const int count = depth == 0 ? 3 : dice_.Below(4 - depth);
    for (int child = 0; child < count; ++child) {
      const bool is_last = child + 1 == count;
      absl::StrAppend(&text, "\n        {name: s", child, ", utility: 1 + ",
                      dice_.Pick({"x", "y"}));
      if (!is_last) absl::StrAppend(&text, ", if: ", Condition());
      absl::StrAppend(&text, ", ", Body(depth + 1, !is_last), "}, ");
    }
    return text + "]";
  }

  Dice dice_;
  int tasks_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_ENGINE_STATETREE_RANDOM_TREE_H_
