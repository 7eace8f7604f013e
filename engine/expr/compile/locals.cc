#include "engine/expr/compile/locals.h"

namespace statehive {

const Locals::Local* Locals::Declare(absl::string_view name, Syntax::Kind declared_by,
                                     const Function* function) {
  const bool is_var = declared_by == Syntax::Kind::kVar;
  auto scope = scopes_.rbegin();
  while (is_var && !scope->is_function && !scope->locals.contains(name)) ++scope;
  const auto [entry, is_new] =
      scope->locals.try_emplace(std::string(name), Local{slot_count_, declared_by, function});
  if (is_new) ++slot_count_;
  return is_new || (is_var && entry->second.declared_by == declared_by) ? &entry->second : nullptr;
}

const Locals::Local* Locals::Find(absl::string_view name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    const auto found = scope->locals.find(name);
    if (found != scope->locals.end()) return &found->second;
  }
  return nullptr;
}

std::vector<std::string> Locals::Names() const {
  std::vector<std::string> names;
  for (const Block& scope : scopes_) {
    for (const auto& [name, local] : scope.locals) names.push_back(name);
  }
  return names;
}

}  // namespace statehive
