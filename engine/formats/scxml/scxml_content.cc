#include "engine/formats/scxml/scxml_content.h"

#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/build/embed_child.h"
#include "engine/expr/syntax/globals.h"
#include "engine/formats/scxml/scxml_references.h"
#include "engine/formats/scxml/scxml_schema.h"
#include "engine/formats/summaries.h"
#include "engine/row/limits.h"
#include "engine/scxml/sending.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

Value ScxmlTextOrUnset(absl::string_view text) {
  return text.empty() ? Value() : Value::String(text);
}

// Finds the <data> and <assign> elements of one chart whose value is another chart.
void FindChartValues(const XmlElement& element, std::vector<const XmlElement*>& found) {
  if (InlineChartOf(element) == nullptr) {
    for (const XmlElement& child : element.children) FindChartValues(child, found);
  } else if (element.name == "data" || element.name == "assign") {
    found.push_back(&element);
  }
}

}  // namespace

absl::string_view ScxmlContentReader::CheckName(absl::string_view name, absl::string_view what,
                                                const XmlElement& element) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    builder_.diagnostics().Error(
        element.location,
        absl::StrCat("<", element.name, "> needs ", what, " of 1 to ", kMaxNameBytes, " bytes"));
  }
  return name;
}

Block ScxmlContentReader::ReadBlock(const XmlElement& parent) {
  Block block;
  for (const XmlElement& child : parent.children) block.push_back(ReadInstruction(child));
  return block;
}

void ScxmlContentReader::Append(Block block, Actions& actions) {
  if (!block.empty()) actions.push_back({model_.Keep(ProgramOfBlock(std::move(block), ""))});
}

void ScxmlContentReader::AppendContent(const XmlElement& parent, Actions& actions) {
  if (parent.children.empty()) return;
  actions.push_back({model_.Keep(ProgramOfBlock(ReadBlock(parent), SummarizeContent(parent)))});
}

Instruction ScxmlContentReader::ReadInstruction(const XmlElement& element) {
  if (!IsInScxmlNamespace(element)) return ReadForeign(element);
  if (element.name == "if") return ReadIf(element);
  if (element.name == "foreach") return ReadForeach(element);
  if (element.name == "script") return ReadScript(element);
  if (element.name == "send") return ReadSend(element);
  if (element.name == "raise") {
    builder_.Note(Mention::Kind::kRaisedEvent, element.Get("event"), element.location);
    return RaiseInstruction(Value::String(CheckName(element.Get("event"), "an event", element)));
  }
  if (element.name == "assign") {
    return AssignInstruction(model_.LocationOf(SourceOf(element, "location")), ReadValue(element));
  }
  if (element.name == "log") return ReadLog(element);
  const Program* send_id = TextOrExpression(element, "sendid");
  if (send_id == nullptr)
    builder_.diagnostics().Error(element.location, "<cancel> needs sendid or sendidexpr");
  return CancelInstruction(session_, send_id);
}

Instruction ScxmlContentReader::ReadForeign(const XmlElement& element) {
  // Apache Commons SCXML declares a variable with <cs:var>.
  if (element.name == "var" && absl::EndsWith(element.name_space, "apache.org/scxml")) {
    model_.DeclareVariable(element.Get("name"), element.location);
    return AssignInstruction(model_.LocationOf(SourceOf(element, "name")), ReadValue(element));
  }
  Value params = Value::Object();
  const std::string content = element.children.empty()
                                  ? std::string(absl::StripAsciiWhitespace(element.text))
                                  : element.InnerMarkup();
  if (!content.empty()) params.Set("content", Value::String(content));
  for (const pugi::xml_attribute attribute : element.node.attributes()) {
    if (!absl::StartsWith(attribute.name(), "xmlns"))
      params.Set(attribute.name(), Value::String(attribute.value()));
  }
  if (const absl::Status fits = CheckValueLimits(params); !fits.ok()) {
    builder_.diagnostics().Error(element.location, fits.message());
  }
  const absl::string_view name = CheckName(element.name, "a name", element);
  if (const Function* bound = model_.BoundAction(name))
    return CallInstruction(bound, std::move(params));
  builder_.NamedAction(name, {}, element.location);
  return PublishInstruction(Value::String(name), params.members().empty() ? Value() : params);
}

Instruction ScxmlContentReader::ReadLog(const XmlElement& element) {
  builder_.NamedAction("log", {}, element.location);
  const Program* value = element.Has("expr") ? model_.LogValue(SourceOf(element, "expr")) : nullptr;
  return LogInstruction(Value::String(element.Get("label")), value);
}

