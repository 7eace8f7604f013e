#include "engine/formats/behavior/element_ports.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/expr/compile/tree_script.h"
#include "engine/formats/behavior/tree_versions.h"
#include "engine/formats/source_set.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

struct HookAttribute {
  const char* name;
  const Program* NodeHooks::* member;
  bool is_condition;
};
constexpr HookAttribute kHookAttributes[] = {
    {"_failureIf", &NodeHooks::failure_if, true},
    {"_successIf", &NodeHooks::success_if, true},
    {"_skipIf", &NodeHooks::skip_if, true},
    {"_while", &NodeHooks::run_while, true},
    {"_onSuccess", &NodeHooks::on_success, false},
    {"_onFailure", &NodeHooks::on_failure, false},
    {"_post", &NodeHooks::post, false},
    {"_onHalted", &NodeHooks::on_halted, false},
};

// Groot and BehaviorTree.CPP write these.
constexpr absl::string_view kEditorNotes[] = {"_description", "_uid", "_fullpath"};

// Editors write an empty attribute for a port that the author did not set.
bool IsBlankPort(const TreeAttribute& port) {
  return port.native == nullptr && absl::StripAsciiWhitespace(port.text).empty();
}

}  // namespace

const std::vector<std::string>& AttributesOfAnyNode() {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names = {"name"};
    for (const HookAttribute& hook : kHookAttributes) names.emplace_back(hook.name);
    return names;
  }();
  return kNames;
}

bool IsAttributeOfAnyNode(absl::string_view name) {
  return std::ranges::count(AttributesOfAnyNode(), name) > 0;
}

void ElementPorts::RefuseAt(const Location& location, absl::string_view message) {
  reader_.builder().diagnostics().Error(location,
                                        absl::StrCat(QuoteIfNeeded(element_.type), ": ", message));
}

const TreeAttribute* ElementPorts::Take(absl::string_view name, bool required, bool may_be_blank) {
  taken_.emplace_back(name);
  const TreeAttribute* port = element_.Find(name);
  if (element_.binding != nullptr) {
    const auto bound = std::ranges::find(element_.binding->ports, name, &TreeAttribute::name);
    if (bound != element_.binding->ports.end()) port = &*bound;
  }
  if (port != nullptr && (may_be_blank || !IsBlankPort(*port))) return port;
  if (!required) return nullptr;
  std::string advice;
  if (element_.binding != nullptr) {
    advice = absl::StrCat("; bind it as nodes: {", QuoteIfNeeded(element_.own_type),
                          ": {as: ", element_.type, ", ", name, ": …}}");
  } else if (element_.children.empty() && IsXmlPath(element_.location.path)) {
    advice = absl::StrCat("; if it is a node of your own, say so in a --with file: nodes: {",
                          element_.type, ": task}");
  }
  Refuse(absl::StrCat("it needs the port ", Quote(name), advice));
  return nullptr;
}

std::optional<std::string> ElementPorts::Reference(const TreeAttribute& port) {
  absl::string_view text = absl::StripAsciiWhitespace(port.text);
  if (port.is_expression) return std::nullopt;
  if (text == "=") return port.name;
  // Braces that are empty or hold a quote are a JSON object, and not a variable.
  if (!absl::ConsumePrefix(&text, "{") || absl::StrContains(text, '"') || text == "}")
    return std::nullopt;
  if (!absl::ConsumeSuffix(&text, "}")) {
    if (!absl::StrContains(text, '}')) {
      reader_.sources().RefuseAtPut(port.location,
                                    absl::StrCat(QuoteIfNeeded(element_.type), ": the port ",
                                                 Quote(port.name), " lacks its closing }"),
                                    reader_.builder().diagnostics());
    }
    return std::nullopt;
  }
  text = absl::StripAsciiWhitespace(text);
  return text == "=" ? port.name : std::string(text);
}

