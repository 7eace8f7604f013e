// What a running expression can see and do. Only the first error is kept. Since a failed step is
// rolled back, callers carry on after an error, and check failed() only before they loop or
// publish.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_ENVIRONMENT_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_ENVIRONMENT_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "engine/expr/eval/probe.h"
#include "engine/value/value.h"

namespace statehive {

// Any write to `variable`, even of the value that it already has, unsets the variable `seen`.
struct WriteWatch {
  int variable = 0;
  int seen = 0;
};

class Environment {
 public:
  // Units of work that one step may take. A unit is roughly one operation on one element.
  static constexpr int64_t kStepBudget = 1'000'000;

  virtual ~Environment() = default;

  const Value& variable(int slot) const { return variables_[slot]; }
  // Every write goes through here, so that the value from before the step stays alive and unchanged
  // for a rollback.
  Value& mutable_variable(int slot) {
    Value& value = variables_[slot];
    if (value.on_heap() || watches_ != nullptr) PrepareWrite(slot);
    return value;
  }

  // The same as assigning to mutable_variable, for a number or a boolean.
  [[gnu::always_inline]] void SetScalar(int slot, Value scalar) {
    Value& value = variables_[slot];
    if (value.on_heap() || watches_ != nullptr) [[unlikely]] {
      PrepareWrite(slot);
      value = Value();
    }
    std::construct_at(&value, std::move(scalar));
  }

  void set_watches(const std::vector<WriteWatch>* watches) { watches_ = watches; }

  bool failed() const { return !error_.ok(); }
  const absl::Status& error() const { return error_; }
  void Fail(absl::Status error) { error_.Update(std::move(error)); }
  // Clears the error and gives it, for SCXML, where a machine handles its own errors.
  absl::Status TakeError() { return std::exchange(error_, absl::OkStatus()); }
  // False, with the step failed, once the budget is used up.
  bool Spend(int64_t units) { return (budget_ -= units) >= 0 || FailOnBudget(); }

  // These two record clues for ExplainNan. The text must outlive the step.
  void NoteMissing(const std::string& member) {
    last_missing_ = &member;
    TellProbe(Probe::Reading::kMissing, member);
  }
  void NoteNan(const std::string& source, const Value& left, const Value& right);
  // Where a NaN of this step came from, as a clause for a message.
  std::string ExplainNan() const;

  Probe* probe() const { return probe_; }  // Null on a server.
  void set_probe(Probe* probe) { probe_ = probe; }
  void TellProbe(Probe::Reading reading, absl::string_view name = {}) const {
    if (probe_ != nullptr) [[unlikely]]
      probe_->Note(reading, name);
  }

  // The built-in names. States and tags are numbered by the Scope they were compiled in.
  virtual Value EventName() = 0;
  virtual Value EventData() = 0;
  virtual Value EventSender() = 0;
  virtual Value Self() = 0;
  virtual Value Parent() = 0;
  virtual Value RunningChildren() = 0;
  // An undefined `zone` is the definition's own.
  virtual Value LocalTime(double milliseconds, const Value& zone) = 0;
  virtual double DtSeconds() = 0;
  virtual double NowMilliseconds() = 0;
  virtual double Random() = 0;
  virtual bool In(int state) = 0;
  virtual bool HasTag(int tag) = 0;
  virtual int Stacks(int tag) = 0;
  virtual void AddTag(int tag) = 0;
  virtual void AddTagFor(int tag, const Value& duration) = 0;
  virtual void RemoveTag(int tag) = 0;
  // Finds a tag whose name is not known until the program runs.
  virtual absl::StatusOr<int> FindTag(absl::string_view name) const = 0;
  // Names and ids are strings that are not empty; `data` is an object or undefined.
  virtual void Raise(Value name, Value data) = 0;
  virtual void Send(Value id, Value name, Value data) = 0;
  virtual void Emit(Value name, Value data) = 0;
  // `id` is a string, or undefined for an event that cannot be cancelled.
  virtual void RaiseLater(Value name, Value data, const Value& delay, const Value& id) = 0;
  virtual void CancelRaised(const Value& id) = 0;
  virtual void Spawn(Value definition, Value id, Value variables, bool detached) = 0;

 protected:
  Value* variables_ = nullptr;
  const uint64_t* bits_before_ = nullptr;  // Each variable's bits when the step began.
  std::vector<Value> replaced_;
  int64_t budget_ = kStepBudget;
  absl::Status error_;
  const std::string* last_missing_ = nullptr;
  std::string nan_cause_;

 private:
  bool FailOnBudget();
  void PrepareWrite(int slot);

  const std::vector<WriteWatch>* watches_ = nullptr;
  Probe* probe_ = nullptr;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_ENVIRONMENT_H_
