// The part of Compiler for calls and built-in names.
#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/builtins/builtins.h"
#include "engine/expr/compile/compiler.h"
#include "engine/expr/eval/nodes.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

// Names whose members are resolved when compiling.
constexpr absl::string_view kNamespaces[] = {"Math",   "JSON",  "Number", "String", "Array",
                                             "Object", "event", "Date",   "console"};
// Functions of the instance, which are compiled here and so are in no table of built-ins.
constexpr absl::string_view kInstanceFunctions[] = {"now",    "random", "Math.random", "In",
                                                    "hasTag", "stacks", "addTag",      "removeTag"};

const Value* LiteralString(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::kLiteral && syntax.value.is_string() ? &syntax.value
                                                                           : nullptr;
}

template <Value (Environment::*kRead)()>
ExprPtr EnvironmentNode() {
  class Reader final : public ExprNode {
    Value Evaluate(Frame& frame) const override { return (frame.environment.*kRead)(); }
    bool Test(Frame& frame) const override { return Evaluate(frame).truthy(); }
    const Value& Borrow(Frame& frame, Value& holder) const override {
      return holder = Evaluate(frame);
    }
  };
  return std::make_unique<Reader>();
}

ExprPtr WholeEventNode() {
  return MakeNode([](Frame& frame) {
    Value event = Value::Object();
    event.Set("name", frame.environment.EventName());
    event.Set("data", frame.environment.EventData());
    event.Set("sender", frame.environment.EventSender());
    return frame.CheckLimits(event) ? event : Value();
  });
}

// `find_tag` gives nothing when it has failed the step.
template <typename FindTag>
ExprPtr TagNode(absl::string_view function, FindTag find_tag) {
  if (function == "hasTag") {
    return MakeNode([find_tag = std::move(find_tag)](Frame& frame) {
      const std::optional<int> tag = find_tag(frame);
      return tag.has_value() && frame.environment.HasTag(*tag);
    });
  }
  if (function == "stacks") {
    return MakeNode([find_tag = std::move(find_tag)](Frame& frame) {
      const std::optional<int> tag = find_tag(frame);
      return Value::Number(tag.has_value() ? frame.environment.Stacks(*tag) : 0);
    });
  }
  const auto change = function == "addTag" ? &Environment::AddTag : &Environment::RemoveTag;
  return MakeNode([change, find_tag = std::move(find_tag)](Frame& frame) {
    if (const std::optional<int> tag = find_tag(frame)) (frame.environment.*change)(*tag);
    return Value();
  });
}

struct InstanceValue {
  absl::string_view name;
  ExprPtr (*make)();
};
constexpr InstanceValue kInstanceValues[] = {
    {"dt", DtNode},
    {"self", EnvironmentNode<&Environment::Self>},
    {"event", WholeEventNode},
    {"event.name", EnvironmentNode<&Environment::EventName>},
    {"event.data", EnvironmentNode<&Environment::EventData>},
    {"event.sender", EnvironmentNode<&Environment::EventSender>},
};

}  // namespace

std::optional<std::string> Compiler::BuiltinPath(const Syntax& syntax) const {
  const bool is_member = syntax.kind == Syntax::Kind::kMember;
  const Syntax& start = is_member ? syntax.children[0] : syntax;
  if (start.kind != Syntax::Kind::kName || IsDeclared(start.value.string())) return std::nullopt;
  if (!is_member) return std::string(start.value.string());
  const Value* key = LiteralString(syntax.children[1]);
  if (key == nullptr || std::ranges::count(kNamespaces, start.value.string()) == 0 ||
      scope_.FindConstant(start.value.string()) != nullptr) {
    return std::nullopt;
  }
  return absl::StrCat(start.value.string(), ".", key->string());
}

bool Compiler::IsBuiltinName(absl::string_view name) {
  return FindBuiltinNumber(name) != nullptr || FindBuiltinFunction(name) != nullptr ||
         std::ranges::count(kNamespaces, name) + std::ranges::count(kInstanceFunctions, name) +
                 std::ranges::count(kInstanceValues, name, &InstanceValue::name) >
             0;
}

ExprPtr Compiler::CompileBuiltinValue(const Syntax& syntax, const std::string& path) {
  if (path == "undefined") return ConstantNode(Value());
  if (const Value* constant = scope_.FindConstant(path)) return ConstantNode(*constant);
  if (const double* number = FindBuiltinNumber(path)) return ConstantNode(Value::Number(*number));
  for (const InstanceValue& value : kInstanceValues) {
    if (value.name == path) return value.make();
  }
  if (FindBuiltinFunction(path) != nullptr || std::ranges::count(kInstanceFunctions, path) > 0) {
    return FailWhenReached(syntax,
                           absl::StrCat(path, " is a function; call it, as in ", path, "(…)"));
  }
  if (std::ranges::count(kNamespaces, path) > 0) {
    return FailWhenReached(syntax, absl::StrCat(path, " is not a value; name one of its members"));
  }
  return FailOnUnknownName(syntax, path);
}