Template ElementPorts::ValueOf(const TreeAttribute& port) {
  if (port.is_expression) {
    return {.program = BoundProgram({port.text, port.location}, Program::Kind::kExpression)};
  }
  if (const std::optional<std::string> name = Reference(port)) {
    return {.program = blackboard_.Read(*name, port.location)};
  }
  return port.native != nullptr ? reader_.ValueTemplate(*port.native)
                                : Template{ReadLiteral(port.text)};
}

Port ElementPorts::Input(absl::string_view name, Port::Type type, const char* fallback) {
  Port port{.name = std::string(name), .type = type, .literal = Value::Number(1)};
  const TreeAttribute* given =
      Take(name, fallback == nullptr, type == Port::Type::kAny || type == Port::Type::kList);
  if (given == nullptr) {
    if (fallback != nullptr) port.literal = *Port::Convert(type, Value::String(fallback));
    return port;
  }
  Template value = ValueOf(*given);
  port.program = value.program;
  if (value.program != nullptr) return port;
  // XML has no types, so keep the text, and let the port's type decide how to convert it.
  if (given->native == nullptr) value.literal = Value::String(given->text);
  const Value* constant = reader_.builder().names().FindConstant(given->text);
  if (constant != nullptr && type != Port::Type::kAny) value.literal = *constant;
  std::optional<Value> converted = Port::Convert(type, value.literal);
  if (!value.parts.empty()) {
    RefuseAt(given->location,
             absl::StrCat("write the whole of ", Quote(name), " as one {expr: …}"));
  } else if (converted.has_value()) {
    port.literal = *std::move(converted);
  } else {
    RefuseAt(given->location, port.DescribeMismatch(value.literal));
  }
  return port;
}

Port ElementPorts::InputOrVariable(absl::string_view name) {
  const TreeAttribute* given = Take(name, /*required=*/false);
  taken_.pop_back();
  Port port = Input(name, Port::Type::kAny, "");
  if (given == nullptr && blackboard_.MayResolve(name)) {
    port.program = blackboard_.Read(name, element_.location);
  }
  return port;
}

Delay ElementPorts::Duration(absl::string_view name) {
  const TreeAttribute* port = Take(name, /*required=*/true);
  if (port == nullptr) return {};
  if (const std::optional<std::string> variable = Reference(*port)) {
    return {.program = blackboard_.Read(*variable, port->location)};
  }
  if (port->is_expression) return {.program = ValueOf(*port).program};
  if (reader_.builder().names().FindConstant(port->text) != nullptr) {
    return {.program = blackboard_.Read(port->text, port->location)};
  }
  if (port->native != nullptr) return reader_.DelayOf(*port->native);
  const absl::StatusOr<Micros> duration = ParseDuration(port->text);
  if (!duration.ok())
    Refuse(absl::StrCat("the port ", Quote(name), ": ", duration.status().message()));
  return {.fixed = duration.value_or(0)};
}

const Program* ElementPorts::Code(absl::string_view name, bool gives_value) {
  const TreeAttribute* port = Take(name, /*required=*/true);
  if (port == nullptr) return nullptr;
  if (!port->is_expression) return blackboard_.Compile(*port, gives_value);
  return BoundProgram({port->text, port->location},
                      gives_value ? Program::Kind::kExpression : Program::Kind::kStatements);
}

const Program* ElementPorts::Test(absl::string_view name) {
  return Code(name, /*gives_value=*/true);
}

const Program* ElementPorts::Script(absl::string_view name) {
  return Code(name, /*gives_value=*/false);
}

const VariableRef* ElementPorts::Variable(absl::string_view name, bool required) {
  const TreeAttribute* port = Take(name, required);
  if (port == nullptr) return nullptr;
  if (port->is_expression)
    RefuseAt(port->location,
             absl::StrCat(Quote(name), " names a variable, and cannot be computed"));
  return blackboard_.Resolve(Reference(*port).value_or(port->text), port->location);
}

