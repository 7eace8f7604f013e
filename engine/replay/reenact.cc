#include "engine/replay/reenact.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "engine/row/rare_fields.h"
#include "engine/step/family.h"

namespace statehive {
namespace {

const Value& ItemOf(const Value& list, size_t index) {
  static const Value kMissing;
  return index < list.items().size() ? list.items()[index] : kMissing;
}
int64_t WholeOf(const Value& value) {
  return value.is_number() ? static_cast<int64_t>(value.number()) : 0;
}
absl::string_view TextOf(const Value& value) { return value.is_string() ? value.string() : ""; }

void ReenactCreation(const StoredChange& change, Stepper& stepper) {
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
void ReenactCommand(const StoredChange& change, Stepper& stepper) {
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

}  // namespace

bool HasCppNodes(const Machine& machine) {
  const auto in_child = [](const auto& child) { return HasCppNodes(*child.second); };
  return machine.parts().has_cpp_nodes ||
         std::ranges::any_of(machine.parts().packed_children, in_child);
}

std::optional<double> TickAt(Micros time, const Clock& clock) {
  if (clock.TimeOfTick(clock.FirstTickFrom(time)) != time) return std::nullopt;
  return 1.0 / clock.tick_rate();
}

void BeginWith(RowView stored, const Machine& machine, MutableRow row) {
  row.CopyFrom(stored);
  for (int slot = row.layout().transient_slot; slot < row.layout().variables.size(); ++slot)
    row.values()[slot] = machine.parts().defaults[slot];
}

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

void Reenact(const StoredChange& change, const StoredChange* previous, const Clock& clock,
             Stepper& stepper) {
  const Cause& cause = change.cause;
  if (cause.kind == Cause::Kind::kCreate) {
    ReenactCreation(change, stepper);
  } else if (cause.kind == Cause::Kind::kMigrate) {
    stepper.Migrate(
        previous->after().row,
        Correspondence::Of(change.old_definition->machine->parts(),
                           change.definition->machine->parts(), StateMapOf(ItemOf(cause.input, 1))),
        ItemOf(cause.input, 0));
  } else if (IsOfTime(cause)) {
    ReenactTime(change, clock, stepper);
  } else {
    ReenactCommand(change, stepper);
  }
}

}  // namespace statehive
