// Tests the conditions of a `verify` key on snapshots.
//
// Not thread-safe: each thread has its own.
#ifndef STATEHIVE_ENGINE_VERIFY_JUDGE_H_
#define STATEHIVE_ENGINE_VERIFY_JUDGE_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "engine/verify/performer.h"

namespace statehive::verify {

class Judge {
 public:
  Judge(const Model& model, Findings& findings) : model_(model), findings_(findings) {}

  // `own` is the instance that a term with no id is about. A term about an instance that does not
  // exist is false. With `move`, the terms can read its event.
  bool Holds(const Predicate& predicate, const std::string& own, const Snapshot& snapshot,
             const Move* move = nullptr);
  // Whether one of these assumptions of the model rules out the move.
  bool RulesOut(const std::vector<int>& assumptions, const std::string& id,
                const Snapshot& snapshot, const Move* move);
  // Visits each instance for which the rule's condition holds. For a rule about all instances
  // together, the id is empty.
  void ForEachMatch(const Rule& rule, const Snapshot& snapshot,
                    absl::FunctionRef<void(const std::string& id)> visit);
  // Notes the `reach` rules that hold, and gives the first `never` rule that does, or null.
  const Rule* Inspect(const Snapshot& snapshot);
  // Begins and ends the obligations of `leadsTo`, after a step. A new one has no moment yet.
  void UpdateObligations(Snapshot& snapshot);

  // Whether the term has ever been tested.
  bool HasTested(const Term& term) const { return tested_.contains(&term); }

 private:
  const Model& model_;
  Findings& findings_;
  StepContext context_;
  absl::flat_hash_set<const Term*> tested_;  // Only those that name an instance.
};

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_JUDGE_H_