Instruction ScxmlContentReader::ReadIf(const XmlElement& element) {
  std::vector<Branch> branches = {{model_.Test(SourceOf(element, "cond"))}};
  for (const XmlElement& child : element.children) {
    if (!IsInScxmlNamespace(child) || (child.name != "else" && child.name != "elseif")) {
      branches.back().block.push_back(ReadInstruction(child));
    } else if (branches.back().condition == nullptr) {
      builder_.diagnostics().Error(child.location, "<else> is the last branch of its <if>");
    } else {
      branches.push_back({child.name == "else" ? nullptr : model_.Test(SourceOf(child, "cond"))});
    }
  }
  return IfInstruction(std::move(branches));
}

Instruction ScxmlContentReader::ReadForeach(const XmlElement& element) {
  const auto declare = [&](const char* attribute) {
    const Source name = SourceOf(element, attribute);
    if (IsIdentifier(name.text)) model_.DeclareVariable(name.text, name.location);
    return model_.LocationOf(name);
  };
  const Program* array = model_.Expression(SourceOf(element, "array"));
  const Assignee* item = declare("item");
  const Assignee* index = element.Has("index") ? declare("index") : nullptr;
  return ForeachInstruction(array, item, index, ReadBlock(element));
}

Instruction ScxmlContentReader::ReadScript(const XmlElement& element) {
  if (!element.Has("src"))
    return ScriptInstruction(model_.Script({element.text, element.text_location}));
  const bool has_stand_in = library_.stand_ins().Use(element.Get("src")) != nullptr;
  return ScriptInstruction(model_.Script(has_stand_in
                                             ? SourceOf(element, "src")
                                             : library_.ReadText(element, builder_.diagnostics())));
}

Instruction ScxmlContentReader::ReadSend(const XmlElement& element) {
  UseQueue();
  const Program* bound_delay = model_.BoundDelay(element.Get("delay"));
  SendElement send{
      .event = TextOrExpression(element, "event"),
      .target = TextOrExpression(element, "target"),
      .type = TextOrExpression(element, "type"),
      .delay = bound_delay != nullptr ? bound_delay : TextOrExpression(element, "delay"),
      .id = ScxmlTextOrUnset(element.Get("id")),
      .id_location = ReadIdLocation(element),
      .payload = ReadPayload(element)};
  builder_.parts().sends |= send.target != nullptr;
  if (send.target == nullptr || absl::StartsWith(element.Get("target"), "#_")) {
    builder_.Note(Mention::Kind::kRaisedEvent, element.Get("event"), element.location);
  }
  if (send.delay != nullptr && session_.delayed == nullptr) {
    session_.delayed = builder_.names().DeclareHidden("delayed", "");
    session_.delay_timer = builder_.AddTimer({kRoot, "send"});
  }
  if (const absl::Status delay = ParseDuration(element.Get("delay")).status();
      element.Has("delay") && bound_delay == nullptr && !delay.ok()) {
    builder_.diagnostics().Error(element.location, delay.message());
  }
  if (element.Has("type") && !IsScxmlSendType(element.Get("type"))) {
    builder_.diagnostics().Warn(element.location,
                                absl::StrCat("this will raise error.execution: the send type ",
                                             Quote(element.Get("type")), " is not supported"));
  }
  return SendInstruction(session_, std::move(send));
}

const Program* ScxmlContentReader::TextOrExpression(const XmlElement& element,
                                                    const std::string& attribute) {
  if (element.Has(attribute.c_str()))
    return model_.Constant(Value::String(element.Get(attribute.c_str())));
  const Source expression = SourceOf(element, (attribute + "expr").c_str());
  return expression.text.empty() ? nullptr : model_.Expression(expression);
}

const Assignee* ScxmlContentReader::ReadIdLocation(const XmlElement& element) {
  if (!element.Has("idlocation")) return nullptr;
  UseCounter();
  return model_.LocationOf(SourceOf(element, "idlocation"));
}

const Program* ScxmlContentReader::ReadValue(const XmlElement& element) {
  if (element.Has("expr")) return model_.Expression(SourceOf(element, "expr"));
  if (element.children.empty()) return ValueOfText(element.text, element);
  const Value markup = Value::String(element.InnerMarkup());
  if (const absl::Status fits = CheckValueLimits(markup); !fits.ok())
    builder_.diagnostics().Error(element.location, fits.message());
  return model_.Constant(markup);
}

