#include "engine/statechart/selection.h"

#include <algorithm>
#include <bit>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace statehive {
namespace {

// SCXML's matching: `door` matches `door` and `door.open`. Only `*` has no symbol.
bool MatchesByPrefix(const Chart::Transition& transition, const Event& event) {
  const size_t length = transition.event.size();
  return transition.symbol == event.symbol || transition.symbol == kNone ||
         (event.name.size() > length && event.name[length] == '.' &&
          absl::StartsWith(event.name, transition.event));
}

class Selector {
 public:
  Selector(const CompiledChart& chart, StepContext& context, Transitions& chosen)
      : chart_(chart), context_(context), row_(context.row()), chosen_(chosen) {}

  // Gives whether a state in [begin, end) takes the event. `handlers` has a bit for each that may.
  bool ForEventAmong(const uint64_t* handlers, int begin, int end) {
    bool taken = false;
    while (begin < end) {
      const int word = begin / 64;
      const uint64_t bits =
          (row_.words()[Layout::kStatesWord + word] & handlers[word]) >> (begin % 64);
      if (bits == 0) {
        begin = 64 * (word + 1);
        continue;
      }
      const int state = begin + std::countr_zero(bits);
      if (state >= end) break;
      begin = row_.layout().states[state].end;
      taken |= ForEvent(state, begin > state + 1 && ForEventAmong(handlers, state + 1, begin));
    }
    return taken;
  }

  // A state is tried only if no descendant has `taken` the event.
  bool ForEvent(int state, bool taken) {
    if (context_.explaining()) {
      ForEachCandidate(state, [&](const Chart::Transition& candidate) {
        if (taken) {
          Explain("lost", candidate, ", since one before it or below it won");
        } else {
          taken = Try(candidate);
        }
        return false;
      });
      return taken;
    }
    return taken || ForEachCandidate(
                        state, [&](const Chart::Transition& candidate) { return Try(candidate); });
  }

  // For each active leaf, chooses the first enabled transition from the leaf upward.
  template <typename Matches>
  void FromEachLeaf(std::vector<Chart::Transition> Chart::State::* candidates, Matches matches) {
    const Layout& layout = row_.layout();
    const int end = layout.states[kRoot].end;
    int last_leaf = kNone;
    for (int leaf = kRoot, next = kNone; leaf != kNone; leaf = next) {
      next = row_.FirstActive(leaf + 1, end);
      if (next != kNone && layout.states[next].parent == leaf) continue;
      for (int state = leaf; state != kNone; state = layout.states[state].parent) {
        // An ancestor shared with an earlier leaf may have given its transition already.
        if (state <= last_leaf &&
            std::ranges::count(chosen_, state, &Chart::Transition::source) > 0)
          break;
        if (TryInOrder(chart_.states[state].*candidates, matches)) break;
      }
      last_leaf = leaf;
    }
  }

  void Finish() {
    if (chosen_.size() > 1) RemoveConflicts();
    if (context_.observed()) ReportWinners();
  }

  bool refused() const { return refused_; }

 private:
  // Of two transitions that would exit the same state, the one with the deeper source wins, or else
  // the earlier one.
  void RemoveConflicts() {
    Transitions kept;
    for (const Chart::Transition* next : chosen_) {
      const auto* blocker = std::ranges::find_if(kept, [&](const Chart::Transition* earlier) {
        // In XState 4, a transition that exits a parallel state wins over those within it.
        const bool leaves_more = next->leaves_least && next->domain < earlier->domain;
        return Conflict(*next, *earlier) && !leaves_more &&
               (next->source == earlier->source ||
                !row_.layout().Contains(earlier->source, next->source));
      });
      if (blocker != kept.end()) {
        ExplainConflict(*next, **blocker);
        continue;
      }
      const auto* end = std::remove_if(kept.begin(), kept.end(), [&](const auto* earlier) {
        if (!Conflict(*next, *earlier)) return false;
        ExplainConflict(*earlier, *next);
        return true;
      });
      kept.erase(end, kept.end());
      kept.push_back(next);
    }
    chosen_ = std::move(kept);
  }

  void ReportWinners() const {
    for (const Chart::Transition* winner : chosen_) {
      if (context_.explaining()) Explain("won", *winner);
      context_.Reach(winner);
    }
  }

