// Gives every snapshot that one move can lead to: for each outcome of its random choices, and for
// each order in which its new deadlines can fall among the old. docs/verifying.md has the argument.
//
// Not thread-safe: each thread has its own.
#ifndef STATEHIVE_ENGINE_VERIFY_MOVER_H_
#define STATEHIVE_ENGINE_VERIFY_MOVER_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/verify/judge.h"
#include "engine/verify/performer.h"

namespace statehive::verify {

// Valid only during the call that it is passed to.
struct Edge {
  const std::string& id;
  const Move& move;
  const Performer::Result& result;
  // After a failure, only its zone counts. Null if the search must not go on from here.
  const Snapshot* to;
  // If the zone is recording: the move's moment in the timeline, then the end of each random delay.
  absl::Span<const int> moments;
};
using EdgeVisitor = absl::FunctionRef<void(const Edge&)>;

class Mover {
 public:
  Mover(const Model& model, Findings& findings, Judge& judge);

  // `when` is the part of the snapshot's zone in which the move may come. `position` is that of
  // the instance `id`, or kNone. A move that changes nothing gives no edge.
  void Try(const Snapshot& from, const Zone& when, const std::string& id, int position,
           const Move& move, EdgeVisitor visit);

 private:
  using Moments = absl::InlinedVector<int, 8>;
  using Deadlines = absl::InlinedVector<Micros, 8>;
  struct Known {
    Micros deadline = 0;
    int moment = kNone;
  };

  const Performer::Result& Run(absl::Span<const Micros> old_deadlines,
                               absl::Span<const Micros> delays);
  void LookBetweenSteps();
  Deadlines DeadlinesAfter();
  void TryTimings(const Performer::Result& result);
  void Place(const Zone& zone, const Moments& order, absl::Span<const int> unplaced);
  void RunAt(const Zone& zone, const Moments& order, bool latest);
  void Finish(const Performer::Result& result, absl::Span<const Known> known);
  void RankDeadlines(Instance& instance, absl::Span<const Known> known);
  bool SortLetters();
  void LetTimePass();

  const Model& model_;
  Findings& findings_;
  Judge& judge_;
  Performer performer_;
  const bool has_obligations_;
  Snapshot to_;
  Zone resumed_;

  // Of the move that is being tried.
  const Snapshot* from_ = nullptr;
  const Zone* when_ = nullptr;
  const std::string* id_ = nullptr;
  int position_ = kNone;
  const Move* move_ = nullptr;
  const EdgeVisitor* visit_ = nullptr;
  absl::Span<const int> old_;  // The moments of the instance's deadlines, by rank.
  Moments delay_ends_;
  bool wakes_ = false;
  std::vector<int> moments_;
};

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_MOVER_H_
