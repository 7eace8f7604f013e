#include "engine/step/systems.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

bool Matches(const System& system, StepContext& context) {
  return system.Selects(context.row()) && FirstRefusal(system.conditions, context) == nullptr;
}

}  // namespace

bool System::Names(int tag) const {
  return std::ranges::count(with, tag) + std::ranges::count(without, tag) +
             std::ranges::count(with_any, tag) >
         0;
}

int Systems::TimerDueAt(RowView row, Micros time) const {
  for (int position = 0; row.armed(position).deadline <= time; ++position) {
    const int timer = row.armed(position).timer;
    if (row.layout().timers[timer].kind == Layout::Timer::Kind::kSystem) return timer;
  }
  return kNone;
}

bool Systems::Run(std::optional<double> tick_seconds, StepContext& context) const {
  const MutableRow row = context.row();
  bool ran = false;
  context.BufferTagChanges();
  for (const System& system : systems) {
    if (system.timer != kNone) {
      const int position = row.FindArmed(system.timer);
      if (position == kNone || row.armed(position).deadline > context.now()) continue;
      row.Arm(system.timer, context.now() + system.period);
    } else if (!tick_seconds.has_value()) {
      continue;
    }
    context.set_dt_seconds(system.timer != kNone ? ToSeconds(system.period) : *tick_seconds);
    if (!Matches(system, context)) continue;
    if (context.explaining()) context.Explain(absl::StrCat("system ", system.name));
    ran = true;
    if (system.body != nullptr) {
      system.body->Run(context);
    } else {
      CallNode(system.name, context, [&](NodeContext& node) { system.node->Run(node); });
    }
  }
  context.set_dt_seconds(0);
  context.ApplyBufferedTagChanges();
  return ran;
}

void Systems::UpdatePeriods(StepContext& context) const {
  const MutableRow row = context.row();
  for (const System& system : systems) {
    if (system.timer == kNone) continue;
    if (!Matches(system, context)) {
      row.Cancel(system.timer);
    } else if (row.FindArmed(system.timer) == kNone) {
      row.Arm(system.timer, context.now() + system.period);
    }
  }
}

void TagHooks::StartFrom(RowView row, const Layout& layout, const Systems& systems) {
  on_add_ran_.clear();
  for (const int tag : systems.watched_tags) {
    const int same = &row.layout() == &layout ? tag : row.layout().tags.Find(layout.tags[tag]);
    on_add_ran_.push_back(same != kNone && row.HasTag(same) ? 1 : 0);
  }
}

bool TagHooks::Run(const Systems& systems, StepContext& context) {
  bool ran = false;
  // Removed tags come first, as exits come before entries.
  for (const bool held : {false, true}) {
    for (size_t index = 0; index < on_add_ran_.size(); ++index) {
      const int tag = systems.watched_tags[index];
      if ((on_add_ran_[index] != 0) == held || context.row().HasTag(tag) != held) continue;
      on_add_ran_[index] = held ? 1 : 0;
      ran = true;
      const TagRule& rule = systems.rules[tag];
      // TryAddTag applies `removes` itself, so this is only for a tag that a state grants.
      if (held && context.row().added_stacks(tag) == 0) {
        for (const int other : rule.removes) context.RemoveTag(other);
      }
      if (const Program* hook = held ? rule.on_add : rule.on_remove) hook->Evaluate(context);
    }
  }
  return ran;
}

}  // namespace statehive
