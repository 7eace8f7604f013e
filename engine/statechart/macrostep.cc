// Runs one macrostep of a statechart: exits states, runs actions and enters states until it is
// stable.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "engine/base/text.h"
#include "engine/statechart/compiled_chart.h"
#include "engine/statechart/selection.h"
#include "engine/step/family.h"

namespace statehive {
namespace {

using StateKind = Chart::State::Kind;
using Targets = absl::Span<const int>;

constexpr int kMicrostepsNamedInALoop = 12;

class Macrostep {
 public:
  Macrostep(const CompiledChart& chart, StepContext& context)
      : chart_(chart), context_(context), row_(context.row()), layout_(context.layout()) {}

  Outcome Take(const Input& input) {
    Outcome outcome = Outcome::kApplied;
    switch (input.kind) {
      case Input::Kind::kEvent:
        outcome = HandleEvent();
        break;
      case Input::Kind::kStart:
        EnterTree(kRoot, {});
        break;
      case Input::Kind::kTimer:
        outcome = HandleOwnEvent(chart_.event_of_timer[input.index]);
        break;
      case Input::Kind::kTaskSucceeded:
      case Input::Kind::kTaskFailed:
        outcome = HandleOwnEvent(EndInvoke(*chart_.invoke_of_task[input.index],
                                           input.kind == Input::Kind::kTaskSucceeded));
        break;
      case Input::Kind::kVariables:
        break;
      case Input::Kind::kTick:
        if (!TickTasks()) return outcome;
        break;
      case Input::Kind::kStop:
        RunAllExits();
        return outcome;
      case Input::Kind::kFault:
        if (!GoToFaultState()) return Outcome::kUnhandled;
        break;
      case Input::Kind::kAdopt:
        Adopt(kRoot, *input.additions);
        if (IsComplete(kRoot)) Finish(Value());
        if (!context_.has_raised()) return outcome;
        break;
    }
    if (chart_.has_eventless || context_.has_raised()) RunToCompletion();
    if (done_) {
      const Value output = OutputOfEnd();
      RunAllExits();
      Finish(output);
    }
    return outcome;
  }

 private:
  // A snapshot of the active states, tags and variables, to tell whether an eventless microstep
  // changed anything.
  struct Snapshot {
    bool operator==(const Snapshot&) const = default;
    absl::InlinedVector<uint64_t, 2> states;
    absl::InlinedVector<Value, 8> variables;
  };

  Snapshot TakeSnapshot() const {
    return {{row_.words() + Layout::kStatesWord, row_.words() + layout_.timers_word},
            {row_.values() + 1, row_.values() + layout_.variables.size()}};
  }

  // The `output` of the top-level final state, which only a parent asks for.
  Value OutputOfEnd() const {
    const int last = row_.ActiveChild(kRoot);
    if (last == kNone || ParentOf(row_).is_undefined()) return Value();
    return chart_.states[last].output.Evaluate(context_);
  }

  void Finish(const Value& output) {
    int failure = kNone;
    row_.ForEachActive([&](int state) {
      if (chart_.states[state].fails) failure = state;
    });
    if (failure == kNone) return context_.Finish(RunStatus::kSucceeded, "", output);
    context_.Finish(RunStatus::kFailed, "it ended in " + Quote(layout_.paths[failure]), output);
  }

  // The fast path for most events: takes the transition in CompiledChart::hops, if there is one. An
  // explained step skips this, since only full selection lists the transitions that lost.
  bool TryHop() {
    const int symbol = context_.event().symbol;
    if (chart_.hops.empty() || symbol == kNone || context_.explaining()) return false;
    const int leaf = row_.LastActive(kRoot, layout_.states[kRoot].end);
    const Chart::Transition* hop = chart_.hops[leaf * layout_.events.size() + symbol];
    if (hop == nullptr) return false;
    context_.Reach(hop);
    CountMicrostep(*hop);
    RunExit(leaf);
    context_.Exit(leaf);
    Run(hop->actions, context_);
    EnterTree(hop->targets.front(), {});
    return true;
  }

  Outcome HandleEvent() {
    if (TryHop()) return Outcome::kApplied;
    Transitions chosen;
    const Outcome outcome = SelectForEvent(chart_, context_, chosen);
    if (outcome == Outcome::kApplied && !context_.failed()) Microstep(chosen);
    return outcome;
  }

  Outcome HandleOwnEvent(int symbol) {
    Event& event = context_.mutable_event();
    event.symbol = symbol;
    event.name = layout_.events[symbol];
    return HandleEvent();
  }

