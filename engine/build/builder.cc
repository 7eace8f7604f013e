#include "engine/build/builder.h"

#include <algorithm>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/build/input_names.h"
#include "engine/expr/eval/nodes.h"
#include "engine/row/limits.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

constexpr size_t kMaxPathBytesInAll = 16'000'000;
constexpr size_t kMaxSourceBytesInAll = 8'000'000;
constexpr int kMaxActivePathBytes = 500'000;

// Such text was meant as a duration, so failing to read as one is an error and not a name.
bool LooksLikeDuration(absl::string_view text) {
  const size_t first = text.find_first_not_of("+-. ");
  return first != absl::string_view::npos && absl::ascii_isdigit(text[first]);
}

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

MachineBuilder::MachineBuilder(const NodeRegistry& registry) : registry_(registry), names_(parts_) {
  parts_.layout.paths.Add("");
  parts_.layout.states.push_back({.end = 1});
  parts_.state_locations.emplace_back();
}

int MachineBuilder::AddState(int parent, absl::string_view name, const Location& location) {
  return AddStateAtPath(parent, name, ChildPath(parts_.layout.paths[parent], name), location);
}

int MachineBuilder::AddStateAtPath(int parent, absl::string_view name, const std::string& path,
                                   const Location& location) {
  Layout& layout = parts_.layout;
  const int state = static_cast<int>(layout.states.size());
  int depth = 1;
  for (int above = parent; above != kRoot; above = layout.states[above].parent) ++depth;
  path_bytes_ += path.size();

  std::string error;
  if (name.empty() || name.size() > kMaxNameBytes) {
    error = absl::StrCat("a state's name has from 1 to ", kMaxNameBytes, " bytes");
  } else if (state > kMaxStates) {
    error = absl::StrCat("there are more states than the limit of ", kMaxStates);
  } else if (depth > kMaxStateDepth) {
    error = absl::StrCat("states are nested deeper than the limit of ", kMaxStateDepth);
  } else if (path_bytes_ > kMaxPathBytesInAll) {
    error =
        absl::StrCat("the states' paths pass the limit of ", kMaxPathBytesInAll, " bytes in all");
  } else if (layout.paths.Add(path) != state) {
    error = absl::StrCat("there is already a state ", Quote(path));
  }
  if (!error.empty()) {
    diagnostics_.Error(location, error);
    return kNone;
  }
  layout.states.push_back({.parent = parent});
  parts_.state_locations.push_back(Keep(location));
  for (int above = state; above != kNone; above = layout.states[above].parent) {
    layout.states[above].end = state + 1;
  }
  return state;
}

std::string MachineBuilder::UniqueKey(int state, absl::string_view name) {
  const int uses = ++key_uses_[{state, std::string(name)}];
  return uses == 1 ? std::string(name) : absl::StrCat(name, "#", uses);
}

int MachineBuilder::Identify(Identity identity) {
  identity.parent = parent_identity_;
  parts_.identities.push_back(std::move(identity));
  return static_cast<int>(parts_.identities.size()) - 1;
}

void MachineBuilder::IdentifyWithin(int parent, absl::FunctionRef<void()> read) {
  const int outer = std::exchange(parent_identity_, parent);
  read();
  parent_identity_ = outer;
}

int MachineBuilder::AddTimer(Layout::Timer timer) {
  timer.name = UniqueKey(timer.state, timer.name);
  parts_.layout.timers.push_back(std::move(timer));
  return static_cast<int>(parts_.layout.timers.size()) - 1;
}

int MachineBuilder::AddSlot(Layout::Slot slot) {
  parts_.layout.slots.push_back(std::move(slot));
  return static_cast<int>(parts_.layout.slots.size()) - 1;
}

int MachineBuilder::AddEvent(absl::string_view name, bool from_clients) {
  if (from_clients && client_events_.emplace(name).second) parts_.events.emplace_back(name);
  return IsEventWildcard(name) ? kNone : parts_.layout.events.Add(name);
}

