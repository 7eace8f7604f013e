// Reads the attributes of one element of a behavior tree: its ports, and the conditions and
// scripts that any node may carry.
#ifndef STATEHIVE_ENGINE_FORMATS_BEHAVIOR_ELEMENT_PORTS_H_
#define STATEHIVE_ENGINE_FORMATS_BEHAVIOR_ELEMENT_PORTS_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/behavior/behavior_tree.h"
#include "engine/behavior/ports.h"
#include "engine/formats/behavior/blackboard.h"
#include "engine/formats/behavior/tree_element.h"

namespace statehive {

const std::vector<std::string>& AttributesOfAnyNode();
bool IsAttributeOfAnyNode(absl::string_view name);

// The state and key under which a node's slots and timers are stored.
struct NodeHome {
  int state = kRoot;
  std::string key;
  bool lasting = true;
};

class ElementPorts final : public Ports {
 public:
  ElementPorts(const TreeElement& element, const TreeLibrary& library, NodeHome home,
               NativeReader& reader, Blackboard& blackboard, BehaviorTree& tree)
      : element_(element),
        library_(library),
        home_(std::move(home)),
        reader_(reader),
        blackboard_(blackboard),
        tree_(tree) {}

  Port Input(absl::string_view name, Port::Type type, const char* fallback) override;
  Port InputOrVariable(absl::string_view name) override;
  Delay Duration(absl::string_view name) override;
  const Program* Test(absl::string_view name) override;
  const Program* Script(absl::string_view name) override;
  const VariableRef* Variable(absl::string_view name, bool required) override;
  const VariableRef* Sensor(const std::string& name, Value initial) override;
  Value Enum(absl::string_view name) override;
  int AddTimer() override;
  int AddCounter() override;
  const VariableRef* AddMemory() override;
  const VariableRef* WatchWrites(const VariableRef* variable) override;
  void UseRandom() override { reader_.builder().UseRandom(); }
  int child_count() const override { return static_cast<int>(element_.children.size()); }
  bool is_version3() const override { return element_.is_version3; }
  void Refuse(absl::string_view message) override { RefuseAt(element_.location, message); }

  // Reports the ports that the calls above have not asked for.
  void RefuseOthers();

  // Returns every port that has a value, for nodes that accept any port.
  std::vector<const TreeAttribute*> All() const;
  // The variable that the port names in braces, if it does.
  std::optional<std::string> Reference(const TreeAttribute& port);
  // Reads the port's value. In XML, a literal that looks like a number or a boolean becomes one.
  Template ValueOf(const TreeAttribute& port);
  // Returns the ports as an object, without those that the node's model declares as outputs.
  Template Parameters();
  // Like Parameters, plus the model's defaults. A binding sees this as `params`.
  Template BoundParameters();
  const Program* BoundProgram(Source code, Program::Kind kind);
  // Returns Blackboard::Trace of each port, which tells the uses of one condition apart.
  Value Traces() const;
  TaskLeaf::Outputs Outputs();

  bool Autoremaps();
  // Reads `_skipIf`, `_onSuccess` and the like. Returns null if there are none.
  std::unique_ptr<NodeHooks> Hooks();

  const NodeHome& home() const { return home_; }
  // Returns a key that is unique in the definition, for naming the node's variables.
  std::string FullKey() const;

 private:
  // Marks the port as known, and returns it. Returns null if it is missing or blank.
  const TreeAttribute* Take(absl::string_view name, bool required, bool may_be_blank = false);
  const NodeModel* Model() const;
  const Program* Code(absl::string_view name, bool gives_value);
  void RefuseAt(const Location& location, absl::string_view message);

  const TreeElement& element_;
  const TreeLibrary& library_;
  NodeHome home_;
  NativeReader& reader_;
  Blackboard& blackboard_;
  BehaviorTree& tree_;
  std::vector<std::string> taken_;
  int memories_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_BEHAVIOR_ELEMENT_PORTS_H_
