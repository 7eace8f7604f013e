#include "engine/statetree/path_finder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

using Select = Tree::State::Select;

constexpr size_t kMaxRefusalsListed = 10;

struct Candidate {
  int state;
  double score;
};

}  // namespace

absl::string_view TreeStateName(const Layout& layout, int state) {
  return state == kRoot ? absl::string_view("root") : layout.paths[state];
}

int PathFinder::Find(int target) {
  bindings_.clear();
  const int leaf = MayEnterAncestorsOf(target) && MayEnter(target) ? Descend(target) : kNone;
  Unbind();
  return context_.failed() ? kNone : leaf;
}

int PathFinder::FindBelow(int state) {
  bindings_.clear();
  const int leaf = Descend(state);
  Unbind();
  return context_.failed() ? kNone : leaf;
}

// Restores the old parameters after a search, since the states that are about to be exited must
// still see the values that they were entered with.
void PathFinder::Unbind() {
  for (Binding& binding : bindings_)
    std::swap(binding.value, context_.mutable_variable(binding.slot));
}

void PathFinder::BindParameters(int state) {
  for (const Binding& binding : bindings_) {
    if (binding.state == state) context_.Assign(binding.slot, binding.value);
  }
}

std::string PathFinder::DescribeRefusals() {
  std::vector<std::string> refusals;
  refusals_ = &refusals;
  Find(kRoot);
  refusals_ = nullptr;
  if (refusals.size() > kMaxRefusalsListed) {
    const size_t more = refusals.size() - kMaxRefusalsListed;
    refusals.resize(kMaxRefusalsListed);
    refusals.push_back(absl::StrCat("and ", more, " more"));
  }
  return absl::StrCat("no state can be selected: ", absl::StrJoin(refusals, "; "));
}

bool PathFinder::MayEnterAncestorsOf(int state) {
  const int parent = context_.layout().states[state].parent;
  if (parent == kNone || context_.row().IsActive(parent)) return true;
  return MayEnterAncestorsOf(parent) && MayEnter(parent);
}

bool PathFinder::MayEnter(int state) {
  const Tree::State& spec = tree_.states[state];
  if (!context_.Spend(1)) return false;
  if (context_.explaining() && refusals_ == nullptr) {
    context_.Explain(absl::StrCat("select ", TreeStateName(context_.layout(), state), "?"));
  }
  if (!spec.required_event.empty() && (context_.event().name.empty() ||
                                       !EventMatches(spec.required_event, context_.event().name))) {
    if (refusals_ != nullptr || context_.explaining()) {
      Refuse(state, absl::StrCat("it needs the event ", Quote(spec.required_event)));
    }
    return false;
  }
  if (!Holds(state, spec.conditions)) return false;
  for (const Tree::Parameter& parameter : spec.parameters) {
    Binding& binding = bindings_.emplace_back(
        Binding{state, parameter.variable->slot, parameter.value.Evaluate(context_)});
    std::swap(binding.value, context_.mutable_variable(binding.slot));
  }
  return Holds(state, spec.subtree_conditions);
}

bool PathFinder::Holds(int state, const Conditions& conditions) {
  const Condition* refusal = FirstRefusal(conditions, context_);
  if (refusal != nullptr && refusals_ != nullptr) {
    Refuse(state, absl::StrCat(refusal->ToString(), " is false"));
  }
  return refusal == nullptr;
}

void PathFinder::Refuse(int state, absl::string_view why) {
  if (refusals_ != nullptr) {
    refusals_->push_back(
        absl::StrCat("in ", Quote(TreeStateName(context_.layout(), state)), ", ", why));
  } else if (context_.explaining()) {
    context_.Explain(absl::StrCat("  ", why));
  }
}

int PathFinder::Descend(int state) {
  const std::vector<Layout::State>& states = context_.layout().states;
  const Select rule = tree_.states[state].select;
  if (rule == Select::kSelf || states[state].end == state + 1) return state;
  if (rule != Select::kInOrder) return DescendByScore(state);
  for (int child = state + 1; child < states[state].end; child = states[child].end) {
    if (!MayEnter(child)) continue;
    if (const int leaf = Descend(child); leaf != kNone) return leaf;
  }
  return kNone;
}

// A child's conditions are tested before its utility is computed, so the utility may rely on them.
int PathFinder::DescendByScore(int state) {
  const std::vector<Layout::State>& states = context_.layout().states;
  const Select rule = tree_.states[state].select;
  const bool is_probed = rule != Select::kUtility && context_.probe() != nullptr;
  absl::InlinedVector<Candidate, 8> candidates;
  for (int child = state + 1; child < states[state].end; child = states[child].end) {
    if (!MayEnter(child)) continue;
    const double score = Score(child, rule);
    if (rule == Select::kUtility) {
      candidates.push_back({child, score});
    } else if (score > 0) {
      // Sorting by this key draws without replacement, each time in proportion to the weights.
      candidates.push_back({child, is_probed ? 0 : std::log1p(-context_.NextRandom()) / score});
    } else {
      Refuse(child, "its weight is not above 0");
    }
  }
  std::ranges::sort(candidates, [](const Candidate& a, const Candidate& b) {
    return a.score != b.score ? a.score > b.score : a.state < b.state;
  });
  for (auto* next = candidates.begin(); next != candidates.end(); ++next) {
    if (is_probed)
      std::swap(*next, next[context_.PickOneOf(static_cast<int>(candidates.end() - next))]);
    if (const int leaf = Descend(next->state); leaf != kNone) return leaf;
  }
  return kNone;
}

double PathFinder::Score(int child, Select rule) {
  const Program* utility = tree_.states[child].utility;
  if (rule == Select::kRandom || utility == nullptr) return rule == Select::kUtility ? 0 : 1;
  const Value value = utility->Evaluate(context_);
  if (context_.explaining() && !context_.failed()) {
    context_.Explain(absl::StrCat("  utility ", Quote(utility->source()), " is ", ToJson(value)));
  }
  if (value.is_number() && !std::isnan(value.number())) return value.number();
  context_.Fail(absl::FailedPreconditionError(
      absl::StrCat("the utility ", Quote(utility->source()), " is not a number")));
  return 0;
}

}  // namespace statehive
