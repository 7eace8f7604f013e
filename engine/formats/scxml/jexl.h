// Reads the word operators of JEXL, the language of most charts for Apache Commons SCXML.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_JEXL_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_JEXL_H_

#include <string>

#include "absl/strings/string_view.h"

namespace statehive {

// Returns `code` with `and`, `lt` and the like replaced by JavaScript's operators.
std::string WithoutJexlOperators(absl::string_view code);

// Whether `code` may mean something else in Python, which has `not` too: `not a == b` is
// `(not a) == b` in JEXL, but `not (a == b)` in Python.
bool HasAmbiguousNot(absl::string_view code);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_JEXL_H_
