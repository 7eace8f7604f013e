#include <algorithm>
#include <bit>
#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/statetree/active_path.h"
#include "engine/statetree/compiled_tree.h"
#include "engine/statetree/path_finder.h"

namespace statehive {
namespace {

using Transition = Tree::Transition;
using Goal = Transition::Goal;

constexpr int kMaxRounds = 5;
constexpr int kMaxRaisedEvents = 10'000;

// One step of a state tree: which transition wins, and what follows from it.
class TreeStep {
 public:
  TreeStep(const CompiledTree& tree, StepContext& context)
      : tree_(tree),
        context_(context),
        layout_(context.layout()),
        path_(tree, context),
        finder_(tree, context) {}

  Outcome Take(const Input& input) {
    Outcome outcome = Outcome::kApplied;
    switch (input.kind) {
      case Input::Kind::kTick: {
        const bool has_result = path_.Tick();
        if (!has_result || !EndedByGlobalTask()) SearchTicks(path_.leaf());
        ticks_tried_ = true;
        if ((has_result || rounds_ > 0) && !completions_held_) FollowCompletions();
        break;
      }
      case Input::Kind::kStart:
        path_.Start();
        if (!EndedByGlobalTask()) SelectFromRoot();
        FollowCompletions();
        break;
      case Input::Kind::kEvent:
        outcome = HandleEvent();
        break;
      case Input::Kind::kTimer:
        EndDelay(*tree_.transition_of_timer[input.index]);
        break;
      case Input::Kind::kTaskSucceeded:
      case Input::Kind::kTaskFailed:
        path_.SetResult(input.index, input.kind == Input::Kind::kTaskSucceeded
                                         ? TaskStatus::kSucceeded
                                         : TaskStatus::kFailed);
        path_.Refresh();
        FollowCompletions();
        break;
      case Input::Kind::kVariables:
        path_.Refresh();
        break;
      case Input::Kind::kStop:
        path_.Stop();
        return outcome;
      case Input::Kind::kFault:
        return Outcome::kUnhandled;
      case Input::Kind::kAdopt:
        path_.Adopt(*input.additions, finder_);
        break;
    }
    if (context_.has_raised()) HandleRaisedEvents();
    return outcome;
  }

 private:
  bool IsOver() const { return ended_ || context_.failed(); }

  void End(bool succeeded, absl::string_view reason) {
    ended_ = true;
    path_.Stop();
    context_.Finish(succeeded ? RunStatus::kSucceeded : RunStatus::kFailed, reason);
  }

  bool EndedByGlobalTask() {
    const std::optional<bool> verdict = path_.GlobalTasksResult();
    if (verdict.has_value()) End(*verdict, *verdict ? "" : "a global task failed");
    return verdict.has_value();
  }

  void SelectFromRoot() {
    const int leaf = finder_.Find(kRoot);
    if (leaf != kNone) {
      Move(kRoot, leaf, {});
    } else if (!context_.failed()) {
      End(/*succeeded=*/false, finder_.DescribeRefusals());
    }
  }

  void Move(int target, int leaf, const Actions& actions) {
    if (context_.explaining()) {
      context_.Explain(absl::StrCat("selected: ", TreeStateName(layout_, leaf)));
    }
    path_.Move(target, leaf, actions, finder_);
  }

  Outcome HandleEvent() {
    // Refresh the evaluators for the handlers: a value may depend on the time, or be transient and
    // have been lost when the server restarted.
    if (!tree_.reactions.empty()) path_.Refresh();
    const Reacted reacted = React(tree_.reactions, context_);
    handled_ = reacted.ran;
    refused_ = reacted.matched;
    path_.Refresh();
    Search(Transition::kEvent, path_.leaf());
    const Outcome outcome = handled_   ? Outcome::kApplied
                            : refused_ ? Outcome::kGuardRefused
                                       : Outcome::kUnhandled;
    if (handled_) FollowCompletions();
    return outcome;
  }

  void HandleRaisedEvents() {
    for (int count = 0; context_.has_raised() && !IsOver(); ++count) {
      context_.TakeRaised();
      if (count == kMaxRaisedEvents) {
        context_.Fail(absl::ResourceExhaustedError(
            absl::StrCat("the step did not end within its budget of ", kMaxRaisedEvents,
                         " raised events; it loops through ", Quote(context_.event().name))));
      }
      HandleEvent();
    }
  }

  void FollowCompletions() {
    while (!IsOver() && !EndedByGlobalTask()) {
      const ActivePath::Completion completion = path_.FindCompletion();
      if (completion.state == kNone) return;
      if (rounds_ >= kMaxRounds) {
        context_.MarkDeferred();
        return;
      }
      if (!std::exchange(ticks_tried_, true) && TryTickTransitions()) {
        if (completions_held_) return;
        continue;
      }
      ticks_tried_ = false;
      path_.Acknowledge(completion.state);
      path_.RunCompletedCallbacks();
      Complete(completion.state, completion.succeeded, /*subtree_ended=*/false);
    }
  }

