#include "engine/formats/native/xstate_actions.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/formats/source_set.h"
#include "engine/row/limits.h"
#include "engine/step/postbox.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

bool IsUsableName(const DocumentNode* node) {
  return node != nullptr && !node->text.empty() && !node->is_null() &&
         node->text.size() <= kMaxNameBytes && !absl::StrContains(node->text, '\0');
}

// An editor writes "{{…}}" where it had code.
bool HoldsCode(const DocumentNode& node) {
  return (absl::StartsWith(node.text, "{{") && absl::EndsWith(node.text, "}}")) ||
         node.Find("$function") != nullptr || std::ranges::any_of(node.children, HoldsCode);
}

// If an action cannot be carried out, a method reports why and returns nullopt.
class BuiltInActionReader {
 public:
  BuiltInActionReader(NativeReader& reader, const DocumentNode& node, std::string type)
      : reader_(reader), builder_(reader.builder()), node_(node), type_(std::move(type)) {}

  std::optional<Action> Read() {
    const absl::string_view verb = absl::StripPrefix(type_, "xstate.");
    if (verb == "assign") return Assign();
    if (verb == "raise" || verb == "send" || verb == "sendTo") return Send(verb == "raise");
    if (verb == "cancel") return Cancel();
    if (verb == "log") return Log();
    if (verb == "emit") return Emit();
    if (verb == "choose") return Choose();
    if (verb == "pure" || verb == "enqueueActions") return Lost("its function");
    return LeaveToWatchers();
  }

  // Version 4 has the arguments beside `type`, and version 5 under `params`.
  void WarnOfOtherKeys() {
    for (const DocumentNode* map : {&node_, node_.Find("params")}) {
      if (map == nullptr) continue;
      for (const DocumentNode& entry : map->children) {
        if (std::ranges::count(read_, entry.key) > 0) continue;
        builder_.diagnostics().Warn(reader_.AtKey(entry),
                                    absl::StrCat(Quote(entry.key), " has no effect in ", type_));
      }
    }
  }

 private:
  struct SentEvent {
    Value name;
    Value data;
  };

  const DocumentNode* Argument(const std::string& key) {
    read_.push_back(key);
    const DocumentNode* params = node_.Find("params");
    const DocumentNode* found = params != nullptr ? params->Find(key) : nullptr;
    if (found == nullptr) found = node_.Find(key);
    return found == nullptr || found->is_null() ? nullptr : found;
  }

  std::nullopt_t Refuse(absl::string_view cause) {
    reader_.sources().RefuseAtPut(
        reader_.At(node_),
        absl::StrCat(type_, " ", cause, "; write {do: …} here, or bind each like it in a --with ",
                     "file, as actions: {", type_, ": {do: …}}"),
        builder_.diagnostics());
    return std::nullopt;
  }
  std::nullopt_t Lost(absl::string_view what) {
    return Refuse(absl::StrCat("has lost ", what, ", since JSON cannot hold a function"));
  }
  std::nullopt_t LeaveToWatchers() {
    reader_.Warn(
        node_,
        absl::StrCat(QuoteIfNeeded(type_), " concerns another actor, so it is only published; to ",
                     "carry it out, bind it as actions: {", QuoteIfNeeded(type_), ": {do: …}}"));
    return std::nullopt;
  }

  template <typename Run>
  Action ActionOf(absl::string_view summary, Run run, Program::Uses uses = {}) {
    ExprPtr root = MakeNode([run = std::move(run)](Frame& frame) {
      run(static_cast<StepContext&>(frame.environment));
      return Value();
    });
    return {&builder_.parts().programs.emplace_back(std::move(root), summary, std::move(uses))};
  }

  std::optional<Action> Assign() {
    const DocumentNode* assignment = Argument("assignment");
    if (assignment == nullptr || assignment->kind != DocumentNode::Kind::kMap ||
        assignment->children.empty() || HoldsCode(*assignment)) {
      return Lost("its assignment");
    }
    std::vector<std::pair<const VariableRef*, Template>> writes;
    std::string summary;
    for (const DocumentNode& entry : assignment->children) {
      if (entry.key.empty() || entry.key.size() > kMaxNameBytes || entry.key[0] == '\0') {
        return Refuse("assigns to a name that no variable can have");
      }
      builder_.Note(Mention::Kind::kVariable, entry.key, reader_.AtKey(entry));
      Template value = reader_.ValueTemplate(entry);
      absl::StrAppend(&summary, summary.empty() ? "" : "; ", entry.key, " = ",
                      value.program != nullptr ? entry.Find("expr")->text : ToJson(value.literal));
      writes.emplace_back(builder_.names().DeclarePublic(entry.key).ref, std::move(value));
    }
    return ActionOf(summary, [writes = std::move(writes)](StepContext& context) {
      // Compute all values before assigning any, so that each sees the old variables.
      absl::InlinedVector<Value, 4> values;
      for (const auto& [variable, value] : writes) values.push_back(value.Evaluate(context));
      for (size_t i = 0; i < writes.size(); ++i) context.Assign(writes[i].first->slot, values[i]);
    });
  }

  std::optional<SentEvent> ReadEvent() {
    const DocumentNode* event = Argument("event");
    const DocumentNode* name =
        event != nullptr && event->Find("type") ? event->Find("type") : event;
    if (!IsUsableName(name) || HoldsCode(*event)) return Lost("its event");
    SentEvent sent{Value::String(name->text)};
    if (event->children.size() > 1) {
      sent.data = reader_.Literal(*event);
      if (sent.data.is_object()) sent.data.Erase("type");
    }
    return sent;
  }

