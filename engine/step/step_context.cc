#include "engine/step/step_context.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/row/limits.h"
#include "engine/step/calendar.h"
#include "engine/step/event_data.h"
#include "engine/step/family.h"
#include "engine/step/machine.h"
#include "engine/step/postbox.h"

namespace statehive {
namespace {

// The step budget that it costs to queue an event, a message or an action.
constexpr int64_t kQueueCost = 20;
// Bounds the size of a change: with the longest names, this many add a quarter of kMaxChangeBytes.
constexpr size_t kMaxResultsNoted = 250;

bool HasPosted(RowView row) {
  return row.variable(Layout::kRareFieldsSlot).on_heap() && CountPosted(row) > 0;
}

}  // namespace

void StepContext::Rollback() {
  const Layout& layout = row_.layout();
  for (int slot = 0; slot < layout.variables.size(); ++slot) {
    if (variables_[slot].bits() != bits_before_[slot]) {
      variables_[slot] = Value::FromBits(bits_before_[slot]);
    }
  }
  std::copy_n(before_.data(), layout.values_word, row_.words());
  if (has_reached_) trail_->ShrinkTo(trail_size_before_);
  ForgetEffects();
}

void StepContext::AddToTrail(const void* key) {
  if (!has_reached_) trail_size_before_ = trail_->size();
  has_reached_ = true;
  trail_->Add(key);
}

Value StepContext::TakeRare(RareField field) {
  Value taken = GetRareField(row_, field);
  // A placeholder, since unsetting the last field would shrink the array, only to grow it again.
  if (!taken.is_undefined()) SetRare(field, Value::Null());
  return taken;
}

void StepContext::Finish(RunStatus status, absl::string_view reason, Value output) {
  output_ = std::move(output);
  SetRare(RareField::kRetries, Value());
  SetRare(RareField::kPostbox, Value());
  row_.set_status(status);
  row_.CancelAllTimers();
  SetPendingTasks(mutable_rare_fields(), {});
  SetRare(RareField::kReason, reason.empty() ? Value() : Value::String(reason));
  SetRare(RareField::kFrozenAt, Value());
  if (!reason.empty()) set_detail(reason);
}

void StepContext::StartTask(int task, Value input, int attempt, int64_t first_id,
                            const Value& trace) {
  const int64_t id = GetRareInteger(row_, RareField::kLastTaskId) + 1;
  // Charge now for the search of the pending tasks that withdrawing this task will need.
  if (!Spend(1 + std::ssize(GetRareField(row_, RareField::kTasks).items()) / 32)) return;
  SetRare(RareField::kLastTaskId, Value::Number(static_cast<double>(id)));
  AddPendingTask(mutable_rare_fields(),
                 {id, task, std::move(input), Value(), attempt, first_id == 0 ? id : first_id,
                  first_id == 0 ? trace_ : trace});
}

void StepContext::NoteResult(int task, bool failed) {
  if (notes_.size() >= kMaxResultsNoted) return;
  notes_.push_back({failed ? Note::Kind::kTaskFailed : Note::Kind::kTaskSucceeded, task,
                    PendingTaskId(row_, task)});
}

void StepContext::WithdrawTask(int task) {
  for (int position = PendingPosition(row_, task); position != kNone;
       position = PendingPosition(row_, task)) {
    RemovePendingTask(mutable_rare_fields(), position);
  }
}

const TagRule& StepContext::RuleOf(int tag) const {
  static const TagRule kPlainRule;
  return tag_rules_ != nullptr ? tag_rules_[tag] : kPlainRule;
}

void StepContext::PostEndOfTag(int tag, Micros duration) {
  if (parts_->postbox_timer == kNone) {
    if (duration == 0) return;
    return Fail(absl::InvalidArgumentError(
        absl::StrCat("the tag ", Quote(layout().tags[tag]),
                     " takes no duration; first name it under tagRules")));
  }
  const Value id = PostedIdOfTag(layout().tags[tag]);
  CancelPosted(*this, id);
  if (duration > 0) Post(*this, {now_ + duration, id});
}

int StepContext::TryAddTag(int tag, Micros duration) {
  const TagRule& rule = RuleOf(tag);
  for (const int blocker : rule.blocked_by) {
    if (row_.HasTag(blocker)) return blocker;
  }
  row_.set_added_stacks(tag, std::min(row_.added_stacks(tag) + 1, rule.max_stacks));
  if ((rule.timer != kNone || duration > 0) && !IsFinished(row_.status())) {
    const auto is_this = [&](const Note& note) {
      return note.kind == Note::Kind::kTagRenewed && note.symbol == tag;
    };
    if (before().added_stacks(tag) > 0 && std::ranges::none_of(notes_, is_this)) {
      notes_.push_back({Note::Kind::kTagRenewed, tag});
    }
    if (rule.timer != kNone) row_.Arm(rule.timer, now_ + (duration > 0 ? duration : rule.duration));
  }
  if (rule.timer == kNone && (duration > 0 || HasPosted(row_))) PostEndOfTag(tag, duration);
  for (const int other : rule.removes) RemoveTag(other);
  return kNone;
}

inline void StepContext::ChangeTag(int tag, bool add, Micros duration) {
  if ((add || buffering_tags_) && !Spend(1)) return;
  if (buffering_tags_) {
    buffered_tags_.push_back({tag, add, duration});
  } else if (add) {
    TryAddTag(tag, duration);
  } else {
    row_.set_added_stacks(tag, 0);
    if (const int timer = RuleOf(tag).timer; timer != kNone) row_.Cancel(timer);
    if (HasPosted(row_)) PostEndOfTag(tag, 0);
  }
}

void StepContext::AddTag(int tag) { ChangeTag(tag, /*add=*/true, 0); }

void StepContext::AddTagFor(int tag, const Value& duration) {
  const absl::StatusOr<Micros> time = ToDelay(duration, *this);
  if (time.ok()) return ChangeTag(tag, /*add=*/true, std::max(*time, kMillisecond));
  Fail(absl::FailedPreconditionError(absl::StrCat(
      "the duration of the tag ", Quote(layout().tags[tag]), ": ", time.status().message())));
}

void StepContext::RemoveTag(int tag) { ChangeTag(tag, /*add=*/false, 0); }

void StepContext::ApplyBufferedTagChanges() {
  buffering_tags_ = false;
  for (const auto& [tag, add, duration] : buffered_tags_) ChangeTag(tag, add, duration);
  buffered_tags_.clear();
}

absl::StatusOr<int> StepContext::FindTag(absl::string_view name) const {
  return FindTagByName(layout(), name);
}

void StepContext::TakeRaised() {
  const Raised& next = raised_[next_raised_++];
  event_ = {next.symbol, next.name.is_string() ? next.name.string() : layout().events[next.symbol],
            next.data};
}

Value StepContext::EventName() {
  TellProbe(Probe::Reading::kEventName, event_.name);
  return Value::String(event_.name);
}

// An event without data has an empty object, so that `event.data.x` is merely undefined.
Value StepContext::EventData() {
  TellProbe(Probe::Reading::kEventData, event_.name);
  return event_.data.is_undefined() ? Value::Object() : UnwrapEventData(event_.data);
}

Value StepContext::EventSender() {
  return event_.sender.empty() ? Value() : Value::String(event_.sender);
}

double StepContext::DtSeconds() {
  MarkVolatile();
  return dt_seconds_;
}

double StepContext::NowMilliseconds() {
  TellProbe(Probe::Reading::kClock);
  MarkVolatile();
  return static_cast<double>(now_ + wall_offset_) / kMillisecond;
}

// SplitMix64, whose whole state is one word. Its sequence is part of the stored format.
double StepContext::NextRandom() {
  uint64_t bits = *row_.word_slot(parts_->random_slot) += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

double StepContext::Random() {
  const double drawn = NextRandom();
  return probe() == nullptr ? drawn : probe()->Fraction(drawn);
}

int StepContext::PickOneOf(int count) {
  const int drawn = static_cast<int>(NextRandom() * count);
  return probe() == nullptr ? drawn : probe()->Pick(count, drawn);
}

Micros StepContext::RandomDelay(absl::FunctionRef<Micros(double)> delay_of) {
  const Micros drawn = delay_of(NextRandom());
  return probe() == nullptr ? drawn : probe()->Delay(delay_of(0), delay_of(1 - 0x1p-53), drawn);
}

void StepContext::Raise(Value name, Value data) {
  if (!Spend(kQueueCost)) return;
  if (parts_->types != nullptr) [[unlikely]] {
    data = FitEventData(name.string(), std::move(data), absl::StatusCode::kFailedPrecondition);
  }
  const int symbol = layout().events.Find(name.string());
  raised_.push_back({symbol, std::move(name), std::move(data)});
}

void StepContext::Send(Value id, Value name, Value data) {
  if (id.string().size() > kMaxIdBytes || name.string().size() > kMaxNameBytes) {
    Fail(absl::FailedPreconditionError(absl::StrCat("send() takes an id of at most ", kMaxIdBytes,
                                                    " bytes and a name of at most ",
                                                    kMaxNameBytes)));
  } else if (Spend(kQueueCost)) {
    messages_.push_back({std::move(id), std::move(name), std::move(data)});
  }
}

void StepContext::Emit(Value name, Value data) {
  if (!Spend(kQueueCost)) return;
  effects_.push_back({Effect::Kind::kActionWithValues});
  effect_values_.push_back(std::move(name));
  effect_values_.push_back(std::move(data));
}

void StepContext::RaiseLater(Value name, Value data, const Value& delay, const Value& id) {
  const absl::StatusOr<Micros> time = ToDelay(delay, *this);
  const auto refuse = [&](absl::string_view why) {
    Fail(absl::FailedPreconditionError(
        absl::StrCat("the delay of ", Quote(name.string()), ": ", why)));
  };
  if (!time.ok()) return refuse(time.status().message());
  if (parts_->postbox_timer == kNone) return refuse("in SCXML, write <send delay=…>");
  if (name.string().size() > kMaxNameBytes ||
      (id.is_string() && (id.string().size() > kMaxNameBytes || id.string().front() == '\0'))) {
    return refuse(
        absl::StrCat("a name or an id has at most ", kMaxNameBytes, " bytes, and no NUL"));
  }
  data = FitEventData(name.string(), std::move(data), absl::StatusCode::kFailedPrecondition);
  if (id.is_string()) CancelPosted(*this, id);
  Post(*this, {now_ + *time, id, std::move(name), std::move(data)});
}

void StepContext::CancelRaised(const Value& id) { CancelPosted(*this, id); }

void StepContext::Spawn(Value definition, Value id, Value variables, bool detached) {
  SpawnChild(*this, definition, id, std::move(variables), detached);
}

Value StepContext::Parent() { return ParentOf(row_); }

Value StepContext::RunningChildren() {
  Spend(static_cast<int64_t>(GetRareField(row_, RareField::kChildren).members().size() / 4));
  return Value::Array(RunningChildrenOf(row_));
}

Value StepContext::LocalTime(double milliseconds, const Value& zone) {
  if (parts_ == nullptr) {
    Fail(absl::FailedPreconditionError("a filter cannot use localTime()"));
    return Value();
  }
  return LocalTimeOf(absl::FromUnixMillis(static_cast<int64_t>(milliseconds)), zone, *this);
}

Value StepContext::EvaluateZone(const Program& zone) {
  if (std::exchange(evaluates_zone_, true)) {
    Fail(absl::FailedPreconditionError("`timezone` cannot depend on the local time"));
    return Value();
  }
  Value name = zone.Evaluate(*this);
  evaluates_zone_ = false;
  return name;
}

Value StepContext::FitEventData(absl::string_view name, Value data, absl::StatusCode code) {
  if (parts_->types == nullptr) return data;
  int64_t work = 0;
  const absl::Status fits = parts_->types->FitEvent(name, data, work);
  if (!fits.ok()) Fail({code, fits.message()});
  Spend(work);
  return data;
}

}  // namespace statehive