  void RunToCompletion() {
    bool try_eventless = true;
    while (!done_ && !context_.failed()) {
      Transitions chosen;
      if (try_eventless && chart_.has_eventless) SelectEventless(chart_, context_, chosen);
      if (!chosen.empty() && chart_.scxml_order) {
        Microstep(chosen);
      } else if (!chosen.empty()) {
        const Snapshot before = TakeSnapshot();
        Microstep(chosen);
        try_eventless = !(TakeSnapshot() == before);
      } else if (context_.has_raised()) {
        HandleRaised();
        try_eventless = true;
      } else {
        return;
      }
    }
  }

  void HandleRaised() {
    context_.TakeRaised();
    Run(chart_.on_raised, context_);
    if (HandleEvent() == Outcome::kApplied) return;
    // A failure no longer matters once the task's state has been left.
    const auto failed_tasks = chart_.tasks_of_error_event.find(context_.event().symbol);
    if (failed_tasks == chart_.tasks_of_error_event.end()) return;
    for (const int task : failed_tasks->second) {
      if (!row_.IsActive(layout_.tasks[task].state)) continue;
      context_.Fail(absl::FailedPreconditionError(
          absl::StrCat("the task ", Quote(layout_.tasks[task].public_name),
                       " failed, and no transition handles that")));
    }
  }

  void CountMicrostep(const Chart::Transition& transition) {
    if (++microsteps_ > chart_.max_microsteps - kMicrostepsNamedInALoop) NoteLoop(transition);
  }

  void Microstep(const Transitions& chosen) {
    CountMicrostep(*chosen.front());
    if (chart_.any_leaves_least) [[unlikely]]
      return MicrostepLeavingLeast(chosen);
    if (chosen.size() == 1) {
      const Chart::Transition& only = *chosen.front();
      if (!only.targets.empty()) ExitBelow(only.domain);
      Run(only.actions, context_);
      if (!only.targets.empty()) EnterBelow(only.domain, only.targets);
      return;
    }
    // The domains of transitions that do not conflict never overlap, so sorting by domain puts
    // their states in document order.
    Transitions moving;
    for (const Chart::Transition* transition : chosen) {
      if (!transition->targets.empty() && !StaysInALeaf(*transition)) moving.push_back(transition);
    }
    std::ranges::sort(moving, {}, &Chart::Transition::domain);
    for (auto next = moving.rbegin(); next != moving.rend(); ++next) ExitBelow((*next)->domain);
    for (const Chart::Transition* transition : chosen) Run(transition->actions, context_);
    for (const Chart::Transition* next : moving) EnterBelow(next->domain, next->targets);
  }

  // The states to exit and enter for `targets`: all below `above`, or only its region `region`.
  struct Move {
    int above = kNone;
    int region = kNone;
    StateList targets;
  };

  // Adds the smallest moves that reach the first of `targets`, and with it the other targets in
  // their range. Returns the targets that are left.
  Targets AddLeastMoves(const Chart::Transition& transition, Targets targets,
                        std::vector<Move>& moves) const {
    const int source = transition.source;
    const int target = transition.reenters_source ? source : targets.front();
    Move move{target};
    if (target == kRoot) {
      move.above = kNone;
    } else if (!row_.IsActive(target) || layout_.Contains(target, source)) {
      int top = target;
      while (!row_.IsActive(layout_.states[top].parent)) top = layout_.states[top].parent;
      move.above = layout_.states[top].parent;
      if (layout_.states[move.above].parallel && row_.IsActive(top)) move.region = top;
    }
    const Targets taken = TargetsBefore(layout_.states[std::max(TopOf(move), kRoot)].end, targets);
    if (move.above == target && taken.size() == 1) {
      AddResetMoves(target, moves);
    } else {
      move.targets.assign(taken.begin(), taken.end());
      if (transition.reenters_source) KeepOtherRegions(source, taken, move.targets);
      moves.push_back(std::move(move));
    }
    return targets.subspan(taken.size());
  }

  static int TopOf(const Move& move) { return move.region == kNone ? move.above : move.region; }

  // Adds the moves that take the active `state` to its initial states, where it is not in them.
  void AddResetMoves(int state, std::vector<Move>& moves) const {
    const Chart::State& spec = chart_.states[state];
    const int end = layout_.states[state].end;
    if (spec.kind != StateKind::kParallel && spec.initial.empty()) return;
    if (spec.kind != StateKind::kParallel && spec.initial.front() != row_.ActiveChild(state)) {
      moves.push_back({state});
      return;
    }
    for (int child = row_.FirstActive(state + 1, end); child != kNone;
         child = row_.FirstActive(layout_.states[child].end, end)) {
      AddResetMoves(child, moves);
    }
  }

