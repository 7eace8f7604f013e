#include "engine/formats/native/xstate_forms.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

using FormKind = DocumentNode::Kind;
using KeyList = std::initializer_list<absl::string_view>;

DocumentNode* FindEntry(DocumentNode& map, absl::string_view key) {
  return const_cast<DocumentNode*>(map.Find(key));
}

absl::string_view TextAt(const DocumentNode& map, absl::string_view key) {
  const DocumentNode* entry = map.Find(key);
  return entry == nullptr ? absl::string_view() : entry->text;
}

bool HasAnyKey(const DocumentNode& map, KeyList keys) {
  return std::ranges::any_of(keys, [&](absl::string_view key) { return map.Find(key) != nullptr; });
}

std::optional<DocumentNode> TakeEntry(DocumentNode& map, absl::string_view key) {
  DocumentNode* entry = FindEntry(map, key);
  if (entry == nullptr) return std::nullopt;
  DocumentNode taken = std::move(*entry);
  map.children.erase(map.children.begin() + (entry - map.children.data()));
  return taken;
}

void DropEntries(DocumentNode& map, KeyList keys) {
  for (const absl::string_view key : keys) TakeEntry(map, key);
}

absl::Span<DocumentNode> OneOrMore(DocumentNode* node) {
  if (node == nullptr) return {};
  return node->kind == FormKind::kList ? absl::MakeSpan(node->children) : absl::MakeSpan(node, 1);
}

// Returns an empty list or map under `key`, with the position of `model` for error messages.
DocumentNode EmptyAt(const DocumentNode& model, FormKind kind, absl::string_view key) {
  const bool has_key = model.key_line != 0;
  return {.kind = kind,
          .line = model.line,
          .column = model.column,
          .key = std::string(key),
          .key_line = has_key ? model.key_line : model.line,
          .key_column = has_key ? model.key_column : model.column};
}

// Makes `entry` a list if it is not one, and adds `more`: one item or a list of them.
void AppendItems(DocumentNode& entry, DocumentNode more) {
  if (entry.kind != FormKind::kList) {
    DocumentNode only = std::exchange(entry, EmptyAt(entry, FormKind::kList, entry.key));
    entry.children.push_back(std::move(only));
  }
  for (DocumentNode& item : OneOrMore(&more)) entry.children.push_back(std::move(item));
}

DocumentNode& EntryOrNew(DocumentNode& map, absl::string_view key, FormKind kind,
                         const DocumentNode& model) {
  DocumentNode* entry = FindEntry(map, key);
  return entry != nullptr ? *entry : map.children.emplace_back(EmptyAt(model, kind, key));
}

void AppendUnder(DocumentNode& map, absl::string_view key, DocumentNode more) {
  DocumentNode& entry = EntryOrNew(map, key, FormKind::kList, more);
  AppendItems(entry, std::move(more));
}

class XstateNormalizer {
 public:
  explicit XstateNormalizer(NativeReader& reader) : reader_(reader) {}

  XstateDialect Run(DocumentNode& root) {
    is_json_ = absl::EndsWithIgnoreCase(reader_.At(root).path, ".json");
    // XState ignores unknown keys, and real files have many, so only warn of them.
    if (is_json_) {
      reader_.TolerateUnknownKeys({"states", "initial", "context", "entry", "exit", "always",
                                   "after", "invoke", "onDone", "onError", "target", "guard",
                                   "reenter", "params"});
    }
    is_stringified_ = HasAnyKey(root, {"order"}) && HasAnyKey(root, {"transitions"});
    if (is_stringified_ && !HasAnyKey(root, {"activities"})) {
      has_version5_sign_ = true;
      reader_.Warn(root,
                   "this is JSON.stringify(machine), in which XState 5 leaves out `always`, "
                   "`context`, inline guards and the targets of history states; if the machine "
                   "has any, save JSON.stringify(machine.config) instead");
    }
    has_version4_sign_ = HasAnyKey(root, {"predictableActionArguments", "preserveActionOrder",
                                          "tsTypes", "schema", "key", "strict", "delimiter"});
    has_version5_sign_ |= HasAnyKey(root, {"types", "options"});
    if (root.Find("id") == nullptr) Rename(root, "key", "id");
    if (TextAt(root, "delimiter") == ".") TakeEntry(root, "delimiter");
    if (const DocumentNode* delimiter = root.Find("delimiter")) {
      reader_.Error(*delimiter, "states are always separated by dots; write the targets so");
    }
    DropEntries(root, {"strict"});  // We always tell the sender of an unhandled event.
    State(root);
    has_version4_sign_ |= std::ranges::any_of(EntriesAt(root, "states"), LacksAnInitial);
    return {is_json_ && has_version4_sign_ && !has_version5_sign_};
  }