void MachineBuilder::Note(Mention::Kind kind, absl::string_view name, const Location& location) {
  if (!mentioned_.emplace(kind, std::string(name)).second) return;
  parts_.mentions.push_back({kind, std::string(name), Keep(location)});
}

Location MachineBuilder::Keep(const Location& location) {
  return {*parts_.source_paths.emplace(location.path).first, location.line, location.column};
}

void MachineBuilder::UseRandom() {
  if (parts_.random_slot == kNone)
    parts_.random_slot = AddSlot({.name = "random", .lasting = true});
}

void MachineBuilder::ExpireAfterDone(Micros duration) {
  parts_.after_done = {AddTimer({kRoot, "deleteAfterDone", Layout::Timer::Kind::kExpiry}),
                       duration};
}

void MachineBuilder::ExpireAfterIdle(Micros duration) {
  parts_.after_idle = {AddTimer({kRoot, "deleteAfterIdle", Layout::Timer::Kind::kExpiry}),
                       duration};
}

const Program* MachineBuilder::AddProgram(Source source, Program::Kind kind) {
  source_bytes_ += source.text.size();
  if (source_bytes_ > kMaxSourceBytesInAll) {
    diagnostics_.Error(source.location, absl::StrCat("the expressions pass the limit of ",
                                                     kMaxSourceBytesInAll, " bytes in all"));
    source.text = "0";
  }
  Program* program = &parts_.programs.emplace_back();
  pending_programs_.push_back({program, std::move(source), kind, names_.current()});
  return program;
}

const Program* MachineBuilder::AddBoundProgram(Source source, Program::Kind kind, Template params) {
  const bool reads_params = absl::StrContains(source.text, "params");
  const Program* program = AddProgram(std::move(source), kind);
  if (params.literal.is_undefined()) params.literal = Value::Object();
  if (reads_params) pending_programs_.back().params = std::make_shared<Template>(std::move(params));
  return program;
}

const VariableRef* MachineBuilder::UseInput(const Source& name, Value initial) {
  NameScopes::Declaration& input = names_.DeclareOutermost(name.text);
  if (input.initial.is_undefined()) input.initial = std::move(initial);
  Note(Mention::Kind::kVariable, name.text, name.location);
  return input.ref;
}

const VariableRef* MachineBuilder::UseVariable(Source name) {
  VariableRef* ref = &parts_.variable_refs.emplace_back();
  pending_variables_.push_back({ref, std::move(name), names_.current()});
  return ref;
}

const int* MachineBuilder::UseTag(Source name) {
  return pending_tags_.emplace_back(&parts_.tag_refs.emplace_back(), std::move(name)).first;
}

const Program* MachineBuilder::AddLateProgram(std::function<Program()> compile) {
  return late_programs_.emplace_back(&parts_.programs.emplace_back(), std::move(compile)).first;
}

const VariableRef* MachineBuilder::WatchWrites(const VariableRef* variable, absl::string_view key) {
  return watches_.emplace_back(variable, names_.DeclareHidden(key, "")).second;
}

bool MachineBuilder::GuardReadsParams(absl::string_view name) const {
  const auto bound = guards_.find(name);
  return bound != guards_.end() && absl::StrContains(bound->second.source.text, "params");
}

bool MachineBuilder::IsCondition(absl::string_view name) const {
  return guards_.contains(name) || registry_.conditions.contains(name);
}

MachineBuilder::Binding MachineBuilder::Bind(Source source, Program::Kind kind,
                                             Value default_params) {
  const Program* program = AddBoundProgram(source, kind, {default_params});
  return {program, std::move(source), kind, names_.current(), std::move(default_params)};
}

const Program* MachineBuilder::Use(const Binding& binding, Template params) {
  if (params.literal.is_undefined() || !absl::StrContains(binding.source.text, "params")) {
    return binding.program;
  }
  for (const auto& [key, value] : binding.default_params.members()) {
    if (params.literal.is_object() && params.literal.Find(key.string()) == nullptr) {
      params.literal.Set(key.string(), value);
    }
  }
  const Program* program = AddBoundProgram(binding.source, binding.kind, std::move(params));
  pending_programs_.back().scope = binding.scope;
  return program;
}

