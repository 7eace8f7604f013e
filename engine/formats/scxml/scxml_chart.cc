#include "engine/formats/scxml/scxml_chart.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/formats/scxml/scxml_content.h"
#include "engine/formats/scxml/scxml_schema.h"
#include "engine/scxml/scxml_machine.h"
#include "engine/scxml/sending.h"

namespace statehive {
namespace {

// A transition is copied, with its targets, for each of its events. This limits the total.
constexpr size_t kMaxEventsTimesTargets = 10'000;

bool IsScxmlState(const XmlElement& element) {
  return element.name == "state" || element.name == "parallel" || element.name == "final";
}

class ScxmlChartReader {
 public:
  using enum Chart::State::Kind;

  ScxmlChartReader(const XmlElement& root, MachineBuilder& builder, ScxmlLibrary& library)
      : root_(root),
        builder_(builder),
        layout_(builder.layout()),
        model_(root, builder, *session_, library),
        content_(root, builder, model_, *session_, library) {}

  std::unique_ptr<const Machine> Read(bool is_child) {
    session_->is_child = is_child;
    if (root_.Has("name"))
      session_->name = Value::String(content_.CheckName(root_.Get("name"), "a name", root_));
    model_.ApplyBindings(is_child);
    binds_late_ = Choose(root_, "binding", "early", "late");
    // Targets may name any state, so all states are declared before any is read.
    Declare(kRoot, root_);
    if (!builder_.diagnostics().ok()) return nullptr;
    content_.Append({StartSessionInstruction(*session_)}, chart_.states[kRoot].entry);
    ReadDataModels(kRoot);
    for (int state = kRoot; state < std::ssize(elements_) && !builder_.diagnostics().full();
         ++state) {
      ReadState(state, *elements_[state]);
    }
    if (session_->event != nullptr)
      content_.Append({BindRaisedInstruction(*session_)}, chart_.on_raised);
    MachineParts parts = model_.Finish(root_.location);
    if (!builder_.diagnostics().ok()) return nullptr;
    return MakeScxmlChart(std::move(parts), std::move(chart_), std::move(session_));
  }

 private:
  void Error(const XmlElement& element, absl::string_view message) {
    builder_.diagnostics().Error(element.location, message);
  }

  void Warn(const XmlElement& element, absl::string_view message) {
    builder_.diagnostics().Warn(element.location, message);
  }

  // Returns whether the attribute is `other`. Reports a value that is neither that nor `usual`.
  bool Choose(const XmlElement& element, const char* attribute, absl::string_view usual,
              absl::string_view other) {
    const absl::string_view given = element.Get(attribute);
    const bool is_other = absl::EqualsIgnoreCase(given, other);
    if (!given.empty() && !absl::EqualsIgnoreCase(given, usual) && !is_other) {
      Error(element, absl::StrCat(attribute, " is ", usual, " or ", other, ", not ", Quote(given)));
    }
    return is_other;
  }

  static Chart::State::Kind KindOf(const XmlElement& element) {
    if (element.name == "parallel") return kParallel;
    if (element.name == "final") return kFinal;
    if (element.name == "history") return kHistory;
    return std::ranges::any_of(element.children, IsScxmlState) ? kCompound : kAtomic;
  }

  void Declare(int state, const XmlElement& element) {
    const Chart::State::Kind kind = KindOf(element);
    elements_.push_back(&element);
    chart_.states.push_back({.kind = kind});
    builder_.parts().layout.states[state].parallel = kind == kParallel;
    if (kind == kHistory) chart_.states[layout_.states[state].parent].histories.push_back(state);
    if (kind == kFinal) DeclareDoneEvents(layout_.states[state].parent);
    for (const XmlElement& child : element.children) {
      if (builder_.diagnostics().full()) return;
      if (!IsScxmlState(child) && child.name != "history") continue;
      const std::string id = child.Has("id") ? std::string(child.Get("id"))
                                             : absl::StrCat(child.name, "#", elements_.size());
      const int added = builder_.AddStateAtPath(state, id, id, child.location);
      if (added != kNone) Declare(added, child);
    }
  }

  // Declares done.state.ID for `parent`, which has a final child, and for the parallel ancestors
  // that it can complete.
  void DeclareDoneEvents(int parent) {
    for (int state = parent; state != kRoot && (state == parent || layout_.states[state].parallel);
         state = layout_.states[state].parent) {
      chart_.states[state].done_event =
          builder_.AddEvent("done.state." + layout_.paths[state], /*from_clients=*/false);
    }
  }

