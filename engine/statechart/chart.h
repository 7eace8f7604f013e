// A statechart as a loader builds it for MakeStatechart. States are numbered as in the Layout.
#ifndef STATEHIVE_ENGINE_STATECHART_CHART_H_
#define STATEHIVE_ENGINE_STATECHART_CHART_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/step/machine.h"

namespace statehive {

struct Chart {
  struct Transition {
    int source = kRoot;
    std::string event;    // A name or a wildcard; empty for an eventless transition.
    int symbol = kNone;   // The event's number in the layout; kNone for a wildcard.
    bool listed = false;  // Whether clients are meant to send the event.
    Conditions conditions;
    std::vector<int> targets;  // Sorted.
    // The transition exits and enters states below this one. With kNone, it exits the root too.
    int domain = kRoot;
    // XState 4's rule: below the domain, exit only the states that cannot be active with a target.
    bool leaves_least = false;
    bool reenters_source = false;  // Used only with `leaves_least`.
    Actions actions;
    Location location;
  };
  struct After {
    int timer = kNone;
    Delay delay;
    int event = kNone;
  };
  struct Invoke {
    const Task* task = nullptr;
    int done_event = kNone;
    int error_event = kNone;
    int running_slot = kNone;  // For a task that ticks.
  };
  struct State {
    enum class Kind : uint8_t { kAtomic, kCompound, kParallel, kFinal, kHistory };
    Kind kind = Kind::kAtomic;
    // Where a compound state starts, or where a history state leads before it has recorded
    // anything. Sorted. Only XState 4 allows a compound state to have none.
    std::vector<int> initial;
    Actions initial_actions;  // Run when `initial` is followed.
    Actions entry;
    Actions exit;
    std::vector<Transition> on;
    std::vector<Transition> always;
    std::vector<After> afters;
    std::vector<Invoke> invokes;
    int done_event = kNone;
    Template output;     // For a final state: the data of its parent's done event.
    bool fails = false;  // For a final state: if it ends the machine, the machine has failed.
    bool deep = false;
    int history_slot = kNone;
    std::vector<int> histories;  // The children that are history states.
  };

  static constexpr int kMaxMicrosteps = 10'000;

  std::vector<State> states;
  // With XState's `send`, whose events follow in the same step unless they have a delay.
  bool sends_to_itself = false;
  int max_microsteps = kMaxMicrosteps;  // In one step.
  int fault_state = kNone;
  // Selects transitions by SCXML's rules: each active leaf offers its first transition in document
  // order, event names match by prefix, and eventless transitions are tried again even after one
  // that changed nothing.
  bool scxml_order = false;
  Actions on_raised;  // Run before each raised event is handled.
};

// Fails unless all of `targets`, which are sorted, can be active together.
absl::Status CheckActiveTogether(const Layout& layout, const std::vector<int>& targets);

// The domain of a transition in a native file.
int NativeDomain(const Layout& layout, int source, const std::vector<int>& targets, bool reenter);

// The domain of a transition in SCXML. `internal` is whether it has type="internal".
int ScxmlDomain(const Layout& layout, int source, const std::vector<int>& targets, bool internal);

// Sets the domain of an XState 4 transition that has targets. Such a transition exits its source
// unless it is `internal`, and exits no other state that can stay active.
void SetXstate4Domain(const Layout& layout, bool internal, Chart::Transition& transition);

std::unique_ptr<Machine> MakeStatechart(MachineParts parts, Chart chart);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATECHART_CHART_H_
