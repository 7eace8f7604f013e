#include "client/cli/scenario/expectations.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/value/json.h"
#include "proto/mapping/responses.h"
#include "proto/mapping/values.h"

namespace statehive::cli {
namespace {

// Fractions are compared with a tolerance, because sums of `dt` and the like are not exact.
constexpr double kRelativeTolerance = 1e-9;

const NativeReader::Keys kOutcomeWords = {"applied", "unhandled", "refused", "error", "stale"};
const NativeReader::Keys kStatusWords = {"running", "paused",  "succeeded",
                                         "failed",  "stopped", "faulted"};

// What an expectation is checked against.
struct Evidence {
  const std::string& id;
  const v1::SendEventResponse& response;
  Playground& playground;
  std::optional<InstanceSnapshot> snapshot;
  v1::Instance instance;
};

using Differences = std::vector<Difference>;
using Words = std::vector<std::string>;

bool Resembles(const Value& a, const Value& b) {
  if (a == b) return true;
  if (a.type() != b.type()) return false;
  if (a.is_number()) {
    const double smaller = std::min(std::abs(a.number()), std::abs(b.number()));
    // Two whole numbers must be equal, however large they are.
    const bool whole = a.number() == std::trunc(a.number()) && b.number() == std::trunc(b.number());
    return !whole &&
           std::abs(a.number() - b.number()) <= kRelativeTolerance * std::max(smaller, 1.0);
  }
  if (a.is_array()) return std::ranges::equal(a.items(), b.items(), Resembles);
  return a.is_object() && a.members().size() == b.members().size() &&
         std::ranges::all_of(a.members(), [&](const Value::Member& member) {
           const Value* other = b.Find(member.key.string());
           return other != nullptr && Resembles(member.value, *other);
         });
}

std::string ShowWords(const Words& words) {
  return words.empty() ? "(none)" : absl::StrJoin(words, ", ");
}

Words WordsIn(const Value& list) {
  Words words;
  for (const Value& item : list.items()) words.emplace_back(item.string());
  return words;
}

std::string HintOfUnknown(const Words& names, const Words& known, absl::string_view noun) {
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) > 0) continue;
    return absl::StrCat("the definition has no ", noun, " ", Quote(name), DidYouMean(name, known));
  }
  return "";
}

Differences CompareWords(const Words& expected, const Words& got, std::string hint = "") {
  if (expected == got) return {};
  return {{"", ShowWords(expected), ShowWords(got), std::move(hint)}};
}

template <typename Names>
Differences CompareSets(Words expected, const Names& names, std::string hint = "") {
  Words got(names.begin(), names.end());
  std::ranges::sort(expected);
  std::ranges::sort(got);
  return CompareWords(expected, got, std::move(hint));
}

Differences CompareValues(const Value& expected, const Value& got) {
  if (Resembles(expected, got)) return {};
  return {{"", ToJson(expected), got.is_undefined() ? "(unset)" : ToJson(got)}};
}

// Compares only the members that `expected` names.
Differences CompareMembers(const Value& expected, absl::FunctionRef<Value(const std::string&)> get,
                           const Words& known, absl::string_view noun) {
  Differences differences;
  for (const Value::Member& member : expected.members()) {
    const std::string name(member.key.string());
    const std::string hint = HintOfUnknown({name}, known, noun);
    for (const Difference& found :
         CompareValues(member.value, hint.empty() ? get(name) : Value())) {
      differences.push_back({"." + name, found.expected, found.got, hint});
    }
  }
  return differences;
}

Differences CompareContains(const Value& expected, absl::string_view got) {
  if (absl::StrContains(got, expected.string())) return {};
  return {
      {"", absl::StrCat("…", expected.string(), "…"), got.empty() ? "(none)" : std::string(got)}};
}

// A call is an action or a task: [name], or [name, arguments].
Value CallOf(absl::string_view name, const google::protobuf::Struct& arguments) {
  return Value::Array({Value::String(name), ToVariables(arguments).value_or(Value::Object())});
}