  // Reads the <data> elements in document order, which is the order that early binding requires.
  void ReadDataModels(int state) {
    const bool is_early = !binds_late_ || state == kRoot;
    std::vector<Block> late;
    int child_state = state + 1;
    for (const XmlElement& child : elements_[state]->children) {
      if (child_state < std::ssize(elements_) && &child == elements_[child_state]) {
        ReadDataModels(child_state);
        child_state = layout_.states[child_state].end;
      }
      if (child.name != "datamodel") continue;
      for (const XmlElement& data : child.children) {
        Block block = content_.ReadData(data, is_early);
        if (is_early) {
          content_.Append(std::move(block), chart_.states[kRoot].entry);
        } else {
          late.push_back(std::move(block));
        }
      }
    }
    if (late.empty()) return;
    const int slot =
        builder_.AddSlot({state, "bound", Layout::Slot::Kind::kByte, /*lasting=*/true});
    content_.Append({OnceInstruction(slot, std::move(late))}, chart_.states[state].entry);
  }

  void ReadState(int state, const XmlElement& element) {
    Chart::State& spec = chart_.states[state];
    if (spec.kind == kHistory) return ReadHistory(state, element);
    if (spec.kind == kCompound) {
      ReadInitial(state, element);
    } else if (element.Find("initial") != nullptr ||
               (spec.kind == kAtomic && element.Has("initial"))) {
      Warn(element, spec.kind == kParallel
                        ? "<initial> is ignored, since all regions of a <parallel> are entered"
                        : "`initial` is ignored, since this state has no states in it");
    }
    Block cancellations;
    for (const XmlElement& child : element.children) {
      if (child.name == "onentry") content_.AppendContent(child, spec.entry);
      if (child.name == "onexit") content_.AppendContent(child, spec.exit);
      if (child.name == "script") content_.Append({content_.ReadInstruction(child)}, spec.entry);
      if (child.name == "transition") ReadTransition(state, child);
      if (child.name == "invoke")
        cancellations.push_back(EndInvocationInstruction(content_.ReadInvoke(child, state)));
    }
    content_.Append(std::move(cancellations), spec.exit);
    if (spec.kind == kFinal) ReadDoneData(state, element.Find("donedata"));
  }

  void ReadDoneData(int state, const XmlElement* element) {
    Payload payload = element == nullptr ? Payload() : content_.ReadPayload(*element);
    const int parent = layout_.states[state].parent;
    if (parent == kRoot && session_->is_child) {
      content_.Append({ReportDoneInstruction(std::move(payload))}, chart_.states[state].exit);
    } else if (parent == kRoot && element != nullptr) {
      Warn(*element,
           "<donedata> here goes only to an SCXML chart that invokes this one; others read its "
           "variables");
    } else if (element != nullptr) {
      const Value name = Value::String(layout_.events[chart_.states[parent].done_event]);
      chart_.states[state].output.program =
          model_.Keep(ProgramOfDoneData(name, std::move(payload)));
    }
  }

  void ReadInitial(int state, const XmlElement& element) {
    Chart::State& spec = chart_.states[state];
    const XmlElement* initial = element.Find("initial");
    if (initial != nullptr && initial->Find("transition") != nullptr) {
      ReadDefault(state, state, *initial->Find("transition"));
      const XmlElement& transition = *initial->Find("transition");
      if (element.Has("initial") && element.Get("initial") != transition.Get("target")) {
        Warn(element, "`initial` is ignored, since there is an <initial> too");
      }
    } else {
      spec.initial = ReadTargetsInside(state, element, "initial");
    }
    for (int child = state + 1; spec.initial.empty(); child = layout_.states[child].end) {
      if (chart_.states[child].kind != kHistory) spec.initial = {child};
    }
  }

  void ReadHistory(int state, const XmlElement& element) {
    Chart::State& spec = chart_.states[state];
    const int parent = layout_.states[state].parent;
    spec.deep = Choose(element, "type", "shallow", "deep");
    spec.history_slot =
        builder_.AddSlot({state, "history", Layout::Slot::Kind::kSiblingSet, /*lasting=*/true});
    if (const XmlElement* transition = element.Find("transition"))
      ReadDefault(state, parent, *transition);
    if (spec.initial.empty() && std::ranges::count(chart_.states[parent].initial, state) > 0) {
      Error(element, "a history that is the initial state needs a <transition> with a target");
    }
    for (const int target : spec.initial) {
      if (chart_.states[target].kind == kHistory && layout_.states[target].parent == parent) {
        Error(element, "a history cannot lead to a history of the same state");
      }
    }
  }

