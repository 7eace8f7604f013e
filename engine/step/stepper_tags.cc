// The part of Stepper for tags and systems.

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/stepper.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

constexpr int kMaxSettlingRounds = 1000;

}  // namespace

Outcome Stepper::ChangeTags(absl::Span<const Value> add, absl::Span<const Value> remove,
                            std::string& blocked) {
  cause_.kind = Cause::Kind::kTags;
  if (context_.row().status() != RunStatus::kRunning) return Refuse("takes no tags");
  const Layout& layout = context_.layout();
  const auto number_of = [&](const Value& name) {
    const absl::StatusOr<int> tag = FindTagByName(layout, name.string());
    if (!tag.ok()) context_.Fail(absl::InvalidArgumentError(tag.status().message()));
    return tag.value_or(kNone);
  };
  // Removals come first, so that one command can lift a block and add what it blocked.
  for (const Value& name : remove) {
    if (const int tag = number_of(name); tag != kNone) context_.RemoveTag(tag);
  }
  for (const Value& name : add) {
    const int tag = number_of(name);
    const int blocker = tag == kNone ? kNone : context_.TryAddTag(tag);
    if (blocker == kNone || blocked.size() > kMaxNameBytes) continue;
    absl::StrAppend(&blocked, blocked.empty() ? "" : "; ", Quote(name.string()), " is blocked by ",
                    Quote(layout.tags[blocker]));
  }
  context_.set_detail(blocked);
  if (CompareRows(context_.before(), context_.row()) == Impact::kNothing) {
    return blocked.empty() ? Outcome::kApplied : Outcome::kGuardRefused;
  }
  SettleTags(/*tell_machine=*/true);
  return Outcome::kApplied;
}

void Stepper::SettleTags(bool tell_machine) {
  const Systems* systems = machine_->parts().systems.get();
  if (systems != nullptr && !std::exchange(hooks_started_, true)) {
    hooks_.StartFrom(context_.before(), context_.layout(), *systems);
  }
  for (int round = 0; !context_.failed(); ++round) {
    const bool hooks_ran = systems != nullptr && hooks_.Run(*systems, context_);
    if (!std::exchange(tell_machine, false) && !hooks_ran) return;
    if (round == kMaxSettlingRounds) {
      context_.Fail(absl::ResourceExhaustedError(
          absl::StrCat("the step did not end within its budget of ", kMaxSettlingRounds,
                       " rounds; it loops through the onAdd and onRemove of its tags")));
    } else if (context_.row().status() == RunStatus::kRunning && context_.row().IsActive(kRoot)) {
      machine_->Step({Input::Kind::kVariables}, context_);
    }
  }
}

void Stepper::RunSystems(std::optional<double> tick_seconds) {
  if (machine_->parts().systems->Run(tick_seconds, context_)) {
    SettleTags(context_.has_raised() ||
               CompareRows(context_.before(), context_.row()) != Impact::kNothing);
  }
}

// Timers fire before the tick of their instant, but that tick's systems belong in their written
// order among those of the timers, and before a tag expires. So they run early, and only then.
std::optional<double> Stepper::ClaimTickForSystems(std::optional<double> tick_seconds, bool early) {
  const int slot = machine_->parts().systems->early_tick_slot;
  if (slot == kNone || !tick_seconds.has_value()) return tick_seconds;
  uint64_t& last_early = *context_.row().word_slot(slot);
  if (last_early == static_cast<uint64_t>(context_.now())) {
    context_.MarkVolatile();  // That this tick does nothing says nothing of the next.
    return std::nullopt;
  }
  if (early) last_early = static_cast<uint64_t>(context_.now());
  return tick_seconds;
}

void Stepper::ExpireTag(int timer, std::optional<double> tick_seconds) {
  RunSystems(ClaimTickForSystems(tick_seconds, /*early=*/true));
  // A system may have added it again, or ended the machine.
  if (context_.row().FindArmed(timer) != kNone || IsFinished(context_.row().status())) return;
  RemoveExpiredTag(timer);
  SettleTags(/*tell_machine=*/true);
}

void Stepper::RemoveExpiredTag(int timer) {
  const std::vector<TagRule>& rules = machine_->parts().systems->rules;
  context_.RemoveTag(
      static_cast<int>(std::ranges::find(rules, timer, &TagRule::timer) - rules.begin()));
}

void Stepper::AdoptTags(RowView old, const Additions& additions) {
  const Systems* systems = machine_->parts().systems.get();
  const MutableRow row = context_.row();
  for (int tag = 0; tag < row.layout().tags.size(); ++tag) {
    const TagRule& rule = context_.RuleOf(tag);
    row.set_added_stacks(tag, std::min(row.added_stacks(tag), rule.max_stacks));
    if (rule.timer != kNone && additions.timers[rule.timer] && row.added_stacks(tag) > 0 &&
        !IsFinished(row.status())) {
      row.Arm(rule.timer, context_.now() + rule.duration);
    }
  }
  if (systems == nullptr) return;
  hooks_.StartFrom(old, row.layout(), *systems);
  hooks_started_ = true;
}

}  // namespace statehive
