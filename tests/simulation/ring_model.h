// What the simulation's instances should do, in plain C++ with no store and no threads. They stand
// in a ring, and each sends only to the next, so the order in which each hears things is known.
#ifndef STATEHIVE_TESTS_SIMULATION_RING_MODEL_H_
#define STATEHIVE_TESTS_SIMULATION_RING_MODEL_H_

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "engine/instances/id_index.h"
#include "engine/world/command.h"

namespace statehive {

class RingModel {
 public:
  static constexpr int kSize = 6;

  struct Node {
    int version = 1;
    bool paused = false;
    bool lit = false;
    int count = 0;
    int heard = 0;                 // A digest, so it depends on the order of what was heard.
    std::vector<std::string> log;  // Large, so that its records are edits.
    int64_t revision = 0;
    Micros time_left = kDarkTime;
    std::vector<int> held;  // The counts that it was told while paused.
    int held_returns = 0;
  };

  // The second version adds ten at a time, and has a state more, so its rows are different.
  static std::string Source(int version) {
    return absl::StrFormat(R"yaml(
id: node
context: {count: 0, heard: 0, log: []}
initial: dark
on:
  add: {do: "count += %d; log.push('x'.repeat(300) + count)"}
  tell: {do: "send('' + (Number(self) + 1) %% %d, 'news', {count: count})"}
  news: {do: heard = heard %% 1000 * 31 + event.data.count + 1}
states:
  %s
  dark: {after: {300ms: lit}, on: {flip: lit}}
  lit: {after: {500ms: dark}, on: {flip: dark}}
)yaml",
                           version == 1 ? 1 : 10, kSize, version == 1 ? "" : "spare: {}");
  }

  explicit RingModel(int shard_count) : floors_(shard_count) {}

  // Gives the revision afterwards, or nothing for an error.
  std::optional<int64_t> Apply(const Command& command) {
    const std::string id(command.id);
    if (command.kind == Command::Kind::kCreate) {
      if (nodes.contains(id)) return std::nullopt;
      nodes[id] = {.version = static_cast<int>(command.number), .revision = FloorOf(id)};
      return Change(id);
    }
    if (!nodes.contains(id)) return std::nullopt;
    Node& node = nodes[id];
    if (command.kind == Command::Kind::kEvent) return Handle(id, command.name);
    if (command.kind == Command::Kind::kMigrate) {
      return std::exchange(node.version, command.number) == command.number ? node.revision
                                                                           : Change(id);
    }
    if (command.number == static_cast<int>(Control::kDelete)) return Delete(id);
    const bool pause = command.number == static_cast<int>(Control::kPause);
    if (std::exchange(node.paused, pause) == pause) return node.revision;
    const int64_t revision = Change(id);
    if (!pause) {
      for (const int count : std::exchange(node.held, {})) Hear(id, count);
      for (int left = std::exchange(node.held_returns, 0); left > 0; --left) TakeReturn(id);
    }
    return revision;
  }

  void DeliverMessages() {
    for (const auto& [sender, count] : std::exchange(messages_, {})) {
      const std::string receiver = absl::StrCat((std::stoi(sender) + 1) % kSize);
      if (nodes.contains(receiver)) {
        Hear(receiver, count);
      } else {
        returns_.push_back(sender);
      }
    }
    for (const std::string& sender : std::exchange(returns_, {})) {
      if (nodes.contains(sender)) TakeReturn(sender);
    }
  }

  void Advance(Micros duration) {
    for (auto& [id, node] : nodes) {
      if (node.paused) continue;
      Micros rest = duration;
      while (rest >= node.time_left) {
        rest -= node.time_left;
        Flip(node);
        Change(id);
      }
      node.time_left -= rest;
    }
  }

  static std::string Show(const Node& node) {
    return absl::StrCat(node.paused ? "paused " : "running ", node.lit ? "lit" : "dark",
                        " count=", node.count, " heard=", node.heard, " log=[",
                        absl::StrJoin(node.log, ","), "]");
  }

  std::map<std::string, Node> nodes;
  // What a watcher has yet to be told. A returned envelope may come before or after other messages.
  std::map<std::string, std::deque<std::string>> unseen;
  std::map<std::string, int> unseen_returns;

 private:
  static constexpr Micros kDarkTime = 300 * kMillisecond;
  static constexpr Micros kLitTime = 500 * kMillisecond;

  static void Flip(Node& node) {
    node.lit = !node.lit;
    node.time_left = node.lit ? kLitTime : kDarkTime;
  }
  int64_t& FloorOf(const std::string& id) {
    return floors_[ShardOfHash(HashId(id), static_cast<int>(floors_.size()))];
  }
  int64_t Change(const std::string& id) {
    unseen[id].push_back(Show(nodes[id]));
    return ++nodes[id].revision;
  }
  void Hear(const std::string& id, int count) {
    Node& node = nodes[id];
    if (node.paused) return node.held.push_back(count);
    const int before = std::exchange(node.heard, node.heard % 1000 * 31 + count + 1);
    if (before != node.heard) Change(id);
  }
  void TakeReturn(const std::string& id) {
    if (nodes[id].paused) {
      ++nodes[id].held_returns;
      return;
    }
    ++nodes[id].revision;
    ++unseen_returns[id];
  }
  int64_t Delete(const std::string& id) {
    const std::string sender = absl::StrCat((std::stoi(id) + kSize - 1) % kSize);
    returns_.insert(returns_.end(), nodes[id].held.size(), sender);
    const int64_t revision = nodes.extract(id).mapped().revision + 1;
    FloorOf(id) = std::max(FloorOf(id), revision);
    unseen[id].emplace_back("deleted");
    return revision;
  }
  std::optional<int64_t> Handle(const std::string& id, absl::string_view event) {
    Node& node = nodes[id];
    if (node.paused) return std::nullopt;
    if (event == "add") node.count += node.version == 1 ? 1 : 10;
    if (event == "add")
      node.log.push_back(absl::StrCat("\"", std::string(300, 'x'), node.count, "\""));
    if (event == "tell") messages_.emplace_back(id, node.count);
    if (event == "flip") Flip(node);
    return Change(id);
  }

  std::vector<int64_t> floors_;  // By shard.
  std::vector<std::pair<std::string, int>> messages_;
  std::vector<std::string> returns_;  // Senders whose messages is on its way back.
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SIMULATION_RING_MODEL_H_
