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
  // The variables declared outside any function, and those assigned with no declaration at all.
  std::vector<std::string> variables;
  // Each function's name and source text. The text points into the script.
  std::vector<std::pair<std::string, absl::string_view>> functions;
};

// For a script that does not parse, gives the globals before the error.
Globals FindGlobals(absl::string_view script);

// Whether the code uses syntax that the releases with store format 1 could not compile.
bool HasNewerSyntax(absl::string_view code);

// Whether `expression` is one function and nothing else.
bool IsFunctionSource(absl::string_view expression);
// Whether `text` is a valid name for a variable.
bool IsIdentifier(absl::string_view text);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_EXPR_SYNTAX_GLOBALS_H_
