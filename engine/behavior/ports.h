// How a built-in node reads its parameters, or ports, whether its definition is XML or native.
#ifndef STATEHIVE_ENGINE_BEHAVIOR_PORTS_H_
#define STATEHIVE_ENGINE_BEHAVIOR_PORTS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "engine/step/nodes.h"

namespace statehive {

// An input port: a literal, or a program that is evaluated at each use.
struct Port {
  enum class Type : uint8_t {
    kAny,  // Any value, including undefined.
    kInteger,
    kRate,  // A number above zero.
    kBool,
    kStatus,
    kList,
    kNumber,
  };

  // `value` converted to `type`, or nothing if it cannot be converted.
  static std::optional<Value> Convert(Type type, const Value& value);
  // Such as `"num_cycles" must be a whole number, not "abc"`.
  std::string DescribeMismatch(const Value& value) const;

  // These fail the step on a value of the wrong type.
  Value Get(StepContext& context) const { return program == nullptr ? literal : Compute(context); }
  int Integer(StepContext& context) const {
    return static_cast<int>(program == nullptr ? literal.number() : Compute(context).number());
  }
  double Number(StepContext& context) const { return Get(context).number(); }
  bool Bool(StepContext& context) const { return Get(context).truthy(); }
  NodeStatus Status(StepContext& context) const {
    return static_cast<NodeStatus>(Integer(context));
  }

  std::string name;
  Type type = Type::kAny;
  Value literal;
  const Program* program = nullptr;

 private:
  Value Compute(StepContext& context) const;
};

// Given to a node's constructor. On a bad port, the loader reports the error and gives a harmless
// stand-in, so constructors need no checks. A port that the node does not ask for is an error.
class Ports {
 public:
  virtual ~Ports() = default;

  // With no fallback the port is required.
  virtual Port Input(absl::string_view name, Port::Type type, const char* fallback = nullptr) = 0;
  // Like Input, but falls back to the tree's variable of the same name.
  virtual Port InputOrVariable(absl::string_view name) = 0;
  virtual Delay Duration(absl::string_view name) = 0;
  virtual const Program* Test(absl::string_view name) = 0;
  virtual const Program* Script(absl::string_view name) = 0;
  // A port that names a variable. Null when an optional one is not given.
  virtual const VariableRef* Variable(absl::string_view name, bool required = true) = 0;
  // Declares a public variable through which clients report to the node, such as a robot's speed.
  virtual const VariableRef* Sensor(const std::string& name, Value initial) = 0;
  // The value of the enum constant `name`, or undefined.
  virtual Value Enum(absl::string_view name) = 0;

  // These reserve a timer, a word or a hidden variable for the node in each instance's row.
  virtual int AddTimer() = 0;
  virtual int AddCounter() = 0;
  virtual const VariableRef* AddMemory() = 0;
  // A variable that every write to `variable` unsets.
  virtual const VariableRef* WatchWrites(const VariableRef* variable) = 0;
  virtual void UseRandom() = 0;

  virtual int child_count() const = 0;
  virtual bool is_version3() const = 0;  // Whether the file is for BehaviorTree.CPP 3.
  virtual void Refuse(absl::string_view message) = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BEHAVIOR_PORTS_H_
