#include "engine/world/replay.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "engine/base/text.h"
#include "engine/migration/correspondence.h"
#include "engine/row/rare_fields.h"
#include "engine/step/family.h"
#include "engine/value/json.h"

namespace statehive {
namespace {

constexpr size_t kMaxLines = 1000;
constexpr size_t kMaxLineBytes = 500;
constexpr int64_t kMaxWorkOfARehearsal = 200'000'000;

const Value& ItemOf(const Value& list, size_t index) {
  static const Value kMissing;
  return index < list.items().size() ? list.items()[index] : kMissing;
}
int64_t WholeOf(const Value& value) {
  return value.is_number() ? static_cast<int64_t>(value.number()) : 0;
}
absl::string_view TextOf(const Value& value) { return value.is_string() ? value.string() : ""; }

bool HasCppNodes(const Machine& machine) {
  const auto in_child = [](const auto& child) { return HasCppNodes(*child.second); };
  return machine.parts().has_cpp_nodes ||
         std::ranges::any_of(machine.parts().packed_children, in_child);
}

// Only the manual clock ticks at exact times.
std::optional<double> TickAt(Micros time, const Clock& clock) {
  if (clock.TimeOfTick(clock.FirstTickFrom(time)) != time) return std::nullopt;
  return 1.0 / clock.tick_rate();
}

void Create(const StoredChange& change, Stepper& stepper) {
  const RowView row = change.after().row;
  const Value& variables = GetRareField(row, RareField::kInitialVariables);
  if (const Value& link = GetRareField(row, RareField::kParent); link.is_array()) {
    const FamilyMessage spawn{FamilyMessage::Kind::kSpawn, WholeOf(ItemOf(link, 1)), variables,
                              WholeOf(ItemOf(link, 2)), WholeOf(ItemOf(link, 3))};
    return stepper.CreateChild(ItemOf(link, 0).string(), spawn, row.revision() - 1);
  }
  int64_t seed = 0;
  const bool has_seed = absl::SimpleAtoi(TextOf(GetRareField(row, RareField::kSeed)), &seed);
  stepper.Create(variables, has_seed ? std::optional(seed) : std::nullopt, row.revision() - 1);
}

// On another version the task has another id, so its name is what counts.
void ClaimOrComplete(const StoredChange& change, Stepper& stepper) {
  const Cause& cause = change.cause;
  int64_t id = cause.input.is_array() ? WholeOf(ItemOf(cause.input, 0)) : cause.completed_task_id;
  const RowView row = stepper.context().row();
  std::vector<PendingTask> tasks = PendingTasks(row);
  std::erase_if(tasks, [&](const PendingTask& task) {
    return cause.symbol == kNone || row.layout().tasks[task.task].public_name !=
                                        change.definition->layout().tasks[cause.symbol].public_name;
  });
  if (std::ranges::count(tasks, id, &PendingTask::id) == 0)
    id = tasks.empty() ? 0 : tasks.front().id;
  if (cause.input.is_array())
    return stepper.ClaimTask(id, TextOf(ItemOf(cause.input, 1)), WholeOf(ItemOf(cause.input, 2)));
  stepper.CompleteTask(id, /*failed=*/cause.input.is_bool(), cause.data,
                       /*no_retry=*/cause.input.truthy());
}

// For the causes that come from outside an instance that exists, apart from a migration.
void Reenact(const StoredChange& change, Stepper& stepper) {
  const Cause& cause = change.cause;
  if (cause.kind == Cause::Kind::kEvent) {
    const absl::string_view name =
        cause.symbol == kNone ? cause.name : change.definition->layout().events[cause.symbol];
    if (name == "statehive.undelivered" && cause.sender.empty())
      return stepper.ReportUndelivered(cause.data, change.detail);
    HearFrom(cause.sender, name, cause.data, stepper);
  } else if (cause.kind == Cause::Kind::kVariables) {
    stepper.SetVariables(VariablesGiven(change));
  } else if (cause.kind == Cause::Kind::kTags) {
    std::string blocked;
    stepper.ChangeTags(ItemOf(cause.input, 0).items(), ItemOf(cause.input, 1).items(),
                       WholeOf(ItemOf(cause.input, 2)), blocked);
  } else if (cause.kind == Cause::Kind::kTask) {
    ClaimOrComplete(change, stepper);
  } else if (cause.sender.empty()) {
    stepper.Apply(static_cast<Control>(cause.symbol), change.detail);
  } else {
    stepper.FollowParent(cause.sender,
                         change.deleted ? FamilyMessage::Kind::kDelete : FamilyMessage::Kind::kStop,
                         /*by_force=*/false);
  }
}

void ReenactTime(const StoredChange& change, const Clock& clock, Stepper& stepper) {
  const Value& input = change.cause.input;
  const RowView row = stepper.context().row();
  if (change.cause.kind == Cause::Kind::kTick)
    return stepper.Tick(input.is_number() ? input.number() : 1.0 / clock.tick_rate());
  if (row.armed(0).timer == kNone) return;
  if (!input.is_bool())
    return stepper.FireNextTimer(clock.manual() ? TickAt(change.time, clock) : std::nullopt);
  if (input.boolean() && row.armed(0).deadline < change.time) return stepper.HoldOverdueTimers();
  if (!change.definition->machine->parts().calendars.empty()) stepper.FollowWallClock();
}

StateMap StateMapOf(const Value& object) {
  StateMap map;
  for (const auto& [from, to] : object.members()) map[from.string()] = std::string(TextOf(to));
  return map;
}

void BeginWith(RowView stored, const Machine& machine, MutableRow row) {
  row.CopyFrom(stored);
  for (int slot = row.layout().transient_slot; slot < row.layout().variables.size(); ++slot)
    row.values()[slot] = machine.parts().defaults[slot];
}

bool ArrivedAt(const StoredChange& change, const StepContext& step) {
  const RowView stored = change.after().row;
  const RowView row = step.row();
  const Layout& layout = row.layout();
  bool is_same = row.status() == stored.status() &&
                 std::equal(row.words() + 1, row.words() + layout.values_word, stored.words() + 1);
  for (int slot = 1; slot < layout.transient_slot; ++slot)
    is_same = is_same && row.variable(slot) == stored.variable(slot);
  const auto is_alike = [](const Effect& a, const Effect& b) {
    return a.kind == b.kind && a.symbol == b.symbol;
  };
  return is_same && DifferOnlyInSequences(row, stored) &&
         std::ranges::equal(step.effects(), change.effects, is_alike) &&
         step.effect_values() == change.effect_values;
}

std::string WhyNotToRun(const StoredChange& change, const StoredChange* previous) {
  const Machine* machine = change.definition->machine.get();
  if (machine == nullptr || change.old_definition->machine == nullptr)
    return "the version that it ran on has been deleted, or compiled anew";
  if (HasCppNodes(*machine))
    return "its definition has C++ nodes, which are not run again since they may act on the world";
  if (change.cause.kind == Cause::Kind::kTick && change.cause.input.is_null())
    return "it merges up to a second of ticks, which are not recorded one by one";
  const bool follows = previous != nullptr &&
                       previous->definition->id == change.old_definition->id &&
                       previous->after().row.revision() + 1 == change.after().row.revision();
  return follows || change.cause.kind == Cause::Kind::kCreate
             ? ""
             : "the revision before it is no longer kept";
}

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
      absl::StrAppend(&deeds, ", sending ", TextOf(message.name), " to ", TextOf(message.to));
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

Value MigrationInput(const Value& variables, const StateMap& state_map) {
  if (variables.members().empty() && state_map.empty()) return {};
  Value map = Value::Object();
  for (const auto& [from, to] : state_map) map.Set(from, Value::String(to));
  return Value::Array({variables, map});
}

Value VariablesGiven(const StoredChange& change) {
  const RowView after = change.after().row;
  const Layout& layout = after.layout();
  Value given = change.cause.input.is_object() ? change.cause.input : Value::Object();
  for (int slot = 1; slot < layout.hidden_slot; ++slot) {
    const Value* noted = change.cause.input.Find(layout.variables[slot]);
    const bool takes_result = change.cause.input.is_object()
                                  ? noted != nullptr && noted->is_undefined()
                                  : after.variable(slot) != change.before().row.variable(slot);
    if (takes_result) given.Set(layout.variables[slot], after.variable(slot));
  }
  return given;
}

Outcome HearFrom(absl::string_view sender, absl::string_view event, const Value& data,
                 Stepper& stepper) {
  using enum FamilyMessage::Kind;
  static constexpr std::pair<absl::string_view, FamilyMessage::Kind> kNews[] = {
      {"statehive.child.done", kEnded},
      {"statehive.child.restarted", kRestarted},
      {"statehive.child.deleted", kDeleted},
      {"statehive.spawn.failed", kNotSpawned}};
  const auto* news =
      std::ranges::find(kNews, event, &std::pair<absl::string_view, FamilyMessage::Kind>::first);
  if (event == "statehive.undelivered" && sender == stepper.context().id()) {
    stepper.ReportUndelivered(data, "");
    return Outcome::kApplied;
  }
  if (news == std::end(kNews) || sender.empty()) return stepper.SendEvent(event, data, sender);
  const Value* note = GetRareField(stepper.context().row(), RareField::kChildren).Find(sender);
  stepper.HearOfChild(sender, event,
                      {news->second, note == nullptr ? 0 : WholeOf(*note) / 4, data});
  return Outcome::kApplied;
}

Explanation Explain(const StoredChange& change, const StoredChange* previous, const Clock& clock) {
  Explanation told{.doubt = WhyNotToRun(change, previous)};
  if (!told.doubt.empty()) return told;
  const Machine& machine = *change.definition->machine;
  const Cause& cause = change.cause;
  OwnedRow owned;
  const MutableRow row = owned.Reset(machine.layout());
  if (cause.kind != Cause::Kind::kCreate && cause.kind != Cause::Kind::kMigrate)
    BeginWith(previous->after().row, machine, row);

  Stepper stepper;
  stepper.set_explainer([&](absl::string_view line) {
    size_t size = std::min(line.size(), kMaxLineBytes);
    while (size < line.size() && (line[size] & 0xc0) == 0x80) --size;  // Whole characters.
    if (told.lines.size() <= kMaxLines)
      told.lines.push_back(told.lines.size() == kMaxLines
                               ? "…"
                               : absl::StrCat(line.substr(0, size), size < line.size() ? "…" : ""));
  });
  stepper.set_wall_offset(clock.ToWall(change.time) - change.time);
  stepper.trace() = change.trace;
  stepper.Begin(machine, row.words(), change.id, change.time);
  if (cause.kind == Cause::Kind::kCreate) {
    Create(change, stepper);
  } else if (cause.kind == Cause::Kind::kMigrate) {
    stepper.Migrate(previous->after().row,
                    Correspondence::Of(change.old_definition->machine->parts(), machine.parts(),
                                       StateMapOf(ItemOf(cause.input, 1))),
                    ItemOf(cause.input, 0));
  } else if (IsOfTime(cause)) {
    ReenactTime(change, clock, stepper);
  } else {
    Reenact(change, stepper);
  }
  if (!stepper.Conclude()) stepper.ConcludeAsFault();

  told.is_exact = ArrivedAt(change, stepper.context());
  const bool has_transients = machine.layout().transient_slot < machine.layout().variables.size();
  if (!told.is_exact) {
    told.doubt = absl::StrCat(
        "run again, the step ends otherwise, so the reasons are not to be trusted: ",
        has_transients
            ? "its transient variables are not recorded, and were taken at their defaults"
            : "it may have met a limit of the server, or have been recorded by release 0.1.0");
  }
  return told;
}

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
        if (change != nullptr) return Reenact(*change, stepper);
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