  template <typename Matches>
  bool TryInOrder(const std::vector<Chart::Transition>& candidates, Matches matches) {
    for (const Chart::Transition& candidate : candidates) {
      if (matches(candidate) && Try(candidate)) return true;
    }
    return false;
  }

  // Stops at the first candidate for which `visit` gives true.
  template <typename Visit>
  bool ForEachCandidate(int state, Visit visit) {
    const std::vector<Chart::Transition>& on = chart_.states[state].on;
    const std::vector<int>& symbols = chart_.exact_symbols[state];
    const Event& event = context_.event();
    for (auto next = std::ranges::lower_bound(symbols, event.symbol);
         next != symbols.end() && *next == event.symbol; ++next) {
      if (visit(on[next - symbols.begin()])) return true;
    }
    for (auto next = on.begin() + static_cast<int>(symbols.size()); next != on.end(); ++next) {
      if (EventMatches(next->event, event.name) && visit(*next)) return true;
    }
    return false;
  }

  bool Try(const Chart::Transition& candidate) {
    if (!candidate.conditions.empty()) {
      if (context_.explaining()) Explain("try", candidate);
      if (FirstRefusal(candidate.conditions, context_) != nullptr) {
        if (context_.explaining() && !context_.failed()) {
          Explain("lost", candidate, ", since its guard said no");
        }
        refused_ = true;
        return false;
      }
    }
    chosen_.push_back(&candidate);
    return true;
  }

  bool LeavesAState(const Chart::Transition& transition) const {
    return !transition.targets.empty() &&
           (transition.domain == kNone || row_.ActiveChild(transition.domain) != kNone);
  }

  bool Conflict(const Chart::Transition& a, const Chart::Transition& b) const {
    const int outer = std::min(a.domain, b.domain);
    return (outer == kNone || row_.layout().Contains(outer, std::max(a.domain, b.domain))) &&
           LeavesAState(a) && LeavesAState(b);
  }

  void Explain(absl::string_view verdict, const Chart::Transition& transition,
               absl::string_view why = "") const {
    context_.Explain(
        absl::StrCat(verdict, ": ", DescribeTransition(row_.layout(), transition), why));
  }

  void ExplainConflict(const Chart::Transition& loser, const Chart::Transition& winner) const {
    if (!context_.explaining()) return;
    Explain("lost", loser,
            ", since it conflicts with " + DescribeTransition(row_.layout(), winner));
  }

  const CompiledChart& chart_;
  StepContext& context_;
  RowView row_;
  Transitions& chosen_;
  bool refused_ = false;
};

}  // namespace

Outcome SelectForEvent(const CompiledChart& chart, StepContext& context, Transitions& chosen) {
  Selector selector(chart, context, chosen);
  if (chart.scxml_order) {
    selector.FromEachLeaf(&Chart::State::on, [&event = context.event()](const auto& candidate) {
      return MatchesByPrefix(candidate, event);
    });
  } else {
    const Layout& layout = context.layout();
    const uint64_t* handlers =
        chart.handlers.empty()
            ? context.row().words() + Layout::kStatesWord
            : &chart.handlers[static_cast<size_t>(context.event().symbol + 1) * layout.state_words];
    selector.ForEventAmong(handlers, kRoot, layout.states[kRoot].end);
  }
  if (chosen.empty()) {
    return selector.refused() ? Outcome::kGuardRefused : Outcome::kUnhandled;
  }
  selector.Finish();
  return Outcome::kApplied;
}

void SelectEventless(const CompiledChart& chart, StepContext& context, Transitions& chosen) {
  Selector selector(chart, context, chosen);
  selector.FromEachLeaf(&Chart::State::always, [](const Chart::Transition&) { return true; });
  selector.Finish();
}

std::string DescribeTransition(const Layout& layout, const Chart::Transition& transition) {
  const auto append_name = [&](std::string* text, int state) {
    text->append(state == kRoot ? "(root)" : layout.paths[state]);
  };
  std::string text;
  append_name(&text, transition.source);
  absl::StrAppend(
      &text, " --", transition.event.empty() ? "(always)" : transition.event, "--> ",
      transition.targets.empty() ? "(stay)" : absl::StrJoin(transition.targets, ", ", append_name));
  return text;
}

}  // namespace statehive
