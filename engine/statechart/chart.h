// A statechart as a loader hands it over. States are numbered as in the Layout.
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
    int symbol = kNone;   // Of a name.
    bool listed = false;  // Whether clients are meant to send the event.
    Conditions conditions;
    std::vector<int> targets;  // Sorted.
    // The states below this one are left and entered; with kNone, the root is too.
    int domain = kRoot;
    // XState 4's rule: below the domain, only what is in the way of a target is left.
    bool leaves_least = false;
    bool reenters_source = false;  // With `leaves_least`.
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
    // Where a compound state starts, or where a history with no memory leads. Sorted. Only
    // XState 4 has compound states with none.
    std::vector<int> initial;
    Actions initial_actions;  // Run when `initial` is followed.
    Actions entry;
    Actions exit;
    std::vector<Transition> on;
    std::vector<Transition> always;
    std::vector<After> afters;
    std::vector<Invoke> invokes;
    int done_event = kNone;
    Template output;  // Of a final state: the data of its parent's done event.
    bool deep = false;
    int history_slot = kNone;
    std::vector<int> histories;  // The children that are history states.
  };

  // Where the events wait that a native chart has sent itself.
  struct Postbox {
    const VariableRef* waiting = nullptr;  // Null when it sends none.
    int timer = kNone;
  };

  static constexpr int kMaxMicrosteps = 10'000;

  std::vector<State> states;
  Postbox postbox;
  int max_microsteps = kMaxMicrosteps;  // In one step.
  int fault_state = kNone;
  // SCXML's rules for choosing: each active leaf offers the first transition in document order, an
  // event's name matches by prefix, and eventless transitions never wait.
  bool scxml_order = false;
  Actions on_raised;  // Run as each raised event is taken up.
};

// Whether one transition can have all of `targets`, which are sorted.
absl::Status CheckActiveTogether(const Layout& layout, const std::vector<int>& targets);

// The domain of a transition in a native file.
int NativeDomain(const Layout& layout, int source, const std::vector<int>& targets, bool reenter);

// The same in SCXML, where `internal` is the transition's type.
int ScxmlDomain(const Layout& layout, int source, const std::vector<int>& targets, bool internal);

// The same in XState 4, for a transition that has targets. It leaves its source unless it is
// `internal`, and it leaves no other state that can stay active.
void SetXstate4Domain(const Layout& layout, bool internal, Chart::Transition& transition);

std::unique_ptr<Machine> MakeStatechart(MachineParts parts, Chart chart);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STATECHART_CHART_H_
