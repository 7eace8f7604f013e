#include "engine/lifecycle/tag_driver.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/impact.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

constexpr int kMaxSettlingRounds = 1000;

}  // namespace

Outcome TagDriver::Change(const Machine& machine, StepContext& context, absl::Span<const Value> add,
                          absl::Span<const Value> remove, Micros duration, std::string& blocked) {
  const Layout& layout = context.layout();
  const auto number_of = [&](const Value& name) {
    const absl::StatusOr<int> tag = FindTagByName(layout, name.string());
    if (!tag.ok()) context.Fail(absl::InvalidArgumentError(tag.status().message()));
    return tag.value_or(kNone);
  };
  // Remove first, so that one command can remove a blocking tag and add the tag that it blocked.
  for (const Value& name : remove) {
    if (const int tag = number_of(name); tag != kNone) context.RemoveTag(tag);
  }
  for (const Value& name : add) {
    const int tag = number_of(name);
    const int blocker = tag == kNone ? kNone : context.TryAddTag(tag, duration);
    if (blocker == kNone || blocked.size() > kMaxNameBytes) continue;
    absl::StrAppend(&blocked, blocked.empty() ? "" : "; ", Quote(name.string()), " is blocked by ",
                    Quote(layout.tags[blocker]));
  }
  context.set_detail(blocked);
  if (CompareRows(context.before(), context.row()) == Impact::kNothing) {
    return blocked.empty() ? Outcome::kApplied : Outcome::kGuardRefused;
  }
  Settle(machine, context, /*tell_machine=*/true);
  return Outcome::kApplied;
}

void TagDriver::Settle(const Machine& machine, StepContext& context, bool tell_machine) {
  const Systems* systems = machine.parts().systems.get();
  if (systems != nullptr && !std::exchange(hooks_started_, true)) {
    hooks_.StartFrom(context.before(), context.layout(), *systems);
  }
  for (int round = 0; !context.failed(); ++round) {
    const bool hooks_ran = systems != nullptr && hooks_.Run(*systems, context);
    if (!std::exchange(tell_machine, false) && !hooks_ran) return;
    if (round == kMaxSettlingRounds) {
      context.Fail(absl::ResourceExhaustedError(
          absl::StrCat("the step did not end within its budget of ", kMaxSettlingRounds,
                       " rounds; it loops through the onAdd and onRemove of its tags")));
    } else if (context.row().status() == RunStatus::kRunning && context.row().IsActive(kRoot)) {
      machine.Step({Input::Kind::kVariables}, context);
    }
  }
}

void TagDriver::RunSystems(const Machine& machine, StepContext& context,
                           std::optional<double> tick_seconds) {
  const Systems& systems = *machine.parts().systems;
  if (!systems.Run(tick_seconds, context)) return;
  const bool tell_machine =
      context.has_raised() || (machine.ReactsToVariables() &&
                               CompareRows(context.before(), context.row()) != Impact::kNothing);
  if (tell_machine || !systems.watched_tags.empty()) Settle(machine, context, tell_machine);
}

void TagDriver::Expire(const Machine& machine, StepContext& context, int timer,
                       std::optional<double> tick_seconds) {
  RunSystems(machine, context, ClaimTickForSystems(machine, context, tick_seconds, /*early=*/true));
  // A system may have renewed the tag, or ended the machine.
  if (context.row().FindArmed(timer) != kNone || IsFinished(context.row().status())) return;
  RemoveExpiredTag(machine, context, timer);
  Settle(machine, context, /*tell_machine=*/true);
}

void TagDriver::Adopt(const Machine& machine, StepContext& context, RowView old,
                      const Additions& additions) {
  const Systems* systems = machine.parts().systems.get();
  const MutableRow row = context.row();
  for (int tag = 0; tag < row.layout().tags.size(); ++tag) {
    const TagRule& rule = context.RuleOf(tag);
    row.set_added_stacks(tag, std::min(row.added_stacks(tag), rule.max_stacks));
    if (rule.timer != kNone && additions.timers[rule.timer] && row.added_stacks(tag) > 0 &&
        !IsFinished(row.status())) {
      row.Arm(rule.timer, context.now() + rule.duration);
    }
  }
  if (systems == nullptr) return;
  hooks_.StartFrom(old, row.layout(), *systems);
  hooks_started_ = true;
}

std::optional<double> ClaimTickForSystems(const Machine& machine, StepContext& context,
                                          std::optional<double> tick_seconds, bool early) {
  const int slot = machine.parts().systems->early_tick_slot;
  if (slot == kNone || !tick_seconds.has_value()) return tick_seconds;
  uint64_t& last_early = *context.row().word_slot(slot);
  if (last_early == static_cast<uint64_t>(context.now())) {
    // The systems already ran at this instant, so skip them, but stay awake for the next tick.
    context.MarkVolatile();
    return std::nullopt;
  }
  if (early) last_early = static_cast<uint64_t>(context.now());
  return tick_seconds;
}

bool IsPlainTag(const Machine& machine, int tag) {
  const MachineParts& parts = machine.parts();
  if (machine.ReactsToVariables() || !parts.invariants.empty() || !parts.calendars.empty() ||
      parts.after_idle.timer != kNone) {
    return false;
  }
  if (parts.systems == nullptr) return true;
  const auto may_start_or_end_period = [&](const System& system) {
    return system.timer != kNone && (!system.conditions.empty() || system.Names(tag));
  };
  const TagRule& rule = parts.systems->rules[tag];
  return rule.timer == kNone && rule.blocked_by.empty() && rule.removes.empty() &&
         std::ranges::count(parts.systems->watched_tags, tag) == 0 &&
         std::ranges::none_of(parts.systems->systems, may_start_or_end_period);
}

void RemoveExpiredTag(const Machine& machine, StepContext& context, int timer) {
  const std::vector<TagRule>& rules = machine.parts().systems->rules;
  context.RemoveTag(
      static_cast<int>(std::ranges::find(rules, timer, &TagRule::timer) - rules.begin()));
}

}  // namespace statehive
