// The decorators of Nav2; RateController is in timed_nodes.cc. Where Nav2 asks the robot, these
// read variables that clients set.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "engine/behavior/built_in_nodes.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

using enum NodeStatus;

struct PlanePoint {
  double x = 0;
  double y = 0;
};

// Reads {x, y}, or a ROS Pose or PoseStamped.
std::optional<PlanePoint> PointOf(const Value& value) {
  for (const char* key : {"pose", "position"}) {
    if (const Value* inner = value.Find(key)) return PointOf(*inner);
  }
  const Value* x = value.Find("x");
  const Value* y = value.Find("y");
  if (x == nullptr || y == nullptr || !x->is_number() || !y->is_number()) return std::nullopt;
  return PlanePoint{x->number(), y->number()};
}

double DistanceBetween(const Value& a, const Value& b) {
  const PlanePoint from = PointOf(a).value_or(PlanePoint());
  const PlanePoint to = PointOf(b).value_or(PlanePoint());
  return std::hypot(to.x - from.x, to.y - from.y);
}

// Reads a list of points, or a ROS Path.
absl::Span<const Value> PosesOf(const Value& path) {
  const Value* poses = path.Find("poses");
  return (poses != nullptr ? *poses : path).items();
}

double LengthOfPath(const Value& path, StepContext& context) {
  const absl::Span<const Value> poses = PosesOf(path);
  context.Spend(std::ssize(poses));
  double length = 0;
  for (size_t i = 1; i < poses.size(); ++i) length += DistanceBetween(poses[i - 1], poses[i]);
  return length;
}

// Stores `value` in `memory`, and gives whether that changed it.
bool Remember(const VariableRef& memory, const Value& value, StepContext& context) {
  if (context.variable(memory.slot) == value) return false;
  context.Assign(memory.slot, value);
  return true;
}

class GoalWatch {
 public:
  explicit GoalWatch(Ports& ports)
      : goal_(ports.InputOrVariable("goal")),
        goals_(ports.InputOrVariable("goals")),
        last_goal_(ports.AddMemory()),
        last_goals_(ports.AddMemory()) {}

  // Whether the goal or the goals have changed since the last call.
  bool HasChanged(StepContext& context) const {
    const bool one = Remember(*last_goal_, goal_.Get(context), context);
    return Remember(*last_goals_, goals_.Get(context), context) || one;
  }

 private:
  Port goal_;
  Port goals_;
  const VariableRef* last_goal_;
  const VariableRef* last_goals_;
};

class DistanceControllerNode final : public BehaviorNode {
 public:
  explicit DistanceControllerNode(Ports& ports)
      : distance_(ports.Input("distance", Port::Type::kNumber, "1")),
        position_(ports.Sensor("nav2_position", Origin())),
        start_(ports.AddMemory()) {
    // Accepted and ignored: clients report the position in a frame of their choice.
    ports.Input("global_frame", Port::Type::kAny, "");
    ports.Input("robot_base_frame", Port::Type::kAny, "");
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    StepContext& context = walk.context();
    const Value position = context.variable(position_->slot);
    if (position.truthy() && !PointOf(position).has_value()) {
      context.Fail(absl::FailedPreconditionError(
          absl::StrCat(label, R"(: nav2_position must be a point such as {"x": 1, "y": 2})")));
    }
    if (walk.IsIdle(*this)) {
      Remember(*start_, position, context);
    } else if (!walk.IsRunning(child()) && DistanceBetween(context.variable(start_->slot),
                                                           position) < distance_.Number(context)) {
      return kRunning;
    }
    const NodeStatus result = walk.TickAndRelease(child());
    if (result == kSuccess) Remember(*start_, position, context);
    return result;
  }

 private:
  static Value Origin() {
    Value origin = Value::Object();
    origin.Set("x", Value::Number(0));
    origin.Set("y", Value::Number(0));
    return origin;
  }

  Port distance_;
  const VariableRef* position_;
  const VariableRef* start_;
};

class SpeedControllerNode final : public BehaviorNode {
 public:
  explicit SpeedControllerNode(Ports& ports)
      : min_rate_(ports.Input("min_rate", Port::Type::kRate, "0.1")),
        max_rate_(ports.Input("max_rate", Port::Type::kRate, "1")),
        min_speed_(ports.Input("min_speed", Port::Type::kNumber, "0")),
        max_speed_(ports.Input("max_speed", Port::Type::kNumber, "0.5")),
        goals_(ports),
        speed_(ports.Sensor("nav2_speed", Value::Number(0))),
        timer_(ports.AddTimer()) {
    ports.Input("filter_duration", Port::Type::kNumber, "0");  // Ignored: clients smooth the speed.
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    StepContext& context = walk.context();
    const bool starts = goals_.HasChanged(context) || walk.IsIdle(*this);
    if (starts || !walk.IsArmed(timer_)) {
      const double period = kSecond / (starts ? max_rate_.Number(context) : Rate(context));
      walk.Arm(timer_, static_cast<Micros>(std::min<double>(period, kMaxDuration)));
    } else if (!walk.IsRunning(child())) {
      return kRunning;
    }
    return walk.TickAndRelease(child());
  }
  void Halt(TreeWalk& walk) const override { walk.Cancel(timer_); }

