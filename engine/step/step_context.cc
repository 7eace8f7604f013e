#include "engine/step/step_context.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/row/limits.h"
#include "engine/step/event_data.h"

namespace statehive {
namespace {

// The step budget that it costs to queue an event, a message or an action.
constexpr int64_t kQueueCost = 20;
// Bounds the size of a change: with the longest names, this many add a quarter of kMaxChangeBytes.
constexpr size_t kMaxResultsNoted = 250;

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

void StepContext::Finish(RunStatus status, absl::string_view reason) {
  row_.set_status(status);
  row_.CancelAllTimers();
  SetPendingTasks(mutable_rare_fields(), {});
  SetRare(RareField::kReason, reason.empty() ? Value() : Value::String(reason));
  SetRare(RareField::kFrozenAt, Value());
  if (!reason.empty()) set_detail(reason);
}

void StepContext::StartTask(int task, Value input) {
  const int64_t id = GetRareInteger(row_, RareField::kLastTaskId) + 1;
  // Charge now for the search of the pending tasks that withdrawing this task will need.
  if (!Spend(1 + std::ssize(GetRareField(row_, RareField::kTasks).items()) / 32)) return;
  SetRare(RareField::kLastTaskId, Value::Number(static_cast<double>(id)));
  AddPendingTask(mutable_rare_fields(), {id, task, std::move(input), Value()});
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

int StepContext::TryAddTag(int tag) {
  const TagRule& rule = RuleOf(tag);
  for (const int blocker : rule.blocked_by) {
    if (row_.HasTag(blocker)) return blocker;
  }
  row_.set_added_stacks(tag, std::min(row_.added_stacks(tag) + 1, rule.max_stacks));
  if (rule.timer != kNone && !IsFinished(row_.status())) {
    const auto is_this = [&](const Note& note) {
      return note.kind == Note::Kind::kTagRenewed && note.symbol == tag;
    };
    if (before().added_stacks(tag) > 0 && std::ranges::none_of(notes_, is_this)) {
      notes_.push_back({Note::Kind::kTagRenewed, tag});
    }
    row_.Arm(rule.timer, now_ + rule.duration);
  }
  for (const int other : rule.removes) RemoveTag(other);
  return kNone;
}

void StepContext::AddTag(int tag) {
  if (!Spend(1)) return;
  if (buffering_tags_) {
    buffered_tags_.emplace_back(tag, true);
  } else {
    TryAddTag(tag);
  }
}

void StepContext::RemoveTag(int tag) {
  if (buffering_tags_) {
    if (Spend(1)) buffered_tags_.emplace_back(tag, false);
    return;
  }
  row_.set_added_stacks(tag, 0);
  if (const int timer = RuleOf(tag).timer; timer != kNone) row_.Cancel(timer);
}

void StepContext::ApplyBufferedTagChanges() {
  buffering_tags_ = false;
  for (const auto& [tag, add] : buffered_tags_) add ? AddTag(tag) : RemoveTag(tag);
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

Value StepContext::EventName() { return Value::String(event_.name); }

// An event without data has an empty object, so that `event.data.x` is merely undefined.
Value StepContext::EventData() {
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
  MarkVolatile();
  return static_cast<double>(now_ + wall_offset_) / kMillisecond;
}

// SplitMix64, whose whole state is one word. Its sequence is part of the stored format.
double StepContext::Random() {
  uint64_t bits = *row_.word_slot(random_slot_) += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

void StepContext::Raise(Value name, Value data) {
  if (!Spend(kQueueCost)) return;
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

}  // namespace statehive
