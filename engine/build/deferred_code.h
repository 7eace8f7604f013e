// The expressions of a definition, and its uses of variables and tags, while they wait for every
// name to be declared. Each method hands out a pointer at once, and Resolve fills it in.
#ifndef STATEHIVE_ENGINE_BUILD_DEFERRED_CODE_H_
#define STATEHIVE_ENGINE_BUILD_DEFERRED_CODE_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/diagnostics.h"
#include "engine/build/name_scopes.h"
#include "engine/step/machine.h"

namespace statehive {

class MachineBuilder;

// A text from a definition, and where it was written.
struct Source {
  std::string text;
  Location location;
};

class DeferredCode {
 public:
  explicit DeferredCode(MachineBuilder& builder);

  // MachineBuilder has methods of the same names, and describes them.
  const Program* AddProgram(Source source, Program::Kind kind);
  const Program* AddBoundProgram(Source source, Program::Kind kind, Template params, int scope);
  const VariableRef* UseVariable(Source name);
  const int* UseTag(Source name);
  const Program* AddLateProgram(std::function<Program()> compile);
  const VariableRef* WatchWrites(const VariableRef* variable, absl::string_view key);
  // A program that reads the constant or the variable `name`, for a guard or a delay with no
  // binding.
  const Program* ReadInput(const Source& name, Template params = {});

  // Says which event the programs that are added next will handle, if any.
  void set_event(std::string event) { event_ = std::move(event); }

  // Declares, as an input for clients to set, each name given to ReadInput that nothing else
  // declares. Call it before NameScopes::AssignSlots.
  void DeclareInputs();
  // Looks up the variables and tags, and compiles the programs. Call it after AssignSlots.
  void Resolve();

 private:
  struct PendingProgram {
    Program* program;
    Source source;
    std::optional<Program::Kind> kind;  // Unset for ReadInput, whose source is a variable's name.
    int scope;
    std::shared_ptr<const Template> params;
    // For an input such as `IsOpen(door=front)`: the plain `IsOpen`, to read while that is unset.
    std::string general_input;
    std::string event;
  };
  struct PendingVariable {
    VariableRef* ref;
    Source name;
    int scope;
  };

  // Gives the uses of one input a variable each, where their params differ.
  void SplitInputsByParams();
  void ResolveVariables();
  void Compile(const PendingProgram& pending);

  MachineBuilder& builder_;
  MachineParts& parts_;
  NameScopes& names_;
  Diagnostics& diagnostics_;
  std::vector<PendingProgram> pending_programs_;
  std::vector<PendingVariable> pending_variables_;
  std::vector<std::pair<int*, Source>> pending_tags_;
  std::vector<std::pair<Program*, std::function<Program()>>> late_programs_;
  std::vector<std::pair<const VariableRef*, const VariableRef*>> watches_;
  std::string event_;
  size_t source_bytes_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BUILD_DEFERRED_CODE_H_