  // Reads the default <transition> of an <initial> or a <history>.
  void ReadDefault(int state, int container, const XmlElement& transition) {
    if (transition.Has("cond")) Error(transition, "a default transition has no cond");
    // Qt Creator gives every new transition an event such as Transition_4, so do not warn of those.
    if (transition.Has("event") && !absl::StartsWith(transition.Get("event"), "Transition")) {
      Warn(transition, "a default transition waits for no event, so `event` is ignored");
    }
    chart_.states[state].initial = ReadTargetsInside(container, transition, "target");
    content_.AppendContent(transition, chart_.states[state].initial_actions);
  }

  std::vector<int> ReadTargetsInside(int container, const XmlElement& element,
                                     const char* attribute) {
    std::vector<int> targets = ReadTargets(element, attribute);
    for (const int target : targets) {
      if (target != container && layout_.Contains(container, target)) continue;
      Error(element, absl::StrCat(Quote(layout_.paths[target]), " is not inside ",
                                  Quote(layout_.paths[container])));
    }
    return targets;
  }

  std::vector<int> ReadTargets(const XmlElement& element, const char* attribute) {
    std::vector<int> targets;
    std::vector<absl::string_view> ids = SplitWords(element.Get(attribute));
    // Some engines allow spaces in an id. The standard's reading, a list of ids, wins if it fits.
    const auto is_state = [&](absl::string_view id) { return layout_.paths.Find(id) != kNone; };
    if (!std::ranges::all_of(ids, is_state) && is_state(element.Get(attribute)))
      ids = {element.Get(attribute)};
    for (const absl::string_view id : ids) {
      if (const int state = layout_.paths.Find(id); state != kNone) {
        targets.push_back(state);
      } else if (!builder_.diagnostics().full()) {
        Error(element, absl::StrCat("no state has the id ", Quote(id),
                                    DidYouMean(id, layout_.paths.names())));
      }
    }
    std::ranges::sort(targets);
    if (const absl::Status legal = CheckActiveTogether(layout_, targets); !legal.ok())
      Error(element, legal.message());
    return targets;
  }

  void ReadTransition(int state, const XmlElement& element) {
    Chart::Transition transition{.source = state,
                                 .targets = ReadTargets(element, "target"),
                                 .location = builder_.Keep(element.location)};
    transition.domain = ScxmlDomain(layout_, state, transition.targets,
                                    Choose(element, "type", "external", "internal"));
    if (element.Has("cond"))
      transition.conditions = {{model_.Condition(ScxmlContentReader::SourceOf(element, "cond"))}};
    content_.AppendContent(element, transition.actions);
    const std::vector<absl::string_view> descriptors = SplitWords(element.Get("event"));
    if (descriptors.size() > 1 &&
        descriptors.size() * (transition.targets.size() + 1) > kMaxEventsTimesTargets) {
      return Error(
          element,
          absl::StrCat("this transition's events, times its targets and one, pass the limit of ",
                       kMaxEventsTimesTargets, "; split it"));
    }
    if (descriptors.empty()) chart_.states[state].always.push_back(transition);
    for (absl::string_view descriptor : descriptors) {
      while (absl::ConsumeSuffix(&descriptor, ".*") || absl::ConsumeSuffix(&descriptor, "."))
        continue;
      transition.event = descriptor.empty()
                             ? "*"
                             : std::string(content_.CheckName(descriptor, "an event", element));
      transition.listed = !EventMatches("done.state.*", descriptor) &&
                          !EventMatches("done.invoke.*", descriptor) &&
                          !EventMatches("error.*", descriptor);
      transition.symbol = builder_.AddEvent(transition.event, transition.listed);
      chart_.states[state].on.push_back(transition);
    }
  }

  const XmlElement& root_;
  MachineBuilder& builder_;
  const Layout& layout_;
  std::unique_ptr<Session> session_ = std::make_unique<Session>();
  ScxmlDataModel model_;
  ScxmlContentReader content_;
  Chart chart_;
  std::vector<const XmlElement*> elements_;  // By state.
  bool binds_late_ = false;
};

}  // namespace

std::unique_ptr<const Machine> ReadScxmlChart(const XmlElement& root, bool is_child,
                                              MachineBuilder& builder, ScxmlLibrary& library) {
  return ScxmlChartReader(root, builder, library).Read(is_child);
}

}  // namespace statehive
