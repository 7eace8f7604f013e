// Everything that a step can touch: one row, and the effects that the step gathers. The row is
// changed in place. A copy from before the step serves for rollback and for finding what changed.
//
// Not thread-safe: each thread has its own.
#ifndef STATEHIVE_ENGINE_STEP_STEP_CONTEXT_H_
#define STATEHIVE_ENGINE_STEP_STEP_CONTEXT_H_

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "engine/expr/eval/environment.h"
#include "engine/row/rare_fields.h"
#include "engine/row/row.h"
#include "engine/step/tag_rule.h"
#include "engine/step/trail.h"

namespace statehive {

class Program;
struct MachineParts;

// A state that a step entered or exited, or an action that it published.
struct Effect {
  // The numbers are stored.
  enum class Kind : uint8_t {
    kExit,
    kEnter,
    kAction,
    kActionWithValues,  // The action's name and params are the next two effect_values().
  };
  Kind kind = Kind::kExit;
  int symbol = 0;  // A state or an action.
  Micros time_in_state = 0;
};

// Something that a step did which the row does not show. Unlike an Effect, a note alone does not
// make the step a change.
struct Note {
  // The numbers are stored.
  enum class Kind : uint8_t { kTaskSucceeded, kTaskFailed, kTagRenewed };

  Kind kind = Kind::kTaskSucceeded;
  int symbol = 0;       // A task or a tag.
  int64_t task_id = 0;  // Set for a remote task.
};

// The event being handled. The views last as long as the step.
struct Event {
  // Assigning a whole Event would copy what was just written, which stalls the processor.
  void Set(int new_symbol, absl::string_view new_name, const Value& new_data,
           absl::string_view new_sender) {
    symbol = new_symbol;
    name = new_name;
    data = new_data;
    sender = new_sender;
  }

  int symbol = kNone;  // In Layout::events.
  absl::string_view name;
  Value data;
  absl::string_view sender;
};

struct Message {
  Value to;
  Value name;
  Value data;
};

struct Condition;

class StepContext final : public Environment {
 public:
  using Explainer = std::function<void(absl::string_view)>;

  void Begin(MutableRow row, absl::string_view id, Micros now) {
    row_ = row;
    now_ = now;
    const Layout& layout = row.layout();
    if (before_.size() < static_cast<size_t>(layout.row_words)) before_.resize(layout.row_words);
    bits_before_ = before_.data() + layout.values_word;
    BeginAnother(row.words(), id);
  }
  // The same for a row of the layout, and at the time, that Begin was last given.
  [[gnu::always_inline]] void BeginAnother(uint64_t* words, absl::string_view id) {
    row_ = {layout(), words};
    id_ = id;
    variables_ = row_.values();
    std::memcpy(before_.data(), words, layout().row_words * sizeof(uint64_t));
    replaced_.clear();
    dt_seconds_ = 0;
    ForgetEffects();
  }
  // Puts the row back as Begin found it, and forgets the effects and the error.
  void Rollback();

  MutableRow row() const { return row_; }
  // The row as Begin found it. Valid until the next Begin.
  RowView before() const { return {row_.layout(), before_.data()}; }
  const Layout& layout() const { return row_.layout(); }
  absl::string_view id() const { return id_; }
  Micros now() const { return now_; }
  // How far the wall clock is ahead of now(), which is a steady clock. Expressions see the wall
  // clock.
  Micros wall_offset() const { return wall_offset_; }
  void set_wall_offset(Micros offset) { wall_offset_ = offset; }
  void set_dt_seconds(double seconds) { dt_seconds_ = seconds; }
  double dt_seconds() const { return dt_seconds_; }  // Unlike DtSeconds, does not MarkVolatile.
  int64_t budget_left() const { return budget_; }

  void Enter(int state) {
    row_.SetActive(state, true);
    if (state == kRoot) return;
    row_.words()[layout().states[state].entered_word] = static_cast<uint64_t>(now_);
    AddEffect(Effect::Kind::kEnter, state, 0);
  }
  void Exit(int state) {
    row_.SetActive(state, false);
    if (state == kRoot) return;
    AddEffect(Effect::Kind::kExit, state, now_ - row_.entered_time(state));
  }
  void Publish(int action) { AddEffect(Effect::Kind::kAction, action, 0); }
  const std::vector<Effect>& effects() const { return effects_; }
  const std::vector<Value>& effect_values() const { return effect_values_; }
  const std::vector<Message>& messages() const { return messages_; }
  std::vector<Message>& mutable_messages() { return messages_; }
  const std::vector<Note>& notes() const { return notes_; }
  // Records that a task has ended. Call it before a remote task is withdrawn, to record its id too.
  void NoteResult(int task, bool failed);

