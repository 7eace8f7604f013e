#include "engine/formats/native/native_reader.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/formats/likeness.h"
#include "engine/formats/native/embedded_file.h"
#include "engine/formats/native/native_timing.h"
#include "engine/formats/native/xstate_actions.h"
#include "engine/formats/source_set.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

using NodeKind = DocumentNode::Kind;

bool IsBlank(const DocumentNode& node) { return node.is_null() && node.text.empty(); }

// Inside { }, YAML ends an unquoted value at a comma and reads the rest as a key with no value. In
// a map that allows any key, such as data, no other check would catch that.
void RefuseSplitValue(NativeReader& reader, const DocumentNode& map) {
  for (size_t next = 1; next < map.children.size(); ++next) {
    const DocumentNode& before = map.children[next - 1];
    const DocumentNode& entry = map.children[next];
    if (IsBlank(entry) && entry.key_line == before.line && before.kind == NodeKind::kScalar &&
        !before.quoted && !IsBlank(before)) {
      reader.Error(before,
                   absl::StrCat("this value ends at the comma; put quotes around it, or give ",
                                Quote(entry.key), " a value"));
    }
  }
}

void RefuseSplitValuesWithin(NativeReader& reader, const DocumentNode& node) {
  if (node.kind == NodeKind::kMap) RefuseSplitValue(reader, node);
  for (const DocumentNode& child : node.children) RefuseSplitValuesWithin(reader, child);
}

}  // namespace

void NativeReader::Error(const DocumentNode& node, absl::string_view message) {
  builder_.diagnostics().Error(At(node), message);
}

void NativeReader::Warn(const DocumentNode& node, absl::string_view message) {
  builder_.diagnostics().Warn(At(node), message);
}

bool NativeReader::CheckMap(const DocumentNode& node, absl::string_view what, const Keys& keys) {
  if (node.kind != NodeKind::kMap && !node.is_null()) {
    Error(node, absl::StrCat(what, " is a map with keys such as ", keys.front()));
    return false;
  }
  for (const DocumentNode& entry : node.children) {
    if (builder_.diagnostics().full()) break;
    if (std::ranges::count(keys, entry.key) > 0) continue;
    if (entry.key == "meta" || entry.key == "description") continue;
    std::string advice = DidYouMean(entry.key, keys);
    if (tolerates_unknown_keys() &&
        (advice.empty() || DidYouMean(entry.key, vital_keys_).empty())) {
      builder_.diagnostics().Warn(AtKey(entry), absl::StrCat(what, " has no key ", Quote(entry.key),
                                                             ", so it is ignored", advice));
      continue;
    }
    if (advice.empty() && IsBlank(entry)) advice = "; put quotes around a value that has a comma";
    if (advice.empty()) advice = "; it takes: " + absl::StrJoin(keys, ", ");
    builder_.diagnostics().Error(AtKey(entry),
                                 absl::StrCat(what, " has no key ", Quote(entry.key), advice));
  }
  return true;
}

absl::Span<const DocumentNode> NativeReader::Entries(const DocumentNode* map) {
  if (map == nullptr || map->is_null()) return {};
  if (map->kind == NodeKind::kMap) {
    RefuseSplitValue(*this, *map);
    return map->children;
  }
  Error(*map, absl::StrCat(Quote(map->key), " takes a map of names, each followed by a colon"));
  return {};
}

absl::Span<const DocumentNode> NativeReader::Items(const DocumentNode* one_or_list) {
  if (one_or_list == nullptr || one_or_list->is_null()) return {};
  if (one_or_list->kind == NodeKind::kList) return one_or_list->children;
  return {one_or_list, 1};
}

bool NativeReader::Flag(const DocumentNode* node) {
  if (node == nullptr) return false;
  if (absl::EqualsIgnoreCase(node->text, "true")) return true;
  if (!absl::EqualsIgnoreCase(node->text, "false")) {
    Error(*node, absl::StrCat(Quote(node->key), " is true or false"));
  }
  return false;
}

int NativeReader::Choice(const DocumentNode* node, const Keys& words) {
  if (node == nullptr) return 0;
  const auto found = std::ranges::find(words, node->text);
  if (found != words.end()) return static_cast<int>(found - words.begin());
  Error(*node, absl::StrCat(Quote(node->key), " is one of ", absl::StrJoin(words, ", "),
                            DidYouMean(node->text, words)));
  return 0;
}