  std::optional<Action> Send(bool raises) {
    const DocumentNode* to = Argument("to");
    if (to != nullptr && to->text != "#_internal") return LeaveToWatchers();
    if (to == nullptr && type_ == "xstate.sendTo") return Lost("its receiver");
    const std::optional<SentEvent> event = ReadEvent();
    if (!event.has_value()) return std::nullopt;
    const std::string name(event->name.string());
    builder_.Note(Mention::Kind::kRaisedEvent, name, reader_.At(node_));
    const DocumentNode* delay = Argument("delay");
    const DocumentNode* id = Argument("id");
    if (delay == nullptr && (raises || to != nullptr)) {
      return ActionOf(absl::StrCat("raise ", name),
                      [event](StepContext& context) { context.Raise(event->name, event->data); },
                      {.raise = true, .raised_names = {name}});
    }
    if (reader_.chart() == nullptr) return Refuse("works only in a statechart");
    reader_.chart()->sends_to_itself = true;
    builder_.UsePostbox();
    if (delay != nullptr && !NativeReader::ReadsAsDelay(*delay))
      return Refuse("has a delay that is none");
    // In XState 4, a send's id defaults to the name of its event.
    return ActionOf(absl::StrCat("send ", name, delay ? " in " : "", delay ? delay->text : ""),
                    [event, wait = delay ? reader_.DelayOf(*delay) : Delay(),
                     id = id ? Value::String(id->text) : event->name](StepContext& context) {
                      Post(context,
                           {context.now() + wait.Evaluate(context), id, event->name, event->data});
                    });
  }

  std::optional<Action> Cancel() {
    const DocumentNode* id = Argument("sendId");
    if (id == nullptr) id = Argument("id");
    if (!IsUsableName(id)) return Lost("the id of its event");
    if (reader_.chart() == nullptr) return Refuse("works only in a statechart");
    return ActionOf("cancel " + id->text, [id = Value::String(id->text)](StepContext& context) {
      CancelPosted(context, id);
    });
  }

  std::optional<Action> Log() {
    Value params = Value::Object();
    if (const DocumentNode* label = Argument("label")) params.Set("label", reader_.Literal(*label));
    for (const char* key : {"expr", "value"}) {
      if (const DocumentNode* value = Argument(key)) params.Set("value", reader_.Literal(*value));
    }
    return builder_.NamedAction("log", {params}, reader_.At(node_));
  }

  std::optional<Action> Emit() {
    const std::optional<SentEvent> event = ReadEvent();
    if (!event.has_value()) return std::nullopt;
    return builder_.NamedAction(event->name.string(), {event->data}, reader_.At(node_));
  }

  std::optional<Action> Choose() {
    // Only XState 4 has `choose`, so a `conds` under `params` is the user's data.
    const DocumentNode* choices = node_.Find("conds");
    read_.emplace_back("conds");
    if (choices == nullptr) return Lost("its branches");
    std::vector<std::pair<Conditions, Actions>> branches;
    for (const DocumentNode& choice : NativeReader::Items(choices)) {
      if (!reader_.CheckMap(choice, "a branch of xstate.choose", {"cond", "actions"})) continue;
      if (choice.Find("cond") == nullptr && &choice != &NativeReader::Items(choices).back()) {
        return Lost("a branch's cond");
      }
      branches.emplace_back(reader_.GuardsOf(choice, kRoot), reader_.ActionsOf(choice));
    }
    return ActionOf("choose", [branches = std::move(branches)](StepContext& context) {
      for (const auto& [conditions, actions] : branches) {
        if (FirstRefusal(conditions, context) == nullptr) return Run(actions, context);
      }
    });
  }

  NativeReader& reader_;
  MachineBuilder& builder_;
  const DocumentNode& node_;
  std::string type_;
  std::vector<std::string> read_ = {"type", "params", "meta", "description"};
};

// JSON.stringify turns a function into null, an empty name, or in XState 4 its source text.
bool IsLostFunction(const DocumentNode& node, const DocumentNode& name) {
  if (&node == &name) return name.is_null() && !name.text.empty();
  return name.quoted && (name.text.empty() || absl::StartsWith(name.text, "function (") ||
                         absl::StartsWith(name.text, "function(") ||
                         (absl::StartsWith(name.text, "(") && absl::StrContains(name.text, "=>")));
}

}  // namespace

Action ReadNamedAction(NativeReader& reader, const DocumentNode& node) {
  MachineBuilder& builder = reader.builder();
  const DocumentNode& name = node.Find("type") != nullptr ? *node.Find("type") : node;
  if (IsLostFunction(node, name)) {
    reader.sources().RefuseAtPut(
        reader.At(node),
        absl::StrCat(name.is_null() ? "null" : "this",
                     " is what JSON.stringify leaves of a function; write a name in its place, and "
                     "bind that as actions: {NAME: {do: …}}"),
        builder.diagnostics());
    if (name.text.empty()) return builder.NamedAction("?", {}, reader.At(node));
  }
  const std::string type = reader.Name(name);
  if (absl::StartsWith(type, "xstate.") && !builder.IsBoundAction(type) &&
      reader.sources().purpose != LoadPurpose::kStoredAsBefore) {
    BuiltInActionReader built_in(reader, node, type);
    if (std::optional<Action> action = built_in.Read()) {
      built_in.WarnOfOtherKeys();
      reader.sources().NoteChange(reader.At(node),
                                  absl::StrCat(type, " is now carried out, and not published"));
      return *std::move(action);
    }
  }
  return builder.NamedAction(
      type, reader.OwnParameters(node, "an action", {"type", "params", "do"}), reader.At(node));
}

}  // namespace statehive
