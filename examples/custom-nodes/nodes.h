// Three C++ nodes, one of each kind.
#ifndef STATEHIVE_EXAMPLES_CUSTOM_NODES_NODES_H_
#define STATEHIVE_EXAMPLES_CUSTOM_NODES_NODES_H_

#include <cmath>

#include "engine/step/nodes.h"

namespace statehive::example {

// A task that succeeds after `seconds`.
class Countdown : public TaskNode {
 public:
  explicit Countdown(NodeSetup& setup)
      : seconds_(setup.Required<double>("seconds")), left_(setup.Declare<double>("left")) {}

  TaskStatus Enter(NodeContext& context) const override {
    context.Set(left_, context.Get(seconds_));
    return TaskStatus::kRunning;
  }
  TaskStatus Tick(NodeContext& context) const override {
    context.Set(left_, context.Get(left_) - context.dt_seconds());
    return context.Get(left_) > 0 ? TaskStatus::kRunning : TaskStatus::kSucceeded;
  }

 private:
  Parameter<double> seconds_;
  Data<double> left_;
};

// An evaluator that gives a position, {x, y}, which goes round a circle at a radian a second.
class Orbit : public EvaluatorNode {
 public:
  explicit Orbit(NodeSetup& setup)
      : radius_(setup.Optional<double>("radius", 1)), angle_(setup.Declare<double>("angle")) {}

  void Tick(NodeContext& context) const override {
    context.Set(angle_, context.Get(angle_) + context.dt_seconds());
  }
  Value Current(const NodeContext& context) const override {
    Value position = Value::Object();
    position.Set("x", Value::Number(context.Get(radius_) * std::cos(context.Get(angle_))));
    position.Set("y", Value::Number(context.Get(radius_) * std::sin(context.Get(angle_))));
    return position;
  }

 private:
  Parameter<double> radius_;
  Data<double> angle_;
};

// A condition. Any condition takes `invert`, with no code of its own.
class InSunlight : public ConditionNode {
 public:
  explicit InSunlight(NodeSetup& setup) : x_(setup.Required<double>("x")) {}

  bool Test(const NodeContext& context) const override { return context.Get(x_) > 0; }

 private:
  Parameter<double> x_;
};

}  // namespace statehive::example

#endif  // STATEHIVE_EXAMPLES_CUSTOM_NODES_NODES_H_