  // Stores a value that came from outside an expression.
  [[gnu::always_inline]] void Assign(int slot, Value value) {
    mutable_variable(slot) = std::move(value);
  }
  Value& mutable_rare_fields() { return mutable_variable(Layout::kRareFieldsSlot); }
  void SetRare(RareField field, Value value) {
    SetRareField(mutable_rare_fields(), field, std::move(value));
  }
  // Gives the field, so that it can be changed without a copy. The caller must then set it.
  Value TakeRare(RareField field);

  // Ends the machine, and drops its timers and tasks. The states stay active, to show where it
  // ended. A parent gets `output`, or if that is undefined, the variables.
  void Finish(RunStatus status, absl::string_view reason, Value output = {});
  Value TakeOutput() { return std::exchange(output_, {}); }

  // StartTask publishes a remote task under a new id. WithdrawTask cancels it if it is pending.
  // If it repeats an earlier task, the last three arguments are those of that one.
  void StartTask(int task, Value input, int attempt = 1, int64_t first_id = 0,
                 const Value& trace = {});
  void WithdrawTask(int task);

  const Event& event() const { return event_; }
  Event& mutable_event() { return event_; }
  void RaiseKnown(int symbol, Value data) { raised_.push_back({symbol, Value(), std::move(data)}); }
  bool has_raised() const { return next_raised_ < raised_.size(); }
  // Makes the oldest raised event the one being handled.
  void TakeRaised();
  void DropRaised() { next_raised_ = raised_.size(); }

  // Null when the definition has no tag rules.
  void set_tag_rules(const TagRule* rules) { tag_rules_ = rules; }
  const TagRule& RuleOf(int tag) const;
  // Adds `tag` and gives kNone, or gives the tag that blocks it. A `duration` of 0 is its rule's.
  int TryAddTag(int tag, Micros duration = 0);
  // Between these two calls, AddTag and RemoveTag are queued and do not take effect.
  void BufferTagChanges() { buffering_tags_ = true; }
  void ApplyBufferedTagChanges();

  // A filter's context has no parts.
  void set_parts(const MachineParts& parts) { parts_ = &parts; }

  const MachineParts& parts() const { return *parts_; }

  // Evaluates the definition's `timezone`, which must not itself ask for the local time.
  Value EvaluateZone(const Program& zone);
  // Gives the data of an event its defaults, and fails the step if it does not fit its type.
  Value FitEventData(absl::string_view name, Value data, absl::StatusCode code);
  // Records that the step read more than the row, such as the clock, so the instance must not
  // sleep.
  void MarkVolatile() { is_volatile_ = true; }
  bool is_volatile() const { return is_volatile_; }
  // The first few conditions that did not hold.
  absl::Span<const Condition* const> refusals() const { return {refusals_.data(), refusal_count_}; }
  void NoteRefusal(const Condition* condition) {
    if (refusal_count_ < refusals_.size()) refusals_[refusal_count_++] = condition;
  }

  // The W3C traceparent of the call that led to the step, or undefined. It lasts from step to step.
  const Value& trace() const { return trace_; }
  Value& mutable_trace() { return trace_; }

  void MarkDeferred() { deferred_ = true; }  // Work is left for the next tick.
  bool deferred() const { return deferred_; }
  void MarkFaulted() { faulted_ = true; }
  bool faulted() const { return faulted_; }
  const std::string& detail() const { return detail_; }  // Published in the change's cause.
  std::string& mutable_detail() { return detail_; }
  void set_detail(absl::string_view detail) { detail_.assign(detail.data(), detail.size()); }