ExprPtr Compiler::FailOnUnknownName(const Syntax& syntax, const std::string& path) {
  // Looking for a suggestion is slow, and a script may have any number of unknown names.
  if (flaws_.size() == kMaxFlaws) return FailWhenReached(syntax, "unknown name " + Quote(path));
  std::vector<std::string> known = scope_.VariableNames();
  for (std::string& name : locals_.Names()) known.push_back(std::move(name));
  for (std::string& name : BuiltinNames()) known.push_back(std::move(name));
  for (const InstanceValue& value : kInstanceValues) known.emplace_back(value.name);
  for (const absl::string_view name : kInstanceFunctions) known.emplace_back(name);
  for (const absl::string_view name : kNamespaces) known.emplace_back(name);
  known.insert(known.end(), {"true", "false", "null", "undefined"});

  std::string advice = DidYouMean(path, known);
  if (absl::StartsWith(path, "event.")) {
    advice = "; an event has name, data and sender, and its fields are under event.data";
  } else if (path == "context") {
    advice = "; name a variable directly, without context in front";
  } else if (path == "eval") {
    advice = "; eval is not supported, since nothing is compiled at run time";
  }
  const Syntax& start = syntax.kind == Syntax::Kind::kMember ? syntax.children[0] : syntax;
  return FailWhenReached(start, absl::StrCat("unknown name ", Quote(path), advice));
}

ExprPtr Compiler::CompileCall(const Syntax& call) {
  const Syntax& callee = call.children[0];
  if (IsFunction(callee) || FindFunction(callee) != nullptr) return CompileOwnCall(call);
  if (const std::optional<std::string> path = BuiltinPath(callee))
    return CompileFunctionCall(call, *path);
  if (callee.kind == Syntax::Kind::kMember && LiteralString(callee.children[1]) != nullptr) {
    return CompileMethodCall(call);
  }
  if (callee.kind == Syntax::Kind::kName) {
    return FailWhenReached(
        callee, absl::StrCat(Quote(callee.value.string()), " is a variable, not a function"));
  }
  return FailWhenReached(callee, "a function or method can be called only by its name");
}

ExprPtr Compiler::CompileFunctionCall(const Syntax& call, const std::string& path) {
  if (const Builtin* function = FindBuiltinFunction(path)) {
    if (function->Has(Builtin::kActs)) NoteAction(call, path);
    return FunctionCallNode(*function, CompileArguments(call, *function));
  }
  if (path == "In") return CompileIn(call);
  if (path == "hasTag" || path == "stacks" || path == "addTag" || path == "removeTag") {
    return CompileTagCall(call, path);
  }
  if (std::ranges::count(kInstanceFunctions, path) == 0) {
    const bool is_known =
        path == "undefined" || IsBuiltinName(path) || scope_.FindConstant(path) != nullptr;
    if (!is_known) return FailOnUnknownName(call.children[0], path);
    return FailWhenReached(call, absl::StrCat(path, " is not a function; drop the parentheses"));
  }
  if (call.children.size() > 1) return Fail(call, absl::StrCat(path, "() takes no arguments"));
  if (path == "now")
    return MakeNode(
        [](Frame& frame) { return Value::Number(frame.environment.NowMilliseconds()); });
  uses_.random = true;
  return MakeNode([](Frame& frame) { return Value::Number(frame.environment.Random()); });
}

ExprPtr Compiler::CompileIn(const Syntax& call) {
  const Value* name = call.children.size() == 2 ? LiteralString(call.children[1]) : nullptr;
  if (name == nullptr) return Fail(call, "In takes one name in quotes, as in In('open')");
  const absl::StatusOr<int> state = scope_.FindState(name->string());
  if (!state.ok()) return Fail(call.children[1], std::string(state.status().message()));
  return MakeNode([state = *state](Frame& frame) { return frame.environment.In(state); });
}

ExprPtr Compiler::CompileTagCall(const Syntax& call, const std::string& path) {
  if (call.children.size() != 2) {
    return Fail(call, absl::StrCat(path, " takes one name, as in ", path, "('Poison')"));
  }
  if (kind_ == Program::Kind::kExpression && (path == "addTag" || path == "removeTag")) {
    return Fail(call, absl::StrCat(path, "() is an action, but only a value is wanted here"));
  }
  const Value* name = LiteralString(call.children[1]);
  if (name != nullptr) {
    const absl::StatusOr<int> tag = scope_.FindTag(name->string());
    if (!tag.ok()) return Fail(call.children[1], std::string(tag.status().message()));
    return TagNode(path, [tag = *tag](Frame&) { return std::optional(tag); });
  }
  return TagNode(path, [name = Compile(call.children[1])](Frame& frame) -> std::optional<int> {
    const absl::StatusOr<int> tag = frame.environment.FindTag(ToText(name->Evaluate(frame)));
    if (tag.ok()) return *tag;
    frame.Fail(tag.status().message());
    return std::nullopt;
  });
}

