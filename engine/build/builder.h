// Gathers the parts of a definition as a loader reads them, and makes MachineParts of them.
// Expressions compile in Finish, when every name is known; until then they are empty shells.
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
  // For what needs no checking: tags, `parallel`, `accepting`, `ticks` and invariants.
  MachineParts& parts() { return parts_; }

  // The root exists from the start. Add states in document order. Gives kNone, with an error,
  // for a name that is taken or past a limit.
  int AddState(int parent, absl::string_view name, const Location& location);
  // The same with the whole path given, for a format in which states go by an id.
  int AddStateAtPath(int parent, absl::string_view name, const std::string& path,
                     const Location& location);
  // A name that is taken in the state gets a number, here and for tasks.
  int AddTimer(Layout::Timer timer);
  int AddSlot(Layout::Slot slot);
  std::string UniqueKey(int state, absl::string_view name);
  // Tells migrations what a key stands for, and gives its number in MachineParts::identities.
  int Identify(Identity identity);
  // What `read` identifies is part of `parent`, and can match only a part of its counterpart.
  void IdentifyWithin(int parent, absl::FunctionRef<void()> read);
  int AddEvent(absl::string_view name, bool from_clients);
  void Note(Mention::Kind kind, absl::string_view name, const Location& location);
  // The same place, valid as long as the machine.
  Location Keep(const Location& location);
  void UseRandom();
  void ExpireAfterDone(Micros duration);
  void ExpireAfterIdle(Micros duration);

  // These see the names of the scope that is open in names().
  const Program* AddProgram(Source source, Program::Kind kind) {
    return code_.AddProgram(std::move(source), kind);
  }
  // The same for a binding's code, in which `params` is that object.
  const Program* AddBoundProgram(Source source, Program::Kind kind, Template params) {
    return code_.AddBoundProgram(std::move(source), kind, std::move(params), names_.current());
  }
  // A public variable for clients to set. `initial` is what it holds until they do.
  const VariableRef* UseInput(const Source& name, Value initial);
  const VariableRef* UseVariable(Source name) { return code_.UseVariable(std::move(name)); }
  const int* UseTag(Source name) { return code_.UseTag(std::move(name)); }
  // For a caller that resolves names itself: `compile` runs once variables have their slots.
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
  // Whether a guard is bound to the name, or a C++ condition has it.
  bool IsCondition(absl::string_view name) const;
  bool IsDelay(absl::string_view name) const { return bound_.HasDelay(name); }
  // What is bound to the name, or a C++ condition, else the variable of that name. Uses that
  // differ in their parameters read a variable each, such as `IsOpen(door=front)`.
  Condition NamedCondition(NodeUse use);
  // A duration, what is bound to the name, else the variable of that name.
  Delay DelayOf(const Source& text);
  // What is bound to the name, else an action to publish.
  Action NamedAction(absl::string_view name, Template params, const Location& location);

  // Registers the task under `use`'s state, key and name.
  Task* AddTask(std::unique_ptr<Task> task, const NodeUse& use, std::optional<Delay> timeout);
  Task* AddWaitTask(Delay delay, const NodeUse& use);
  // A C++ task if one has the name, else a remote one.
  Task* AddNamedTask(const NodeUse& use, std::optional<Delay> timeout);
  // Registers a task that embeds a definition. The timers and tasks that `read` adds are the
  // task's own, and the variables, guards and delays that it declares are hidden from the rest.
  // Gives null if `read` does.
  Task* AddEmbeddingTask(const NodeUse& use, std::optional<Delay> timeout,
                         absl::FunctionRef<std::unique_ptr<Task>()> read);
  // Both give null, with an error, when none has the name.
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
