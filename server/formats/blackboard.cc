#include "server/formats/blackboard.h"

#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/expr/text.h"
#include "server/machine/limits.h"

namespace statehive {
namespace {

// Scripts have no In() or hasTag(), so only variables are asked for.
class ScriptScope final : public Scope {
 public:
  explicit ScriptScope(std::function<int(absl::string_view)> slot_of)
      : slot_of_(std::move(slot_of)) {}

  std::optional<Variable> FindVariable(absl::string_view name) const override {
    return Variable{slot_of_(name)};
  }
  std::vector<std::string> VariableNames() const override { return {}; }
  absl::StatusOr<int> FindState(absl::string_view) const override { return kNone; }
  absl::StatusOr<int> FindTag(absl::string_view) const override { return kNone; }

 private:
  std::function<int(absl::string_view)> slot_of_;
};

}  // namespace

const VariableRef* Blackboard::Resolve(absl::string_view name, const Location& location) {
  if (absl::ConsumePrefix(&name, "@")) return ResolveInRoot(name, location);
  for (auto subtree = subtrees_.rbegin(); subtree != subtrees_.rend(); ++subtree) {
    if (const auto found = subtree->variables.find(name); found != subtree->variables.end()) {
      return found->second;
    }
    if (subtree->autoremap && !absl::StartsWith(name, "_")) continue;
    if (native_) break;
    return subtree->variables[name] =
               reader_.builder().names().DeclareHidden(absl::StrCat(subtree->key, "/{", name), "");
  }
  return ResolveInRoot(name, location);
}

const VariableRef* Blackboard::ResolveInRoot(absl::string_view name, const Location& location) {
  MachineBuilder& builder = reader_.builder();
  if (name.empty() || name.size() > kMaxNameBytes || absl::StrContains(name, '\0')) {
    builder.diagnostics().Error(location,
                                absl::StrCat("a variable's name has from 1 to ", kMaxNameBytes,
                                             " bytes, and no NUL character"));
  } else if (native_ && builder.names().FindPublic(name) == nullptr) {
    builder.diagnostics().Error(
        location, absl::StrCat("no variable ", Quote(name), "; declare it under context"));
  }
  builder.Note(Mention::Kind::kVariable, name, location);
  return builder.names().DeclarePublic(name).ref;
}

const Program* Blackboard::Read(absl::string_view name, const Location& location) {
  return reader_.builder().AddLateProgram(
      [name = std::string(name), variable = Resolve(name, location)] {
        return Program::Read(name, {variable->slot});
      });
}

const Program* Blackboard::Compile(const TreeAttribute& script, bool gives_value) {
  if (native_) {
    return gives_value ? reader_.Expression(script.native) : reader_.Statements(script.native);
  }
  // Once now, to find its names and its faults, and again when the names have slots.
  Variables variables;
  const ScriptScope noting([&](absl::string_view name) {
    variables[name] = Resolve(name, script.location);
    return 0;
  });
  const absl::Status status =
      Program::Compile(script.text, Program::Kind::kTreeScript, noting).status();
  if (!status.ok()) reader_.builder().diagnostics().Error(script.location, status.message());
  return reader_.builder().AddLateProgram([text = script.text, variables = std::move(variables)] {
    const ScriptScope scope([&](absl::string_view name) { return variables.at(name)->slot; });
    return Program::Compile(text, Program::Kind::kTreeScript, scope).value_or(Program());
  });
}

void Blackboard::EnterSubtree(std::string key, Variables ports, bool autoremap, int state) {
  if (native_) {
    if (autoremap && !subtrees_.empty()) {
      for (const auto& [name, variable] : subtrees_.back().variables) {
        if (name.front() != '_') ports.try_emplace(name, variable);
      }
    }
    reader_.builder().names().Open(state);
    for (const auto& [name, variable] : ports) reader_.builder().names().Alias(name, variable);
  }
  subtrees_.push_back({std::move(key), std::move(ports), autoremap});
}

void Blackboard::LeaveSubtree() {
  if (native_) reader_.builder().names().Close();
  subtrees_.pop_back();
}

}  // namespace statehive
