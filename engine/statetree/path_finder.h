// Selection: finds the path that a transition to a state would lead to. It enters nothing.
#ifndef STATEHIVE_ENGINE_STATETREE_PATH_FINDER_H_
#define STATEHIVE_ENGINE_STATETREE_PATH_FINDER_H_

#include <string>
#include <vector>

#include "engine/statetree/tree.h"

namespace statehive {

class PathFinder {
 public:
  PathFinder(const Tree& tree, StepContext& context) : tree_(tree), context_(context) {}

  // The last state of the path through `target`, or kNone.
  int Find(int target);
  // The same for the states below `state`, which is taken as selected.
  int FindBelow(int state);
  // Gives a link on the path last found its parameters. Call it as the link is entered.
  void BindParameters(int state);
  // Searches from the root again, and lists the conditions that said no.
  std::string DescribeRefusals();

 private:
  struct Binding {
    int state;
    int slot;
    Value value;  // Swapped with the row's, so: the old one during a search, and then the new.
  };

  bool AdmitsAncestorsOf(int state);
  bool Admits(int state);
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