bool CallMatches(const Value& expected, const Value& got) {
  return std::ranges::equal(expected.items(), got.items().first(expected.items().size()),
                            Resembles);
}

Differences ShowCalls(absl::Span<const Value> expected, absl::Span<const Value> got) {
  const auto show = [](absl::Span<const Value> calls) {
    Words words;
    for (const Value& call : calls) {
      const Value& arguments = call.items().back();
      words.push_back(absl::StrCat(call.items()[0].string(),
                                   arguments.members().empty() ? "" : " " + ToJson(arguments)));
    }
    return ShowWords(words);
  };
  return {{"", show(expected), show(got)}};
}

const Layout& LayoutIn(const Evidence& evidence) { return evidence.snapshot->definition->layout(); }

std::string HintOfStates(const Words& paths, const Evidence& evidence) {
  return HintOfUnknown(paths, LayoutIn(evidence).paths.names(), "state");
}

Differences CheckState(const Value& expected, const Evidence& evidence) {
  const Words paths = WordsIn(expected);
  std::string hint = HintOfStates(paths, evidence);
  for (const std::string& path : paths) {
    const int state = LayoutIn(evidence).paths.Find(path);
    if (state != kNone && evidence.snapshot->row.view().IsActive(state)) {
      hint = "`state` lists all the active leaves; `in` asks only that a state be active";
    }
  }
  return CompareSets(paths, evidence.instance.states(), hint);
}

Differences CheckIn(const Value& expected, const Evidence& evidence) {
  const Words paths = WordsIn(expected);
  const auto is_active = [&](const std::string& path) {
    const int state = LayoutIn(evidence).paths.Find(path);
    return state != kNone && evidence.snapshot->row.view().IsActive(state);
  };
  if (std::ranges::all_of(paths, is_active)) return {};
  return CompareSets(paths, evidence.instance.states(), HintOfStates(paths, evidence));
}

Differences CheckVariables(const Value& expected, const Evidence& evidence) {
  const Value variables = ToVariables(evidence.instance.variables()).value_or(Value::Object());
  Words known = LayoutIn(evidence).PublicVariableNames();
  for (const Value::Member& member : variables.members()) known.emplace_back(member.key.string());
  const auto get = [&](const std::string& name) {
    const Value* value = variables.Find(name);
    return value != nullptr ? *value : Value();
  };
  return CompareMembers(expected, get, known, "variable");
}

Differences CheckWhere(const Value& expected, const Evidence& evidence) {
  const absl::StatusOr<bool> holds = evidence.playground.Holds(evidence.id, expected.string());
  if (holds.value_or(false)) return {};
  const std::string got = holds.ok() ? "false" : std::string(holds.status().message());
  return {{"", std::string(expected.string()), got,
           "the variables are " +
               ToJson(ToVariables(evidence.instance.variables()).value_or(Value()))}};
}

Differences CheckTags(const Value& expected, const Evidence& evidence) {
  return CompareSets(WordsIn(expected), evidence.instance.tags(),
                     HintOfUnknown(WordsIn(expected), LayoutIn(evidence).tags.names(), "tag"));
}

Differences CheckStacks(const Value& expected, const Evidence& evidence) {
  const auto& details = evidence.instance.tag_details();
  const auto get = [&](const std::string& tag) {
    return Value::Number(details.contains(tag) ? details.at(tag).stacks() : 0);
  };
  return CompareMembers(expected, get, LayoutIn(evidence).tags.names(), "tag");
}

Differences CheckTasks(const Value& expected, const Evidence& evidence) {
  std::vector<Value> got;
  for (const v1::Task& task : evidence.instance.tasks()) {
    got.push_back(CallOf(task.name(), task.input()));
  }
  // Tasks match in any order. Match those with an expected input first, so that a bare name does
  // not take their task.
  std::vector<Value> wanted(expected.items().begin(), expected.items().end());
  std::ranges::stable_partition(wanted, [](const Value& call) { return call.items().size() > 1; });
  std::vector<Value> left = got;
  for (const Value& call : wanted) {
    const auto found =
        std::ranges::find_if(left, [&](const Value& task) { return CallMatches(call, task); });
    if (found == left.end()) return ShowCalls(expected.items(), got);
    left.erase(found);
  }
  return left.empty() ? Differences() : ShowCalls(expected.items(), got);
}