const VariableRef* ElementPorts::Sensor(const std::string& name, Value initial) {
  if (name.size() > kMaxNameBytes || absl::StrContains(name, '\0'))
    Refuse(Quote(name) + " cannot name a variable");
  return reader_.builder().UseInput({name, element_.location}, std::move(initial));
}

Value ElementPorts::Enum(absl::string_view name) {
  NameScopes& names = reader_.builder().names();
  if (const Value* constant = names.FindConstant(name)) return *constant;
  // In XML, a number under `context` can serve as an enum too.
  const NameScopes::Declaration* variable = names.FindPublic(name);
  if (variable == nullptr || !variable->initial.is_number() || library_.main_name.empty())
    return {};
  reader_.sources().NoteChange(
      element_.location,
      absl::StrCat("the case ", Quote(name), " now matches the number of that name too"));
  return variable->initial;
}

const VariableRef* ElementPorts::AddMemory() {
  return reader_.builder().names().DeclareHidden(absl::StrCat(FullKey(), "/memory", ++memories_),
                                                 "");
}

int ElementPorts::AddTimer() {
  return tree_.timers.emplace_back(reader_.builder().AddTimer({home_.state, home_.key + "/timer"}));
}

int ElementPorts::AddCounter() {
  return tree_.counter_slots.emplace_back(reader_.builder().AddSlot(
      {home_.state, home_.key + "/count", Layout::Slot::Kind::kWord, home_.lasting}));
}

std::string ElementPorts::FullKey() const {
  return absl::StrCat(reader_.builder().layout().paths[home_.state], "/", home_.key);
}

const VariableRef* ElementPorts::WatchWrites(const VariableRef* variable) {
  if (variable == nullptr) return nullptr;
  return reader_.builder().WatchWrites(variable, FullKey() + "/seen");
}

std::vector<const TreeAttribute*> ElementPorts::All() const {
  std::vector<const TreeAttribute*> ports;
  for (const TreeAttribute& attribute : element_.attributes) {
    if (attribute.name == "name" || attribute.name[0] == '_' || IsBlankPort(attribute)) continue;
    ports.push_back(&attribute);
  }
  return ports;
}

void ElementPorts::RefuseOthers() {
  // A user's node may have ports that its binding does not use, so those are not errors.
  std::vector<const TreeAttribute*> ports;
  if (element_.binding == nullptr || element_.own_type == element_.type) ports = All();
  if (element_.binding != nullptr) {
    for (const TreeAttribute& port : element_.binding->ports) ports.push_back(&port);
  }
  for (const TreeAttribute* port : ports) {
    if (std::ranges::count(taken_, port->name) > 0) continue;
    std::string advice = DidYouMean(port->name, taken_);
    if (advice.empty())
      advice = "; it takes " + (taken_.empty() ? "none" : absl::StrJoin(taken_, ", "));
    RefuseAt(port->location, absl::StrCat("it has no port ", Quote(port->name), advice));
  }
}

const NodeModel* ElementPorts::Model() const {
  const auto found =
      library_.models.find(element_.own_type.empty() ? element_.type : element_.own_type);
  return found == library_.models.end() ? nullptr : &found->second;
}

Template ElementPorts::Parameters() {
  const NodeModel* model = Model();
  Template object;
  for (const TreeAttribute* port : All()) {
    NodeModel::Port declared;
    if (model != nullptr && model->ports.contains(port->name)) {
      declared = model->ports.at(port->name);
    } else if (model != nullptr) {
      std::vector<std::string> known;
      for (const auto& [name, other] : model->ports) known.push_back(name);
      reader_.builder().diagnostics().Warn(
          port->location, absl::StrCat("the model of ", Quote(element_.type), " has no port ",
                                       Quote(port->name), DidYouMean(port->name, known)));
    }
    if (!declared.is_input) continue;
    Template part = ValueOf(*port);
    if (declared.is_text && part.is_constant()) part.literal = Value::String(port->text);
    if (object.literal.is_undefined()) object.literal = Value::Object();
    part.position = object.literal.members().size();
    object.literal.Set(port->name, part.is_constant() ? part.literal : Value::Null());
    if (!part.is_constant()) object.parts.push_back(std::move(part));
  }
  return object;
}