  // Tries the tick transitions before acting on a completion, as a tick would, so that a task's
  // result cannot overtake a transition whose condition already holds.
  bool TryTickTransitions() {
    const Event event = std::exchange(context_.mutable_event(), {});
    const double dt_seconds = context_.dt_seconds();
    context_.set_dt_seconds(0);
    needs_target_ = true;
    const bool won = Search(Transition::kTick, path_.leaf());
    needs_target_ = false;
    context_.set_dt_seconds(dt_seconds);
    context_.mutable_event() = event;
    return won;
  }

  void Complete(int state, bool succeeded, bool subtree_ended) {
    if (context_.explaining()) {
      context_.Explain(
          absl::StrCat(TreeStateName(layout_, state), succeeded ? " succeeded" : " failed"));
    }
    if (!Search(succeeded ? Transition::kSucceeded : Transition::kFailed, state, subtree_ended)) {
      Reselect();
    }
  }

  void Reselect() {
    if (IsOver()) return;
    ++rounds_;
    constexpr absl::string_view kWhy = "no transition matched: reselected from the root";
    if (context_.explaining()) context_.Explain(kWhy);
    if (!absl::EndsWith(context_.detail(), kWhy)) {
      absl::StrAppend(&context_.mutable_detail(), context_.detail().empty() ? "" : "; ", kWhy);
    }
    SelectFromRoot();
  }

  // Tries the transitions from `from` upward, the highest priority first. Gives whether one won.
  bool Search(uint8_t trigger, int from, bool subtree_ended = false) {
    const Transition* winner = nullptr;
    for (unsigned left = tree_.priorities[from]; left != 0 && !IsOver();) {
      const int priority = std::bit_width(left) - 1;
      left ^= 1U << priority;
      for (int state = from; state != kNone; state = layout_.states[state].parent) {
        for (const Transition& transition : tree_.states[state].transitions) {
          if ((transition.triggers & trigger) == 0 || transition.priority != priority ||
              (needs_target_ && trigger == Transition::kTick && transition.goal == Goal::kStay &&
               !transition.holds_completions) ||
              (subtree_ended && state == from && transition.of_subtree) ||
              (trigger == Transition::kEvent &&
               !EventMatches(transition.event, context_.event().name))) {
            continue;
          }
          if (winner != nullptr) {
            Explain("lost", transition, ", since one before it or of a higher priority won");
          } else if (Try(transition)) {
            if (!context_.explaining()) return true;
            winner = &transition;
          }
        }
      }
    }
    return winner != nullptr;
  }

  // Does what Search does for a tick, without looking at any other transition.
  void SearchTicks(int leaf) {
    if (context_.explaining()) {
      Search(Transition::kTick, leaf);
      return;
    }
    const CompiledTree::TickLink* first = tree_.first_tick_link[leaf];
    for (unsigned left = first != nullptr ? first->priorities : 0; left != 0 && !IsOver();) {
      const int priority = std::bit_width(left) - 1;
      left ^= 1U << priority;
      for (const CompiledTree::TickLink* link = first; link != nullptr; link = link->next) {
        const Transition& transition = *link->transition;
        if (transition.priority == priority &&
            FirstRefusal(transition.conditions, context_) == nullptr && FireOrDelay(transition)) {
          return;
        }
      }
    }
  }

  bool Try(const Transition& transition) {
    if (context_.explaining()) Explain("try", transition);
    refused_ = true;
    if (FirstRefusal(transition.conditions, context_) != nullptr) {
      if (context_.explaining()) Explain("lost", transition, ", since its condition said no");
      return false;
    }
    return FireOrDelay(transition);
  }

  bool FireOrDelay(const Transition& transition) {
    if (transition.timer == kNone) return Fire(transition);
    StartDelay(transition);
    // A delayed completion transition wins now, and its state waits for the delay. After a delayed
    // tick or event transition, others are still tried.
    return IsCompletion(transition);
  }

  static bool IsCompletion(const Transition& transition) {
    return (transition.triggers & (Transition::kSucceeded | Transition::kFailed)) != 0;
  }

