// What a running expression can see and do. The first error sticks: a step is all or nothing, so
// callers evaluate on and check failed() where they would otherwise loop or publish.
#ifndef STATEHIVE_ENGINE_EXPR_EVAL_ENVIRONMENT_H_
#define STATEHIVE_ENGINE_EXPR_EVAL_ENVIRONMENT_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "engine/value/value.h"

namespace statehive {

// Every write to `variable`, even of the value that it has, unsets the variable `seen`.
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
  // Every write goes through here, which keeps the value of before the step alive and unchanged.
  Value& mutable_variable(int slot) {
    Value& value = variables_[slot];
    if (value.on_heap() && value.bits() == bits_before_[slot]) replaced_.push_back(value);
    if (watches_ != nullptr) [[unlikely]]
      NoteWrite(slot);
    return value;
  }

  void set_watches(const std::vector<WriteWatch>* watches) { watches_ = watches; }

  bool failed() const { return !error_.ok(); }
  const absl::Status& error() const { return error_; }
  void Fail(absl::Status error) { error_.Update(std::move(error)); }
  // Forgets the error and gives it, for a dialect in which a machine handles its own errors.
  absl::Status TakeError() { return std::exchange(error_, absl::OkStatus()); }
  // False, with the step failed, once the budget is used up.
  bool Spend(int64_t units) { return (budget_ -= units) >= 0 || FailOnBudget(); }

  // These two gather clues for ExplainNan. The text must outlast the step.
  void NoteMissing(const std::string& member) { last_missing_ = &member; }
  void NoteNan(const std::string& source, const Value& left, const Value& right);
  // Where a NaN of this step came from, as a clause for a message.
  std::string ExplainNan() const;

  // The built-in names. States and tags are numbered by the Scope they were compiled in.
  virtual Value EventName() = 0;
  virtual Value EventData() = 0;
  virtual Value EventSender() = 0;
  virtual Value Self() = 0;
  virtual double DtSeconds() = 0;
  virtual double NowMilliseconds() = 0;
  virtual double Random() = 0;
  virtual bool In(int state) = 0;
  virtual bool HasTag(int tag) = 0;
  virtual int Stacks(int tag) = 0;
  virtual void AddTag(int tag) = 0;
  virtual void RemoveTag(int tag) = 0;
  // For a name that is not known until the program runs.
  virtual absl::StatusOr<int> FindTag(absl::string_view name) const = 0;
  // Names and ids are strings that are not empty; `data` is an object or undefined.
  virtual void Raise(Value name, Value data) = 0;
  virtual void Send(Value id, Value name, Value data) = 0;
  virtual void Emit(Value name, Value data) = 0;

 protected:
  Value* variables_ = nullptr;
  const uint64_t* bits_before_ = nullptr;  // Of each variable, as the step began.
  std::vector<Value> replaced_;
  int64_t budget_ = kStepBudget;
  absl::Status error_;
  const std::string* last_missing_ = nullptr;
  std::string nan_cause_;

 private:
  bool FailOnBudget();
  void NoteWrite(int slot);

  const std::vector<WriteWatch>* watches_ = nullptr;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_EVAL_ENVIRONMENT_H_