void MachineBuilder::BindAction(absl::string_view name, Source statements, Value default_params) {
  actions_[name] =
      Bind(std::move(statements), Program::Kind::kStatements, std::move(default_params));
}

void MachineBuilder::BindGuard(absl::string_view name, Source expression) {
  guards_[name] = Bind(std::move(expression), Program::Kind::kExpression);
}

void MachineBuilder::BindDelay(absl::string_view name, Source expression) {
  if (const absl::StatusOr<Micros> fixed = ParseDuration(expression.text); fixed.ok()) {
    expression.text = absl::StrCat("'", *fixed, "us'");
  }
  delays_[name] = Bind(std::move(expression), Program::Kind::kExpression);
}

const Program* MachineBuilder::ReadInput(const Source& name, Template params) {
  if (const Value* constant = names_.FindConstant(name.text)) {
    return &parts_.programs.emplace_back(Program::Constant(*constant));
  }
  Program* program = &parts_.programs.emplace_back();
  pending_programs_.push_back({program, name, std::nullopt, names_.current(),
                               std::make_shared<Template>(std::move(params))});
  return program;
}

template <typename Base>
std::unique_ptr<Base> MachineBuilder::MakeNode(const NodeRegistry::Factories<Base>& factories,
                                               NodeSetup& setup, const NodeUse& use) {
  UseRandom();  // There is no telling whether it will.
  std::unique_ptr<Base> node;
  setup.Run([&] { node = factories.at(use.name)(setup); });
  return node;
}

Condition MachineBuilder::NamedCondition(NodeUse use) {
  if (const auto bound = guards_.find(use.name); bound != guards_.end()) {
    return {.program = Use(bound->second, std::move(use.parameters)), .name = use.name};
  }
  if (!registry_.conditions.contains(use.name)) {
    return {.program = ReadInput({use.name, use.location}, {use.parameters.literal}),
            .name = use.name};
  }
  use.key = UniqueKey(use.state, absl::StrCat("condition/", use.name));
  Identify({.state = use.state,
            .key = use.key,
            .family = absl::StrCat("condition/", use.name),
            .content = absl::HashOf(ToJson(use.parameters.literal))});
  NodeSetup setup(*this, use, /*lasting_data=*/true);
  parts_.condition_nodes.push_back(MakeNode(registry_.conditions, setup, use));
  return {.node = parts_.condition_nodes.back().get(), .name = use.name};
}

Delay MachineBuilder::DelayOf(const Source& text) {
  if (const auto bound = delays_.find(text.text); bound != delays_.end()) {
    return {.program = bound->second.program};
  }
  if (!LooksLikeDuration(text.text)) return {.program = ReadInput(text)};
  const absl::StatusOr<Micros> duration = ParseDuration(text.text);
  if (!duration.ok()) diagnostics_.Error(text.location, duration.status().message());
  return {.fixed = duration.value_or(0)};
}

Action MachineBuilder::NamedAction(absl::string_view name, Template params,
                                   const Location& location) {
  if (const auto bound = actions_.find(name); bound != actions_.end()) {
    used_actions_.emplace(name);
    return {.program = Use(bound->second, std::move(params)), .name = Value::String(name)};
  }
  Note(Mention::Kind::kAction, name, location);
  return {.symbol = parts_.layout.actions.Add(name),
          .name = Value::String(name),
          .params = std::move(params)};
}

