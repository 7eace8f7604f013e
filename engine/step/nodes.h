// The interfaces for tasks, evaluators, conditions, systems, controls and decorators written in
// C++. A node is made once for each place where a definition names it, and is then shared by all
// instances and threads. So its methods are const, and it keeps each instance's state in Data.
//
//   class Countdown : public TaskNode {
//    public:
//     explicit Countdown(NodeSetup& setup)
//         : seconds_(setup.Required<double>("seconds")), spent_(setup.Declare<double>("spent")) {}
//     TaskStatus Tick(NodeContext& context) const override {
//       context.Set(spent_, context.Get(spent_) + context.dt_seconds());
//       return context.Get(spent_) < context.Get(seconds_) ? TaskStatus::kRunning
//                                                          : TaskStatus::kSucceeded;
//     }
//    private:
//     Parameter<double> seconds_;
//     Data<double> spent_;
//   };
//   registry.Add<Countdown>("Countdown");
//
// An exception from a constructor makes the definition fail to load. An exception from a method
// fails that step.
#ifndef STATEHIVE_ENGINE_STEP_NODES_H_
#define STATEHIVE_ENGINE_STEP_NODES_H_

#include <bit>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/functional/function_ref.h"
#include "engine/base/diagnostics.h"
#include "engine/step/calendar.h"
#include "engine/step/constructs.h"
#include "engine/step/task.h"

namespace statehive {

class MachineBuilder;

// How a parameter of type T is written in a definition. A Value takes anything.
template <typename T>
struct ParameterType;
template <>
struct ParameterType<double> {
  static constexpr absl::string_view kName = "a number";
  static bool Accepts(const Value& value) { return value.is_number(); }
  static double From(const Value& value) { return value.number(); }
};
template <>
struct ParameterType<bool> {
  static constexpr absl::string_view kName = "true or false";
  static bool Accepts(const Value& value) { return value.is_bool(); }
  static bool From(const Value& value) { return value.boolean(); }
};
template <>
struct ParameterType<std::string> {
  static constexpr absl::string_view kName = "text";
  static bool Accepts(const Value& value) { return value.is_string(); }
  static std::string From(const Value& value) { return std::string(value.string()); }
};
template <>
struct ParameterType<Value> {
  static constexpr absl::string_view kName = "a value";
  static bool Accepts(const Value&) { return true; }
  static Value From(const Value& value) { return value; }
};

template <typename T>
struct Parameter {
  std::string name;
  Template given;  // Undefined if the definition omits the parameter.
  T fallback{};
};

// Data is one number that a node keeps for each instance. It starts at zero, and a task's is zeroed
// each time the task is entered. It is stored and rolled back with the instance, and a migration
// matches it by name.
template <typename T>
concept NodeData = std::same_as<T, double> || std::same_as<T, int64_t>;
template <NodeData T>
struct Data {
  int slot = kNone;
};

// Handles to a variable and to a tag. The definition fails to load if it lacks the name.
struct VariableHandle {
  const VariableRef* ref = nullptr;
};
struct TagHandle {
  const int* number = nullptr;
};

// One use of a node in a definition: where it is, and its parameters.
struct NodeUse {
  std::string name;
  Template parameters;
  Location location;
  int state = kRoot;
  std::string key;  // Unique among the nodes of `state`.
};

// Given to a node's constructor. A parameter that the node does not ask for is a load error.
class NodeSetup {
 public:
  NodeSetup(MachineBuilder& builder, const NodeUse& use, bool lasting_data)
      : builder_(builder), use_(use), lasting_data_(lasting_data) {}

  template <typename T>
  Parameter<T> Required(absl::string_view name) {
    return {std::string(name),
            Take(name, true, &ParameterType<T>::Accepts, ParameterType<T>::kName)};
  }
  template <typename T>
  Parameter<T> Optional(absl::string_view name, T fallback) {
    return {std::string(name),
            Take(name, false, &ParameterType<T>::Accepts, ParameterType<T>::kName),
            std::move(fallback)};
  }
  template <NodeData T>
  Data<T> Declare(absl::string_view name) {
    return {AddSlot(name)};
  }

  VariableHandle UseVariable(absl::string_view name);
  TagHandle UseTag(absl::string_view name);

  // For loaders: runs `construct`, then reports any exception and any parameter it did not ask for.
  void Run(absl::FunctionRef<void()> construct);
  const std::vector<int>& data_slots() const { return data_slots_; }

 private:
  Template Take(absl::string_view name, bool required, bool (*accepts)(const Value&),
                absl::string_view type_name);
  int AddSlot(absl::string_view name);

  MachineBuilder& builder_;
  const NodeUse& use_;
  bool lasting_data_;
  std::vector<std::string> taken_;
  std::vector<int> data_slots_;
};

// A node's access to one instance. Valid only during the call that it is passed to.
class NodeContext {
 public:
  NodeContext(absl::string_view node_name, StepContext& step, const VariableRef* output)
      : node_name_(node_name), step_(step), output_(output) {}

