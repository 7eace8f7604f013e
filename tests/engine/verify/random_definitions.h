// Writes seeded random definitions that are small enough to search, and have much that is timed.
// All take the events a, b and c, and have a variable x from 0 to 2.
#ifndef STATEHIVE_TESTS_ENGINE_VERIFY_RANDOM_DEFINITIONS_H_
#define STATEHIVE_TESTS_ENGINE_VERIFY_RANDOM_DEFINITIONS_H_

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/formats/loader.h"
#include "tests/support/dice.h"

namespace statehive {

class RandomDefinitions {
 public:
  explicit RandomDefinitions(Dice& dice) : dice_(dice) {}

  std::vector<DefinitionSource> Statechart() {
    actions_ = {kCount,
                kCount,
                "x = Math.floor(random() * 3)",
                "raise('b', null, {delay: '2s', id: 'one'})",
                "raise('a', null, {delay: '1s', id: 'two'})",
                "cancel('one')",
                "addTag('Hot')"};
    const std::string text = absl::StrCat(
        Head("main"), "tagRules: {Hot: {duration: 2s, onRemove: x = 0}}\n",
        dice_.OneIn(4) ? "systems: [{with: [Hot], every: 1s, do: x = (x + 1) % 3}]\n" : "",
        "type: parallel\nstates:\n  left: ", Region(/*has_tasks=*/true),
        "\n  right: ", Region(/*has_tasks=*/false), "\n");
    actions_ = {kCount};
    guards_ = {"if: true", "if: x != 1", "if: random() < 0.5"};
    const std::string child = absl::StrCat(
        "context: {x: 0}\ninitial: run\nstates: {end: {type: final}, run: {after: {3s: end}, ",
        Region(/*has_tasks=*/false).substr(1), "}\n");
    return {{{{"main.yaml", text}, {"child.yaml", child}}}};
  }

  std::vector<DefinitionSource> Scxml() {
    std::string states;
    for (const char* state : {"s0", "s1", "s2"}) {
      absl::StrAppend(&states, "<state id='", state, "'>");
      for (const char* event : {"a", "b", "c", "late"}) {
        const std::string id = dice_.Pick({"one", "two"});
        const std::string target = dice_.Pick({"s0", "s1", "s2"});
        const std::string send = absl::StrCat("<cancel sendid='", id, "'/><send id='", id,
                                              "' event='late' delay='", Delay(), "'/>");
        absl::StrAppend(&states, "<transition event='", event, "' target='", target, "'>",
                        dice_.Pick({send, send, "<assign location='x' expr='(x + 1) % 3'/>", ""}),
                        "</transition>");
      }
      states += "</state>";
    }
    return {{{{"main.scxml", absl::StrCat("<scxml xmlns='http://www.w3.org/2005/07/scxml' "
                                          "name='main'><datamodel><data id='x' expr='0'/>"
                                          "</datamodel>",
                                          states, "</scxml>")}}}};
  }

  std::vector<DefinitionSource> StateTree() {
    return {{{{"main.yaml", absl::StrCat(Head("main"), "on: {c: {do: x = event.data.n}}\n",
                                         "stateTree: {", TreeChildren(2), "}\n")}}}};
  }

  std::vector<DefinitionSource> BehaviorTree() {
    return {{{{"main.yaml",
               absl::StrCat(Head("main"), "on: {c: {do: x = event.data.n}, a: {do: ", kCount,
                            "}}\nbehaviorTree: {KeepRunningUntilFailure: [{ForceSuccess: [",
                            Node(3), "]}]}\n")}}}};
  }