Template ElementPorts::BoundParameters() {
  Template object = Parameters();
  const NodeModel* model = Model();
  if (model == nullptr) return object;
  if (object.literal.is_undefined()) object.literal = Value::Object();
  for (const auto& [name, port] : model->ports) {
    if (!port.is_input || port.fallback.empty() || port.fallback.front() == '{' ||
        object.literal.Find(name) != nullptr) {
      continue;
    }
    object.literal.Set(name,
                       port.is_text ? Value::String(port.fallback) : ReadLiteral(port.fallback));
  }
  return object;
}

const Program* ElementPorts::BoundProgram(Source code, Program::Kind kind) {
  return reader_.builder().AddBoundProgram(std::move(code), kind, BoundParameters());
}

Value ElementPorts::Traces() const {
  Value traces = Value::Object();
  for (const TreeAttribute* port : All()) {
    const bool is_own_name = port->text == "=" || port->text == "{=}";
    traces.Set(port->name,
               Value::String(blackboard_.Trace(is_own_name ? "{" + port->name + "}" : port->text)));
  }
  return traces;
}

TaskLeaf::Outputs ElementPorts::Outputs() {
  const NodeModel* model = Model();
  TaskLeaf::Outputs outputs;
  for (const TreeAttribute* port : All()) {
    std::optional<std::string> name = Reference(*port);
    // Version 3 and early 4 let an output port name its variable without braces. With no model to
    // list the outputs, a port counts as one if the tree reads a variable of that name.
    const bool is_modelled = model != nullptr && model->ports.contains(port->name);
    const bool is_output = is_modelled
                               ? model->ports.at(port->name).is_output
                               : element_.is_version3 && library_.read_names.contains(port->text);
    if (!name.has_value() && is_output && IsPlainName(port->text) &&
        reader_.sources().NoteChange(
            port->location,
            absl::StrCat("the port ", Quote(port->name), " now writes to ", Quote(port->text)))) {
      name = port->text;
    }
    if (name.has_value())
      outputs.emplace_back(port->name, blackboard_.Resolve(*name, port->location));
  }
  return outputs;
}

bool ElementPorts::Autoremaps() {
  const Port port = Input("_autoremap", Port::Type::kBool, "false");
  if (port.program != nullptr) Refuse("\"_autoremap\" is true or false, not a variable");
  return port.literal.truthy();
}

std::unique_ptr<NodeHooks> ElementPorts::Hooks() {
  const bool is_subtree = element_.type == kSubtreeType || library_.trees.contains(element_.type);
  std::unique_ptr<NodeHooks> hooks;
  for (const TreeAttribute& attribute : element_.attributes) {
    if (attribute.name[0] != '_' || IsBlankPort(attribute)) continue;
    const auto* const hook =
        std::ranges::find(kHookAttributes, attribute.name, &HookAttribute::name);
    if (hook != std::end(kHookAttributes)) {
      if (hooks == nullptr) hooks = std::make_unique<NodeHooks>();
      (*hooks).*hook->member = blackboard_.Compile(attribute, hook->is_condition);
      continue;
    }
    if (std::ranges::count(kEditorNotes, attribute.name) > 0) continue;
    std::vector<std::string> known(AttributesOfAnyNode().begin() + 1, AttributesOfAnyNode().end());
    known.emplace_back("_autoremap");
    if (const std::string advice = DidYouMean(attribute.name, known); !advice.empty()) {
      RefuseAt(attribute.location, absl::StrCat("it has no ", Quote(attribute.name), advice));
    } else if (attribute.name != "_autoremap" || !is_subtree) {
      reader_.builder().diagnostics().Warn(
          attribute.location, absl::StrCat(QuoteIfNeeded(element_.type), " has no ",
                                           Quote(attribute.name), ", so it is ignored"));
    }
  }
  return hooks;
}

}  // namespace statehive
