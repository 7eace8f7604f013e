#include "client/cli/bridge/formula.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "engine/base/text.h"
#include "engine/value/conversions.h"
#include "engine/value/json.h"

namespace statehive::cli {
namespace {

absl::Status HasNoInstance() {
  return absl::InvalidArgumentError("a bridge's expression has no instance to ask or to act on");
}

class MessageScope final : public Scope {
 public:
  explicit MessageScope(FormulaNames names) : names_(names) {}

  std::optional<Variable> FindVariable(absl::string_view name) const override {
    const auto* found = std::ranges::find(names_, name);
    if (found == names_.end()) return std::nullopt;
    return Variable{.slot = static_cast<int>(found - names_.begin()), .writable = false};
  }
  std::vector<std::string> VariableNames() const override { return {names_.begin(), names_.end()}; }
  absl::StatusOr<int> FindState(absl::string_view) const override { return HasNoInstance(); }
  absl::StatusOr<int> FindTag(absl::string_view) const override { return HasNoInstance(); }

 private:
  FormulaNames names_;
};

// Has the message's values and the time. All else that an instance has is an error.
class MessageEnvironment final : public Environment {
 public:
  // No variable is writable, so the values do not change.
  explicit MessageEnvironment(FormulaValues values) {
    variables_ = const_cast<Value*>(values.data());
  }

  double NowMilliseconds() override { return static_cast<double>(absl::ToUnixMillis(absl::Now())); }
  Value EventName() override { return Refuse<Value>(); }
  Value EventData() override { return Refuse<Value>(); }
  Value EventSender() override { return Refuse<Value>(); }
  Value Self() override { return Refuse<Value>(); }
  Value Parent() override { return Refuse<Value>(); }
  Value RunningChildren() override { return Refuse<Value>(); }
  Value LocalTime(double, const Value&) override { return Refuse<Value>(); }
  double DtSeconds() override { return Refuse<double>(); }
  double Random() override { return Refuse<double>(); }
  bool In(int) override { return Refuse<bool>(); }
  bool HasTag(int) override { return Refuse<bool>(); }
  int Stacks(int) override { return Refuse<int>(); }
  void AddTag(int) override { Refuse<void>(); }
  void AddTagFor(int, const Value&) override { Refuse<void>(); }
  void RemoveTag(int) override { Refuse<void>(); }
  absl::StatusOr<int> FindTag(absl::string_view) const override { return HasNoInstance(); }
  void Raise(Value, Value) override { Refuse<void>(); }
  void Send(Value, Value, Value) override { Refuse<void>(); }
  void Emit(Value, Value) override { Refuse<void>(); }
  void RaiseLater(Value, Value, const Value&, const Value&) override { Refuse<void>(); }
  void CancelRaised(const Value&) override { Refuse<void>(); }
  void Spawn(Value, Value, Value, bool) override { Refuse<void>(); }