  // The instances `main` and `peer` send to each other, and `main` spawns `kid`.
  std::vector<DefinitionSource> Team() {
    guards_ = {"if: true", "if: x != 1"};
    const auto write = [&](const std::string& name, const std::string& more) {
      return DefinitionSource{
          {{name + ".yaml",
            absl::StrCat("id: ", name, "\ncontext: {x: 0}\n", more, "initial: run\nstates: ",
                         "{end: {type: final}, run: ", Region(/*has_tasks=*/false), "}\n")}}};
    };
    actions_ = {kCount, "send('peer', 'a')", "send('kid', 'b')", "spawn('kid', 'kid')"};
    const DefinitionSource main = write("main", R"(on:
  c:
    do: send('peer', 'ping'); send('kid', 'b'); send('main', 'echo')
  pong: {do: x = (x + 1) % 3}
  echo: {do: x = (2 * x) % 3}
  statehive.child.done: {do: x = 2}
  statehive.undelivered: {do: x = 1}
  statehive.spawn.failed: {do: x = 0}
)");
    actions_ = {kCount, "if (!event.sender) send('main', 'b')"};
    const DefinitionSource peer = write("peer", "on: {ping: {do: \"send('main', 'pong')\"}}\n");
    const DefinitionSource kid{{{"kid.yaml", R"(
id: kid
context: {x: 0}
deleteAfterDone: 1s
initial: run
states: {run: {on: {b: end}}, end: {type: final}})"}}};
    return {main, peer, kid};
  }

 private:
  static constexpr char kCount[] = "x = (x + 1) % 3";

  static std::string Head(const std::string& name) {
    return absl::StrCat("id: ", name, "\ncontext: {x: 0}\n",
                        "events: {c: {n: {type: integer, minimum: 0, maximum: 2}}}\n");
  }
  std::string Delay() { return dice_.Pick({"1s", "1s", "2s", "3s"}); }

  std::string Transition() {
    std::string text = "{" + dice_.Pick(guards_);
    if (!dice_.OneIn(5)) text += ", target: " + dice_.Pick({"s0", "s1", "s2"});
    if (dice_.OneIn(2)) absl::StrAppend(&text, ", do: \"", dice_.Pick(actions_), "\"");
    return text + "}";
  }

  std::string Region(bool has_tasks) {
    std::string text = "{initial: s0, states: {";
    for (const char* state : {"s0", "s1", "s2"}) {
      const std::string event = dice_.Pick({"a", "b", "c"});
      absl::StrAppend(&text, "\n    ", state, ": {on: {", event, ": ", Transition(), "}");
      if (const std::string delay = Delay(); dice_.OneIn(2))
        absl::StrAppend(&text, ", after: {", delay, ": ", Transition(), "}");
      if (has_tasks && dice_.OneIn(3)) {
        text += ", invoke: {onDone: s1, onError: s2, " +
                dice_.Pick({"src: Work, timeout: 2s", "file: child.yaml",
                            "src: Work, attemptTimeout: 1s, retry: {attempts: 2, delay: 1s}",
                            "src: Work, retry: {attempts: 2, delay: 1s, jitter: 1s}"}) +
                "}";
      }
      text += "},";
    }
    return text + "}}";
  }

  std::string TreeChildren(int depth) {
    std::string text = "select: " + dice_.Pick({"inOrder", "random", "weighted"}) + ", children: [";
    for (const std::string name : {"s0", "s1"}) {
      absl::StrAppend(&text, "\n  {name: ", name, ", utility: 1 + x");
      if (name == "s0") text += ", " + dice_.Pick(guards_);
      text += ", tasks: [" + dice_.Pick({"{wait: 1s}", "{wait: 2s}", "{task: Work, timeout: 2s}",
                                         "{succeedIf: x == 2, exit: x = 0}"});
      text += "], transitions: [{on: " +
              dice_.Pick({"tick, if: x == 1", "event, event: a", "event, event: b", "failed"});
      text += ", target: " + dice_.Pick({"root", "s0", "s1"});
      text += dice_.Pick({"", ", do: x = (x + 1) % 3", ", delay: 1s, jitter: 500ms"}) + "}]";
      if (depth > 1 && dice_.OneIn(2)) text += ", " + TreeChildren(depth - 1);
      text += "},";
    }
    return text + "]";
  }

  std::string Node(int depth) {
    if (depth == 0 || dice_.OneIn(5)) {
      return dice_.Pick({"{task: Work}", "{task: Work, timeout: 2s}", "{wait: 1s}", "{wait: 2s}",
                         "{if: x == 1}", "{guard: ready}", "{do: x = (x + 1) % 3}"});
    }
    const bool is_decorator = dice_.OneIn(3);
    std::string text =
        is_decorator
            ? dice_.Pick({"Inverter", "msec: 1500, Timeout", "msec: 2000, Cooldown",
                          "delay_msec: 1000, Delay", "num_attempts: 2, RetryUntilSuccessful"})
            : dice_.Pick({"Sequence", "Fallback", "ReactiveSequence", "ReactiveFallback",
                          "ParallelAll", "RandomSelector"});
    text += ": [" + Node(depth - 1);
    if (!is_decorator) text += ", " + Node(depth - 1);
    return "{" + text + "]}";
  }

  Dice& dice_;
  std::vector<std::string> actions_;
  std::vector<std::string> guards_ = {"if: true", "if: true", "if: x != 1", "guard: ready",
                                      "if: random() < 0.5"};
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_ENGINE_VERIFY_RANDOM_DEFINITIONS_H_