 private:
  void Rename(DocumentNode& map, absl::string_view from, absl::string_view to) {
    DocumentNode* entry = FindEntry(map, from);
    if (entry == nullptr) return;
    has_version4_sign_ = true;
    if (map.Find(to) == nullptr) {
      entry->key = std::string(to);
    } else {
      reader_.Error(*entry, absl::StrCat(Quote(from), " and ", Quote(to), " are one; give one"));
    }
  }

  void State(DocumentNode& state) {
    if (state.kind != FormKind::kMap) return;
    has_version5_sign_ |= HasAnyKey(state, {"output"});
    DropEntries(state, {"key"});
    Rename(state, "onEntry", "entry");
    Rename(state, "onExit", "exit");
    if (TextAt(state, "type") == "final") Rename(state, "data", "output");
    if (TextAt(state, "parallel") == "false") TakeEntry(state, "parallel");
    if (TextAt(state, "parallel") == "true" && state.Find("type") == nullptr) {
      FindEntry(state, "parallel")->text = "parallel";
      Rename(state, "parallel", "type");
    }
    ListAsMap(FindEntry(state, "on"), "event");
    ListAsMap(FindEntry(state, "after"), "delay");
    if (is_stringified_) UndoStringify(state);
    if (DocumentNode* on = FindEntry(state, "on"); on != nullptr && on->Find("") != nullptr) {
      has_version4_sign_ = true;
      AppendUnder(state, "always", *TakeEntry(*on, ""));
    }
    for (DocumentNode& invoke : OneOrMore(FindEntry(state, "invoke"))) Invoke(invoke);
    Activities(state);
    for (const char* key : {"always", "onDone"}) Transitions(FindEntry(state, key));
    for (const char* key : {"on", "after"}) {
      for (DocumentNode& entry : EntriesAt(state, key)) Transitions(&entry);
    }
    for (const char* key : {"entry", "exit"}) NoteActions(FindEntry(state, key));
    for (DocumentNode& child : EntriesAt(state, "states")) State(child);
  }

  static absl::Span<DocumentNode> EntriesAt(DocumentNode& map, absl::string_view key) {
    DocumentNode* entry = FindEntry(map, key);
    if (entry == nullptr || entry->kind != FormKind::kMap) return {};
    return absl::MakeSpan(entry->children);
  }

  // Whether this state or one below it has children but no `initial`, which XState 5 refuses.
  static bool LacksAnInitial(DocumentNode& state) {
    const absl::Span<DocumentNode> children = EntriesAt(state, "states");
    const absl::string_view type = TextAt(state, "type");
    return (!children.empty() && !HasAnyKey(state, {"initial"}) && type != "parallel" &&
            type != "final") ||
           std::ranges::any_of(children, LacksAnInitial);
  }

  // Version 4 also takes a list of transitions, each of which names its event or its delay.
  void ListAsMap(DocumentNode* list, absl::string_view key) {
    if (list == nullptr || list->kind != FormKind::kList) return;
    const auto names_it = [&](const DocumentNode& item) { return item.Find(key) != nullptr; };
    if (!std::ranges::all_of(list->children, names_it)) return;
    has_version4_sign_ = true;
    DocumentNode map = EmptyAt(*list, FormKind::kMap, list->key);
    absl::flat_hash_map<std::string, size_t> positions;
    for (DocumentNode& item : list->children) {
      const std::string name = TakeEntry(item, key)->text;
      const auto [position, is_new] = positions.try_emplace(name, map.children.size());
      if (is_new) map.children.push_back(EmptyAt(item, FormKind::kList, name));
      map.children[position->second].children.push_back(std::move(item));
    }
    *list = std::move(map);
  }