Differences CheckTimers(const Value& expected, const Evidence& evidence) {
  Words names;
  for (const v1::Timer& timer : evidence.instance.timers()) names.push_back(timer.name());
  return CompareSets(WordsIn(expected), names);
}

Differences CheckChildren(const Value& expected, const Evidence& evidence) {
  return CompareSets(WordsIn(expected), evidence.instance.children());
}

Differences CheckActions(const Value& expected, const Evidence& evidence) {
  std::vector<Value> got;
  for (const v1::Change& change : evidence.response.changes()) {
    if (change.instance_id() != evidence.id) continue;
    for (const v1::Action& action : change.actions()) {
      got.push_back(CallOf(action.name(), action.params()));
    }
  }
  if (std::ranges::equal(expected.items(), got, CallMatches)) return {};
  return ShowCalls(expected.items(), got);
}

template <bool kEntered>
Differences CheckMoves(const Value& expected, const Evidence& evidence) {
  Words got;
  for (const v1::Change& change : evidence.response.changes()) {
    if (change.instance_id() != evidence.id) continue;
    const auto& paths = kEntered ? change.entered() : change.exited();
    got.insert(got.end(), paths.begin(), paths.end());
  }
  return CompareWords(WordsIn(expected), got);
}

Differences CheckStatus(const Value& expected, const Evidence& evidence) {
  const std::string got(RunStatusName(static_cast<RunStatus>(evidence.instance.status())));
  return CompareWords({std::string(expected.string())}, {got}, evidence.instance.status_reason());
}

Differences CheckReason(const Value& expected, const Evidence& evidence) {
  return CompareContains(expected, evidence.instance.status_reason());
}

Differences CheckAccepting(const Value& expected, const Evidence& evidence) {
  return CompareValues(expected, Value::Bool(evidence.instance.accepting()));
}

Differences CheckExists(const Value& expected, const Evidence& evidence) {
  return CompareValues(expected, Value::Bool(evidence.snapshot.has_value()));
}

Differences CheckOutcome(const Value& expected, const Evidence& evidence) {
  return CompareWords({std::string(expected.string())},
                      {kOutcomeWords[evidence.response.outcome() - v1::OUTCOME_APPLIED]},
                      evidence.response.message());
}

Differences CheckMessage(const Value& expected, const Evidence& evidence) {
  return CompareContains(expected, evidence.response.message());
}

Value ReadNames(NativeReader& reader, const DocumentNode& node) {
  Value names = Value::Array();
  for (const DocumentNode& item : NativeReader::Items(&node)) {
    names.Append(Value::String(reader.Name(item)));
  }
  return names;
}

Value ReadSomeNames(NativeReader& reader, const DocumentNode& node) {
  if (NativeReader::Items(&node).empty()) reader.Error(node, "`in` needs a state");
  return ReadNames(reader, node);
}

Value ReadMap(NativeReader& reader, const DocumentNode& node) {
  if (node.kind == DocumentNode::Kind::kMap && !node.children.empty()) return reader.Literal(node);
  reader.Error(node, absl::StrCat(Quote(node.key), " takes a map of names to values"));
  return {};
}

Value ReadCalls(NativeReader& reader, const DocumentNode& node) {
  Value calls = Value::Array();
  for (const DocumentNode& item : NativeReader::Items(&node)) {
    if (item.kind == DocumentNode::Kind::kScalar) {
      calls.Append(Value::Array({Value::String(reader.Name(item))}));
    } else if (item.kind == DocumentNode::Kind::kMap && item.children.size() == 1 &&
               item.children[0].kind == DocumentNode::Kind::kMap) {
      const DocumentNode& call = item.children[0];
      calls.Append(Value::Array({Value::String(reader.KeyName(call)), reader.Literal(call)}));
    } else {
      reader.Error(item, "expected a name, or one with its arguments: {MoveTo: {speed: 5}}");
    }
  }
  return calls;
}

