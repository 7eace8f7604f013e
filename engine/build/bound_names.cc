#include "engine/build/bound_names.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {

BoundNames::Binding BoundNames::Bind(Source source, Program::Kind kind, Value default_params) {
  const Program* program = code_.AddBoundProgram(source, kind, {default_params}, names_.current());
  return {program, std::move(source), kind, names_.current(), std::move(default_params)};
}

const Program* BoundNames::Use(const Binding& binding, Template params) {
  if (params.literal.is_undefined() || !absl::StrContains(binding.source.text, "params")) {
    return binding.program;
  }
  for (const auto& [key, value] : binding.default_params.members()) {
    if (params.literal.is_object() && params.literal.Find(key.string()) == nullptr) {
      params.literal.Set(key.string(), value);
    }
  }
  return code_.AddBoundProgram(binding.source, binding.kind, std::move(params), binding.scope);
}

void BoundNames::BindAction(absl::string_view name, Source statements, Value default_params) {
  actions_[name] =
      Bind(std::move(statements), Program::Kind::kStatements, std::move(default_params));
}

void BoundNames::BindGuard(absl::string_view name, Source expression) {
  guards_[name] = Bind(std::move(expression), Program::Kind::kExpression);
}

void BoundNames::BindDelay(absl::string_view name, Source expression) {
  if (const absl::StatusOr<Micros> fixed = ParseDuration(expression.text); fixed.ok()) {
    expression.text = absl::StrCat("'", *fixed, "us'");
  }
  delays_[name] = Bind(std::move(expression), Program::Kind::kExpression);
}

bool BoundNames::GuardReadsParams(absl::string_view name) const {
  const auto bound = guards_.find(name);
  return bound != guards_.end() && absl::StrContains(bound->second.source.text, "params");
}

const Program* BoundNames::UseGuard(absl::string_view name, Template params) {
  return Use(guards_.at(name), std::move(params));
}

const Program* BoundNames::UseAction(absl::string_view name, Template params) {
  used_actions_.emplace(name);
  return Use(actions_.at(name), std::move(params));
}

void BoundNames::WithLocalBindings(absl::FunctionRef<void()> read) {
  Table outer_guards = guards_;
  Table outer_delays = delays_;
  Table outer_actions = actions_;
  read();
  guards_ = std::move(outer_guards);
  delays_ = std::move(outer_delays);
  actions_ = std::move(outer_actions);
}

// One file of bindings may serve several machines, so an unused binding alone is no reason to warn.
void BoundNames::WarnOfMisspeltActions(const std::vector<Mention>& mentions,
                                       Diagnostics& diagnostics) const {
  constexpr size_t kMaxComparisons = 100'000;
  if (actions_.empty() || actions_.size() * mentions.size() > kMaxComparisons) return;
  std::vector<std::string> unused;
  for (const auto& [name, binding] : actions_) {
    if (!used_actions_.contains(name)) unused.push_back(name);
  }
  std::ranges::sort(unused);
  for (const Mention& mention : mentions) {
    if (mention.kind != Mention::Kind::kAction) continue;
    if (const std::string advice = DidYouMean(mention.name, unused); !advice.empty()) {
      diagnostics.Warn(mention.location,
                       absl::StrCat("the action ", Quote(mention.name), " has no binding", advice));
    }
  }
}

}  // namespace statehive
