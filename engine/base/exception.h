// Catches what users' C++ nodes throw. statehive's own code reports errors with absl::Status.
#ifndef STATEHIVE_ENGINE_BASE_EXCEPTION_H_
#define STATEHIVE_ENGINE_BASE_EXCEPTION_H_

#include <exception>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {

// Runs `call`. Describes the exception that it threw, or gives nothing if it threw none.
inline std::optional<std::string> ExceptionOf(absl::FunctionRef<void()> call) {
  try {
    call();
    return std::nullopt;
  } catch (const std::exception& exception) {
    return absl::StrCat("it threw ", Quote(exception.what()));
  } catch (...) {
    return "it threw an exception";
  }
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BASE_EXCEPTION_H_
