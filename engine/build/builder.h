// Collects the parts of a definition as a loader reads them, and makes MachineParts of them.
// Expressions are compiled in Finish, once every name is known. Until then each Program is empty.
#ifndef STATEHIVE_ENGINE_BUILD_BUILDER_H_
#define STATEHIVE_ENGINE_BUILD_BUILDER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "engine/base/diagnostics.h"
#include "engine/build/bound_names.h"
#include "engine/build/deferred_code.h"
#include "engine/build/name_scopes.h"
#include "engine/step/machine.h"

namespace statehive {

class MachineBuilder {
 public:
  explicit MachineBuilder(const NodeRegistry& registry);

  Diagnostics& diagnostics() { return diagnostics_; }
  const NodeRegistry& registry() const { return registry_; }
  const Layout& layout() const { return parts_.layout; }
  NameScopes& names() { return names_; }
  // Direct access, for what needs no checks: tags, `parallel`, `accepting`, `ticks` and invariants.
  MachineParts& parts() { return parts_; }

  // Add states in document order; the root already exists. Reports an error and gives kNone if the
  // name is taken or a limit is passed.
  int AddState(int parent, absl::string_view name, const Location& location);
  // Like AddState with the whole path given, for SCXML, where a state's path is its id.
  int AddStateAtPath(int parent, absl::string_view name, const std::string& path,
                     const Location& location);
  // If the state already has a timer of this name, a suffix such as `#2` is added.
  int AddTimer(Layout::Timer timer);
  int AddSlot(Layout::Slot slot);
  // `name`, with a suffix such as `#2` if it has been used in `state` before.
  std::string UniqueKey(int state, absl::string_view name);
  // Records an Identity for migrations to match, and gives its index in MachineParts::identities.
  int Identify(Identity identity);
  // Makes the identities that `read` records children of `parent`. A migration matches them only to
  // children of the counterpart of `parent`.
  void IdentifyWithin(int parent, absl::FunctionRef<void()> read);
  int AddEvent(absl::string_view name, bool from_clients);
  // Records a Mention, unless `name` already has one of this kind.
  void Note(Mention::Kind kind, absl::string_view name, const Location& location);
  // A copy of `location` that is valid as long as the machine.
  Location Keep(const Location& location);
  void UseRandom();
  void UsePostbox();
  // Adds a schedule that runs while `state` is active, and gives the name of its event.
  std::string AddCalendar(int state, const Source& schedule);
  // Tells the type checks that the code which `read` adds handles this event.
  void ReadForEvent(const std::string& event, absl::FunctionRef<void()> read);
  void ExpireAfterDone(Micros duration);
  void ExpireAfterIdle(Micros duration);

  // The methods from here to WatchWrites resolve names in the scope that is open in names().
  const Program* AddProgram(Source source, Program::Kind kind) {
    return code_.AddProgram(std::move(source), kind);
  }
  // Like AddProgram, for a binding's code, in which the name `params` evaluates `params`.
  const Program* AddBoundProgram(Source source, Program::Kind kind, Template params) {
    return code_.AddBoundProgram(std::move(source), kind, std::move(params), names_.current());
  }
  // A public variable for clients to set. `initial` is what it holds until they do.
  const VariableRef* UseInput(const Source& name, Value initial);
  const VariableRef* UseVariable(Source name) { return code_.UseVariable(std::move(name)); }
  const int* UseTag(Source name) { return code_.UseTag(std::move(name)); }
  // For a loader that resolves names itself: `compile` runs once variables have their slots.
  const Program* AddLateProgram(std::function<Program()> compile) {
    return code_.AddLateProgram(std::move(compile));
  }
  // Gives a hidden variable that every write to `variable` unsets.
  const VariableRef* WatchWrites(const VariableRef* variable, absl::string_view key) {
    return code_.WatchWrites(variable, key);
  }

  void BindGuard(absl::string_view name, Source expression) {
    bound_.BindGuard(name, std::move(expression));
  }
  void BindDelay(absl::string_view name, Source expression) {
    bound_.BindDelay(name, std::move(expression));
  }
  void BindAction(absl::string_view name, Source statements, Value default_params) {
    bound_.BindAction(name, std::move(statements), std::move(default_params));
  }
  bool IsBoundAction(absl::string_view name) const { return bound_.HasAction(name); }
  bool GuardReadsParams(absl::string_view name) const { return bound_.GuardReadsParams(name); }
  // Whether `name` is a bound guard or a C++ condition.
  bool IsCondition(absl::string_view name) const;
  bool IsDelay(absl::string_view name) const { return bound_.HasDelay(name); }
  // The guard bound to the name, else the C++ condition, else the variable of that name. In the
  // last case, uses with different parameters each read their own variable, such as
  // `IsOpen(door=front)`.
  Condition NamedCondition(NodeUse use);
  // The delay bound to `text`, else the duration that it spells, else the variable of that name.
  Delay DelayOf(const Source& text);
  // The action bound to the name, else one that publishes the name.
  Action NamedAction(absl::string_view name, Template params, const Location& location);

  // Registers the task under `use`'s state, key and name.
  Task* AddTask(std::unique_ptr<Task> task, const NodeUse& use, std::optional<Delay> timeout);
  // These two are for a remote task.
  void AddRetries(Task& task, const RetryPolicy& policy);
  void AddAttemptTimeout(Task& task, Delay timeout);
  Task* AddWaitTask(Delay delay, const NodeUse& use);
  // Adds the C++ task of that name if there is one, else a remote task.
  Task* AddNamedTask(const NodeUse& use, std::optional<Delay> timeout);
  // Registers the task that `read` gives, which embeds a definition. The task owns the timers and
  // tasks that `read` adds. The variables and bindings that `read` declares are hidden from the
  // rest of the definition. Gives null if `read` does.
  Task* AddEmbeddingTask(const NodeUse& use, std::optional<Delay> timeout,
                         absl::FunctionRef<std::unique_ptr<Task>()> read);
  // Both report an error and give null if no C++ node has the name.
  std::unique_ptr<SystemNode> MakeSystemNode(const NodeUse& use);
  std::unique_ptr<EvaluatorNode> MakeEvaluatorNode(const NodeUse& use);

  // Call once. Check diagnostics() before using the result.
  MachineParts Finish(const Location& file_start);

 private:
  template <typename Base>
  std::unique_ptr<Base> MakeNode(const NodeRegistry::Factories<Base>& factories, NodeSetup& setup,
                                 const NodeUse& use);
  template <typename Base>
  std::unique_ptr<Base> MakeRequiredNode(const NodeRegistry::Factories<Base>& factories,
                                         absl::string_view kind, const NodeUse& use);
  int AddTimerOfTask(const Task& task, absl::string_view suffix, Layout::Timer::Kind kind);
  void CheckSize(const Location& file_start);

  const NodeRegistry& registry_;
  Diagnostics diagnostics_;
  MachineParts parts_;
  NameScopes names_;
  DeferredCode code_{*this};
  BoundNames bound_{code_, names_};
  absl::flat_hash_map<std::pair<int, std::string>, int> key_uses_;
  absl::flat_hash_set<std::string> client_events_;
  absl::flat_hash_set<std::pair<Mention::Kind, std::string>> mentioned_;
  int parent_identity_ = kNone;
  size_t path_bytes_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BUILD_BUILDER_H_
