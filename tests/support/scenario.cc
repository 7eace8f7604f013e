#include "tests/support/scenario.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace statehive {

Scenario::Scenario(DefinitionSource source, ScenarioOptions options) {
  if (options.explain) {
    options.world.explain = [this](absl::string_view line) {
      absl::StrAppend(&explanation_, line, "\n");
    };
  }
  console_ = cli::Console::Open("", std::move(source), options.world).value();
  response_ = console_->Start(options.variables, options.seed).value();
}

Scenario& Scenario::Do(absl::string_view line) {
  explanation_.clear();
  response_ = console_->Do(line).value();
  return *this;
}

}  // namespace statehive