  // Either may be null. A trail does not change which code a step runs; an explainer may, since
  // it also reports the transitions that lost.
  void set_explainer(Explainer explainer, Trail* trail) {
    explainer_ = std::move(explainer);
    trail_ = trail;
    observed_ = explainer_ != nullptr || trail_ != nullptr;
  }
  // Build a line for Explain only `if (explaining())`, so that it costs nothing when off.
  bool explaining() const { return explainer_ != nullptr; }
  void Explain(absl::string_view line) const { explainer_(line); }
  // Adds a state, a transition or a node to the trail, if there is one.
  void Reach(const void* key) {
    if (trail_ != nullptr) [[unlikely]]
      AddToTrail(key);
  }
  // Whether there is an explainer or a trail.
  bool observed() const { return observed_; }
  Trail* trail() const { return trail_; }

  // The engine's own random choices. Unlike Random, these tell a probe what is being chosen.
  int PickOneOf(int count);
  // `delay_of` grows with its argument, which is from 0 up to 1.
  Micros RandomDelay(absl::FunctionRef<Micros(double)> delay_of);
  double NextRandom();  // A probe has no say in this.

  Value EventName() override;
  Value EventData() override;
  Value EventSender() override;
  Value Self() override { return Value::String(id_); }
  double DtSeconds() override;
  double NowMilliseconds() override;
  double Random() override;
  bool In(int state) override { return row_.IsActive(state); }
  bool HasTag(int tag) override { return row_.HasTag(tag); }
  int Stacks(int tag) override { return row_.Stacks(tag); }
  void AddTag(int tag) override;
  void AddTagFor(int tag, const Value& duration) override;
  void RemoveTag(int tag) override;
  absl::StatusOr<int> FindTag(absl::string_view name) const override;
  void Raise(Value name, Value data) override;
  void Send(Value id, Value name, Value data) override;
  void Emit(Value name, Value data) override;
  void RaiseLater(Value name, Value data, const Value& delay, const Value& id) override;
  void CancelRaised(const Value& id) override;
  void Spawn(Value definition, Value id, Value variables, bool detached) override;
  Value Parent() override;
  Value RunningChildren() override;
  Value LocalTime(double milliseconds, const Value& zone) override;

 private:
  struct Raised {
    int symbol;
    Value name;  // Undefined if `symbol` gives the name.
    Value data;
  };

  // Builds the effect in place, since copying a struct that was just written stalls the processor.
  void AddEffect(Effect::Kind kind, int symbol, Micros time_in_state) {
    Effect& effect = effects_.emplace_back();
    effect.kind = kind;
    effect.symbol = symbol;
    effect.time_in_state = time_in_state;
  }

  void AddToTrail(const void* key);
  void ChangeTag(int tag, bool add, Micros duration);
  // Sets when the tag ends, for one whose rule has no duration. 0 is for never.
  void PostEndOfTag(int tag, Micros duration);

  [[gnu::always_inline]] void ForgetEffects() {
    effects_.clear();
    effect_values_.clear();
    messages_.clear();
    notes_.clear();
    last_missing_ = nullptr;
    nan_cause_.clear();
    raised_.clear();
    next_raised_ = 0;
    event_.Set(kNone, {}, {}, {});
    detail_.clear();
    is_volatile_ = false;
    deferred_ = false;
    faulted_ = false;
    has_reached_ = false;
    refusal_count_ = 0;
    budget_ = kStepBudget;
    if (failed()) error_ = absl::OkStatus();
  }

  MutableRow row_;
  absl::string_view id_;
  Micros now_ = 0;
  Micros wall_offset_ = 0;
  double dt_seconds_ = 0;
  const MachineParts* parts_ = nullptr;
  const TagRule* tag_rules_ = nullptr;
  bool buffering_tags_ = false;
  struct TagChange {
    int tag;
    bool add;
    Micros duration;
  };
  std::vector<TagChange> buffered_tags_;
  std::vector<uint64_t> before_;
  std::vector<Effect> effects_;
  std::vector<Value> effect_values_;
  std::vector<Message> messages_;
  std::vector<Note> notes_;
  std::vector<Raised> raised_;
  size_t next_raised_ = 0;
  Event event_;
  std::string detail_;
  std::array<const Condition*, 3> refusals_{};
  size_t refusal_count_ = 0;
  Value trace_;
  bool is_volatile_ = false;
  bool deferred_ = false;
  bool faulted_ = false;
  bool has_reached_ = false;
  bool observed_ = false;
  Explainer explainer_;
  Trail* trail_ = nullptr;
  size_t trail_size_before_ = 0;
  Value output_;
  bool evaluates_zone_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_STEP_CONTEXT_H_
