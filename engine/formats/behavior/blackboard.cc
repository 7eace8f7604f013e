#include "engine/formats/behavior/blackboard.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

// Tree scripts have no In() or hasTag(), so this scope resolves only variables and constants.
class ScriptScope final : public Scope {
 public:
  ScriptScope(std::function<int(absl::string_view)> slot_of,
              std::function<const Value*(absl::string_view)> constant_of)
      : slot_of_(std::move(slot_of)), constant_of_(std::move(constant_of)) {}

  std::optional<Variable> FindVariable(absl::string_view name) const override {
    return Variable{slot_of_(name)};
  }
  std::vector<std::string> VariableNames() const override { return {}; }
  absl::StatusOr<int> FindState(absl::string_view) const override { return kNone; }
  absl::StatusOr<int> FindTag(absl::string_view) const override { return kNone; }
  const Value* FindConstant(absl::string_view name) const override { return constant_of_(name); }

 private:
  std::function<int(absl::string_view)> slot_of_;
  std::function<const Value*(absl::string_view)> constant_of_;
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

bool Blackboard::MayResolve(absl::string_view name) const {
  return !native_ || reader_.builder().names().Find(name) != nullptr;
}

std::string Blackboard::Trace(const std::string& text) const {
  absl::string_view name = absl::StripAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&name, "{") || !absl::ConsumeSuffix(&name, "}")) return text;
  const bool is_roots = absl::ConsumePrefix(&name, "@");
  for (auto subtree = subtrees_.rbegin(); !is_roots && subtree != subtrees_.rend(); ++subtree) {
    if (const auto found = subtree->traces.find(name); found != subtree->traces.end()) {
      return found->second;
    }
    if (!subtree->autoremap)
      return absl::StrCat("{", absl::StripPrefix(subtree->key, "/"), "/", name, "}");
  }
  return absl::StrCat("{", name, "}");
}

const Program* Blackboard::Read(absl::string_view name, const Location& location) {
  if (const Value* constant = reader_.builder().names().FindConstant(name)) {
    return reader_.builder().AddLateProgram(
        [value = *constant] { return Program::Constant(value); });
  }
  return reader_.builder().AddLateProgram(
      [name = std::string(name), variable = Resolve(name, location)] {
        return Program::Read(name, {variable->slot});
      });
}

// A name in capitals that the tree never sets is most likely an enum that C++ registered.
void Blackboard::WarnOfUnboundEnum(absl::string_view name, const Location& location) {
  const std::string key(name);
  if (name.size() < 2 || !absl::ascii_isupper(name[0]) || absl::AsciiStrToUpper(name) != name ||
      library_.given_names.contains(key) || library_.read_names.contains(key)) {
    return;
  }
  const NameScopes::Declaration* variable = reader_.builder().names().FindPublic(name);
  const bool is_shared = std::ranges::all_of(subtrees_, &Subtree::autoremap);
  if (is_shared && variable != nullptr && !variable->initial.is_undefined()) return;
  reader_.builder().diagnostics().Warn(
      location, absl::StrCat("nothing in the tree sets ", Quote(name),
                             "; if it is an enum's name, give it in a --with file, as constants: {",
                             QuoteIfNeeded(name), ": NUMBER}"));
}

const Program* Blackboard::Compile(const TreeAttribute& script, bool gives_value) {
  if (native_ && script.native == nullptr) {
    return reader_.builder().AddProgram(
        {script.text, script.location},
        gives_value ? Program::Kind::kExpression : Program::Kind::kStatements);
  }
  if (native_) {
    return gives_value ? reader_.Expression(script.native) : reader_.Statements(script.native);
  }
  // Compile twice: now to find the script's names and errors, and again once the names have slots.
  Variables variables;
  const auto constant_of =
      [names = NameScopes::View(reader_.builder().names(), reader_.builder().names().current())](
          absl::string_view name) { return names.FindConstant(name); };
  const ScriptScope noting(
      [&](absl::string_view name) {
        WarnOfUnboundEnum(name, script.location);
        variables[name] = Resolve(name, script.location);
        return 0;
      },
      constant_of);
  const absl::Status status =
      Program::Compile(script.text, Program::Kind::kTreeScript, noting).status();
  if (!status.ok()) reader_.builder().diagnostics().Error(script.location, status.message());
  return reader_.builder().AddLateProgram(
      [text = script.text, variables = std::move(variables), constant_of] {
        const ScriptScope scope([&](absl::string_view name) { return variables.at(name)->slot; },
                                constant_of);
        return Program::Compile(text, Program::Kind::kTreeScript, scope).value_or(Program());
      });
}

void Blackboard::EnterSubtree(std::string key, Variables ports, Traces traces, bool autoremap,
                              int state) {
  if (native_) {
    if (autoremap && !subtrees_.empty()) {
      for (const auto& [name, variable] : subtrees_.back().variables) {
        if (name.front() != '_') ports.try_emplace(name, variable);
      }
    }
    reader_.builder().names().Open(state);
    for (const auto& [name, variable] : ports) reader_.builder().names().Alias(name, variable);
  }
  subtrees_.push_back({std::move(key), std::move(ports), std::move(traces), autoremap});
}

void Blackboard::LeaveSubtree() {
  if (native_) reader_.builder().names().Close();
  subtrees_.pop_back();
}

}  // namespace statehive
