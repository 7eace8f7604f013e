#include "engine/verify/performer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/row/rare_fields.h"
#include "engine/verify/model/domain.h"

namespace statehive::verify {
namespace {

constexpr size_t kMaxChoicesInAMove = 100;
constexpr int kMaxTimersInARow = 1000;  // As in a Partition.
constexpr absl::string_view kTooManyChoices =
    "a step makes too many random choices to try them all";

}  // namespace

Performer::Performer(const Model& model, Findings& findings, std::function<void()> between_steps)
    : model_(model), findings_(findings), between_steps_(std::move(between_steps)) {
  findings.reached.resize(model.rules.size());
  for (const Role& role : model.roles)
    findings.entered.emplace_back(role.machine->layout().states.size());
  stepper_.set_explainer(nullptr, &findings.trail);
  stepper_.set_probe(this);
}

bool Performer::NextChoices() {
  while (!choices_.empty() && ++choices_.back().taken == choices_.back().count) choices_.pop_back();
  if (choices_.empty()) return false;
  if (++runs_ < kMaxValuesTried) return true;
  findings_.gaps.emplace(kTooManyChoices);
  return false;
}

int Performer::Choose(int count, int otherwise) {
  if (count == 1) return 0;
  if (next_choice_ == kMaxChoicesInAMove) {
    findings_.gaps.emplace(kTooManyChoices);
    return otherwise;
  }
  if (next_choice_ == choices_.size()) choices_.push_back({0, count});
  return choices_[next_choice_++].taken;
}

double Performer::Fraction(double drawn) {
  const CodeFacts& facts = role_->facts;
  if (facts.raw_random) {
    findings_.gaps.insert(absl::StrCat(
        Quote(role_->name),
        " uses random(); only forms such as `random() < 0.3` and `Math.floor(random() * 6)` are "
        "tried in full"));
  }
  const int count = static_cast<int>(facts.fractions.size());
  const double fraction = facts.fractions[Choose(count, static_cast<int>(drawn * count))];
  return result_.chances.emplace_back(Chance{fraction}).value;
}

int Performer::Pick(int count, int drawn) {
  const int picked = Choose(count, drawn);
  result_.chances.push_back({static_cast<double>(picked)});
  return picked;
}

// A delay of 0 is a case of its own, since that timer may fire within the same move.
Micros Performer::Delay(Micros least, Micros most, Micros /*drawn*/) {
  if (most == 0 || (least == 0 && Choose(2, 1) == 0)) {
    result_.chances.emplace_back();
    return 0;
  }
  result_.chances.push_back({.is_delay = true, .least = std::max<Micros>(least, 1), .most = most});
  const size_t number = next_delay_++;
  return delays_.empty() ? kFirstRandomRank - kStepTime + static_cast<Micros>(number)
                         : delays_[number];
}

const Role::Event* Performer::FindEvent(absl::string_view name) const {
  const auto found = std::ranges::find(role_->events, name, &Role::Event::name);
  return found == role_->events.end() ? nullptr : &*found;
}

void Performer::NoteEventData(absl::string_view name) {
  using enum Move::Kind;
  const Event& event = stepper_.context().event();
  // A state tree keeps a client's event for a delayed transition, so a timer may read one too.
  const bool is_from_client =
      move_->kind == kSend ? name == move_->name
                           : move_->kind == kFire && event.sender.empty() &&
                                 stepper_.cause().symbol != role_->machine->parts().postbox_timer;
  event_read_ = is_from_client ? FindEvent(name) : nullptr;
  if (event_read_ != nullptr && !event_read_->gap.empty()) findings_.gaps.insert(event_read_->gap);
  if (!role_->facts.whole_data && role_->facts.fields.empty()) return;
  if (move_->kind == kComplete || move_->kind == kFail) {
    if (FindEvent(name) == nullptr) Note(Reading::kTaskOutput, "");
  } else if (absl::StartsWith(name, kCalendarEventPrefix)) {
    findings_.gaps.insert(Quote(role_->name) + " reads the time of an `at`");
  }
}

void Performer::NoteMissingField(absl::string_view path) {
  if (event_read_ == nullptr || event_read_->type == nullptr ||
      !absl::ConsumePrefix(&path, "event.data.") || absl::StrContains(path, '[') ||
      !role_->facts.ReadsField(std::string(path.substr(0, path.find('.'))))) {
    return;
  }
  const ValueType* type = event_read_->type;
  for (const absl::string_view member : absl::StrSplit(path, '.')) {
    if ((type->kinds & ValueType::kObject) == 0 || type->closed || !type->choices.empty()) return;
    type = type->FindMember(member);
    if (type != nullptr) continue;
    findings_.gaps.insert(absl::StrCat("the field ", Quote(path), " of the event ",
                                       Quote(event_read_->name),
                                       " is read; declare it under `events`"));
    return;
  }
}

void Performer::Note(Reading reading, absl::string_view name) {
  std::set<std::string>& gaps = findings_.gaps;
  switch (reading) {
    case Reading::kClock:
      if (role_->facts.clock || !name.empty()) {
        gaps.insert(absl::StrCat(Quote(role_->name), " reads the clock, through ",
                                 name.empty()
                                     ? "now(); use a timer, or store it only in a variable "
                                       "under `ignore`"
                                     : "a delay that is a date"));
      }
      break;
    case Reading::kEventName:
      if (const Role::Event* event = FindEvent(name); event != nullptr && !event->pattern.empty())
        gaps.insert(absl::StrCat("the name of an event is read, and ", Quote(event->pattern),
                                 " takes endlessly many"));
      break;
    case Reading::kEventData:
      return NoteEventData(name);
    case Reading::kMissing:
      return NoteMissingField(name);
    case Reading::kTaskOutput:
      if ((move_->kind == Move::Kind::kComplete || move_->kind == Move::Kind::kFail) &&
          move_->number != kNone) {
        const Role::Task& task = role_->tasks[move_->number];
        if (!task.gap.empty() && (move_->kind == Move::Kind::kFail || !task.has_typed_output))
          gaps.insert(task.gap);
      }
      break;
  }
}

template <typename Operation>
void Performer::Step(Operation operation) {
  if (result_.changed) between_steps_();
  role_ = &model_.roles[instance().role];
  stepper_.Begin(*role_->machine, instance().row.row().words(), *id_, kStepTime);
  operation();
  AfterStep();
}

void Performer::AfterStep() {
  const StepContext& context = stepper_.context();
  const MutableRow row = context.row();
  if (!stepper_.Conclude()) {
    result_.failure = std::string(stepper_.error().message());
    return;
  }
  if (stepper_.impact() == Impact::kNothing) return;
  if (row.status() == RunStatus::kFaulted)
    result_.failure = absl::StrCat("it faults: ", context.detail());
  result_.changed = true;
  result_.has_effects |= !context.effects().empty() || !context.messages().empty();
  std::vector<uint8_t>& entered = findings_.entered[instance().role];
  for (const Effect& effect : context.effects()) {
    if (effect.kind == Effect::Kind::kEnter) entered[effect.symbol] = 1;
  }
  for (const Message& message : context.messages()) snapshot_->letters.push_back({*id_, message});
  row.set_revision(row.revision() + 1);
  const MachineParts& parts = role_->machine->parts();
  instance().is_awake =
      row.status() == RunStatus::kRunning &&
      (parts.ticks || (parts.systems != nullptr && parts.systems->WantTicks(row)));
  result_.woke = instance().is_awake;
  if (stepper_.deleted())
    snapshot_->instances.erase(snapshot_->instances.begin() + std::exchange(position_, kNone));
}

const Performer::Result& Performer::Perform(const std::string& id, int position, const Move& move,
                                            absl::Span<const Micros> delays, Snapshot& snapshot) {
  snapshot_ = &snapshot;
  id_ = &id;
  move_ = &move;
  position_ = position;
  delays_ = delays;
  next_choice_ = next_delay_ = 0;
  event_read_ = nullptr;
  result_.failure.clear();
  result_.chances.clear();
  result_.outcome = Outcome::kApplied;
  result_.changed = result_.has_effects = result_.woke = false;
  if (move.kind == Move::Kind::kDeliver) {
    Deliver(move.name);
  } else if ((position == kNone) == (move.kind == Move::Kind::kCreate)) {
    Dispatch(move);
  } else {
    result_.failure = absl::StrCat(
        position == kNone ? "no instance " : "there is already an instance ", Quote(id));
  }
  return result_;
}

void Performer::Dispatch(const Move& move) {
  switch (move.kind) {
    case Move::Kind::kCreate:
      AddInstance(model_.FindRole(move.name));
      return Step([&] { stepper_.Create(move.data, std::nullopt, /*floor=*/0); });
    case Move::Kind::kSend:
      return Step([&] { result_.outcome = stepper_.SendEvent(move.name, move.data); });
    case Move::Kind::kSet:
      return Step([&] { stepper_.SetVariables(move.data); });
    case Move::Kind::kTag:
      return Step([&] {
        std::string blocked;
        result_.outcome = stepper_.ChangeTags(move.data.items()[0].items(),
                                              move.data.items()[1].items(), move.duration, blocked);
      });
    case Move::Kind::kClaim:
    case Move::Kind::kComplete:
    case Move::Kind::kFail:
      return ActOnTask(move);
    case Move::Kind::kControl: {
      std::vector<Letter> mailbox = std::exchange(instance().mailbox, {});
      Step([&] { stepper_.Apply(static_cast<Control>(move.number), ""); });
      return EmptyMailbox(std::move(mailbox));
    }
    case Move::Kind::kFire:
      return FireDueTimers();
    case Move::Kind::kCalendar:
      return FireCalendar(model_.roles[instance().role].machine->parts().calendars[move.number]);
    case Move::Kind::kTick:
      return Tick();
    case Move::Kind::kDeliver:
    case Move::Kind::kWait:
      break;
  }
}

void Performer::AddInstance(int role) {
  std::vector<Instance>& instances = snapshot_->instances;
  const auto place = std::ranges::lower_bound(instances, *id_, {}, &Instance::id);
  position_ = static_cast<int>(place - instances.begin());
  instances.insert(place, Instance{*id_, role})->row.For(model_.roles[role].machine->layout());
}

void Performer::ActOnTask(const Move& move) {
  const MutableRow row = instance().row.row();
  // A step of the setup has only a name.
  const std::vector<PendingTask> tasks = PendingTasks(row);
  const auto task = std::ranges::find_if(tasks, [&](const PendingTask& pending) {
    return move.number == kNone ? row.layout().tasks[pending.task].public_name == move.name
                                : pending.task == move.number;
  });
  if (task == tasks.end()) {
    result_.failure = absl::StrCat("no task ", Quote(move.name), " is pending");
    return;
  }
  Step([&] {
    if (move.kind != Move::Kind::kClaim) {
      return stepper_.CompleteTask(task->id, move.kind == Move::Kind::kFail, move.data,
                                   move.no_retry);
    }
    stepper_.ClaimTask(task->id, "scenario", kMaxDuration);
    row.Cancel(role_->machine->parts().tasks[task->task]->lease_timer);
  });
}

void Performer::Tick() {
  Step([&] { stepper_.Tick(1.0 / model_.problem.tick_rate); });
  if (!can_go_on()) return;
  if (stepper_.context().is_volatile() && role_->facts.dt) {
    findings_.gaps.insert(absl::StrCat(
        Quote(role_->name),
        " reads dt in a tick; use a timer, or add it only to a variable under `ignore`"));
  }
  if (!result_.changed) instance().is_awake = stepper_.context().is_volatile();
}

void Performer::FireCalendar(const Calendar& calendar) {
  const MutableRow row = instance().row.row();
  *row.word_slot(calendar.due_slot) = kStepTime;
  row.Arm(calendar.timer, kStepTime - 1);  // Ahead of the timers that are due.
  Step([&] { stepper_.FireNextTimer(std::nullopt); });
}

void Performer::FireDueTimers() {
  for (int count = 0; can_go_on(); ++count) {
    const RowView row = instance().row.view();
    if (row.next_deadline() > kStepTime) return;
    if (count > kMaxTimersInARow + row.layout().timer_capacity) {
      result_.failure = absl::StrCat("timers with no delay fire for ever; they loop through ",
                                     Quote(row.layout().TimerKey(row.armed(0).timer)));
      return;
    }
    // A calendar may go off at this very moment, between any two timers.
    const std::vector<Calendar>& calendars =
        model_.roles[instance().role].machine->parts().calendars;
    const auto calendar = std::ranges::find_if(calendars, [&](const Calendar& next) {
      return row.armed(0).timer != kNone &&
             *instance().row.row().word_slot(next.due_slot) == kSomeday && Choose(2, 0) == 1;
    });
    if (calendar != calendars.end()) {
      FireCalendar(*calendar);
    } else {
      Step([&] { stepper_.FireNextTimer(std::nullopt); });
    }
  }
}

// This and what follows go by engine/world/inbox.cc and nursery.cc.
void Performer::Deliver(const std::string& sender) {
  const auto oldest = std::ranges::find_if(snapshot_->letters, [&](const Letter& letter) {
    return letter.sender == sender && letter.message.to.string() == *id_;
  });
  Letter letter = std::move(*oldest);
  snapshot_->letters.erase(oldest);
  letter.moment = kNone;
  const std::optional<FamilyMessage> family = FamilyMessage::Of(letter.message);
  if (family.has_value() && !family->is_for_parent()) {
    std::vector<Letter> mailbox;
    if (position_ != kNone) mailbox.swap(instance().mailbox);
    Obey(letter, *family);
    EmptyMailbox(std::move(mailbox));
  } else if (is_frozen()) {
    instance().mailbox.push_back(std::move(letter));
  } else {
    Hand(letter);
  }
  result_.changed = true;
}

void Performer::EmptyMailbox(std::vector<Letter> mailbox) {
  if (is_frozen()) return mailbox.swap(instance().mailbox);
  for (const Letter& letter : mailbox) {
    FireDueTimers();
    if (result_.failure.empty()) Hand(letter);
  }
}

void Performer::Hand(const Letter& letter) {
  const absl::string_view name = letter.message.name.string();
  Value data = letter.message.data;
  if (position_ == kNone) {
    if (!letter.is_return && !data.is_array()) Return(letter, "not-found");
    return;
  }
  if (const std::optional<FamilyMessage> news = FamilyMessage::Of(letter.message))
    return Step([&] { stepper_.HearOfChild(letter.sender, name, *news); });
  if (letter.is_return) return Step([&] { stepper_.ReportUndelivered(data, ""); });
  if (IsFinished(instance().row.view().status())) return Return(letter, "finished");
  const Types* types = model_.roles[instance().role].machine->parts().types.get();
  if (int64_t work = 0; types != nullptr && !types->FitEvent(name, data, work).ok())
    return Return(letter, "invalid");
  Step([&] { stepper_.SendEvent(name, letter.message.data, letter.sender); });
}

void Performer::Return(const Letter& letter, absl::string_view reason) {
  Value data = Value::Object();
  data.Set("to", letter.message.to);
  data.Set("event", letter.message.name);
  data.Set("reason", Value::String(reason));
  snapshot_->letters.push_back(
      {*id_,
       {Value::String(letter.sender), Value::String("statehive.undelivered"), std::move(data)},
       /*is_return=*/true});
}

void Performer::Obey(const Letter& letter, const FamilyMessage& order) {
  const Message& message = letter.message;
  if (order.kind != FamilyMessage::Kind::kSpawn) {
    if (position_ != kNone && IsChildOf(instance().row.view(), letter.sender, order.token))
      Step([&] { stepper_.FollowParent(letter.sender, order.kind, /*by_force=*/false); });
  } else if (position_ != kNone) {
    snapshot_->letters.push_back(
        {*id_, SpawnFailure(Value::String(letter.sender), order.token, message.name, message.to,
                            "exists", "there is already an instance " + Quote(*id_))});
  } else if (const int role = model_.FindRole(message.name.string()); role != kNone) {
    AddInstance(role);
    Step([&] { stepper_.CreateChild(letter.sender, order, /*floor=*/0); });
  } else {
    findings_.gaps.insert(
        absl::StrCat("the definition ", Quote(message.name.string()),
                     " is spawned; verify a scenario file that lists it under `definition`"));
  }
}

}  // namespace statehive::verify
