#include "engine/build/name_scopes.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

// Starts the name of a hidden variable. No expression, file or client can spell such a name.
const absl::string_view kHiddenPrefix("\0", 1);

}  // namespace

NameScopes::Declaration& NameScopes::DeclarePublic(absl::string_view name) {
  const int file = levels_[current_].file;
  Declaration*& declaration = levels_[file].variables[std::string(name)];
  if (declaration == nullptr) {
    declaration = &declarations_.emplace_back(
        Declaration{.name = file == 0 ? std::string(name)
                                      : absl::StrCat(kHiddenPrefix, levels_[file].key, name),
                    .hidden = file != 0,
                    .ref = &parts_.variable_refs.emplace_back()});
  }
  return *declaration;
}

NameScopes::Declaration& NameScopes::DeclareOutermost(absl::string_view name) {
  const int open = std::exchange(current_, 0);
  Declaration& declaration = DeclarePublic(name);
  current_ = open;
  return declaration;
}

void NameScopes::DeclareConstant(absl::string_view name, Value value) {
  levels_[levels_[current_].file].constants[std::string(name)] = std::move(value);
}

const Value* NameScopes::ConstantIn(int scope, absl::string_view name) const {
  for (int file = levels_[scope].file;; file = levels_[levels_[file].enclosing].file) {
    const auto& constants = levels_[file].constants;
    if (const auto found = constants.find(name); found != constants.end()) return &found->second;
    if (file == 0) return nullptr;
  }
}

NameScopes::Declaration* NameScopes::FindPublic(absl::string_view name) {
  const auto& variables = levels_[levels_[current_].file].variables;
  const auto found = variables.find(name);
  return found == variables.end() ? nullptr : found->second;
}

const VariableRef* NameScopes::DeclareHidden(absl::string_view key, absl::string_view local_name,
                                             Value initial) {
  Declaration& declaration =
      declarations_.emplace_back(Declaration{.name = absl::StrCat(kHiddenPrefix, key),
                                             .initial = std::move(initial),
                                             .hidden = true,
                                             .ref = &parts_.variable_refs.emplace_back()});
  if (!local_name.empty()) levels_[current_].variables[std::string(local_name)] = &declaration;
  return declaration.ref;
}

void NameScopes::Alias(absl::string_view local_name, const VariableRef* variable) {
  const auto original = std::ranges::find(declarations_, variable, &Declaration::ref);
  levels_[current_].variables[std::string(local_name)] = &*original;
}

const NameScopes::Declaration* NameScopes::FindIn(int scope, absl::string_view name) const {
  // A subtree sees its own parameters, its file's variables and the public ones. It does not see
  // the parameters of the subtree that links to it.
  for (const int level : {scope, levels_[scope].file, 0}) {
    const auto& variables = levels_[level].variables;
    if (const auto found = variables.find(name); found != variables.end()) return found->second;
  }
  return nullptr;
}

void NameScopes::Open(int base_state) {
  levels_.push_back({base_state, current_, levels_[current_].file});
  current_ = static_cast<int>(levels_.size()) - 1;
}

void NameScopes::OpenFile(int base_state, absl::string_view key) {
  Open(base_state);
  levels_[current_].file = current_;
  levels_[current_].key = std::string(key);
}

void NameScopes::Close() { current_ = levels_[current_].enclosing; }

void NameScopes::AssignSlots() {
  Layout& layout = parts_.layout;
  layout.variables.Add(kHiddenPrefix);  // Layout::kRareFieldsSlot.
  const auto assign = [&](bool hidden, bool transient) {
    for (const Declaration& declaration : declarations_) {
      if (declaration.hidden != hidden || declaration.transient != transient) continue;
      const int slot = declaration.ref->slot = layout.variables.Add(declaration.name);
      parts_.defaults.resize(layout.variables.size());
      parts_.settable.resize(layout.variables.size());
      parts_.defaults[slot] = declaration.initial;
      parts_.settable[slot] = !declaration.hidden && !declaration.derived;
    }
    return layout.variables.size();
  };
  parts_.defaults.resize(1);
  parts_.settable.resize(1);
  layout.hidden_slot = assign(/*hidden=*/false, /*transient=*/false);
  layout.transient_slot = assign(/*hidden=*/true, /*transient=*/false);
  assign(/*hidden=*/false, /*transient=*/true);
}

std::optional<Scope::Variable> NameScopes::View::FindVariable(absl::string_view name) const {
  const Declaration* declaration = names_.FindIn(scope_, name);
  if (declaration == nullptr) return std::nullopt;
  return Variable{declaration->ref->slot, !declaration->derived, declaration->is_input};
}

std::vector<std::string> NameScopes::View::VariableNames() const {
  std::vector<std::string> names;
  for (const int scope : {scope_, names_.levels_[scope_].file, 0}) {
    for (const auto& [name, declaration] : names_.levels_[scope].variables) names.push_back(name);
    for (const auto& [name, value] : names_.levels_[scope].constants) names.push_back(name);
  }
  return names;
}

const Value* NameScopes::View::FindConstant(absl::string_view name) const {
  return names_.ConstantIn(scope_, name);
}

ExprPtr NameScopes::View::MakeParams() const {
  if (params_ == nullptr) return nullptr;
  return MakeNode([params = params_](Frame& frame) {
    return params->Evaluate(static_cast<StepContext&>(frame.environment));
  });
}

absl::StatusOr<int> NameScopes::View::FindState(absl::string_view path) const {
  return FindStateByPath(names_.parts_.layout, path, names_.levels_[scope_].base_state);
}

absl::StatusOr<int> NameScopes::View::FindTag(absl::string_view name) const {
  return FindTagByName(names_.parts_.layout, name);
}

}  // namespace statehive