  // Adds to `kept` the active states of the regions in `source` that lie beside the way to
  // `targets`, so that they are entered again as they were.
  void KeepOtherRegions(int source, Targets targets, StateList& kept) const {
    const auto has_a_target = [&](int state) {
      return std::ranges::any_of(targets, [&](int target) {
        const bool is_history = chart_.states[target].kind == StateKind::kHistory;
        const int aim = is_history ? layout_.states[target].parent : target;
        return layout_.Contains(state, aim) || layout_.Contains(aim, state);
      });
    };
    const int end = layout_.states[source].end;
    for (int state = row_.FirstActive(source + 1, end); state != kNone;) {
      const int next = has_a_target(state) ? state + 1 : layout_.states[state].end;
      if (!has_a_target(state) && layout_.states[layout_.states[state].parent].parallel) {
        for (int inner = state; inner != kNone; inner = row_.FirstActive(inner + 1, next)) {
          kept.push_back(inner);
        }
      }
      state = row_.FirstActive(next, end);
    }
    std::ranges::sort(kept);
  }

  void MicrostepLeavingLeast(const Transitions& chosen) {
    std::vector<Move> moves;
    for (const Chart::Transition* next : chosen) {
      const std::vector<int>& targets = next->targets;
      if (next->leaves_least) {
        for (Targets rest = targets; !rest.empty();) rest = AddLeastMoves(*next, rest, moves);
      } else if (!targets.empty()) {
        moves.push_back({next->domain, kNone, {targets.begin(), targets.end()}});
      }
    }
    std::ranges::stable_sort(moves, {}, TopOf);
    for (auto move = moves.rbegin(); move != moves.rend(); ++move) {
      if (move->region == kNone) {
        ExitBelow(move->above);
      } else {
        ExitBetween(move->region, layout_.states[move->region].end);
      }
    }
    for (const Chart::Transition* transition : chosen) Run(transition->actions, context_);
    for (const Move& move : moves) {
      if (move.region == kNone) {
        EnterBelow(move.above, move.targets);
      } else {
        StateList resolved;
        ResolveHistories(move.targets, resolved);
        EnterTree(move.region, resolved);
      }
    }
  }

  bool StaysInALeaf(const Chart::Transition& transition) const {
    return transition.domain != kNone && row_.ActiveChild(transition.domain) == kNone;
  }

  void NoteLoop(const Chart::Transition& transition) {
    const std::string description = Quote(DescribeTransition(layout_, transition));
    if (std::ranges::count(loop_, description) == 0) loop_.push_back(description);
    if (microsteps_ <= chart_.max_microsteps) return;
    context_.Fail(absl::ResourceExhaustedError(
        absl::StrCat("the step did not end within its budget of ", chart_.max_microsteps,
                     " transitions; it loops through ", absl::StrJoin(loop_, ", "))));
  }

  void ExitBelow(int domain) {
    ExitBetween(domain + 1, layout_.states[std::max(domain, kRoot)].end);
  }

  void ExitBetween(int begin, int end) {
    if (chart_.has_history) {
      for (int state = row_.FirstActive(begin, end); state != kNone;
           state = row_.FirstActive(state + 1, end)) {
        for (const int history : chart_.states[state].histories) RecordHistory(state, history);
      }
    }
    for (int state = row_.LastActive(begin, end); state != kNone;
         state = row_.LastActive(begin, state)) {
      RunExit(state);
      context_.Exit(state);
    }
  }

  void RunExit(int state) {
    const Chart::State& spec = chart_.states[state];
    Run(spec.exit, context_);
    for (const Chart::After& after : spec.afters) row_.Cancel(after.timer);
    for (const Chart::Invoke& invoke : spec.invokes) {
      invoke.task->End(context_);
      if (invoke.running_slot != kNone) row_.byte_slot(invoke.running_slot) = 0;
    }
  }

  // The states stay marked as active, to show where the machine ended.
  void RunAllExits() {
    for (int state = row_.LastActive(kRoot, layout_.states[kRoot].end); state != kNone;
         state = row_.LastActive(kRoot, state)) {
      RunExit(state);
    }
  }

