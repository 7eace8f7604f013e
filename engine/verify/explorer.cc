#include "engine/verify/explorer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/row/rare_fields.h"
#include "engine/verify/model/domain.h"

namespace statehive::verify {
namespace {

template <typename Visit>
void ForEachEventToTry(const Role& role, RowView row, Visit visit) {
  for (size_t word = 0; word < role.event_words; ++word) {
    uint64_t bits = role.events_of_states[word];  // The root's, even if it is not active.
    row.ForEachActive(
        [&](int state) { bits |= role.events_of_states[state * role.event_words + word]; });
    for (; bits != 0; bits &= bits - 1) visit(role.events[64 * word + std::countr_zero(bits)]);
  }
}

// The server refuses the others, for a reason that has nothing to do with the definition.
bool IsAllowed(const Move& move, RunStatus status) {
  if (move.kind != Move::Kind::kControl) return status == RunStatus::kRunning;
  switch (static_cast<Control>(move.number)) {
    case Control::kPause:
      return status == RunStatus::kRunning;
    case Control::kResume:
      return status == RunStatus::kPaused;
    default:
      return true;
  }
}

}  // namespace

const Zone* Explorer::BeforeTimers(const Snapshot& from, int position) {
  if (position == kNone) return &from.zone;
  const Instance& instance = from.instances[position];
  if (instance.deadlines.empty() || instance.pause_moment != kNone) return &from.zone;
  narrowed_ = from.zone;
  return narrowed_.Limit(Zone::kNow, instance.deadlines.front(), -1) ? &narrowed_ : nullptr;
}

void Explorer::Expand(const Snapshot& from, EdgeVisitor visit) {
  ExpandDeliveries(from, visit);
  // As in a scenario, each step of the setup waits for the messages of the one before.
  if (from.setup_left > 0 && from.letters.empty()) ExpandSetup(from, visit);
  const bool clients_act =
      from.setup_left == 0 && std::ssize(from.letters) < model_.in_flight.value_or(INT32_MAX);
  for (int position = 0; position < std::ssize(from.instances); ++position) {
    ExpandTime(from, position, visit);
    if (const Zone* when = clients_act ? BeforeTimers(from, position) : nullptr)
      ExpandCommands(from, *when, position, visit);
  }
}

void Explorer::ExpandSetup(const Snapshot& from, EdgeVisitor visit) {
  const SetupStep& step = *(model_.problem.setup.end() - from.setup_left);
  const int position = from.Find(step.id);
  const Zone* when = BeforeTimers(from, position);
  if (when == nullptr) return;
  if (step.move.kind != Move::Kind::kCreate)
    return mover_.Try(from, *when, step.id, position, step.move, visit);
  const Role& role = model_.roles[model_.FindRole(step.move.name)];
  const MachineParts& parts = role.machine->parts();
  std::vector<Role::Input> unset = role.inputs;
  std::erase_if(unset, [&](const Role::Input& input) {
    return !parts.defaults[input.slot].is_undefined() ||
           step.move.data.Find(parts.layout.variables[input.slot]) != nullptr;
  });
  for (const Role::Input& input : unset) {
    if (!input.gap.empty()) findings_.gaps.insert(input.gap);
  }
  ForEachSetting(role, unset, step.move.data, [&](Value variables) {
    mover_.Try(from, *when, step.id, position,
               {Move::Kind::kCreate, step.move.name, std::move(variables)}, visit);
  });
}

void Explorer::ExpandDeliveries(const Snapshot& from, EdgeVisitor visit) {
  const Letter* before = nullptr;
  for (const Letter& letter : from.letters) {
    const Letter* previous = std::exchange(before, &letter);
    if (previous != nullptr && previous->sender == letter.sender &&
        previous->message.to == letter.message.to) {
      continue;
    }
    const std::string receiver(letter.message.to.string());
    const int position = from.Find(receiver);
    if (const Zone* when = BeforeTimers(from, position)) {
      mover_.Try(from, *when, receiver, position,
                 {Move::Kind::kDeliver, letter.sender, letter.message.name}, visit);
    }
  }
}

void Explorer::ExpandTime(const Snapshot& from, int position, EdgeVisitor visit) {
  static const Move kFire{Move::Kind::kFire};
  static const Move kTick{Move::Kind::kTick};
  const Instance& instance = from.instances[position];
  const RowView row = instance.row.view();
  if (IsFrozen(row.status())) return;
  if (!instance.deadlines.empty()) {
    narrowed_ = from.zone;
    if (narrowed_.Equate(Zone::kNow, instance.deadlines.front()))
      mover_.Try(from, narrowed_, instance.id, position, kFire, visit);
  }
  const std::vector<Calendar>& calendars = model_.roles[instance.role].machine->parts().calendars;
  if (from.setup_left > 0 || (!instance.is_awake && calendars.empty())) return;
  const Zone* when = BeforeTimers(from, position);
  if (when == nullptr) return;
  if (instance.is_awake) mover_.Try(from, *when, instance.id, position, kTick, visit);
  for (int number = 0; number < std::ssize(calendars); ++number) {
    if (row.FindArmed(calendars[number].timer) == kNone) continue;
    mover_.Try(from, *when, instance.id, position,
               {Move::Kind::kCalendar, row.layout().TimerKey(calendars[number].timer), {}, number},
               visit);
  }
}

void Explorer::ExpandCommands(const Snapshot& from, const Zone& when, int position,
                              EdgeVisitor visit) {
  const Instance& instance = from.instances[position];
  const Role& role = model_.roles[instance.role];
  const RowView row = instance.row.view();
  const auto attempt = [&](const Move& move) {
    if (move.assumptions.empty() || !judge_.RulesOut(move.assumptions, instance.id, from, &move))
      mover_.Try(from, when, instance.id, position, move, visit);
  };
  if (row.status() == RunStatus::kRunning) {
    ForEachEventToTry(role, row,
                      [&](const auto& event) { std::ranges::for_each(event.moves, attempt); });
    for (const PendingTask& task : PendingTasks(row)) {
      for (const Move& move : role.tasks[task.task].moves) {
        if (move.kind != Move::Kind::kClaim || task.claimed_by.is_undefined()) attempt(move);
      }
    }
  }
  if (!role.inputs.empty() && !IsFinished(row.status()))
    ExpandSettings(from, when, position, visit);
  for (const Move& move : role.others) {
    if (IsAllowed(move, row.status())) attempt(move);
  }
}

void Explorer::ForEachSetting(const Role& role, const std::vector<Role::Input>& inputs,
                              const Value& given, absl::FunctionRef<void(Value)> visit) {
  std::vector<size_t> sizes(inputs.size());
  for (size_t at = 0; at < inputs.size(); ++at) sizes[at] = inputs[at].values.size();
  while (AreTooManyCombinations(sizes)) {
    findings_.gaps.insert(absl::StrCat("the inputs of ", Quote(role.name), " have more than ",
                                       kMaxValuesTried, " combinations of values"));
    *std::ranges::max_element(sizes) /= 2;
  }
  ForEachCombination(sizes, [&](absl::Span<const size_t> picks) {
    Value variables = given;
    for (size_t at = 0; at < inputs.size(); ++at) {
      const Value& value = inputs[at].values[picks[at]];
      if (value.is_undefined()) continue;
      if (!variables.is_object()) variables = Value::Object();
      variables.Set(role.machine->layout().variables[inputs[at].slot], value);
    }
    visit(std::move(variables));
  });
}

// One command can set several variables, and the machine then never sees the states in between.
void Explorer::ExpandSettings(const Snapshot& from, const Zone& when, int position,
                              EdgeVisitor visit) {
  const Instance& instance = from.instances[position];
  const Role& role = model_.roles[instance.role];
  const bool sees_every_write = role.machine->parts().watches != nullptr;
  std::vector<Role::Input> changes;
  for (const Role::Input& input : role.inputs) {
    if (!input.changes || judge_.RulesOut(input.assumptions, instance.id, from, nullptr)) continue;
    std::vector<Value>& values = changes.emplace_back(Role::Input{input.slot, {Value()}}).values;
    std::ranges::copy_if(input.values, std::back_inserter(values), [&](const Value& value) {
      return sees_every_write || value != instance.row.view().variable(input.slot);
    });
  }
  ForEachSetting(role, changes, Value(), [&](Value variables) {
    if (variables.is_undefined()) return;
    mover_.Try(from, when, instance.id, position, {Move::Kind::kSet, "", std::move(variables)},
               visit);
  });
}

bool Explorer::IsProgress(const Edge& edge) {
  if (edge.to == nullptr || !edge.result.failure.empty()) return true;
  switch (edge.move.kind) {
    case Move::Kind::kSet:
    case Move::Kind::kTag:
      return edge.result.has_effects;
    case Move::Kind::kControl:
      return edge.move.number == static_cast<int>(Control::kResume);
    default:
      return edge.result.changed;
  }
}

bool Explorer::IsDeadEnd(const Snapshot& snapshot) {
  const auto is_running = [](const Instance& instance) {
    return instance.row.view().status() == RunStatus::kRunning;
  };
  if (snapshot.setup_left > 0 || std::ranges::none_of(snapshot.instances, is_running)) return false;
  absl::flat_hash_set<std::string> seen;
  std::vector<Snapshot> unexplored{snapshot};
  BitWriter key;
  bool has_progress = false;
  while (!unexplored.empty() && !has_progress) {
    const Snapshot next = std::move(unexplored.back());
    unexplored.pop_back();
    Expand(next, [&](const Edge& edge) {
      has_progress |= IsProgress(edge);
      if (has_progress || edge.move.kind == Move::Kind::kControl) return;
      WriteSnapshot(model_, *edge.to, key);
      if (seen.emplace(key.bytes()).second) unexplored.push_back(*edge.to);
    });
  }
  return !has_progress;
}

}  // namespace statehive::verify
