#include "embed/host_nodes.h"

#include <cmath>
#include <limits>
#include <set>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/base/text.h"

namespace statehive::embed {
namespace {

constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

// One place where a definition names a callback.
class CallSite {
 public:
  struct Answer {
    int32_t result = 0;
    double memory = 0;
    double output = kNoNumber;
  };

  CallSite(const NodeHost& host, size_t node, const std::string& params, NodeSetup& setup)
      : host_(host), node_(node) {
    for (const absl::string_view name : absl::StrSplit(params, ',', absl::SkipWhitespace()))
      params_.push_back(setup.Optional<Value>(absl::StripAsciiWhitespace(name), Value()));
  }

  // Fails the step unless the result is from 0 to `highest`.
  Answer Call(const NodeContext& context, int32_t phase, double memory, int32_t highest) const {
    absl::InlinedVector<double, 8> params;
    for (const Parameter<Value>& param : params_) {
      const Value value = context.Get(param);
      params.push_back(value.is_string() ? host_.names.Intern(value.string())
                                         : ToHostNumber(value));
    }
    const Subject subject = host_.stepped();
    statehive_call call{subject.instance,     subject.user, nullptr,   params.data(),
                        context.dt_seconds(), memory,       kNoNumber, phase};
    const int32_t result = host_.call(node_, call);
    if (result >= 0 && result <= highest) return {result, call.memory, call.output};
    context.Fail(absl::StrCat("its callback returned ", result));
    return {};
  }

 private:
  const NodeHost& host_;
  size_t node_;
  std::vector<Parameter<Value>> params_;
};

class HostCondition final : public ConditionNode {
 public:
  HostCondition(CallSite site, NodeSetup&) : site_(std::move(site)) {}

  bool Test(const NodeContext& context) const override {
    return site_.Call(context, STATEHIVE_TICK, 0, INT32_MAX).result != 0;
  }

 private:
  CallSite site_;
};

// Keeps its value in the row, so that the host is asked once a tick.
class HostEvaluator final : public EvaluatorNode {
 public:
  HostEvaluator(CallSite site, NodeSetup& setup)
      : site_(std::move(site)),
        memory_(setup.Declare<double>("memory")),
        value_(setup.Declare<double>("value")) {}

  void Start(NodeContext& context) const override { Run(context, STATEHIVE_ENTER); }
  void Tick(NodeContext& context) const override { Run(context, STATEHIVE_TICK); }
  void Stop(NodeContext& context) const override { Run(context, STATEHIVE_EXIT); }
  Value Current(const NodeContext& context) const override {
    return Value::Number(context.Get(value_));
  }

 private:
  void Run(NodeContext& context, int32_t phase) const {
    const CallSite::Answer answer = site_.Call(context, phase, context.Get(memory_), INT32_MAX);
    context.Set(memory_, answer.memory);
    if (!std::isnan(answer.output)) context.Set(value_, answer.output);
  }

  CallSite site_;
  Data<double> memory_;
  Data<double> value_;
};

class HostTask final : public TaskNode {
 public:
  HostTask(CallSite site, NodeSetup& setup)
      : site_(std::move(site)), memory_(setup.Declare<double>("memory")) {}

  TaskStatus Enter(NodeContext& context) const override { return Run(context, STATEHIVE_ENTER); }
  TaskStatus Tick(NodeContext& context) const override { return Run(context, STATEHIVE_TICK); }
  void Exit(NodeContext& context) const override { Run(context, STATEHIVE_EXIT); }

 private:
  TaskStatus Run(NodeContext& context, int32_t phase) const {
    static constexpr TaskStatus kStatuses[] = {TaskStatus::kRunning, TaskStatus::kSucceeded,
                                               TaskStatus::kFailed};
    const CallSite::Answer answer =
        site_.Call(context, phase, context.Get(memory_), STATEHIVE_FAILED);
    context.Set(memory_, answer.memory);
    if (!std::isnan(answer.output)) context.SetOutput(Value::Number(answer.output));
    return kStatuses[answer.result];
  }

  CallSite site_;
  Data<double> memory_;
};

template <typename Node>
auto FactoryOf(const NodeHost& host, size_t node, const char* params) {
  return [&host, node, names = std::string(params == nullptr ? "" : params)](NodeSetup& setup) {
    return std::make_unique<Node>(CallSite(host, node, names, setup), setup);
  };
}

}  // namespace

double ToHostNumber(const Value& value) {
  if (value.is_bool()) return value.boolean() ? 1 : 0;
  return value.is_number() ? value.number() : kNoNumber;
}

absl::Status CheckHostNodes(absl::Span<const statehive_node> nodes) {
  std::set<std::pair<int32_t, absl::string_view>> seen;
  for (const statehive_node& node : nodes) {
    if (node.name == nullptr || !IsValidUtf8(node.name) || node.callback == nullptr ||
        !IsValidUtf8(absl::NullSafeStringView(node.params)) || node.kind < STATEHIVE_CONDITION ||
        node.kind > STATEHIVE_TASK) {
      return absl::InvalidArgumentError(absl::StrCat(
          "node ", &node - nodes.data(), " needs a name in UTF-8, a callback and a kind"));
    }
    if (!seen.emplace(node.kind, node.name).second)
      return absl::InvalidArgumentError(absl::StrCat("two nodes are called ", Quote(node.name)));
  }
  return absl::OkStatus();
}

NodeRegistry RegisterHostNodes(absl::Span<const statehive_node> nodes, const NodeHost& host) {
  NodeRegistry registry;
  for (size_t index = 0; index < nodes.size(); ++index) {
    const statehive_node& node = nodes[index];
    if (node.kind == STATEHIVE_CONDITION) {
      registry.conditions[node.name] = FactoryOf<HostCondition>(host, index, node.params);
    } else if (node.kind == STATEHIVE_EVALUATOR) {
      registry.evaluators[node.name] = FactoryOf<HostEvaluator>(host, index, node.params);
    } else {
      registry.tasks[node.name] = FactoryOf<HostTask>(host, index, node.params);
    }
  }
  return registry;
}

}  // namespace statehive::embed
