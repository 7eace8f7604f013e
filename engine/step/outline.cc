#include "engine/step/outline.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace statehive {

std::string Outline::Transition::TriggerText() const {
  switch (trigger) {
    case Trigger::kEvent:
      if (!absl::StartsWith(event, kCalendarEventPrefix)) return event;
      return "at " + event.substr(0, event.rfind('.')).substr(kCalendarEventPrefix.size());
    case Trigger::kAlways:
      return "always";
    case Trigger::kAfter:
      return "after " + delay;
    case Trigger::kDone:
      return "done";
    case Trigger::kTaskDone:
      return "done: " + task;
    case Trigger::kTaskError:
      return "error: " + task;
    case Trigger::kTick:
      return "tick";
    case Trigger::kSucceeded:
      return "succeeded";
    case Trigger::kFailed:
      return "failed";
    case Trigger::kCompleted:
      break;
  }
  return "completed";
}

bool Outline::Contains(int ancestor, int state) const {
  while (state > ancestor) state = states[state].parent;
  return state == ancestor;
}

std::string Outline::Label(int state) const {
  const State& part = states[state];
  if (state == kRoot) return "(root)";
  if (kind != Kind::kBehaviorTree) return part.path;
  // A leaf such as `if: hp < 30` has no type but its first key.
  const bool is_shorthand = !part.ports.empty() && part.ports.front().starts_with(part.node + ": ");
  return absl::StrCat(is_shorthand ? part.ports.front() : part.node,
                      part.name.empty() ? "" : absl::StrCat(" (", part.name, ")"));
}

std::string Outline::Label(const Transition& transition) const {
  std::string text = absl::StrCat(Label(transition.source), " --", transition.TriggerText());
  if (!transition.guards.empty()) {
    absl::StrAppend(&text, " [", absl::StrJoin(transition.guards, " && "), "]");
  }
  const std::string targets = absl::StrJoin(
      transition.targets, ", ", [&](std::string* out, int target) { *out += Label(target); });
  absl::StrAppend(&text, "--> ", targets, transition.or_later ? " or later" : "", transition.ends,
                  targets.empty() && transition.ends.empty() ? "(stay)" : "");
  return text;
}

}  // namespace statehive
