#include "engine/formats/native/native_systems.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/formats/likeness.h"

namespace statehive {
namespace {

class SystemsReader {
 public:
  explicit SystemsReader(NativeReader& reader)
      : reader_(reader), builder_(reader.builder()), tags_(builder_.parts().layout.tags) {}

  std::unique_ptr<Systems> Read(absl::Span<const DocumentNode> rules,
                                absl::Span<const DocumentNode> systems) {
    for (const DocumentNode& entry : rules) tags_.Add(reader_.KeyName(entry));
    declared_ = tags_.names();
    for (const DocumentNode& entry : rules) ReadRule(entry);
    for (const DocumentNode& node : systems) ReadSystem(node);
    result_->rules.resize(tags_.size());
    const auto has_timer = [](const auto& part) { return part.timer != kNone; };
    // A client may give any tag a duration.
    if (!std::ranges::all_of(result_->rules, has_timer)) builder_.UsePostbox();
    if (!std::ranges::all_of(result_->systems, has_timer) &&
        (std::ranges::any_of(result_->systems, has_timer) ||
         std::ranges::any_of(result_->rules, has_timer))) {
      result_->early_tick_slot = builder_.AddSlot({.name = "systems/early", .lasting = true});
    }
    return std::move(result_);
  }

 private:
  // Using a tag declares it, so a likely misspelling is only a warning.
  std::vector<int> Tags(const DocumentNode* list) {
    std::vector<int> numbers;
    for (const DocumentNode& item : NativeReader::Items(list)) {
      const std::string name = reader_.Name(item);
      const std::string advice = tags_.Find(name) == kNone ? DidYouMean(name, declared_) : "";
      if (!advice.empty()) {
        reader_.Warn(item, absl::StrCat("no rule or state has the tag ", Quote(name), advice));
      }
      numbers.push_back(tags_.Add(name));
    }
    return numbers;
  }

  Micros PositiveDuration(const DocumentNode& node) {
    const absl::StatusOr<Micros> duration = ParseDuration(node.text);
    if (duration.ok() && *duration < kMillisecond) {
      reader_.Error(node, absl::StrCat(Quote(node.key), " is at least 1ms"));
    }
    return reader_.Duration(node);
  }

  void ReadRule(const DocumentNode& node) {
    if (!reader_.CheckMap(node, "a tag rule",
                          {"duration", "maxStacks", "blockedBy", "removes", "onAdd", "onRemove"})) {
      return;
    }
    const int tag = tags_.Add(reader_.KeyName(node));
    TagRule rule{.blocked_by = Tags(node.Find("blockedBy")),
                 .removes = Tags(node.Find("removes")),
                 .on_add = reader_.Statements(node.Find("onAdd")),
                 .on_remove = reader_.Statements(node.Find("onRemove"))};
    if (std::ranges::count(rule.removes, tag) > 0) {
      reader_.Error(*node.Find("removes"), "a tag cannot remove itself");
    }
    if (const DocumentNode* most = node.Find("maxStacks");
        most != nullptr && (!absl::SimpleAtoi(most->text, &rule.max_stacks) ||
                            rule.max_stacks < 1 || rule.max_stacks > kMaxStacks)) {
      reader_.Error(*most, absl::StrCat("maxStacks is a whole number from 1 to ", kMaxStacks));
    }
    if (const DocumentNode* duration = node.Find("duration")) {
      rule.duration = PositiveDuration(*duration);
      rule.timer = builder_.AddTimer({kRoot, TagTimerName(node.key), Layout::Timer::Kind::kTag});
    }
    if (rule.on_add != nullptr || rule.on_remove != nullptr || !rule.removes.empty()) {
      result_->watched_tags.push_back(tag);
    }
    result_->rules.resize(tags_.size());
    result_->rules[tag] = std::move(rule);
  }

  void ReadSystem(const DocumentNode& node) {
    if (!reader_.CheckMap(node, "a system",
                          {"name", "with", "without", "withAny", "state", "if", "guard", "every",
                           "do", "system", "params"})) {
      return;
    }
    const DocumentNode* type = node.Find("system");
    const DocumentNode* name = node.Find("name") != nullptr ? node.Find("name") : type;
    System system{
        .name = name != nullptr ? reader_.Name(*name) : absl::StrCat(result_->systems.size() + 1),
        .with = Tags(node.Find("with")),
        .without = Tags(node.Find("without")),
        .with_any = Tags(node.Find("withAny")),
        .conditions = reader_.GuardsOf(node, kRoot),
        .body = reader_.Statements(node.Find("do"))};
    const std::string key = absl::StrCat("system/", system.name);
    if (const DocumentNode* path = node.Find("state")) {
      const absl::StatusOr<int> state = FindStateByPath(builder_.layout(), reader_.Name(*path));
      if (!state.ok()) reader_.Error(*path, state.status().message());
      system.state = state.value_or(kRoot);
    }
    if (const DocumentNode* every = node.Find("every"); every != nullptr && every->text != "tick") {
      system.period = PositiveDuration(*every);
      system.timer = builder_.AddTimer({kRoot, key, Layout::Timer::Kind::kSystem});
    }
    const bool is_named = node.Find("name") != nullptr;
    const auto identify = [&](const std::string& own_key, absl::string_view family) {
      builder_.Identify(IdentityOf(node, kRoot, own_key,
                                   absl::StrCat(family, type != nullptr ? type->text : ""),
                                   is_named ? system.name : ""));
    };
    if (system.timer != kNone) identify(builder_.layout().timers[system.timer].name, "system/");
    if ((system.body == nullptr) == (type == nullptr)) {
      reader_.Error(node, "a system has either `do`, or `system` with the name of a C++ one");
    } else if (type != nullptr) {
      const std::string data_key = builder_.UniqueKey(kRoot, key + "/data");
      identify(data_key, "system data/");
      system.node =
          builder_.MakeSystemNode({reader_.Name(*type), reader_.Parameters(node.Find("params")),
                                   reader_.At(node), kRoot, data_key});
    }
    result_->systems.push_back(std::move(system));
  }

  NativeReader& reader_;
  MachineBuilder& builder_;
  SymbolTable& tags_;
  std::vector<std::string> declared_;
  std::unique_ptr<Systems> result_ = std::make_unique<Systems>();
};

}  // namespace

void ReadSystems(NativeReader& reader, const DocumentNode& root) {
  const absl::Span<const DocumentNode> rules = reader.Entries(root.Find("tagRules"));
  const absl::Span<const DocumentNode> systems = NativeReader::Items(root.Find("systems"));
  if (rules.empty() && systems.empty()) return;
  reader.builder().parts().systems = SystemsReader(reader).Read(rules, systems);
}

}  // namespace statehive
