#include "engine/build/deferred_code.h"

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/build/builder.h"
#include "engine/build/input_names.h"
#include "engine/build/type_flaws.h"
#include "engine/expr/eval/nodes.h"

namespace statehive {
namespace {

constexpr size_t kMaxSourceBytesInAll = 8'000'000;

// Reads the variable at `slot`, or the one at `otherwise` while `slot` is unset.
Program ReadEither(const std::string& name, int slot, int otherwise) {
  ExprPtr root =
      MakeNode([slot, otherwise, required = RequiredVariableNode(slot, name)](Frame& frame) {
        const Value& general = frame.environment.variable(otherwise);
        const bool is_general =
            frame.environment.variable(slot).is_undefined() && !general.is_undefined();
        return is_general ? general : required->Evaluate(frame);
      });
  return {std::move(root), name, {}};
}

}  // namespace

DeferredCode::DeferredCode(MachineBuilder& builder)
    : builder_(builder),
      parts_(builder.parts()),
      names_(builder.names()),
      diagnostics_(builder.diagnostics()) {}

const Program* DeferredCode::AddProgram(Source source, Program::Kind kind) {
  source_bytes_ += source.text.size();
  if (source_bytes_ > kMaxSourceBytesInAll) {
    diagnostics_.Error(source.location, absl::StrCat("the expressions pass the limit of ",
                                                     kMaxSourceBytesInAll, " bytes in all"));
    source.text = "0";
  }
  Program* program = &parts_.programs.emplace_back();
  pending_programs_.push_back({program, std::move(source), kind, names_.current()});
  pending_programs_.back().event = event_;
  return program;
}

const Program* DeferredCode::AddBoundProgram(Source source, Program::Kind kind, Template params,
                                             int scope) {
  const bool reads_params = absl::StrContains(source.text, "params");
  const Program* program = AddProgram(std::move(source), kind);
  pending_programs_.back().scope = scope;
  if (params.literal.is_undefined()) params.literal = Value::Object();
  if (reads_params) pending_programs_.back().params = std::make_shared<Template>(std::move(params));
  return program;
}

const Program* DeferredCode::ReadInput(const Source& name, Template params) {
  if (const Value* constant = names_.FindConstant(name.text)) {
    return &parts_.programs.emplace_back(Program::Constant(*constant));
  }
  Program* program = &parts_.programs.emplace_back();
  pending_programs_.push_back({program, name, std::nullopt, names_.current(),
                               std::make_shared<Template>(std::move(params))});
  return program;
}

const VariableRef* DeferredCode::UseVariable(Source name) {
  VariableRef* ref = &parts_.variable_refs.emplace_back();
  pending_variables_.push_back({ref, std::move(name), names_.current()});
  return ref;
}

const int* DeferredCode::UseTag(Source name) {
  return pending_tags_.emplace_back(&parts_.tag_refs.emplace_back(), std::move(name)).first;
}

const Program* DeferredCode::AddLateProgram(std::function<Program()> compile) {
  return late_programs_.emplace_back(&parts_.programs.emplace_back(), std::move(compile)).first;
}

const VariableRef* DeferredCode::WatchWrites(const VariableRef* variable, absl::string_view key) {
  return watches_.emplace_back(variable, names_.DeclareHidden(key, "")).second;
}

void DeferredCode::SplitInputsByParams() {
  absl::btree_map<std::string, std::vector<PendingProgram*>> uses_by_name;
  for (PendingProgram& pending : pending_programs_) {
    if (!pending.kind.has_value()) uses_by_name[pending.source.text].push_back(&pending);
  }
  for (const auto& [name, uses] : uses_by_name) {
    std::vector<Value> params;
    for (const PendingProgram* use : uses) params.push_back(use->params->literal);
    const std::vector<std::string> names = NamesOfInputs(name, params);
    for (size_t i = 0; i < uses.size(); ++i) {
      if (names[i] == name) continue;
      uses[i]->general_input = std::exchange(uses[i]->source.text, names[i]);
      if (!NameScopes::View(names_, uses[i]->scope).FindVariable(name)) {
        names_.DeclarePublic(name).is_input = true;
      }
    }
  }
}

void DeferredCode::DeclareInputs() {
  SplitInputsByParams();
  absl::flat_hash_set<std::string> listed;
  for (const PendingProgram& pending : pending_programs_) {
    const std::string& name = pending.source.text;
    if (pending.kind.has_value()) continue;
    const bool is_known = NameScopes::View(names_, pending.scope).FindVariable(name).has_value();
    const NameScopes::Declaration* known = names_.FindPublic(name);
    if (is_known && (known == nullptr || !known->is_input || !listed.insert(name).second)) continue;
    listed.insert(name);
    names_.DeclarePublic(name).is_input = true;
    parts_.input_guards.push_back(name);
    builder_.Note(Mention::Kind::kInput, name, pending.source.location);
  }
}

void DeferredCode::ResolveVariables() {
  for (const PendingVariable& pending : pending_variables_) {
    const NameScopes::View scope(names_, pending.scope);
    const std::string& name = pending.name.text;
    const std::optional<Scope::Variable> variable = scope.FindVariable(name);
    if (variable.has_value() && variable->writable) {
      pending.ref->slot = variable->slot;
    } else if (!diagnostics_.full()) {
      diagnostics_.Error(
          pending.name.location,
          absl::StrCat("no variable ", Quote(name), " to write; declare it under context",
                       variable ? "" : DidYouMean(name, scope.VariableNames())));
    }
  }
}

void DeferredCode::Compile(const PendingProgram& pending) {
  const NameScopes::View scope(names_, pending.scope, pending.params);
  const std::string& text = pending.source.text;
  if (!pending.kind.has_value()) {
    Scope::Variable variable = *scope.FindVariable(text);
    variable.starts_unset = true;
    *pending.program =
        pending.general_input.empty()
            ? Program::Read(text, variable)
            : ReadEither(text, variable.slot, scope.FindVariable(pending.general_input)->slot);
    return;
  }
  absl::StatusOr<Program> program = Program::Compile(text, *pending.kind, scope);
  if (!program.ok()) {
    diagnostics_.Error(pending.source.location, program.status().message());
    return;
  }
  if (program->uses().random) builder_.UseRandom();
  parts_.sends = parts_.sends || program->uses().send;
  parts_.spawns = parts_.spawns || program->uses().spawn;
  if (program->uses().delays) builder_.UsePostbox();
  const Location& location = pending.source.location;
  if (parts_.types != nullptr) {
    for (const std::string& flaw :
         FindTypeFlaws(*program, *pending.kind, scope, *parts_.types, pending.event)) {
      diagnostics_.Warn(location, flaw);
    }
  }
  for (const std::string& name : program->uses().spawned_names) {
    builder_.Note(Mention::Kind::kSpawnedDefinition, name, location);
  }
  for (const std::string& name : program->uses().emitted_names) {
    parts_.layout.actions.Add(name);
    builder_.Note(Mention::Kind::kAction, name, location);
  }
  for (const std::string& name : program->uses().raised_names) {
    builder_.Note(Mention::Kind::kRaisedEvent, name, location);
  }
  *pending.program = *std::move(program);
}

void DeferredCode::Resolve() {
  ResolveVariables();
  for (const auto& [number, name] : pending_tags_) {
    const absl::StatusOr<int> tag = FindTagByName(parts_.layout, name.text);
    if (!tag.ok()) diagnostics_.Error(name.location, tag.status().message());
    *number = tag.value_or(0);
  }
  for (const PendingProgram& pending : pending_programs_) {
    if (!diagnostics_.full()) Compile(pending);
  }
  for (const auto& [program, compile] : late_programs_) *program = compile();
  if (!watches_.empty()) parts_.watches = std::make_unique<std::vector<WriteWatch>>();
  for (const auto& [variable, seen] : watches_) {
    parts_.watches->push_back({variable->slot, seen->slot});
  }
}

}  // namespace statehive
