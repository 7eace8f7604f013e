#include "client/cli/diagram/excerpt.h"

#include <deque>

namespace statehive::cli {
namespace {

std::vector<std::vector<int>> FindNeighbors(const Outline& outline) {
  std::vector<std::vector<int>> neighbors;
  neighbors.reserve(outline.states.size());
  for (const Outline::State& state : outline.states) neighbors.push_back(state.children);
  for (const Outline::Transition& transition : outline.transitions) {
    for (const int target : transition.targets) neighbors[transition.source].push_back(target);
  }
  // Add sources after targets: where a state leads matters more than what leads to it.
  for (const Outline::Transition& transition : outline.transitions) {
    for (const int target : transition.targets) neighbors[target].push_back(transition.source);
  }
  return neighbors;
}

}  // namespace

std::vector<bool> ChooseExcerpt(const Outline& outline, int around, int count) {
  const std::vector<std::vector<int>> neighbors = FindNeighbors(outline);
  std::vector<bool> chosen(outline.states.size());
  chosen[kRoot] = true;
  const auto choose = [&](int state) {
    for (; !chosen[state]; state = outline.states[state].parent) {
      chosen[state] = true;
      --count;
    }
  };
  choose(around);
  std::vector<bool> seen = chosen;
  for (int center = around; center != kNone; center = outline.states[center].parent) {
    for (std::deque<int> queue = {center}; !queue.empty(); queue.pop_front()) {
      for (const int neighbor : neighbors[queue.front()]) {
        if (count <= 0) return chosen;
        if (seen[neighbor]) continue;
        seen[neighbor] = true;
        choose(neighbor);
        queue.push_back(neighbor);
      }
    }
  }
  return chosen;
}

}  // namespace statehive::cli