Task* MachineBuilder::AddTask(std::unique_ptr<Task> task, const NodeUse& use,
                              std::optional<Delay> timeout) {
  task->index = static_cast<int>(parts_.tasks.size());
  parts_.layout.tasks.push_back({use.state, use.key, use.name});
  const auto add_timer = [&](absl::string_view suffix, Layout::Timer::Kind kind) {
    return AddTimer({use.state, absl::StrCat(use.key, suffix), kind, task->index});
  };
  if (task->remote) {
    task->lease_timer = add_timer("/lease", Layout::Timer::Kind::kLease);
    Note(Mention::Kind::kTask, use.name, use.location);
  }
  if (timeout.has_value()) {
    task->timeout = *timeout;
    task->timeout_timer = add_timer("/timeout", Layout::Timer::Kind::kTimeout);
  }
  parts_.ticks = parts_.ticks || task->ticks;
  return parts_.tasks.emplace_back(std::move(task)).get();
}

Task* MachineBuilder::AddWaitTask(Delay delay, const NodeUse& use) {
  Task* task = AddTask(MakeWaitTask(delay), use, std::nullopt);
  task->wait_timer =
      AddTimer({use.state, absl::StrCat(use.key, "/end"), Layout::Timer::Kind::kWait, task->index});
  return task;
}

Task* MachineBuilder::AddNamedTask(const NodeUse& use, std::optional<Delay> timeout) {
  if (!registry_.tasks.contains(use.name)) {
    return AddTask(MakeRemoteTask(use.parameters), use, timeout);
  }
  NodeSetup setup(*this, use, /*lasting_data=*/false);
  std::unique_ptr<TaskNode> node = MakeNode(registry_.tasks, setup, use);
  return AddTask(MakeNodeTask(use.name, std::move(node), setup.data_slots()), use, timeout);
}

Task* MachineBuilder::AddEmbeddingTask(const NodeUse& use, std::optional<Delay> timeout,
                                       absl::FunctionRef<std::unique_ptr<Task>()> read) {
  const size_t first_timer = parts_.layout.timers.size();
  const size_t first_task = parts_.tasks.size();
  Bindings outer_guards = guards_;
  Bindings outer_delays = delays_;
  Bindings outer_actions = actions_;
  names_.OpenFile(use.state, absl::StrCat(parts_.layout.paths[use.state], "/", use.key, "/{"));
  std::unique_ptr<Task> task = read();
  names_.Close();
  guards_ = std::move(outer_guards);
  delays_ = std::move(outer_delays);
  actions_ = std::move(outer_actions);
  if (task == nullptr) return nullptr;

  // What a file embedded further down has claimed stays with that.
  parts_.timer_owners.resize(parts_.layout.timers.size());
  std::replace(parts_.timer_owners.begin() + static_cast<ptrdiff_t>(first_timer),
               parts_.timer_owners.end(), static_cast<Task*>(nullptr), task.get());
  for (size_t inner = first_task; inner < parts_.tasks.size(); ++inner) {
    if (parts_.tasks[inner]->owner == nullptr) parts_.tasks[inner]->owner = task.get();
  }
  return AddTask(std::move(task), use, timeout);
}

template <typename Base>
std::unique_ptr<Base> MachineBuilder::MakeRequiredNode(
    const NodeRegistry::Factories<Base>& factories, absl::string_view kind, const NodeUse& use) {
  if (factories.contains(use.name)) {
    NodeSetup setup(*this, use, /*lasting_data=*/true);
    return MakeNode(factories, setup, use);
  }
  std::vector<std::string> known;
  for (const auto& [name, factory] : factories) known.push_back(name);
  diagnostics_.Error(use.location, absl::StrCat("this program has no C++ ", kind, " ",
                                                Quote(use.name), DidYouMean(use.name, known)));
  return nullptr;
}

std::unique_ptr<EvaluatorNode> MachineBuilder::MakeEvaluatorNode(const NodeUse& use) {
  return MakeRequiredNode(registry_.evaluators, "evaluator", use);
}

std::unique_ptr<SystemNode> MachineBuilder::MakeSystemNode(const NodeUse& use) {
  return MakeRequiredNode(registry_.systems, "system", use);
}

