#include "engine/build/builder.h"

#include <algorithm>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/row/limits.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

constexpr size_t kMaxPathBytesInAll = 16'000'000;
constexpr int kMaxActivePathBytes = 500'000;

// Text that starts with a digit is meant as a duration. If it does not parse, that is an error, and
// the text is not taken for a variable's name.
bool LooksLikeDuration(absl::string_view text) {
  const size_t first = text.find_first_not_of("+-. ");
  return first != absl::string_view::npos && absl::ascii_isdigit(text[first]);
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

void MachineBuilder::UsePostbox() {
  if (parts_.postbox_timer == kNone)
    parts_.postbox_timer = AddTimer({kRoot, "delayed", Layout::Timer::Kind::kPostbox});
}

std::string MachineBuilder::AddCalendar(int state, const Source& schedule) {
  constexpr size_t kMaxCalendars = 1000;  // Every step looks at each.
  std::string event =
      absl::StrCat(kCalendarEventPrefix, schedule.text, ".", parts_.calendars.size());
  const absl::StatusOr<Cron> cron =
      parts_.calendars.size() < kMaxCalendars
          ? Cron::Parse(schedule.text)
          : absl::InvalidArgumentError(
                absl::StrCat("there are more schedules than the limit of ", kMaxCalendars));
  if (!cron.ok()) {
    diagnostics_.Error(schedule.location, cron.status().message());
    return event;
  }
  const std::string& path = parts_.layout.paths[state];
  const int timer =
      AddTimer({kRoot, absl::StrCat(path, path.empty() ? "" : "/", "at/", schedule.text),
                Layout::Timer::Kind::kCalendar});
  const std::string& key = parts_.layout.timers[timer].name;
  parts_.calendars.push_back({*cron, state, AddEvent(event, /*from_clients=*/false), timer,
                              AddSlot({.name = key + "/due", .lasting = true}),
                              AddSlot({.name = key + "/zone", .lasting = true})});
  return event;
}

void MachineBuilder::ReadForEvent(const std::string& event, absl::FunctionRef<void()> read) {
  code_.set_event(event);
  read();
  code_.set_event("");
}

void MachineBuilder::ExpireAfterDone(Micros duration) {
  parts_.after_done = {AddTimer({kRoot, "deleteAfterDone", Layout::Timer::Kind::kExpiry}),
                       duration};
}

void MachineBuilder::ExpireAfterIdle(Micros duration) {
  parts_.after_idle = {AddTimer({kRoot, "deleteAfterIdle", Layout::Timer::Kind::kExpiry}),
                       duration};
}

const VariableRef* MachineBuilder::UseInput(const Source& name, Value initial) {
  NameScopes::Declaration& input = names_.DeclareOutermost(name.text);
  if (input.initial.is_undefined()) input.initial = std::move(initial);
  Note(Mention::Kind::kVariable, name.text, name.location);
  return input.ref;
}

bool MachineBuilder::IsCondition(absl::string_view name) const {
  return bound_.HasGuard(name) || registry_.conditions.contains(name);
}

template <typename Base>
std::unique_ptr<Base> MachineBuilder::MakeNode(const NodeRegistry::Factories<Base>& factories,
                                               NodeSetup& setup, const NodeUse& use) {
  UseRandom();  // Any C++ node may call Random().
  std::unique_ptr<Base> node;
  setup.Run([&] { node = factories.at(use.name)(setup); });
  return node;
}

Condition MachineBuilder::NamedCondition(NodeUse use) {
  if (bound_.HasGuard(use.name)) {
    return {.program = bound_.UseGuard(use.name, std::move(use.parameters)), .name = use.name};
  }
  if (!registry_.conditions.contains(use.name)) {
    return {.program = code_.ReadInput({use.name, use.location}, {use.parameters.literal}),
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
  if (bound_.HasDelay(text.text)) return {.program = bound_.UseDelay(text.text)};
  if (LooksLikeDate(text.text)) {
    const absl::Status date = ParseDate(text.text, absl::UTCTimeZone()).status();
    if (!date.ok()) diagnostics_.Error(text.location, date.message());
    return {.program = &parts_.programs.emplace_back(Program::Constant(Value::String(text.text)))};
  }
  if (!LooksLikeDuration(text.text)) {
    parts_.input_delays.push_back(text.text);
    return {.program = code_.ReadInput(text)};
  }
  const absl::StatusOr<Micros> duration = ParseDuration(text.text);
  if (!duration.ok()) diagnostics_.Error(text.location, duration.status().message());
  return {.fixed = duration.value_or(0)};
}

Action MachineBuilder::NamedAction(absl::string_view name, Template params,
                                   const Location& location) {
  if (bound_.HasAction(name)) {
    return {.program = bound_.UseAction(name, std::move(params)), .name = Value::String(name)};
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

  if (task->remote) {
    task->lease_timer = AddTimerOfTask(*task, "/lease", Layout::Timer::Kind::kLease);
    Note(Mention::Kind::kTask, use.name, use.location);
  }
  if (timeout.has_value()) {
    task->timeout = *timeout;
    task->timeout_timer = AddTimerOfTask(*task, "/timeout", Layout::Timer::Kind::kTimeout);
  }
  parts_.ticks = parts_.ticks || task->ticks;
  return parts_.tasks.emplace_back(std::move(task)).get();
}

int MachineBuilder::AddTimerOfTask(const Task& task, absl::string_view suffix,
                                   Layout::Timer::Kind kind) {
  const Layout::Task& entry = parts_.layout.tasks[task.index];
  return AddTimer({entry.state, absl::StrCat(entry.name, suffix), kind, task.index});
}

void MachineBuilder::AddRetries(Task& task, const RetryPolicy& policy) {
  task.retry = policy;
  task.retry_timer = AddTimerOfTask(task, "/retry", Layout::Timer::Kind::kRetry);
}

void MachineBuilder::AddAttemptTimeout(Task& task, Delay timeout) {
  task.attempt_timeout = timeout;
  task.attempt_timer =
      AddTimerOfTask(task, "/attemptTimeout", Layout::Timer::Kind::kAttemptTimeout);
}

Task* MachineBuilder::AddWaitTask(Delay delay, const NodeUse& use) {
  Task* task = AddTask(MakeWaitTask(delay), use, std::nullopt);
  task->wait_timer = AddTimerOfTask(*task, "/end", Layout::Timer::Kind::kWait);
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
  names_.OpenFile(use.state, absl::StrCat(parts_.layout.paths[use.state], "/", use.key, "/{"));
  std::unique_ptr<Task> task;
  bound_.WithLocalBindings([&] { task = read(); });
  names_.Close();
  if (task == nullptr) return nullptr;

  // Timers and tasks that a more deeply embedded file already owns keep their owner.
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
  code_.DeclareInputs();
  names_.AssignSlots();
  bound_.WarnOfMisspeltActions(parts_.mentions, diagnostics_);
  code_.Resolve();
  parts_.wall_time.find_zone = registry_.find_time_zone;
  parts_.state_locations[kRoot] = Keep(file_start);
  parts_.layout.Arrange();
  CheckSize(file_start);
  return std::move(parts_);
}

}  // namespace statehive
