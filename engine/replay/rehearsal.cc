#include "engine/replay/rehearsal.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "engine/replay/reenact.h"
#include "engine/row/rare_fields.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

constexpr int64_t kMaxWorkOfARehearsal = 200'000'000;

// One instance on one version, and what could be seen of its steps.
class Stage {
 public:
  struct Sight {
    bool operator==(const Sight&) const = default;
    Micros time = 0;
    std::string text;
  };

  Stage(const Definition& definition, absl::string_view id, const Clock& clock,
        const StateMap& renames)
      : machine_(*definition.machine),
        id_(id),
        clock_(clock),
        renames_(renames),
        row_(owned_.Reset(definition.layout())) {}

  MutableRow row() const { return row_; }
  bool is_spent() const { return work_ > kMaxWorkOfARehearsal; }
  std::vector<Sight> TakeSights() { return std::exchange(sights_, {}); }

  // Gives the step's error. With no caller to take it, the instance faults as well.
  absl::Status Step(Micros time, bool has_caller, absl::FunctionRef<void(Stepper&)> perform) {
    if (is_deleted_) return absl::OkStatus();
    now_ = std::max(now_, time);
    stepper_.set_wall_offset(clock_.ToWall(now_) - now_);
    stepper_.Begin(machine_, row_.words(), id_, now_);
    perform(stepper_);
    work_ += 50 + Environment::kStepBudget - std::max<int64_t>(stepper_.context().budget_left(), 0);
    absl::Status error = stepper_.Conclude() ? absl::OkStatus() : stepper_.error();
    if (!error.ok() && !has_caller) stepper_.ConcludeAsFault();
    if (stepper_.impact() >= Impact::kVariables) row_.set_revision(row_.revision() + 1);
    is_deleted_ = stepper_.deleted();
    is_awake_ = stepper_.cause().kind != Cause::Kind::kTick ||
                stepper_.impact() != Impact::kNothing || stepper_.context().is_volatile();
    Look();
    return error;
  }

  void RunUntil(Micros end) {
    const MachineParts& parts = machine_.parts();
    while (!is_deleted_ && !is_spent()) {
      const bool ticks =
          is_awake_ && row_.status() == RunStatus::kRunning &&
          (parts.ticks || (parts.systems != nullptr && parts.systems->WantTicks(row_)));
      const Micros tick = ticks ? clock_.TimeOfTick(std::max(clock_.FirstTickAfter(ticked_until_),
                                                             clock_.FirstTickFrom(now_)))
                                : kNever;
      const Micros deadline = row_.next_deadline();
      if (std::min(tick, deadline) > end) break;
      if (deadline > tick) ticked_until_ = tick;
      Step(std::min(tick, deadline), /*has_caller=*/false, [&](Stepper& stepper) {
        deadline <= tick ? stepper.FireNextTimer(TickAt(deadline, clock_))
                         : stepper.Tick(1.0 / clock_.tick_rate());
      }).IgnoreError();
    }
    ticked_until_ = std::max(ticked_until_, end);
  }

  // What comes before counts as known.
  void Settle(Micros time) {
    ticked_until_ = now_ = time;
    Look();
    sights_.clear();
  }

 private:
  std::string Renamed(const std::string& path) const {
    for (size_t length = path.size(); length != std::string::npos && length > 0;
         length = path.rfind('.', length - 1)) {
      if (const auto found = renames_.find(path.substr(0, length)); found != renames_.end())
        return found->second.empty() ? "" : found->second + path.substr(length);
    }
    return path;
  }

  void Look() {
    const StepContext& step = stepper_.context();
    const Layout& layout = row_.layout();
    if (!place_.empty() && stepper_.impact() < Impact::kVisible) return;
    std::vector<std::string> words;
    for (const int leaf : row_.ActiveLeaves()) words.push_back(Renamed(layout.paths[leaf]));
    std::erase(words, "");
    std::ranges::sort(words);
    std::string place = is_deleted_ ? "deleted"
                                    : absl::StrCat(RunStatusName(row_.status()), " in ",
                                                   absl::StrJoin(words, ", "));
    for (const PendingTask& task : PendingTasks(row_))
      absl::StrAppend(&place, ", waiting for ", layout.tasks[task.task].public_name);
    std::string deeds;
    auto values = step.effect_values().begin();
    for (const Effect& effect : step.effects()) {
      if (effect.kind == Effect::Kind::kAction)
        absl::StrAppend(&deeds, ", doing ", layout.actions[effect.symbol]);
      if (effect.kind != Effect::Kind::kActionWithValues) continue;
      absl::StrAppend(&deeds, ", doing ", values[0].string(),
                      values[1].members().empty() ? "" : " " + ToJson(values[1]));
      values += 2;
    }
    for (const Message& message : step.messages())
      absl::StrAppend(&deeds, ", sending ", message.name.string(), " to ", message.to.string());
    if (std::exchange(place_, place) != place || !deeds.empty())
      sights_.push_back({now_, place + deeds});
  }