  void StartDelay(const Transition& transition) {
    handled_ = true;
    if (context_.row().FindArmed(transition.timer) != kNone) return;
    Micros delay = transition.delay.Evaluate(context_);
    if (const Micros jitter = transition.jitter.Evaluate(context_); jitter > 0) {
      delay = context_.RandomDelay([&](double draw) {
        const auto offset = static_cast<Micros>((2 * draw - 1) * static_cast<double>(jitter));
        return std::max<Micros>(delay + offset, 0);
      });
    }
    context_.row().Arm(transition.timer, context_.now() + delay);
    if (transition.delayed_event != nullptr) {
      context_.Assign(
          transition.delayed_event->slot,
          Value::Array({context_.EventName(), context_.event().data, context_.EventSender()}));
    }
    if (context_.explaining()) Explain("delayed", transition, ", by " + FormatDuration(delay));
  }

  void EndDelay(const Transition& transition) {
    if (transition.delayed_event != nullptr) {
      delayed_event_ = std::exchange(context_.mutable_variable(transition.delayed_event->slot), {});
      if (const absl::Span<const Value> parts = delayed_event_.items(); !parts.empty()) {
        context_.mutable_event() = {.name = parts[0].string(),
                                    .data = parts[1],
                                    .sender = parts[2].is_string() ? parts[2].string() : ""};
      }
    }
    path_.Refresh();
    if (!Fire(transition) && IsCompletion(transition)) Reselect();
    FollowCompletions();
  }

  // Gives false, having changed nothing, when the target cannot be selected.
  bool Fire(const Transition& transition) {
    int target = transition.target;
    int leaf = kNone;
    if (transition.goal == Goal::kState) {
      leaf = finder_.Find(target);
    } else if (transition.goal == Goal::kNextSelectable) {
      const int end = layout_.states[layout_.states[transition.source].parent].end;
      for (int next = layout_.states[transition.source].end; next < end && leaf == kNone;
           next = layout_.states[next].end) {
        leaf = finder_.Find(target = next);
      }
    }
    const bool moves = transition.goal == Goal::kState || transition.goal == Goal::kNextSelectable;
    if (moves && leaf == kNone) {
      if (context_.explaining())
        Explain("lost", transition, ", since its target cannot be selected");
      return false;
    }
    if (context_.explaining()) Explain("won", transition);
    context_.Reach(&transition);
    handled_ = true;
    completions_held_ = transition.holds_completions;
    if (transition.goal != Goal::kStay) ++rounds_;
    if (moves) {
      Move(target, leaf, transition.actions);
      return true;
    }
    Run(transition.actions, context_);
    path_.Refresh();
    if (transition.goal != Goal::kStay) EndTreeOrSubtree(transition);
    return true;
  }

  void EndTreeOrSubtree(const Transition& transition) {
    const bool succeeded = transition.goal == Goal::kSucceed;
    if (transition.target != kRoot) {
      Complete(transition.target, succeeded, /*subtree_ended=*/true);
    } else {
      End(succeeded, succeeded ? "" : absl::StrCat("by the transition ", Describe(transition)));
    }
  }

  std::string Describe(const Transition& transition) const {
    static constexpr absl::string_view kGoals[] = {"", "nextSelectable", "succeeded", "failed",
                                                   "none"};
    absl::string_view trigger = "completed";
    if (transition.triggers == Transition::kTick) trigger = "tick";
    if (transition.triggers == Transition::kEvent) trigger = transition.event;
    if (transition.triggers == Transition::kSucceeded) trigger = "succeeded";
    if (transition.triggers == Transition::kFailed) trigger = "failed";
    return absl::StrCat(TreeStateName(layout_, transition.source), " --", trigger, "--> ",
                        transition.goal == Goal::kState
                            ? TreeStateName(layout_, transition.target)
                            : kGoals[static_cast<int>(transition.goal)]);
  }

  void Explain(absl::string_view verdict, const Transition& transition,
               absl::string_view why = "") const {
    if (context_.failed()) return;
    context_.Explain(absl::StrCat(verdict, ": ", Describe(transition), why));
  }

  const CompiledTree& tree_;
  StepContext& context_;
  const Layout& layout_;
  ActivePath path_;
  PathFinder finder_;
  Value delayed_event_;  // Owns the strings that the context's event points to.
  int rounds_ = 0;
  bool ended_ = false;
  bool completions_held_ = false;
  bool ticks_tried_ = false;   // Whether tick transitions were tried since the last completion.
  bool needs_target_ = false;  // Whether to skip tick transitions that have only actions.
  bool handled_ = false;
  bool refused_ = false;
};

}  // namespace

Outcome RunTreeStep(const CompiledTree& tree, const Input& input, StepContext& context) {
  // Most inputs from a game take this path, which needs none of a step's state.
  if (input.kind == Input::Kind::kVariables && !context.has_raised()) {
    ActivePath(tree, context).Refresh();
    return Outcome::kApplied;
  }
  return TreeStep(tree, context).Take(input);
}

}  // namespace statehive