  template <typename T>
  T Get(const Parameter<T>& parameter) const {
    if (parameter.given.is_constant() && parameter.given.literal.is_undefined()) {
      return parameter.fallback;
    }
    const Value value = parameter.given.Evaluate(step_);
    if (ParameterType<T>::Accepts(value)) return ParameterType<T>::From(value);
    FailOnType(parameter.name, ParameterType<T>::kName, value);
    return parameter.fallback;
  }
  template <NodeData T>
  T Get(Data<T> data) const {
    return std::bit_cast<T>(*step_.row().word_slot(data.slot));
  }
  template <NodeData T>
  void Set(Data<T> data, std::type_identity_t<T> value) {
    *step_.row().word_slot(data.slot) = std::bit_cast<uint64_t>(value);
  }

  const Value& Get(VariableHandle variable) const { return step_.variable(variable.ref->slot); }
  void Set(VariableHandle variable, Value value);
  int Stacks(TagHandle tag) const { return step_.Stacks(*tag.number); }  // 0 when not held.
  void AddTag(TagHandle tag) { step_.AddTag(*tag.number); }
  void RemoveTag(TagHandle tag) { step_.RemoveTag(*tag.number); }

  absl::string_view instance_id() const { return step_.id(); }
  double dt_seconds() const { return step_.DtSeconds(); }
  Micros now() const { return step_.now() + step_.wall_offset(); }
  double Random() const { return step_.Random(); }
  const Event& event() const { return step_.event(); }
  // Writes the variable that a task's `output` names, if it names one.
  void SetOutput(Value value);
  // Publishes an action. `params` is an object or undefined.
  void Emit(absl::string_view name, Value params = {});
  void Fail(absl::string_view reason) const;

 private:
  void FailOnType(absl::string_view parameter, absl::string_view type_name,
                  const Value& value) const;

  absl::string_view node_name_;
  StepContext& step_;
  const VariableRef* output_;
};

class TaskNode {
 public:
  virtual ~TaskNode() = default;
  virtual TaskStatus Enter(NodeContext&) const { return TaskStatus::kRunning; }
  virtual TaskStatus Tick(NodeContext&) const { return TaskStatus::kRunning; }
  virtual void Completed(NodeContext&) const {}
  virtual void Exit(NodeContext&) const {}
};

class EvaluatorNode {
 public:
  virtual ~EvaluatorNode() = default;
  virtual void Start(NodeContext&) const {}
  virtual void Tick(NodeContext&) const {}
  virtual void Stop(NodeContext&) const {}
  // The value of the evaluator's variable. It may be asked for several times in one step.
  virtual Value Current(const NodeContext& context) const = 0;
};

class ConditionNode {
 public:
  virtual ~ConditionNode() = default;
  virtual bool Test(const NodeContext& context) const = 0;
};

class SystemNode {
 public:
  virtual ~SystemNode() = default;
  // Called for each instance that the system selects.
  virtual void Run(NodeContext& context) const = 0;
};

// The status of a node in a behavior tree. The numbers of the first four are stored.
enum class NodeStatus : uint8_t { kIdle, kRunning, kSuccess, kFailure, kSkipped };

// The children of a control or a decorator, numbered from 0.
class Children {
 public:
  virtual ~Children() = default;
  virtual int size() const = 0;
  // A finished child keeps its status until it is reset. A skipped child is idle.
  virtual NodeStatus status(int child) const = 0;
  virtual NodeStatus Tick(int child) = 0;
  // Halts the child if it is running, and makes it idle.
  virtual void Reset(int child) = 0;
};

// A behavior-tree node with children. The engine resets the children when the node is halted, and
// when Tick gives anything but kRunning. The node's Data lasts from one run to the next.
class ControlNode {
 public:
  virtual ~ControlNode() = default;
  virtual NodeStatus Tick(NodeContext& context, Children& children) const = 0;
  virtual void Halt(NodeContext&) const {}
};

// A control that takes exactly one child.
class DecoratorNode : public ControlNode {};

// The C++ nodes that definitions can use, by name.
struct NodeRegistry {
  template <typename Base>
  using Factories = absl::btree_map<std::string, std::function<std::unique_ptr<Base>(NodeSetup&)>>;

  // `Node` derives from one of the node classes above and is constructed from a NodeSetup&.
  template <typename Node>
  void Add(const std::string& name) {
    const auto make = [](NodeSetup& setup) { return std::make_unique<Node>(setup); };
    if constexpr (std::derived_from<Node, TaskNode>) {
      tasks[name] = make;
    } else if constexpr (std::derived_from<Node, EvaluatorNode>) {
      evaluators[name] = make;
    } else if constexpr (std::derived_from<Node, SystemNode>) {
      systems[name] = make;
    } else if constexpr (std::derived_from<Node, DecoratorNode>) {
      decorators[name] = make;
    } else if constexpr (std::derived_from<Node, ControlNode>) {
      controls[name] = make;
    } else {
      conditions[name] = make;
    }
  }

  Factories<TaskNode> tasks;
  Factories<EvaluatorNode> evaluators;
  Factories<ConditionNode> conditions;
  Factories<SystemNode> systems;
  Factories<ControlNode> controls;
  Factories<ControlNode> decorators;

  // Like the nodes, time zones come from the program that holds the engine. Null leaves only UTC.
  TimeZoneFinder find_time_zone = nullptr;
};

// Calls into a node, and turns an exception into the step's failure.
void CallNode(absl::string_view name, StepContext& context,
              absl::FunctionRef<void(NodeContext&)> call, const VariableRef* output = nullptr);
// Fails the step if a value made in C++ is nested too deeply or holds invalid UTF-8.
void CheckNodeValue(const Value& value, const NodeContext& context);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_NODES_H_