void MachineBuilder::Compile(const PendingProgram& pending) {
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
  if (program->uses().random) UseRandom();
  parts_.sends = parts_.sends || program->uses().send;
  const Location& location = pending.source.location;
  for (const std::string& name : program->uses().emitted_names) {
    parts_.layout.actions.Add(name);
    Note(Mention::Kind::kAction, name, location);
  }
  for (const std::string& name : program->uses().raised_names) {
    Note(Mention::Kind::kRaisedEvent, name, location);
  }
  *pending.program = *std::move(program);
}

void MachineBuilder::TellInputsApart() {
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

// One file of bindings may serve several machines, so only a near miss is worth a warning.
void MachineBuilder::WarnOfMisspeltBindings() {
  constexpr size_t kMaxComparisons = 100'000;
  if (actions_.empty() || actions_.size() * parts_.mentions.size() > kMaxComparisons) return;
  std::vector<std::string> unused;
  for (const auto& [name, binding] : actions_) {
    if (!used_actions_.contains(name)) unused.push_back(name);
  }
  std::ranges::sort(unused);
  for (const Mention& mention : parts_.mentions) {
    if (mention.kind != Mention::Kind::kAction) continue;
    if (const std::string advice = DidYouMean(mention.name, unused); !advice.empty()) {
      diagnostics_.Warn(mention.location, absl::StrCat("the action ", Quote(mention.name),
                                                       " has no binding", advice));
    }
  }
}

void MachineBuilder::CheckSize(const Location& file_start) {
  const Layout& layout = parts_.layout;
  std::vector<int> path_bytes;
  path_bytes.reserve(layout.states.size());
  for (const std::string& path : layout.paths.names()) path_bytes.push_back(path.size() + 4);
  for (const SymbolTable* names : {&layout.paths, &layout.actions}) {
    for (const std::string& name : names->names()) {
      parts_.longest_name_bytes = std::max(parts_.longest_name_bytes, name.size() + 4);
    }
  }
  if (layout.ShareAmongStates(path_bytes).back() > kMaxActivePathBytes) {
    diagnostics_.Error(file_start, absl::StrCat("the paths of the states that can be active at "
                                                "once pass the limit of ",
                                                kMaxActivePathBytes, " bytes"));
  }
  if (layout.row_words * sizeof(uint64_t) > kMaxInstanceBytes) {
    diagnostics_.Error(file_start, absl::StrCat("an instance would be larger than the limit of ",
                                                kMaxInstanceBytes, " bytes"));
  }
}

MachineParts MachineBuilder::Finish(const Location& file_start) {
  TellInputsApart();
  absl::flat_hash_set<std::string> listed;
  // A guard's or delay's name that nothing else declares is a variable for clients to set.
  for (const PendingProgram& pending : pending_programs_) {
    const std::string& name = pending.source.text;
    if (pending.kind.has_value()) continue;
    const bool is_known = NameScopes::View(names_, pending.scope).FindVariable(name).has_value();
    const NameScopes::Declaration* known = names_.FindPublic(name);
    if (is_known && (known == nullptr || !known->is_input || !listed.insert(name).second)) continue;
    listed.insert(name);
    names_.DeclarePublic(name).is_input = true;
    parts_.input_guards.push_back(name);
    Note(Mention::Kind::kInput, name, pending.source.location);
  }
  names_.AssignSlots();
  WarnOfMisspeltBindings();

  for (const PendingVariable& pending : pending_variables_) {
    const NameScopes::View scope(names_, pending.scope);
    const std::string& name = pending.name.text;
    const std::optional<Scope::Variable> variable = scope.FindVariable(name);
    if (variable.has_value() && variable->writable) {
      pending.ref->slot = variable->slot;
    } else if (!diagnostics_.full()) {
      diagnostics_.Error(pending.name.location,
                         absl::StrCat("no variable ", Quote(name),
                                      " to write; declare it under "
                                      "context",
                                      variable ? "" : DidYouMean(name, scope.VariableNames())));
    }
  }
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
  parts_.state_locations[kRoot] = Keep(file_start);
  parts_.layout.Arrange();
  CheckSize(file_start);
  return std::move(parts_);
}

}  // namespace statehive