std::string NativeReader::CheckedName(absl::string_view name, const Location& location) {
  if (!name.empty() && name.size() <= kMaxNameBytes && !absl::StrContains(name, '\0')) {
    return std::string(name);
  }
  builder_.diagnostics().Error(
      location, name.empty() ? "expected a name; put quotes around one that starts with #"
                             : absl::StrCat("a name has at most ", kMaxNameBytes,
                                            " bytes, and no NUL character"));
  return "?";
}

std::string NativeReader::Name(const DocumentNode& node) {
  return CheckedName(node.text, At(node));
}

std::string NativeReader::KeyName(const DocumentNode& entry) {
  return CheckedName(entry.key, AtKey(entry));
}

Source NativeReader::SourceOf(const DocumentNode& node) {
  if (node.kind == NodeKind::kScalar && !IsBlank(node)) return {node.text, At(node)};
  Error(node, "expected an expression; put quotes around one that starts with [, { or #");
  return {"0", At(node)};
}

Value NativeReader::Literal(const DocumentNode& node) {
  RefuseSplitValuesWithin(*this, node);
  absl::StatusOr<Value> value = node.ToValue();
  if (!value.ok()) Error(node, value.status().message());
  return std::move(value).value_or(Value());
}

Micros NativeReader::Duration(const DocumentNode& node) {
  const absl::StatusOr<Micros> duration = ParseDuration(node.text);
  if (!duration.ok()) {
    const bool is_computed = node.Find("expr") != nullptr || builder_.IsDelay(node.text);
    Error(node, is_computed
                    ? absl::StrCat(Quote(node.key),
                                   " cannot be computed; write a literal duration, such as 5s")
                    : std::string(duration.status().message()));
  }
  return duration.value_or(0);
}

Delay NativeReader::DelayOf(const DocumentNode& node) {
  if (const DocumentNode* expression = node.Find("expr")) {
    CheckMap(node, "a computed delay", {"expr"});
    return {.program = Expression(expression)};
  }
  if (node.text.find_first_of("*+(?") != std::string::npos) {
    Warn(node, absl::StrCat(Quote(node.text),
                            " is read as the name of a delay; to compute one, write {expr: …}"));
  }
  return builder_.DelayOf({Name(node), At(node)});
}

Template NativeReader::Parameters(const DocumentNode* node) {
  if (node == nullptr || Entries(node).empty()) return {};
  return ValueTemplate(*node);
}

Template NativeReader::OwnParameters(const DocumentNode& map, absl::string_view what,
                                     const Keys& known) {
  const DocumentNode* params = map.Find("params");
  DocumentNode own{.kind = NodeKind::kMap, .line = map.line, .column = map.column};
  DocumentNode misspelt = own;
  for (const DocumentNode& entry : map.children) {
    if (std::ranges::count(known, entry.key) > 0) continue;
    if (entry.key == "meta" || entry.key == "description") continue;
    const bool is_slip = IsBlank(entry) || !DidYouMean(entry.key, {"params"}).empty();
    (is_slip ? misspelt : own).children.push_back(entry);
  }
  CheckMap(misspelt, what, known);
  if (own.children.empty()) {
    // XState allows any value as `params`, but we publish an object, so wrap others as {value: …}.
    if (params == nullptr || params->is_null() || params->kind == NodeKind::kMap)
      return Parameters(params);
    own.children.push_back(*params);
    own.children.back().key = "value";
    return Parameters(&own);
  }
  absl::flat_hash_set<std::string> own_keys;
  for (const DocumentNode& entry : own.children) own_keys.insert(entry.key);
  for (const DocumentNode& entry : Entries(params)) {
    if (own_keys.contains(entry.key) || entry.key == "expr") {
      Error(entry, "put all of the params under `params`");
    }
    own.children.push_back(entry);
  }
  return Parameters(&own);
}

bool NativeReader::ReadsAsDelay(const DocumentNode& node) {
  if (node.Find("expr") != nullptr || ParseDuration(node.text).ok()) return true;
  return !node.text.empty() && node.text.size() <= kMaxNameBytes &&
         absl::ascii_isalpha(node.text[0]);
}