// Reads the text as JSON if it is valid, and otherwise as a string with its white space collapsed.
const Program* ScxmlContentReader::ValueOfText(absl::string_view text, const XmlElement& element) {
  const Source source{std::string(text), element.location};
  if (const Program* stand_in = model_.StandInFor(source)) return stand_in;
  const absl::StatusOr<Value> json = ParseJson(text);
  const Value value = json.ok() ? *json : ScxmlTextOrUnset(absl::StrJoin(SplitWords(text), " "));
  if (!json.ok() && value.is_string()) model_.WarnOfTextValue(source);
  const absl::Status fits =
      absl::IsResourceExhausted(json.status()) ? json.status() : CheckValueLimits(value);
  if (!fits.ok()) builder_.diagnostics().Error(element.location, fits.message());
  return model_.Constant(value);
}

Block ScxmlContentReader::ReadData(const XmlElement& data, bool is_early) {
  const std::string id(data.Get("id"));
  if (IsFunctionSource(data.Get("expr"))) {
    model_.DeclareFunction(id, SourceOf(data, "expr"));
    return {};
  }
  const VariableRef* variable = model_.DeclareVariable(id, data.location);
  if (model_.IsBoundVariable(id)) return {};
  const Program* value =
      data.Has("src") ? model_.StandInFor(SourceOf(data, "src")) : ReadValue(data);
  if (value == nullptr)
    value = ValueOfText(library_.ReadText(data, builder_.diagnostics()).text, data);
  Block block = {DataInstruction(id, variable, value)};
  if (is_early) session_.early_data.emplace_back(variable, block);
  return block;
}

std::vector<Payload::Param> ScxmlContentReader::ReadParams(const XmlElement& parent) {
  std::vector<Payload::Param> params;
  for (const absl::string_view name : SplitWords(parent.Get("namelist"))) {
    params.push_back({std::string(name), model_.Expression({std::string(name), parent.location})});
  }
  for (const XmlElement& param : parent.children) {
    if (param.name != "param") continue;
    params.push_back({std::string(CheckName(param.Get("name"), "a name", param)),
                      model_.Expression(SourceOf(param, param.Has("expr") ? "expr" : "location"))});
  }
  return params;
}

Payload ScxmlContentReader::ReadPayload(const XmlElement& parent) {
  const XmlElement* content = parent.Find("content");
  Payload payload{ReadParams(parent), content == nullptr ? nullptr : ReadValue(*content)};
  if (content != nullptr && !payload.params.empty()) {
    builder_.diagnostics().Error(
        content->location, "the data is either <content>, or <param> and namelist; remove one");
  }
  return payload;
}

const Invocation& ScxmlContentReader::ReadInvoke(const XmlElement& invoke, int state) {
  UseQueue();
  if (!invoke.Has("id")) UseCounter();
  const std::string key = builder_.UniqueKey(
      state, invoke.Has("id")
                 ? absl::StrCat("invoke/", CheckName(invoke.Get("id"), "an id", invoke))
                 : "invoke");
  const uint64_t source = absl::HashOf(invoke.Get("src"), invoke.Get("srcexpr"));
  builder_.Identify({.state = state,
                     .key = key,
                     .family = absl::StrCat("invoke/", invoke.Get("type")),
                     .name = std::string(invoke.Get("id")),
                     .content = absl::HashOf(source, invoke.Get("namelist"), invoke.InnerMarkup()),
                     .shape = source});
  Invocation& invocation = session_.invocations.emplace_back(
      Invocation{.state = state,
                 .id = ScxmlTextOrUnset(invoke.Get("id")),
                 .id_location = ReadIdLocation(invoke),
                 .params = {ReadParams(invoke)},
                 .autoforward = invoke.Get("autoforward") == "true",
                 .finalize = ReadFinalize(invoke),
                 .current_id = builder_.names().DeclareHidden(
                     absl::StrCat(builder_.layout().paths[state], "/", key), "")});
  // In engines that are embedded in a program, an <invoke> with only an id starts the program's
  // activity of that name.
  const bool has_only_id = invoke.Has("id") && !invoke.Has("type") && !invoke.Has("typeexpr") &&
                           !invoke.Has("src") && !invoke.Has("srcexpr") &&
                           invoke.Find("content") == nullptr;
  if (has_only_id) {
    builder_.diagnostics().Warn(invoke.location,
                                "this <invoke> names no chart, so it is a task named by its id");
  } else if (!invoke.Has("type") || IsScxmlInvokeType(invoke.Get("type"))) {
    if (invoke.Has("typeexpr")) invocation.type = model_.Expression(SourceOf(invoke, "typeexpr"));
    ReadCandidates(invoke, key, invocation);
    return invocation;
  }
  if (invoke.Has("srcexpr")) {
    builder_.diagnostics().Error(invoke.location,
                                 "a task's name cannot be computed; write it in src");
  }
  if (const XmlElement* content = invoke.Find("content"))
    invocation.params.params.push_back({"content", ReadValue(*content)});
  const absl::string_view name = CheckName(invoke.Get(invoke.Has("src") ? "src"
                                                      : has_only_id     ? "id"
                                                                        : "type"),
                                           "a task's name", invoke);
  invocation.task = builder_.AddTask(
      MakeRemoteTask({}),
      {.name = std::string(name), .location = invoke.location, .state = state, .key = key},
      std::nullopt);
  return invocation;
}