  void RecordHistory(int parent, int history) {
    const Chart::State& spec = chart_.states[history];
    uint64_t* bits = row_.word_slot(spec.history_slot);
    std::fill_n(bits, layout_.SlotWords(layout_.slots[spec.history_slot]), 0);
    const int end = layout_.states[parent].end;
    for (int state = row_.FirstActive(parent + 1, end); state != kNone;
         state = row_.FirstActive(spec.deep ? state + 1 : layout_.states[state].end, end)) {
      bits[(state - parent) / 64] |= uint64_t{1} << ((state - parent) % 64);
    }
  }

  // Appends `targets` to `resolved`, with each history state replaced by the states that it
  // restores.
  void ResolveHistories(Targets targets, StateList& resolved) {
    for (const int target : targets) {
      const Chart::State& spec = chart_.states[target];
      if (spec.kind != StateKind::kHistory) {
        resolved.push_back(target);
        continue;
      }
      const int parent = layout_.states[target].parent;
      const uint64_t* bits = row_.word_slot(spec.history_slot);
      const size_t size_before = resolved.size();
      for (int bit = 1; bit < layout_.states[parent].end - parent; ++bit) {
        if ((bits[bit / 64] >> (bit % 64) & 1) != 0 &&
            chart_.states[parent + bit].kind != StateKind::kHistory) {
          resolved.push_back(parent + bit);
        }
      }
      if (resolved.size() > size_before) continue;
      resolved.push_back(parent);
      if (!spec.initial_actions.empty()) defaulted_histories_.push_back(target);
      ResolveHistories(spec.initial, resolved);
    }
    std::ranges::sort(resolved);
  }

  void EnterBelow(int domain, Targets targets) {
    StateList resolved;
    if (chart_.has_history) {
      ResolveHistories(targets, resolved);
      targets = resolved;
    }
    if (domain == kNone) {
      EnterTree(kRoot, targets);
    } else {
      EnterChildren(domain, targets, /*was_entered=*/false);
    }
  }

  // Enters `state` and the states below it. `targets` are sorted and lie within `state`. A compound
  // state with no target below it enters its initial state.
  void EnterTree(int state, Targets targets) {
    const Chart::State& spec = chart_.states[state];
    context_.Enter(state);
    if (!context_.Spend(1)) return;
    Run(spec.entry, context_);
    for (const Chart::After& after : spec.afters) Arm(after);
    for (const Chart::Invoke& invoke : spec.invokes) Start(invoke);
    if (spec.kind == StateKind::kFinal) ReachFinal(state);
    if (spec.kind != StateKind::kAtomic) EnterChildren(state, targets, /*was_entered=*/true);
  }

  void EnterChildren(int state, Targets targets, bool was_entered) {
    const Chart::State& spec = chart_.states[state];
    if (!defaulted_histories_.empty()) RunHistoryDefaults(state);
    while (!targets.empty() && targets.front() <= state) targets.remove_prefix(1);
    if (spec.kind == StateKind::kParallel) {
      for (int child = state + 1; child < layout_.states[state].end;
           child = layout_.states[child].end) {
        const Targets inside = TargetsBefore(layout_.states[child].end, targets);
        targets.remove_prefix(inside.size());
        if (chart_.states[child].kind != StateKind::kHistory) EnterTree(child, inside);
      }
    } else if (!targets.empty()) {
      const int child = ChildToward(state, targets.front());
      EnterTree(child, TargetsBefore(layout_.states[child].end, targets));
    } else if (spec.kind == StateKind::kCompound && !spec.initial.empty()) {
      if (was_entered) Run(spec.initial_actions, context_);
      EnterBelow(state, spec.initial);
    }
  }

  void RunHistoryDefaults(int parent) {
    std::erase_if(defaulted_histories_, [&](int history) {
      if (layout_.states[history].parent != parent) return false;
      Run(chart_.states[history].initial_actions, context_);
      return true;
    });
  }

  static Targets TargetsBefore(int end, Targets targets) {
    size_t count = 0;
    while (count < targets.size() && targets[count] < end) ++count;
    return targets.first(count);
  }

  int ChildToward(int state, int descendant) const {
    while (layout_.states[descendant].parent != state) {
      descendant = layout_.states[descendant].parent;
    }
    return descendant;
  }

  void Arm(const Chart::After& after) {
    row_.Arm(after.timer, context_.now() + after.delay.Evaluate(context_));
  }

  void Start(const Chart::Invoke& invoke) {
    if (invoke.running_slot != kNone) row_.byte_slot(invoke.running_slot) = 1;
    RaiseIfEnded(invoke, invoke.task->Begin(context_));
  }

