#include "engine/formats/behavior/restart_check.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {

void RestartCheck::Note(const TreeElement& element, bool is_task, const BehaviorNode& node) {
  static const std::vector<std::string> kGates = {
      "Precondition", "RunOnce", "SkipUnlessUpdated", "WaitValueUpdate", "Cooldown",
      "Switch2",      "Switch3", "Switch4",           "Switch5",         "Switch6"};
  usages_.resize(std::max<size_t>(usages_.size(), node.index + 1));
  TaskUsage& usage = usages_[node.index];
  if (is_task) usage = {&element, element.runs_once ? nullptr : &element};
  const bool reactive = element.type == "ReactiveSequence" || element.type == "ReactiveFallback";
  const TreeElement* unguarded = nullptr;
  for (const BehaviorNode* child : node.children) {
    const TaskUsage& below = usages_[child->index];
    if (reactive && unguarded != nullptr && below.any != nullptr) {
      diagnostics_.Warn(
          below.any->location,
          absl::StrCat(
              "under one ", element.type, ", the task on line ", unguarded->location.line,
              " keeps starting again and halting this one; put a condition before that "
              "task, or use a node with memory",
              unguarded->shorthand != nullptr
                  ? ""
                  : absl::StrCat(". If it ends at once, bind it as nodes: {",
                                 QuoteIfNeeded(unguarded->type), ": instant}, or as a condition")));
    }
    if (unguarded == nullptr) unguarded = below.always;
    if (usage.any == nullptr) usage.any = below.any;
  }
  if (!node.children.empty()) usage.always = usages_[node.child().index].always;
  const NodeHooks* hooks = node.hooks.get();
  if (std::ranges::count(kGates, element.type) > 0 ||
      (hooks != nullptr && (hooks->skip_if != nullptr || hooks->success_if != nullptr ||
                            hooks->failure_if != nullptr || hooks->run_while != nullptr))) {
    usage.always = nullptr;
  }
}

}  // namespace statehive