// No file is opened and nothing is compiled at run time, so a computed source can choose only
// among the charts that this one names or holds.
void ScxmlContentReader::ReadCandidates(const XmlElement& invoke, const std::string& key,
                                        Invocation& invocation) {
  Diagnostics& diagnostics = builder_.diagnostics();
  const auto add = [&](std::string source, std::shared_ptr<const Machine> machine) {
    if (machine == nullptr) return;
    const size_t size = machine->layout().paths.size() + machine->layout().row_words;
    if (!library_.CountWork(size, invoke.location, diagnostics)) return;
    const std::string child_key = absl::StrCat(key, "/", invocation.candidates.size());
    invocation.candidates.push_back(
        {std::move(source),
         EmbedChild(std::move(machine), builder_, invocation.state, child_key, invoke.location)});
  };
  const XmlElement* content = invoke.Find("content");
  if (invoke.Has("srcexpr") || (content != nullptr && content->Has("expr"))) {
    if (!diagnostics.ok() ||
        !library_.CountWork(root_.InnerMarkup().size(), invoke.location, diagnostics))
      return;
  }
  if (content != nullptr && (invoke.Has("src") || invoke.Has("srcexpr"))) {
    diagnostics.Warn(content->location,
                     "<content> is ignored, since the <invoke> names its source");
  }
  if (invoke.Has("src")) {
    add("", library_.ChildInFile(invoke.Get("src"), invoke.location, diagnostics));
  } else if (invoke.Has("srcexpr")) {
    invocation.source = model_.Expression(SourceOf(invoke, "srcexpr"));
    for (const std::string& path : QuotedChartPaths(root_)) {
      if (library_.MayInvoke(path, invoke.location))
        add(path, library_.ChildInFile(path, invoke.location, diagnostics));
    }
  } else if (content != nullptr && content->Has("expr")) {
    invocation.source = ReadValue(*content);
    std::vector<const XmlElement*> holders;
    FindChartValues(root_, holders);
    for (const XmlElement* holder : holders)
      add(holder->InnerMarkup(), library_.ChildOf(*InlineChartOf(*holder), diagnostics));
  } else if (content != nullptr && InlineChartOf(*content) != nullptr) {
    add("", library_.ChildOf(*InlineChartOf(*content), diagnostics));
  } else {
    diagnostics.Error(invoke.location, "<invoke> needs src, or <content> with an <scxml> in it");
  }
}

Block ScxmlContentReader::ReadFinalize(const XmlElement& invoke) {
  const XmlElement* finalize = invoke.Find("finalize");
  if (finalize == nullptr) return {};
  if (!finalize->children.empty()) return ReadBlock(*finalize);
  // An empty <finalize> copies the child's results back into the variables that the params came
  // from.
  Block block;
  const auto copy_back = [&](absl::string_view name, absl::string_view location) {
    block.push_back(CopyBackInstruction(
        std::string(name), model_.LocationOf({std::string(location), finalize->location})));
  };
  for (const absl::string_view name : SplitWords(invoke.Get("namelist"))) copy_back(name, name);
  for (const XmlElement& param : invoke.children) {
    if (param.name == "param" && param.Has("location"))
      copy_back(param.Get("name"), param.Get("location"));
  }
  return block;
}

void ScxmlContentReader::UseQueue() {
  if (session_.queue == nullptr) session_.queue = builder_.names().DeclareHidden("queue", "");
}

void ScxmlContentReader::UseCounter() {
  if (session_.counter_slot == kNone)
    session_.counter_slot = builder_.AddSlot({.name = "ids", .lasting = true});
}

}  // namespace statehive