  // JSON.stringify(machine) expands each `after` into an entry action, an exit action and an event.
  // This folds them back, and drops the keys that XState adds for itself.
  void UndoStringify(DocumentNode& state) {
    DropEntries(state, {"order", "transitions"});  // `on` has the same transitions.
    if (TextAt(state, "history") == "false") TakeEntry(state, "history");
    if (DocumentNode* initial = FindEntry(state, "initial"); initial && initial->Find("target")) {
      DropEntries(*initial, {"source", "eventType", "reenter"});
      DocumentNode& target = *FindEntry(*initial, "target");
      if (target.children.size() == 1) {
        target.text = target.children.front().text;
        target.kind = FormKind::kScalar;
        target.children.clear();
      } else if (target.text.empty()) {
        TakeEntry(state, "initial");
      }
    }
    DocumentNode* on = FindEntry(state, "on");
    if (on == nullptr || on->kind != FormKind::kMap) return;
    DocumentNode after = EmptyAt(*on, FormKind::kMap, "after");
    for (DocumentNode& entry : std::exchange(on->children, {})) {
      std::string delay;
      for (DocumentNode& transition : OneOrMore(&entry)) {
        if (absl::StartsWith(entry.key, "xstate.after"))
          delay = std::string(TextAt(transition, "delay"));
        DropEntries(transition, {"source", "event", "eventType", "delay"});
      }
      if (!delay.empty()) entry.key = delay;
      (delay.empty() ? *on : after).children.push_back(std::move(entry));
    }
    DropLastActions(FindEntry(state, "entry"), after.children.size(),
                    {"xstate.raise", "xstate.send"});
    DropLastActions(FindEntry(state, "exit"), after.children.size(), {"xstate.cancel"});
    if (!after.children.empty()) state.children.push_back(std::move(after));
  }

  static void DropLastActions(DocumentNode* list, size_t count, KeyList types) {
    for (; list != nullptr && count > 0 && !list->children.empty(); --count) {
      if (std::ranges::count(types, TextAt(list->children.back(), "type")) == 0) return;
      list->children.pop_back();
    }
  }

  void Invoke(DocumentNode& invoke) {
    has_version5_sign_ |= HasAnyKey(invoke, {"input", "systemId"});
    if (TextAt(invoke, "type") == "xstate.invoke") TakeEntry(invoke, "type");
    if (TextAt(invoke, "autoForward") == "false") TakeEntry(invoke, "autoForward");
    Rename(invoke, "data", "input");
    if (is_json_) InputAsMap(invoke);
    for (const char* key : {"onDone", "onError"}) Transitions(FindEntry(invoke, key));
  }

  // XState allows any value as `input`, but a task gets an object, so wrap others as {value: …}.
  void InputAsMap(DocumentNode& invoke) {
    DocumentNode* input = FindEntry(invoke, "input");
    if (input == nullptr || input->is_null() || input->kind == FormKind::kMap) return;
    if (absl::StartsWith(input->text, "{{")) {
      reader_.Error(*input, "the editor had code here; write a map, such as {NAME: {expr: …}}");
    }
    DocumentNode value = std::exchange(*input, EmptyAt(*input, FormKind::kMap, "input"));
    value.key = "value";
    input->children.push_back(std::move(value));
  }

  // An activity runs while its state is active, as an invoked task does.
  void Activities(DocumentNode& state) {
    std::optional<DocumentNode> activities = TakeEntry(state, "activities");
    if (!activities.has_value()) return;
    has_version4_sign_ = true;
    for (DocumentNode& activity : OneOrMore(&*activities)) {
      if (TextAt(activity, "type") == "xstate.invoke") continue;  // Also under `invoke`.
      DocumentNode invoke = EmptyAt(activity, FormKind::kMap, "");
      if (activity.Find("type") != nullptr) DropEntries(activity, {"id"});
      activity.key = "src";
      invoke.children.push_back(std::move(activity));
      AppendUnder(state, "invoke", std::move(invoke));
    }
  }

  void Transitions(DocumentNode* node) {
    for (DocumentNode& transition : OneOrMore(node)) {
      // An empty string, or null in JSON, is a transition with no target.
      if ((transition.quoted && transition.text.empty()) || (is_json_ && transition.is_null())) {
        transition.kind = FormKind::kMap;
      }
      const DocumentNode* target = transition.Find("target");
      if (target != nullptr && target->quoted && target->text.empty()) {
        TakeEntry(transition, "target");
      }
      has_version4_sign_ |= HasAnyKey(transition, {"cond", "internal", "in"});
      has_version5_sign_ |= HasAnyKey(transition, {"guard", "reenter", "if", "do"});
      NoteActions(FindEntry(transition, "actions"));
    }
  }

  void NoteActions(DocumentNode* node) {
    for (const DocumentNode& action : OneOrMore(node)) {
      has_version5_sign_ |= HasAnyKey(action, {"do"});
      has_version4_sign_ |= absl::StartsWith(TextAt(action, "type"), "xstate.") &&
                            HasAnyKey(action, {"event", "assignment", "conds", "sendId"});
    }
  }

  NativeReader& reader_;
  bool is_json_ = false;
  bool is_stringified_ = false;
  bool has_version4_sign_ = false;
  bool has_version5_sign_ = false;  // Native keys count too, as native files follow XState 5.
};

}  // namespace

XstateDialect NormalizeXstate(NativeReader& reader, DocumentNode& root) {
  return XstateNormalizer(reader).Run(root);
}

}  // namespace statehive
