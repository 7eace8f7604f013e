#include "engine/expr/eval/environment.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/value/conversions.h"

namespace statehive {

void Environment::PrepareWrite(int slot) {
  const Value& value = variables_[slot];
  if (value.on_heap() && value.bits() == bits_before_[slot]) replaced_.push_back(value);
  if (watches_ == nullptr) return;
  for (const WriteWatch& watch : *watches_) {
    if (watch.variable == slot) variables_[watch.seen] = Value();
  }
}

void Environment::NoteNan(const std::string& source, const Value& left, const Value& right) {
  if (left.has_nan() || right.has_nan() || !nan_cause_.empty()) return;
  const Value& odd = std::isnan(ToNumber(left)) ? left : right;
  nan_cause_ = absl::StrCat("in ", Quote(source), ", ");
  if (odd.is_undefined() && last_missing_ != nullptr) {
    absl::StrAppend(&nan_cause_, *last_missing_, " is missing");
  } else {
    absl::StrAppend(&nan_cause_, "arithmetic was given ", DescribeType(odd));
  }
}

std::string Environment::ExplainNan() const {
  if (!nan_cause_.empty()) return nan_cause_;
  if (last_missing_ != nullptr) return absl::StrCat(*last_missing_, " is missing");
  return "look for 0 / 0, or a value that is not a number";
}

bool Environment::FailOnBudget() {
  if (failed()) return false;
  Fail(absl::ResourceExhaustedError(
      absl::StrCat("the step went past its budget of ", kStepBudget,
                   " operations; look for an endless loop, or spread the work over more steps")));
  return false;
}

}  // namespace statehive
