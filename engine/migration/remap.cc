#include "engine/migration/remap.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

class Remapper {
 public:
  Remapper(RowView old, const Correspondence& matches, StepContext& context)
      : old_(old),
        from_(old.layout()),
        row_(context.row()),
        to_(context.layout()),
        matches_(matches),
        context_(context) {}

  absl::Status CarryStates() {
    for (const auto& [old_path, new_path] : matches_.state_map) {
      const absl::Status known = FindStateByPath(to_, new_path).status();
      if (new_path.empty() || known.ok()) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("in the state map, the new version has ", known.message()));
    }
    std::copy_n(old_.words(), Layout::kStatesWord, row_.words());
    row_.SetActive(kRoot, true);
    for (const int leaf : old_.ActiveLeaves()) {
      const int landing = NewStateOfLeaf(leaf);
      if (landing == kAmbiguous) {
        return absl::FailedPreconditionError(absl::StrCat(
            Quote(context_.id()), " is in ", Quote(from_.paths[leaf]),
            ", and it is ambiguous which leaf of the new version that is; give it a place in the "
            "state map"));
      }
      if (landing == kNone) {
        return absl::FailedPreconditionError(
            absl::StrCat(Quote(context_.id()), " is in ", Quote(from_.paths[leaf]),
                         ", which the new version lacks; give it a place in the state map"));
      }
      for (int state = landing; !row_.IsActive(state); state = to_.states[state].parent) {
        row_.SetActive(state, true);
        SetEnteredTime(state, context_.now());
      }
    }
    old_.ForEachActive([&](int old_state) {
      const int state = ActiveCounterpart(old_state);
      if (state > kRoot) SetEnteredTime(state, old_.entered_time(old_state));
    });
    return absl::OkStatus();
  }

  void CarryVariables() {
    // Copy the variables of inactive states first, so that they cannot overwrite one that is in
    // use.
    for (const bool in_use : {false, true}) {
      for (int old_slot = 0; old_slot < from_.variables.size(); ++old_slot) {
        const Value& value = old_.variable(old_slot);
        const int slot = matches_.variables[old_slot];
        // A variable that was never set keeps the new version's default.
        if (value.is_undefined()) continue;
        if ((ActiveCounterpart(matches_.variable_states[old_slot]) != kNone) != in_use) continue;
        if (slot >= 0) context_.Assign(slot, value);
        if (slot == kAmbiguous && in_use && value != matches_.old_defaults[old_slot]) {
          RefuseAmbiguous(kRoot, absl::string_view(from_.variables[old_slot]).substr(1));
        }
      }
    }
    for (const int old_slot : matches_.rearranged_children) {
      if (old_.variable(old_slot).is_undefined()) continue;
      if (ActiveCounterpart(matches_.variable_states[old_slot]) == kNone) continue;
      problem_.Update(absl::FailedPreconditionError(
          "a running child has other states, variables, timers or tasks in the new version; let it "
          "end first"));
    }
  }

  void CarryTags() {
    for (int old_tag = 0; old_tag < from_.tags.size(); ++old_tag) {
      const int tag = to_.tags.Find(from_.tags[old_tag]);
      if (tag != kNone) row_.set_added_stacks(tag, old_.added_stacks(old_tag));
    }
  }

  std::vector<bool> CarryTimers() {
    std::vector<bool> is_new(to_.timers.size(), true);
    const std::vector<int> timers = Match(from_.timers, to_.timers, matches_.timers, is_new);
    for (int position = 0; old_.armed(position).timer != kNone; ++position) {
      const ArmedTimer armed = old_.armed(position);
      if (timers[armed.timer] == kAmbiguous) {
        RefuseAmbiguous(from_.timers[armed.timer].state, from_.timers[armed.timer].name);
      }
      // The row runs out of timers only if its states cannot be active together, which
      // Machine::Validate then refuses.
      if (timers[armed.timer] < 0 || row_.armed(to_.timer_capacity - 1).timer != kNone) continue;
      row_.Arm(timers[armed.timer], armed.deadline);
    }
    return is_new;
  }

  std::vector<bool> CarryTasks() {
    std::vector<bool> is_new(to_.tasks.size(), true);
    const std::vector<int> tasks = Match(from_.tasks, to_.tasks, matches_.tasks, is_new);
    for (const RareField list : {RareField::kTasks, RareField::kRetries}) {
      std::vector<PendingTask> pending = PendingTasks(old_, list);
      for (PendingTask& entry : pending) {
        const Layout::Task& task = from_.tasks[entry.task];
        entry.task = tasks[entry.task];
        if (entry.task == kAmbiguous) RefuseAmbiguous(task.state, task.name);
      }
      std::erase_if(pending, [](const PendingTask& entry) { return entry.task < 0; });
      SetPendingTasks(context_.mutable_rare_fields(), pending, list);
    }
    return is_new;
  }

  void CarrySlots() {
    std::vector<bool> is_new(to_.slots.size(), true);
    const std::vector<int> slots = Match(from_.slots, to_.slots, matches_.slots, is_new);
    for (size_t index = 0; index < slots.size(); ++index) {
      const Layout::Slot& old_slot = from_.slots[index];
      const int slot = slots[index];
      if (slot == kAmbiguous && IsInUse(index)) RefuseAmbiguous(old_slot.state, old_slot.name);
      if (slot < 0 || to_.slots[slot].kind != old_slot.kind) continue;
      if (old_slot.kind == Layout::Slot::Kind::kByte) {
        row_.byte_slot(slot) = OldByte(old_slot);
      } else if (old_slot.kind == Layout::Slot::Kind::kWord) {
        *row_.word_slot(slot) = old_.words()[old_slot.offset];
      } else {
        CarrySiblingSet(old_slot, slot);
      }
    }
  }

  const absl::Status& problem() const { return problem_; }

 private:
  static bool Lasts(const Layout::Slot& slot) { return slot.lasting; }
  static bool Lasts(const auto&) { return false; }

  void SetEnteredTime(int state, Micros time) {
    row_.words()[to_.states[state].entered_word] = static_cast<uint64_t>(time);
  }

  uint8_t OldByte(const Layout::Slot& slot) const {
    return reinterpret_cast<const uint8_t*>(old_.words())[slot.offset];
  }
  bool IsInUse(size_t old_slot) const {
    const Layout::Slot& slot = from_.slots[old_slot];
    if (slot.kind != Layout::Slot::Kind::kByte) return old_.words()[slot.offset] != 0;
    return (OldByte(slot) & matches_.significant_bits[old_slot]) != 0;
  }

  void RefuseAmbiguous(int state, absl::string_view key) {
    problem_.Update(absl::FailedPreconditionError(absl::StrCat(
        Quote(context_.id()), " is using ", Quote(key),
        state == kRoot ? "" : " in " + Quote(from_.paths[state]),
        ", and it is ambiguous which part of the new version that is; first migrate to a version "
        "that only gives those parts a `name`")));
  }

  // The new state for an active leaf: its counterpart, or else the state map's entry for its
  // nearest ancestor that has one.
  int NewStateOfLeaf(int leaf) const {
    if (const int state = matches_.states[leaf]; state != kNone) return state;
    for (int above = leaf; above != kRoot; above = from_.states[above].parent) {
      const auto entry = matches_.state_map.find(from_.paths[above]);
      if (entry != matches_.state_map.end()) return to_.paths.Find(entry->second);
    }
    return kNone;
  }

  // The counterpart of `old_state` if both are active, else kNone.
  int ActiveCounterpart(int old_state) const {
    if (old_state == kRoot) return kRoot;
    const int state = old_.IsActive(old_state) ? matches_.states[old_state] : kNone;
    return state >= 0 && row_.IsActive(state) ? state : kNone;
  }

  // Keeps only the matches of timers, tasks or slots that are lasting or whose state is active.
  // Clears `is_new` for each one kept.
  template <typename Entry>
  std::vector<int> Match(const std::vector<Entry>& old_entries, const std::vector<Entry>& entries,
                         std::vector<int> matches, std::vector<bool>& is_new) const {
    for (size_t index = 0; index < old_entries.size(); ++index) {
      int& match = matches[index];
      if (!Lasts(old_entries[index]) && ActiveCounterpart(old_entries[index].state) == kNone)
        match = kNone;
      if (match < 0) continue;
      if (is_new[match] && (Lasts(entries[match]) || row_.IsActive(entries[match].state))) {
        is_new[match] = false;
      } else {
        match = kNone;
      }
    }
    return matches;
  }

  void CarrySiblingSet(const Layout::Slot& old_slot, int slot) {
    const int old_base = from_.states[old_slot.state].parent;
    const int base = to_.states[to_.slots[slot].state].parent;
    for (int bit = 0; bit < from_.states[old_base].end - old_base; ++bit) {
      if ((old_.words()[old_slot.offset + bit / 64] >> (bit % 64) & 1) == 0) continue;
      const int state = matches_.states[old_base + bit];
      if (state == base || !to_.Contains(base, state)) continue;
      row_.word_slot(slot)[(state - base) / 64] |= uint64_t{1} << ((state - base) % 64);
    }
  }

  RowView old_;
  const Layout& from_;
  MutableRow row_;
  const Layout& to_;
  const Correspondence& matches_;
  StepContext& context_;
  absl::Status problem_;
};

}  // namespace

absl::StatusOr<Additions> Remap(RowView old, const Correspondence& matches, StepContext& context) {
  Remapper remapper(old, matches, context);
  if (absl::Status carried = remapper.CarryStates(); !carried.ok()) return carried;
  remapper.CarryVariables();
  remapper.CarryTags();
  remapper.CarrySlots();
  Additions additions{remapper.CarryTimers(), remapper.CarryTasks()};
  if (!remapper.problem().ok()) return remapper.problem();
  return additions;
}

}  // namespace statehive
