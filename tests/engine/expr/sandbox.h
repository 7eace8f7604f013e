// The smallest world that a program can run in: some variables, and a record of what it did.
#ifndef STATEHIVE_TESTS_ENGINE_EXPR_SANDBOX_H_
#define STATEHIVE_TESTS_ENGINE_EXPR_SANDBOX_H_

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/expr/compile/program.h"
#include "engine/value/conversions.h"
#include "engine/value/json.h"

namespace statehive {

// JSON, except that it also shows undefined, NaN, the infinities and -0 when they stand alone.
inline std::string Show(const Value& value) {
  if (value.bits() == Value::Number(-0.0).bits()) return "-0";
  return value.is_number() ? ToText(value) : ToJson(value);
}

// The variable "fixed" is read-only, and the variable "unset" starts unset.
// The one active state is "open" and the one tag is "Poison".
class Sandbox final : public Scope, public Environment {
 public:
  explicit Sandbox(absl::string_view variables_json = "{}") {
    const Value variables = ParseJson(variables_json).value();
    for (const auto& [name, value] : variables.members()) {
      names_.emplace_back(name.string());
      values_.push_back(name.string() == "unset" ? Value() : value);
    }
    variables_ = values_.data();
    BeginStep();
  }

  void BeginStep() {
    bits_.clear();
    for (const Value& value : values_) bits_.push_back(value.bits());
    bits_before_ = bits_.data();
    replaced_.clear();
    budget_ = kStepBudget;
    error_ = absl::OkStatus();
  }

  // Each runs one step. On an error, it gives the error's message instead of the result.
  std::string Evaluate(absl::string_view source) {
    return Step(source, Program::Kind::kExpression);
  }
  // Gives the variables afterwards.
  std::string Run(absl::string_view source) { return Step(source, Program::Kind::kStatements); }

  Value ValueBeforeStep(int slot) const { return Value::FromBits(bits_[slot]); }
  int64_t spent() const { return kStepBudget - budget_; }

  std::optional<Variable> FindVariable(absl::string_view name) const override {
    for (size_t slot = 0; slot < names_.size(); ++slot) {
      if (names_[slot] == name)
        return Variable{static_cast<int>(slot), name != "fixed", name == "unset"};
    }
    return std::nullopt;
  }
  std::vector<std::string> VariableNames() const override { return names_; }
  absl::StatusOr<int> FindState(absl::string_view path) const override {
    if (path != "open" && path != "closed") return absl::NotFoundError("no such state");
    return path == "open" ? 1 : 0;
  }
  absl::StatusOr<int> FindTag(absl::string_view name) const override {
    return name == "Poison" ? 1 : 0;
  }

  Value EventName() override { return Value::String("hit"); }
  Value EventData() override { return event_data; }
  Value EventSender() override { return Value::String("archer"); }
  Value Self() override { return Value::String("guard-1"); }
  double DtSeconds() override { return 0.5; }
  double NowMilliseconds() override { return 1000; }
  double Random() override { return 0.25; }
  bool In(int state) override { return state == 1; }
  bool HasTag(int tag) override { return tag == 1; }
  int Stacks(int tag) override { return 3 * tag; }
  void AddTag(int tag) override { actions.push_back("add " + std::to_string(tag)); }
  void RemoveTag(int tag) override { actions.push_back("remove " + std::to_string(tag)); }
  void Raise(Value name, Value data) override { Record("raise", name, data); }
  void Send(Value id, Value name, Value data) override { Record("send " + ToText(id), name, data); }
  void Emit(Value name, Value data) override { Record("emit", name, data); }

  void AddTagFor(int tag, const Value& duration) override {
    actions.push_back(absl::StrCat("add ", tag, " for ", ToText(duration)));
  }
  void RaiseLater(Value name, Value data, const Value& delay, const Value& id) override {
    Record(absl::StrCat("raise in ", ToText(delay), " as ", ToText(id)), name, data);
  }
  void CancelRaised(const Value& id) override { actions.push_back("cancel " + ToText(id)); }
  void Spawn(Value definition, Value id, Value variables, bool detached) override {
    Record((detached ? "detach " : "spawn ") + ToText(definition), id, variables);
  }
  Value Parent() override { return Value::String("squad-1"); }
  Value RunningChildren() override { return Value::Array(); }
  Value LocalTime(double, const Value& zone) override { return zone; }

  Value event_data = ParseJson(R"({"amount": 7})").value();
  std::vector<std::string> actions;

 private:
  std::string Step(absl::string_view source, Program::Kind kind) {
    BeginStep();
    const absl::StatusOr<Program> program = Program::Compile(source, kind, *this);
    if (!program.ok()) return std::string(program.status().message());
    const Value result = program->Evaluate(*this);
    if (failed()) return std::string(error().message());
    if (kind == Program::Kind::kExpression) {
      return program->Test(*this) == result.truthy() ? Show(result) : "Test() disagrees";
    }
    Value variables = Value::Object();
    for (size_t slot = 0; slot < names_.size(); ++slot) variables.Set(names_[slot], values_[slot]);
    return ToJson(variables);
  }

  void Record(absl::string_view action, const Value& name, const Value& data) {
    actions.push_back(absl::StrCat(action, " ", ToText(name), " ", ToJson(data)));
  }

  std::vector<std::string> names_;
  std::vector<Value> values_;
  std::vector<uint64_t> bits_;
};

inline std::string Evaluated(absl::string_view source) { return Sandbox().Evaluate(source); }

}  // namespace statehive

#endif  // STATEHIVE_TESTS_ENGINE_EXPR_SANDBOX_H_