 private:
  template <typename Result>
  Result Refuse() {
    Fail(HasNoInstance());
    return Result();
  }
};

absl::StatusOr<Value> RunOnMessage(const Program& expression, FormulaValues values) {
  MessageEnvironment environment(values);
  Value value = expression.Evaluate(environment);
  if (environment.failed()) return environment.error();
  if (!value.has_nan()) return value;
  return absl::InvalidArgumentError(Quote(expression.source()) + " gives NaN");
}

absl::StatusOr<Program> CompileForMessages(absl::string_view source, FormulaNames names) {
  absl::StatusOr<Program> program =
      Program::Compile(source, Program::Kind::kExpression, MessageScope(names));
  if (program.ok()) return program;
  return absl::InvalidArgumentError(absl::StrCat(
      program.status().message(), " (the names here are: ", absl::StrJoin(names, ", "), ")"));
}

}  // namespace

Formula::Formula(const Setting& setting, FormulaNames names) {
  if (!setting) return;
  const DocumentNode& node = setting.node();
  if (node.kind == DocumentNode::Kind::kScalar) {
    ReadText(setting, names);
    return;
  }
  kind_ = node.kind == DocumentNode::Kind::kList ? Kind::kList : Kind::kMap;
  for (const Setting& part : setting.Children())
    parts_.emplace_back(part.node().key, Formula(part, names));
}

Formula Formula::Condition(const Setting& setting, FormulaNames names) {
  Formula formula;
  if (!setting) return formula;
  absl::StatusOr<Program> program = CompileForMessages(setting.Text(), names);
  if (!program.ok()) setting.Fail(program.status().message());
  formula.kind_ = Kind::kText;
  formula.texts_ = {"", ""};
  formula.expressions_.push_back(std::move(program).value_or(Program()));
  return formula;
}

void Formula::ReadText(const Setting& setting, FormulaNames names) {
  absl::string_view rest = setting.node().text;
  for (size_t open = 0; (open = rest.find("${")) != absl::string_view::npos;) {
    texts_.back() = std::string(rest.substr(0, open));
    rest.remove_prefix(open + 2);
    // An expression may have braces of its own, so it ends at the first that makes it whole.
    absl::StatusOr<Program> program = absl::InvalidArgumentError("a ${ has no }");
    size_t close = rest.find('}');
    for (; close != absl::string_view::npos; close = rest.find('}', close + 1)) {
      absl::StatusOr<Program> tried = CompileForMessages(rest.substr(0, close), names);
      if (tried.ok() || close == rest.find('}')) program = std::move(tried);
      if (program.ok()) break;
    }
    if (!program.ok()) return setting.Fail(program.status().message());
    expressions_.push_back(*std::move(program));
    texts_.emplace_back();
    rest.remove_prefix(close + 1);
  }
  texts_.back() = std::string(rest);
  kind_ = expressions_.empty() ? Kind::kConstant : Kind::kText;
  constant_ = setting.node().ToValue().value_or(Value());
}

absl::StatusOr<Value> Formula::Evaluate(FormulaValues values) const {
  if (kind_ == Kind::kText) {
    if (texts_.size() == 2 && texts_[0].empty() && texts_[1].empty())
      return RunOnMessage(expressions_[0], values);
    const absl::StatusOr<std::string> text = Text(values);
    if (!text.ok()) return text.status();
    return Value::String(*text);
  }
  if (kind_ != Kind::kList && kind_ != Kind::kMap) return constant_;
  Value whole = kind_ == Kind::kList ? Value::Array() : Value::Object();
  for (const auto& [key, part] : parts_) {
    absl::StatusOr<Value> value = part.Evaluate(values);
    if (!value.ok()) return value;
    kind_ == Kind::kList ? whole.Append(*std::move(value)) : whole.Set(key, *std::move(value));
  }
  if (absl::Status fits = CheckValueLimits(whole); !fits.ok()) return fits;
  return whole;
}

absl::StatusOr<std::string> Formula::Text(FormulaValues values) const {
  return Text(values, [](std::string& text, absl::string_view inserted) {
    absl::StrAppend(&text, inserted);
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> Formula::Text(FormulaValues values, Inserter insert) const {
  std::string text = texts_[0];
  for (size_t index = 0; index < expressions_.size(); ++index) {
    const absl::StatusOr<Value> value = RunOnMessage(expressions_[index], values);
    if (!value.ok()) return value.status();
    if (!value->is_string() && !value->is_number() && !value->is_bool()) {
      return absl::InvalidArgumentError(absl::StrCat(Quote(expressions_[index].source()),
                                                     " must give text or a number, but gives ",
                                                     Quote(ToJson(*value))));
    }
    if (absl::Status inserted = insert(text, ToText(*value)); !inserted.ok()) return inserted;
    text += texts_[index + 1];
  }
  return text;
}

std::string Formula::FixedText() const { return absl::StrJoin(texts_, ""); }

std::string PercentEncode(absl::string_view text, bool (*plain)(unsigned char)) {
  std::string encoded;
  for (const unsigned char c : text) {
    plain(c) ? encoded.push_back(static_cast<char>(c))
             : void(absl::StrAppendFormat(&encoded, "%%%02X", c));
  }
  return encoded;
}

bool IsUnreservedInUrls(unsigned char c) {
  return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~';
}

}  // namespace statehive::cli
