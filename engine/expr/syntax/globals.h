// Finds what a script declares for other scripts to use, so that each such name can be given a
// place before anything is compiled.
#ifndef STATEHIVE_ENGINE_EXPR_SYNTAX_GLOBALS_H_
#define STATEHIVE_ENGINE_EXPR_SYNTAX_GLOBALS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace statehive {

struct Globals {
  // Those declared outside any function, and those assigned with no declaration at all.
  std::vector<std::string> variables;
  // Each name with its function, as a part of the script.
  std::vector<std::pair<std::string, absl::string_view>> functions;
};

// Of a script that does not parse, those before the fault.
Globals FindGlobals(absl::string_view script);

// Whether the code has something that the releases of store format 1 could not compile.
bool HasNewerSyntax(absl::string_view code);

// Whether `expression` is one function and nothing else.
bool IsFunctionSource(absl::string_view expression);
// Whether a variable can be called `text`.
bool IsIdentifier(absl::string_view text);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_GLOBALS_H_