void Compiler::NoteAction(const Syntax& call, absl::string_view name) {
  if (kind_ == Program::Kind::kExpression) {
    Fail(call, absl::StrCat(name, "() is an action, but only a value is wanted here"));
  }
  if (absl::StartsWith(name, "console.")) {
    if (std::ranges::count(uses_.emitted_names, "log") == 0)
      uses_.emitted_names.emplace_back("log");
    return;
  }
  const size_t count = call.children.size() - 1;
  const size_t required = name == "send" ? 2 : 1;
  if (count < required || count > required + 1) {
    Fail(call, absl::StrCat(name, " takes ", name == "send" ? "an id, " : "",
                            "a name and, optionally, an object"));
    return;
  }
  uses_.raise |= name == "raise";
  uses_.send |= name == "send";
  const Value* literal = name != "send" ? LiteralString(call.children[1]) : nullptr;
  std::vector<std::string>& names = name == "emit" ? uses_.emitted_names : uses_.raised_names;
  if (literal != nullptr && std::ranges::count(names, literal->string()) == 0) {
    names.emplace_back(literal->string());
  }
}

ExprPtr Compiler::CompileMethodCall(const Syntax& call) {
  const Syntax& callee = call.children[0];
  const Syntax& receiver = callee.children[0];
  const absl::string_view name = callee.children[1].value.string();
  if (const Syntax* unknown = UnknownStart(receiver)) return Compile(*unknown);
  if (name == "forEach" && IsPlace(receiver) && call.children.size() == 2 &&
      IsFunction(call.children[1])) {
    return CompileForEach(call);
  }
  const Method method = FindMethod(name);
  const Builtin* builtin = method.any();
  if (builtin != nullptr && builtin->Has(Builtin::kChangesSelf) && IsPlace(receiver)) {
    Place place =
        CompilePlace(receiver, false, "; call the method on a copy, as in list.slice().sort()");
    return ChangingCallNode(std::move(place), callee.optional, method,
                            CompileArguments(call, *builtin));
  }
  ExprPtr self = Compile(receiver);
  if (builtin == nullptr) {
    return FailWhenReached(callee.children[1],
                           absl::StrCat("the method ", Quote(name), " is not supported",
                                        DidYouMean(name, MethodNames())));
  }
  if (builtin->Has(Builtin::kUselessOnCopy)) {
    return Fail(
        callee.children[1],
        absl::StrCat(name, " would change only a copy; call it on a variable or a member of one"));
  }
  return MethodCallNode(std::move(self), callee.optional, method, CompileArguments(call, *builtin));
}

// In JavaScript, `list.forEach(item => item.n++)` changes the list, though values here are copies.
ExprPtr Compiler::CompileForEach(const Syntax& call) {
  const Syntax& callee = call.children[0];
  const Syntax& function = call.children[1];
  Callback callback = CompileCallback(function);
  if (callback.parameter_count == 0 || !changed_locals_.contains(callback.first_slot)) {
    return MethodCallNode(Compile(callee.children[0]), callee.optional, FindMethod("forEach"),
                          {.callback = std::move(callback)});
  }
  if (replaced_locals_.contains(callback.first_slot)) {
    return Fail(function, "this both assigns its item and changes it; use a second name");
  }
  return ChangingEachNode(CompilePlace(callee.children[0], false), callee.optional,
                          std::move(callback));
}

CallArguments Compiler::CompileArguments(const Syntax& call, const Builtin& builtin) {
  absl::Span<const Syntax> list = absl::MakeSpan(call.children).subspan(1);
  CallArguments arguments;
  if (builtin.Has(Builtin::kNeedsCallback) ||
      (builtin.Has(Builtin::kMayTakeCallback) && !list.empty())) {
    if (list.empty() || !IsFunction(list[0])) {
      Fail(call, absl::StrCat(builtin.name,
                              " takes an arrow function written in place, such as x => x > 0"));
      return arguments;
    }
    if (builtin.name == "forEach") NoteCopy(list[0].children[0], list[0].children[0]);
    arguments.callback = CompileCallback(list[0]);
    list.remove_prefix(1);
  }
  arguments.values = CompileElements(list);
  return arguments;
}

Callback Compiler::CompileCallback(const Syntax& arrow) {
  Callback callback{.first_slot = locals_.slot_count(),
                    .parameter_count = static_cast<int>(arrow.children.size()) - 1};
  const size_t nodes_before = nodes_compiled_;
  callback.body = CompileFunctionBody(arrow, /*has_this=*/false);
  callback.slot_count = locals_.slot_count() - callback.first_slot;
  callback.cost = CostSince(nodes_before, callback.slot_count);
  return callback;
}

}  // namespace statehive
