// Tries all that can happen next in a snapshot.
//
// Not thread-safe: each thread has its own.
#ifndef STATEHIVE_ENGINE_VERIFY_EXPLORER_H_
#define STATEHIVE_ENGINE_VERIFY_EXPLORER_H_

#include <string>
#include <vector>

#include "engine/verify/mover.h"

namespace statehive::verify {

class Explorer {
 public:
  explicit Explorer(const Model& model) : model_(model) {}

  // Always visits the edges in the same order.
  void Expand(const Snapshot& from, EdgeVisitor visit);

  // Whether an instance did something, other than take in what a client set.
  static bool IsProgress(const Edge& edge);
  // Whether an instance is running, and no progress can follow, short of a control.
  bool IsDeadEnd(const Snapshot& snapshot);

  Judge& judge() { return judge_; }
  Findings& findings() { return findings_; }

 private:
  void ExpandSetup(const Snapshot& from, EdgeVisitor visit);
  void ExpandDeliveries(const Snapshot& from, EdgeVisitor visit);
  void ExpandTime(const Snapshot& from, int position, EdgeVisitor visit);
  void ExpandCommands(const Snapshot& from, const Zone& when, int position, EdgeVisitor visit);
  // Visits `given` with each combination of the inputs' values. Undefined leaves an input out.
  void ForEachSetting(const Role& role, const std::vector<Role::Input>& inputs, const Value& given,
                      absl::FunctionRef<void(Value)> visit);
  void ExpandSettings(const Snapshot& from, const Zone& when, int position, EdgeVisitor visit);
  // The part of the zone in which no timer of the instance is due, or null if there is none.
  const Zone* BeforeTimers(const Snapshot& from, int position);

  const Model& model_;
  Findings findings_;
  Judge judge_{model_, findings_};
  Mover mover_{model_, findings_, judge_};
  Zone narrowed_;
};

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_EXPLORER_H_
