// The guards, delays and actions that a definition binds to code, by name.
#ifndef STATEHIVE_ENGINE_BUILD_BOUND_NAMES_H_
#define STATEHIVE_ENGINE_BUILD_BOUND_NAMES_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "engine/build/deferred_code.h"
#include "engine/build/name_scopes.h"

namespace statehive {

class BoundNames {
 public:
  BoundNames(DeferredCode& code, const NameScopes& names) : code_(code), names_(names) {}

  // The code sees the scope that is open now, wherever the name is used later.
  void BindGuard(absl::string_view name, Source expression);
  void BindDelay(absl::string_view name, Source expression);
  void BindAction(absl::string_view name, Source statements, Value default_params);

  bool HasGuard(absl::string_view name) const { return guards_.contains(name); }
  bool HasDelay(absl::string_view name) const { return delays_.contains(name); }
  bool HasAction(absl::string_view name) const { return actions_.contains(name); }
  bool GuardReadsParams(absl::string_view name) const;

  // Each gives the program for one use of `name`, which must be bound.
  const Program* UseGuard(absl::string_view name, Template params);
  const Program* UseDelay(absl::string_view name) const { return delays_.at(name).program; }
  const Program* UseAction(absl::string_view name, Template params);

  // Calls `read`, then forgets the bindings that it made. For an embedded file.
  void WithLocalBindings(absl::FunctionRef<void()> read);

  // Warns of each published action whose name is close to that of an unused binding.
  void WarnOfMisspeltActions(const std::vector<Mention>& mentions, Diagnostics& diagnostics) const;

 private:
  struct Binding {
    const Program* program;  // Shared by the uses that give no params.
    Source source;
    Program::Kind kind;
    int scope;
    Value default_params;
  };
  using Table = absl::flat_hash_map<std::string, Binding>;

  Binding Bind(Source source, Program::Kind kind, Value default_params = {});
  const Program* Use(const Binding& binding, Template params);

  DeferredCode& code_;
  const NameScopes& names_;
  Table guards_;
  Table delays_;
  Table actions_;
  absl::flat_hash_set<std::string> used_actions_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BUILD_BOUND_NAMES_H_