const DocumentNode* NativeReader::FindNewKey(const DocumentNode& map, absl::string_view key) const {
  return sources_.purpose == LoadPurpose::kStoredAsBefore ? nullptr : map.Find(key);
}

Template NativeReader::ValueTemplate(const DocumentNode& node) {
  Template result{Literal(node)};
  if (result.literal.is_undefined()) return result;
  if (node.children.size() == 1 && node.Find("expr") != nullptr) {
    result.program = Expression(node.Find("expr"));
    return result;
  }
  for (size_t position = 0; position < node.children.size(); ++position) {
    if (node.children[position].kind == NodeKind::kScalar) continue;
    Template part = ValueTemplate(node.children[position]);
    part.position = position;
    if (!part.is_constant()) result.parts.push_back(std::move(part));
  }
  return result;
}

const Program* NativeReader::Expression(const DocumentNode* node) {
  if (node == nullptr) return nullptr;
  return builder_.AddProgram(SourceOf(*node), Program::Kind::kExpression);
}

Source NativeReader::StatementsSource(const DocumentNode& node) {
  if (node.kind != NodeKind::kList) return SourceOf(node);
  Source source{"", At(node)};
  for (const DocumentNode& item : node.children) {
    absl::StrAppend(&source.text, source.text.empty() ? "" : "\n;", SourceOf(item).text);
  }
  return source;
}

const Program* NativeReader::Statements(const DocumentNode* node) {
  if (node == nullptr) return nullptr;
  return builder_.AddProgram(StatementsSource(*node), Program::Kind::kStatements);
}

Conditions NativeReader::Expressions(const DocumentNode* node) {
  // Report an empty `if:`, which would otherwise always be true.
  if (node != nullptr && node->is_null()) return {{.program = Expression(node)}};
  Conditions conditions;
  for (const DocumentNode& item : Items(node)) conditions.push_back({.program = Expression(&item)});
  return conditions;
}

// Warns if a name looks like code. Quoted names are exempt, since editors export free text as
// names.
void NativeReader::WarnOfCode(const DocumentNode& name, absl::string_view advice) {
  if (name.quoted || name.text.find_first_of("=<>") == std::string::npos) return;
  Warn(name, absl::StrCat(Quote(name.text), " is only the name of ", advice));
}

Condition NativeReader::NamedGuard(const DocumentNode& node, int state) {
  const DocumentNode* name = &node;
  WarnOfCode(node, "a guard; to test it, write `if:`");
  Keys known = {"type", "params", "invert"};
  if (node.Find("type") != nullptr) name = node.Find("type");
  // XState 4 writes a guard as {type: xstate.guard, name: NAME}. For an inline function, NAME is
  // only the key that held it.
  if (name->text == "xstate.guard") {
    known.emplace_back("name");
    if (node.Find("name") != nullptr) name = node.Find("name");
    if (name->text.empty() || name->text == "cond" || name->text == "xstate.guard") {
      sources_.RefuseAtPut(At(node),
                           "this is what JSON.stringify leaves of a function; write a name in its "
                           "place, and bind that as guards: {NAME: …}",
                           builder_.diagnostics());
    }
  }
  Condition condition = builder_.NamedCondition(
      {Name(*name), OwnParameters(node, "a guard", known), At(node), state});
  condition.invert = Flag(node.Find("invert"));
  return condition;
}

Conditions NativeReader::GuardsOf(const DocumentNode& map, int state) {
  Conditions conditions = Expressions(map.Find("if"));
  for (const DocumentNode* guards : {map.Find("guard"), map.Find("cond")}) {
    if (guards != nullptr && IsBlank(*guards)) Name(*guards);
    for (const DocumentNode& guard : Items(guards)) conditions.push_back(NamedGuard(guard, state));
  }
  return conditions;
}

Actions NativeReader::ActionList(const DocumentNode* node) {
  Actions actions;
  for (const DocumentNode& item : Items(node)) {
    if (item.kind != NodeKind::kMap) {
      WarnOfCode(item, "an action; to run it, write {do: …}");
      actions.push_back(ReadNamedAction(*this, item));
    } else if (item.Find("do") != nullptr) {
      CheckMap(item, "an action with `do`", {"do"});
      actions.push_back({.program = Statements(item.Find("do"))});
    } else if (item.Find("type") != nullptr) {
      actions.push_back(ReadNamedAction(*this, item));
    } else {
      CheckMap(item, "an action", {"type", "params", "do"});
      Error(item, "an action is a name, {type: NAME, params: …} or {do: STATEMENTS}");
    }
  }
  return actions;
}