 private:
  double Rate(StepContext& context) const {
    const double least = min_rate_.Number(context);
    const double most = max_rate_.Number(context);
    const double slowest = min_speed_.Number(context);
    const double share = (std::abs(ToNumber(context.variable(speed_->slot))) - slowest) /
                         (max_speed_.Number(context) - slowest);
    // fmin and fmax ignore NaN, which std::clamp would not.
    return std::fmin(std::fmax(least + share * (most - least), least), most);
  }

  Port min_rate_;
  Port max_rate_;
  Port min_speed_;
  Port max_speed_;
  GoalWatch goals_;
  const VariableRef* speed_;
  int timer_;
};

class GoalUpdatedControllerNode final : public BehaviorNode {
 public:
  explicit GoalUpdatedControllerNode(Ports& ports) : goals_(ports) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    const bool is_due = goals_.HasChanged(walk.context()) || walk.IsIdle(*this);
    return is_due || walk.IsRunning(child()) ? walk.TickAndRelease(child()) : kRunning;
  }

 private:
  GoalWatch goals_;
};

class GoalUpdaterNode final : public BehaviorNode {
 public:
  explicit GoalUpdaterNode(Ports& ports) {
    for (const char* noun : {"goal", "goals"}) {
      Port given = ports.Input(absl::StrCat("input_", noun), Port::Type::kAny, "");
      const VariableRef* output = ports.Variable(absl::StrCat("output_", noun), /*required=*/false);
      if (output == nullptr) continue;
      relays_.push_back({std::move(given),
                         ports.Sensor(absl::StrCat("nav2_", noun, "_update"), Value::Null()),
                         output});
    }
  }

  NodeStatus Tick(TreeWalk& walk) const override {
    StepContext& context = walk.context();
    for (const auto& [given, update, output] : relays_) {
      const Value newer = context.variable(update->slot);
      Remember(*output, newer.truthy() ? newer : given.Get(context), context);
    }
    return walk.TickAndRelease(child());
  }

 private:
  struct Relay {
    Port given;
    const VariableRef* update;
    const VariableRef* output;
  };

  std::vector<Relay> relays_;
};

class PathLongerOnApproachNode final : public BehaviorNode {
 public:
  explicit PathLongerOnApproachNode(Ports& ports)
      : path_(ports.InputOrVariable("path")),
        near_(ports.Input("prox_len", Port::Type::kNumber, "3")),
        factor_(ports.Input("length_factor", Port::Type::kNumber, "2")),
        old_path_(ports.AddMemory()) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    StepContext& context = walk.context();
    const Value path = path_.Get(context);
    const NodeStatus result = IsDetour(path, context) ? walk.TickAndRelease(child()) : kSuccess;
    if (!IsResult(result)) return result;
    Remember(*old_path_, path, context);
    return walk.End(*this, result);
  }

 private:
  // Whether the goal is the same and was near, but the path to it has become much longer.
  bool IsDetour(const Value& path, StepContext& context) const {
    const Value& old_path = context.variable(old_path_->slot);
    const absl::Span<const Value> before = PosesOf(old_path);
    const absl::Span<const Value> after = PosesOf(path);
    if (before.empty() || after.empty() || path == old_path ||
        DistanceBetween(before.back(), after.back()) > 0) {
      return false;
    }
    const double old_length = LengthOfPath(old_path, context);
    return old_length < near_.Number(context) &&
           LengthOfPath(path, context) > factor_.Number(context) * old_length;
  }

  Port path_;
  Port near_;
  Port factor_;
  const VariableRef* old_path_;
};

class SingleTriggerNode final : public BehaviorNode {
 public:
  explicit SingleTriggerNode(Ports&) {}

  NodeStatus Tick(TreeWalk& walk) const override {
    return IsResult(walk.status(*this)) ? kFailure : walk.TickAndRelease(child());
  }
};

}  // namespace

void AddNav2Decorators(NodeTypes& types) {
  types["DistanceController"] = TypeOfNode<DistanceControllerNode>(1, 1);
  types["SpeedController"] = TypeOfNode<SpeedControllerNode>(1, 1);
  types["GoalUpdatedController"] = TypeOfNode<GoalUpdatedControllerNode>(1, 1);
  types["GoalUpdater"] = TypeOfNode<GoalUpdaterNode>(1, 1);
  types["PathLongerOnApproach"] = TypeOfNode<PathLongerOnApproachNode>(1, 1);
  types["SingleTrigger"] = TypeOfNode<SingleTriggerNode>(1, 1);
}

}  // namespace statehive