  // Marks the invoked task as ended, and gives its done event or its error event.
  int EndInvoke(const Chart::Invoke& invoke, bool succeeded) {
    if (invoke.running_slot != kNone) row_.byte_slot(invoke.running_slot) = 0;
    invoke.task->Completed(context_);
    return succeeded ? invoke.done_event : invoke.error_event;
  }

  void RaiseIfEnded(const Chart::Invoke& invoke, TaskStatus status) {
    if (status == TaskStatus::kRunning) return;
    context_.RaiseKnown(EndInvoke(invoke, status == TaskStatus::kSucceeded), Value());
  }

  // Ticks the running tasks. Gives whether a transition may now be enabled, because a task ended or
  // wrote its output.
  bool TickTasks() {
    const Snapshot before = chart_.has_eventless ? TakeSnapshot() : Snapshot();
    row_.ForEachActive([&](int state) {
      for (const Chart::Invoke& invoke : chart_.states[state].invokes) {
        if (invoke.running_slot == kNone || row_.byte_slot(invoke.running_slot) == 0) continue;
        RaiseIfEnded(invoke, invoke.task->Advance(context_));
      }
    });
    return context_.has_raised() || (chart_.has_eventless && !(TakeSnapshot() == before));
  }

  bool IsComplete(int state) const {
    const StateKind kind = chart_.states[state].kind;
    if (!row_.IsActive(state)) return false;
    if (kind == StateKind::kCompound) {
      const int child = row_.ActiveChild(state);
      return child != kNone && chart_.states[child].kind == StateKind::kFinal;
    }
    if (kind != StateKind::kParallel) return kind == StateKind::kFinal;
    // Check the last region first: regions move in order, so the last is the least likely to be
    // done.
    for (int child = layout_.states[state].end - 1; child > state; --child) {
      while (layout_.states[child].parent != state) child = layout_.states[child].parent;
      if (chart_.states[child].kind != StateKind::kHistory && !IsComplete(child)) return false;
    }
    return true;
  }

  void ReachFinal(int state) {
    const auto is = [&](int other, StateKind kind) {
      return other != kNone && chart_.states[other].kind == kind;
    };
    int above = layout_.states[state].parent;
    if (is(above, StateKind::kFinal)) return;
    if (is(above, StateKind::kCompound)) {
      context_.RaiseKnown(chart_.states[above].done_event,
                          chart_.states[state].output.Evaluate(context_));
      above = layout_.states[above].parent;
    }
    for (; is(above, StateKind::kParallel) && IsComplete(above);
         above = layout_.states[above].parent) {
      context_.RaiseKnown(chart_.states[above].done_event, Value());
    }
    if (above == kNone) done_ = true;
  }

  bool GoToFaultState() {
    if (chart_.fault_state == kNone || row_.IsActive(chart_.fault_state)) return false;
    ExitBelow(kRoot);
    EnterBelow(kRoot, {&chart_.fault_state, 1});
    return true;
  }

  void Adopt(int state, const Additions& additions) {
    const Chart::State& spec = chart_.states[state];
    if (!row_.IsActive(state)) context_.Enter(state);
    for (const Chart::After& after : spec.afters) {
      if (additions.timers[after.timer]) Arm(after);
    }
    for (const Chart::Invoke& invoke : spec.invokes) {
      if (additions.tasks[invoke.task->index]) Start(invoke);
    }
    if (spec.kind == StateKind::kParallel) {
      for (int child = state + 1; child < layout_.states[state].end;
           child = layout_.states[child].end) {
        if (chart_.states[child].kind != StateKind::kHistory) Adopt(child, additions);
      }
    } else if (const int child = row_.ActiveChild(state); child != kNone) {
      Adopt(child, additions);
    } else if (spec.kind == StateKind::kCompound && !spec.initial.empty()) {
      StateList initial;
      ResolveHistories(spec.initial, initial);
      for (int below = initial.back(); below != state; below = layout_.states[below].parent) {
        context_.Enter(below);
      }
      Adopt(row_.ActiveChild(state), additions);
    }
  }

  const CompiledChart& chart_;
  StepContext& context_;
  MutableRow row_;
  const Layout& layout_;
  bool done_ = false;
  int microsteps_ = 0;
  // History states whose default transition's actions run when their parent is entered.
  std::vector<int> defaulted_histories_;
  std::vector<std::string> loop_;
};

}  // namespace

Outcome RunMacrostep(const CompiledChart& chart, const Input& input, StepContext& context) {
  return Macrostep(chart, context).Take(input);
}

}  // namespace statehive
