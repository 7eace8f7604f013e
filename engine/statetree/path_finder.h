// Selects states in a state tree: finds the path that a transition would lead to, without entering
// it.
#ifndef STATEHIVE_ENGINE_STATETREE_PATH_FINDER_H_
#define STATEHIVE_ENGINE_STATETREE_PATH_FINDER_H_

#include <string>
#include <vector>

#include "engine/statetree/tree.h"

namespace statehive {

class PathFinder {
 public:
  PathFinder(const Tree& tree, StepContext& context) : tree_(tree), context_(context) {}

  // The last state of the selected path through `target`, or kNone if no path can be selected.
  int Find(int target);
  // Like Find, but takes `state` as selected and tests only the states below it.
  int FindBelow(int state);
  // Sets the parameters of `state`, a link on the path that was last found. Call it on entering the
  // link.
  void BindParameters(int state);
  // Searches from the root again, and gives a message that lists the conditions that were false.
  std::string DescribeRefusals();

 private:
  struct Binding {
    int state;
    int slot;
    // Swapped with the row's value: holds the old value during a search, and the new one after it.
    Value value;
  };

  bool MayEnterAncestorsOf(int state);
  bool MayEnter(int state);
  bool Holds(int state, const Conditions& conditions);
  void Refuse(int state, absl::string_view why);
  int Descend(int state);
  int DescendByScore(int state);
  double Score(int child, Tree::State::Select rule);
  void Unbind();

  const Tree& tree_;
  StepContext& context_;
  std::vector<Binding> bindings_;
  std::vector<std::string>* refusals_ = nullptr;
};

// A state's path, or `root`.
absl::string_view TreeStateName(const Layout& layout, int state);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATETREE_PATH_FINDER_H_