Value ReadText(NativeReader& reader, const DocumentNode& node) {
  if (node.text.empty()) reader.Error(node, absl::StrCat(Quote(node.key), " takes some text"));
  return Value::String(node.text);
}

Value ReadFlag(NativeReader& reader, const DocumentNode& node) {
  return Value::Bool(reader.Flag(&node));
}

template <const NativeReader::Keys& kWords>
Value ReadWord(NativeReader& reader, const DocumentNode& node) {
  return Value::String(kWords[reader.Choice(&node, kWords)]);
}

struct ExpectationKind {
  const char* key;
  Value (*read)(NativeReader&, const DocumentNode&);
  Differences (*check)(const Value& expected, const Evidence&);
  bool needs_instance = true;
};

constexpr ExpectationKind kExpectationKinds[] = {
    {"state", ReadNames, CheckState},
    {"in", ReadSomeNames, CheckIn},
    {"variables", ReadMap, CheckVariables},
    {"where", ReadText, CheckWhere},
    {"tags", ReadNames, CheckTags},
    {"stacks", ReadMap, CheckStacks},
    {"tasks", ReadCalls, CheckTasks},
    {"timers", ReadNames, CheckTimers},
    {"children", ReadNames, CheckChildren},
    {"status", ReadWord<kStatusWords>, CheckStatus},
    {"reason", ReadText, CheckReason},
    {"accepting", ReadFlag, CheckAccepting},
    {"exists", ReadFlag, CheckExists, false},
    {"actions", ReadCalls, CheckActions, false},
    {"entered", ReadNames, CheckMoves<true>, false},
    {"exited", ReadNames, CheckMoves<false>, false},
    {"outcome", ReadWord<kOutcomeWords>, CheckOutcome, false},
    {"message", ReadText, CheckMessage, false},
};

const ExpectationKind* FindExpectationKind(const std::string& key) {
  const auto* const found = std::ranges::find(kExpectationKinds, key, &ExpectationKind::key);
  return found == std::end(kExpectationKinds) ? nullptr : found;
}

}  // namespace

std::vector<Expectation> ReadExpectations(NativeReader& reader, const DocumentNode& map) {
  NativeReader::Keys keys;
  for (const ExpectationKind& kind : kExpectationKinds) keys.emplace_back(kind.key);
  keys.emplace_back("id");
  if (!reader.CheckMap(map, "an expectation", keys)) return {};
  const std::string id = map.Find("id") != nullptr ? reader.Name(*map.Find("id")) : "";
  std::vector<Expectation> expectations;
  for (const DocumentNode& entry : map.children) {
    const ExpectationKind* kind = FindExpectationKind(entry.key);
    if (kind == nullptr) continue;
    if (entry.is_null()) {
      reader.Error(entry, absl::StrCat(Quote(entry.key), " has no value; write [] for none"));
      continue;
    }
    expectations.push_back(
        {id, entry.key, kind->read(reader, entry), {entry.key_line, entry.key_column}});
  }
  if (expectations.empty() && reader.builder().diagnostics().ok()) {
    reader.Error(map, "this expects nothing; write such as {state: open}");
  }
  return expectations;
}

std::vector<Difference> CheckExpectation(const Expectation& expectation, const std::string& id,
                                         const v1::SendEventResponse& response,
                                         Playground& playground) {
  const ExpectationKind& kind = *FindExpectationKind(expectation.key);
  Evidence evidence{id, response, playground, playground.world().Look(id)};
  if (evidence.snapshot.has_value()) {
    FillInstance(evidence.snapshot->view(), evidence.instance);
  } else if (kind.needs_instance) {
    return {{kind.key, "an instance", "(it does not exist)"}};
  }
  Differences differences = kind.check(expectation.value, evidence);
  for (Difference& difference : differences) difference.what.insert(0, kind.key);
  return differences;
}

}  // namespace statehive::cli