Actions NativeReader::ActionsOf(const DocumentNode& map) {
  Actions actions;
  for (const DocumentNode& entry : map.children) {
    if (entry.key == "do") actions.push_back({.program = Statements(&entry)});
    if (entry.key != "actions") continue;
    for (Action& action : ActionList(&entry)) actions.push_back(std::move(action));
  }
  return actions;
}

void NativeReader::ReadMarks(const DocumentNode& map, int state) {
  Layout& layout = builder_.parts().layout;
  for (const DocumentNode& tag : Items(map.Find("tags"))) {
    layout.states[state].tags.push_back(layout.tags.Add(Name(tag)));
  }
  layout.states[state].accepting |= Flag(map.Find("accepting"));
}

void NativeReader::AddReactions(const std::string& pattern, const DocumentNode& entry,
                                Reactions& reactions) {
  if (entry.is_null()) {
    Error(entry, "this handler is empty; write {} for one that does nothing");
  }
  for (const DocumentNode& item : Items(&entry)) {
    if (!CheckMap(item, "a handler at the top of a tree's file",
                  {"do", "actions", "if", "guard"})) {
      continue;
    }
    // Exact names first, then wildcards from longest to shortest, as in a statechart.
    const auto rank = [](const std::string& name) {
      return IsEventWildcard(name) ? name.size() : std::string::npos;
    };
    const auto place = std::ranges::partition_point(
        reactions, [&](const Reaction& other) { return rank(other.pattern) >= rank(pattern); });
    reactions.insert(place,
                     {pattern, GuardsOf(item, kRoot), ActionsOf(item), builder_.Keep(At(item))});
  }
}

Reactions NativeReader::ReactionsOf(const DocumentNode& root) {
  Reactions reactions;
  for (const DocumentNode& entry : Entries(root.Find("on"))) {
    const std::string pattern = KeyName(entry);
    builder_.AddEvent(pattern, /*from_clients=*/true);
    builder_.ReadForEvent(pattern, [&] { AddReactions(pattern, entry, reactions); });
  }
  for (const DocumentNode& entry : Entries(root.Find("at"))) {
    AddReactions(builder_.AddCalendar(kRoot, {KeyName(entry), AtKey(entry)}), entry, reactions);
  }
  return reactions;
}

NativeReader::Keys NativeReader::TaskKeysWith(Keys more) {
  more.insert(more.end(), {"input", "params", "output", "timeout", "retry", "attemptTimeout"});
  return more;
}

std::string NativeReader::TaskName(const DocumentNode& map, const DocumentNode* name) {
  return name != nullptr ? Name(*name)
                         : std::filesystem::path(Name(*map.Find("file"))).stem().string();
}

const Task* NativeReader::NamedTask(const DocumentNode& map, const std::string& name, int state,
                                    std::string label) {
  const DocumentNode* input = map.Find("input");
  if (input != nullptr && map.Find("params") != nullptr) {
    Error(*input, "`input` and `params` are two names for one thing; give one");
  }
  const NodeUse use{name, Parameters(input != nullptr ? input : map.Find("params")), At(map), state,
                    builder_.UniqueKey(state, absl::StrCat("task/", name))};
  std::optional<Delay> timeout;
  if (const DocumentNode* node = map.Find("timeout")) timeout = DelayOf(*node);
  const DocumentNode* file = map.Find("file");
  const int identity = builder_.Identify(
      IdentityOf(map, state, use.key, absl::StrCat("task/", name), std::move(label)));
  Task* task = nullptr;
  if (file != nullptr) {
    builder_.IdentifyWithin(identity, [&] { task = EmbedFile(*this, *file, use, timeout); });
  }
  if (task == nullptr) task = builder_.AddNamedTask(use, timeout);
  ReadAttempts(*this, map, *task);
  if (const DocumentNode* output = map.Find("output")) {
    task->output = builder_.UseVariable({Name(*output), At(*output)});
  }
  return task;
}

}  // namespace statehive
