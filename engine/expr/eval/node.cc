#include "engine/expr/eval/node.h"

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {

Value Frame::Fail(absl::string_view cause, absl::StatusCode code) {
  if (!failed())
    environment.Fail(absl::Status(code, absl::StrCat("in ", Quote(source), ": ", cause)));
  return Value();
}

bool Frame::CheckLimits(int depth, size_t bytes) {
  const absl::Status status = CheckValueLimits(depth, bytes);
  if (!status.ok()) Fail(status.message(), status.code());
  return !failed();
}

Value Frame::MakeString(absl::string_view utf8) {
  Value text = Value::String(utf8);
  return CheckLimits(text) && SpendOn(text) ? text : Value();
}

}  // namespace statehive
