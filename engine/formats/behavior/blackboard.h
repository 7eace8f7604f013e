// Decides which variable each name in a behavior tree means. All of that is known at load time,
// so a running tree looks up no name, and remapping a subtree's port costs it nothing.
//
// In XML any name is a variable, and a subtree sees only its own. In a native file variables are
// declared under `context`, and a subtree sees those and its ports.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_BLACKBOARD_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_BLACKBOARD_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

class Blackboard {
 public:
  using Variables = absl::flat_hash_map<std::string, const VariableRef*>;
  using Traces = absl::flat_hash_map<std::string, std::string>;

  Blackboard(NativeReader& reader, const TreeLibrary& library)
      : reader_(reader), library_(library), native_(library.main_name.empty()) {}

  // Returns the variable that `name` means here. A name that starts with `@` is the root tree's.
  const VariableRef* Resolve(absl::string_view name, const Location& location);
  // Whether Resolve would find or make a variable of that name.
  bool MayResolve(absl::string_view name) const;
  // Returns a program that reads the constant or variable `name`, which may be unset.
  const Program* Read(absl::string_view name, const Location& location);
  // Follows a port's text out through the enclosing subtrees, to the literal or variable that it
  // ends at. Declares no variable.
  std::string Trace(const std::string& text) const;
  // Compiles a condition if `gives_value`, and otherwise statements.
  const Program* Compile(const TreeAttribute& script, bool gives_value);

  // `key` identifies this use of the subtree, and `ports` are the variables passed to it. `traces`
  // has the result of Trace for each port.
  void EnterSubtree(std::string key, Variables ports, Traces traces, bool autoremap, int state);
  void LeaveSubtree();

 private:
  struct Subtree {
    std::string key;
    Variables variables;
    Traces traces;
    bool autoremap = false;
  };

  const VariableRef* ResolveInRoot(absl::string_view name, const Location& location);
  void WarnOfUnboundEnum(absl::string_view name, const Location& location);

  NativeReader& reader_;
  const TreeLibrary& library_;
  bool native_;
  std::vector<Subtree> subtrees_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_BLACKBOARD_H_
