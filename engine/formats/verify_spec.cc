#include "engine/formats/verify_spec.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {
namespace {

class VerifySpecReader {
 public:
  VerifySpecReader(NativeReader& reader, bool in_scenario, VerifySpec& spec)
      : reader_(reader), in_scenario_(in_scenario), spec_(spec) {}

  void Read(const DocumentNode& map) {
    NativeReader::Keys keys = {"try",       "assume", "latency", "inFlight",
                               "noDeadEnd", "never",  "reach",   "leadsTo"};
    if (!in_scenario_) keys.insert(keys.end(), {"set", "ignore", "outputs"});
    if (!reader_.CheckMap(map, "`verify`", keys)) return;
    const auto items = [&](absl::string_view key) { return NativeReader::Items(map.Find(key)); };
    for (const DocumentNode& item : items("set")) spec_.set.push_back(TextOf(item));
    for (const DocumentNode& item : items("ignore")) spec_.ignore.push_back(TextOf(item));
    for (const DocumentNode& item : items("try")) spec_.tries.push_back(TextOf(item));
    for (const DocumentNode& item : items("assume")) ReadAssumption(item);
    for (const DocumentNode& item : items("never")) spec_.never.push_back(ConditionOf(item));
    for (const DocumentNode& item : items("reach")) spec_.reach.push_back(ConditionOf(item));
    for (const DocumentNode& item : items("leadsTo")) ReadResponse(item);
    for (const DocumentNode& entry : reader_.Entries(map.Find("outputs"))) ReadOutputs(entry);
    spec_.no_dead_end |= reader_.Flag(map.Find("noDeadEnd"));
    if (const DocumentNode* latency = map.Find("latency"))
      spec_.latency = latency->text == "any" ? kNever : reader_.Duration(*latency);
    if (const DocumentNode* most = map.Find("inFlight")) {
      if (!absl::SimpleAtoi(most->text, &spec_.in_flight.emplace()) || *spec_.in_flight < 1)
        reader_.Error(*most, "`inFlight` is a number of messages, from 1 up");
    }
  }

 private:
  std::string Where(const DocumentNode& node) const {
    const Location at = reader_.At(node);
    return absl::StrCat(at.path, ":", at.line, ":", at.column);
  }

  VerifySpec::Text TextOf(const DocumentNode& node) {
    if (node.kind != DocumentNode::Kind::kScalar || node.is_null() || node.text.empty())
      reader_.Error(node, "this takes a name or an expression");
    return {node.text, Where(node)};
  }

  VerifySpec::Condition ConditionOf(const DocumentNode& node) {
    if (node.kind != DocumentNode::Kind::kMap || !in_scenario_) return {TextOf(node)};
    VerifySpec::Condition all;
    for (const DocumentNode& entry : node.children) all.emplace_back(TextOf(entry)).id = entry.key;
    if (all.empty()) reader_.Error(node, "a condition is a map of ids to expressions");
    return all;
  }

  void ReadAssumption(const DocumentNode& node) {
    NativeReader::Keys keys = {"never", "while"};
    if (in_scenario_) keys.emplace_back("id");
    if (node.Find("never") == nullptr)
      return reader_.Error(node, "an assumption is such as {never: send open, while: moving}");
    reader_.CheckMap(node, "an assumption", keys);
    VerifySpec::Assumption assumption{TextOf(*node.Find("never"))};
    if (const DocumentNode* id = node.Find("id")) assumption.command.id = reader_.Name(*id);
    if (const DocumentNode* during = node.Find("while")) assumption.during = ConditionOf(*during);
    spec_.assumptions.push_back(std::move(assumption));
  }

  void ReadResponse(const DocumentNode& node) {
    const DocumentNode* trigger = node.Find("if");
    const DocumentNode* goal = node.Find("then");
    const DocumentNode* within = node.Find("within");
    if (trigger == nullptr || goal == nullptr || within == nullptr)
      return reader_.Error(node, "each entry of `leadsTo` has `if`, `then` and `within`");
    reader_.CheckMap(node, "an entry of `leadsTo`", {"if", "then", "within"});
    spec_.leads_to.push_back(
        {ConditionOf(*trigger), ConditionOf(*goal), reader_.Duration(*within)});
  }

  void ReadOutputs(const DocumentNode& entry) {
    Value values = reader_.Literal(entry);
    if (!values.is_array() || values.depth() >= kMaxValueDepth) {
      return reader_.Error(entry,
                           absl::StrCat("the outputs of ", Quote(entry.key),
                                        " are a list, such as [{paid: true}, {paid: false}]"));
    }
    spec_.outputs.push_back({{entry.key, Where(entry)}, std::move(values)});
  }

  NativeReader& reader_;
  const bool in_scenario_;
  VerifySpec& spec_;
};

}  // namespace

void ReadVerifySpec(NativeReader& reader, const DocumentNode& root, bool in_scenario,
                    VerifySpec& spec) {
  if (const DocumentNode* map = reader.FindNewKey(root, "verify"))
    VerifySpecReader(reader, in_scenario, spec).Read(*map);
}

}  // namespace statehive