  const Machine& machine_;
  const absl::string_view id_;
  const Clock& clock_;
  const StateMap& renames_;
  OwnedRow owned_;
  const MutableRow row_;
  Stepper stepper_;
  Micros now_ = 0;
  Micros ticked_until_ = 0;
  bool is_awake_ = true;
  bool is_deleted_ = false;
  int64_t work_ = 0;
  std::string place_;
  std::vector<Sight> sights_;
};

std::string TimeText(Micros time, const Clock& clock) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMicros(clock.ToWall(time)),
                          absl::UTCTimeZone());
}

// Empty if both have shown the same since the last call.
std::string CompareSights(Stage& real, Stage& rehearsed, const Clock& clock) {
  if (real.is_spent() || rehearsed.is_spent())
    return "its history takes too much work to run again; give a shorter time";
  const std::vector<Stage::Sight> was = real.TakeSights();
  const std::vector<Stage::Sight> would = rehearsed.TakeSights();
  const auto [one, other] = std::ranges::mismatch(was, would);
  if (one == was.end() && other == would.end()) return "";
  const Micros time =
      std::min(one == was.end() ? kNever : one->time, other == would.end() ? kNever : other->time);
  const auto tell = [&](auto sight, auto end) {
    return sight != end && sight->time == time ? sight->text : "unchanged";
  };
  return absl::StrCat("at ", TimeText(time, clock), " it was ", tell(one, was.end()),
                      "; it would have been ", tell(other, would.end()));
}

std::string CompareVariables(RowView was, RowView would, const Value& given) {
  for (int slot = 1; slot < was.layout().hidden_slot; ++slot) {
    const std::string& name = was.layout().variables[slot];
    const int same = would.layout().FindPublicVariable(name);
    if (same == kNone || given.Find(name) != nullptr || was.variable(slot) == would.variable(same))
      continue;
    const bool are_short =
        std::max(was.variable(slot).byte_size(), would.variable(same).byte_size()) < 200;
    return absl::StrCat("it took the same path, but ", name,
                        are_short ? absl::StrCat(" would now be ", ToJson(would.variable(same)),
                                                 " and not ", ToJson(was.variable(slot)))
                                  : " would now differ");
  }
  return "";
}

}  // namespace

// Both versions are run here, so that only they differ, and not the timing of a real server too.
std::string FindDivergence(absl::Span<const PastStep> history, const Rehearsal& rehearsal,
                           const Clock& clock) {
  const StoredChange& first = *history.front().change;
  const Machine* old_machine = first.definition->machine.get();
  if (old_machine == nullptr || HasCppNodes(*old_machine) ||
      HasCppNodes(*rehearsal.target.machine)) {
    return "its history cannot be run again, since C++ nodes may act on the world";
  }
  const StateMap no_renames;
  Stage real(*first.definition, first.id, clock, rehearsal.state_map);
  Stage rehearsed(rehearsal.target, first.id, clock, no_renames);
  BeginWith(first.after().row, *old_machine, real.row());
  const absl::Status migrated =
      rehearsed.Step(first.time, /*has_caller=*/true, [&](Stepper& stepper) {
        stepper.Migrate(real.row(),
                        Correspondence::Of(old_machine->parts(), rehearsal.target.machine->parts(),
                                           rehearsal.state_map),
                        rehearsal.variables);
      });
  if (!migrated.ok())
    return absl::StrCat("as it was at ", TimeText(first.time, clock),
                        ", it could not be migrated: ", migrated.message());
  rehearsed.row().set_revision(real.row().revision());
  real.Settle(first.time);
  rehearsed.Settle(first.time);

  for (const PastStep& step : history.subspan(1)) {
    const StoredChange* change = step.change;
    if (change != nullptr && IsOfTime(change->cause)) continue;
    const absl::string_view sender =
        change != nullptr ? change->cause.sender : step.declined->sender;
    const auto play = [&](Stage& stage) {
      stage.RunUntil(step.time());
      return stage.Step(step.time(), sender.empty(), [&](Stepper& stepper) {
        if (change != nullptr) return Reenact(*change, nullptr, clock, stepper);
        if (step.declined->event.empty()) return stepper.SetVariables(step.declined->data);
        HearFrom(sender, step.declined->event, step.declined->data, stepper);
      });
    };
    const bool was_taken = play(real).ok() && change != nullptr;
    const absl::Status error = play(rehearsed);
    const absl::Status refusal = was_taken ? error : absl::OkStatus();
    std::string difference = CompareSights(real, rehearsed, clock);
    if (difference.empty() && refusal.ok()) continue;
    if (difference.empty())
      difference = absl::StrCat("at ", TimeText(step.time(), clock), " it took a command");
    return absl::StrCat(difference, refusal.ok()
                                        ? ""
                                        : absl::StrCat(" (the new version refuses revision ",
                                                       change->after().row.revision(), ": ",
                                                       refusal.message(), ")"));
  }
  for (Stage* stage : {&real, &rehearsed}) stage->RunUntil(rehearsal.end);
  const std::string difference = CompareSights(real, rehearsed, clock);
  return difference.empty() ? CompareVariables(real.row(), rehearsed.row(), rehearsal.variables)
                            : difference;
}

}  // namespace statehive
