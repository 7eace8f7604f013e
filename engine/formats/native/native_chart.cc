#include "engine/formats/native/native_chart.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "engine/base/text.h"
#include "engine/formats/source_set.h"

namespace statehive {
namespace {

using ChartKind = Chart::State::Kind;

const NativeReader::Keys kChartStateKeys = {
    "on",   "after", "always", "entry",  "exit",    "initial",   "states", "type", "invoke",
    "tags", "id",    "onDone", "output", "history", "accepting", "target", "at",   "status"};

class ChartReader {
 public:
  ChartReader(NativeReader& reader, const XstateDialect& dialect)
      : reader_(reader),
        builder_(reader.builder()),
        layout_(reader.builder().layout()),
        dialect_(dialect) {}

  // Targets may name any state, so all states are declared before any is read.
  Chart Read(const DocumentNode& root) {
    const DocumentNode* id = root.Find("id");
    machine_id_ = id != nullptr ? id->text : "(machine)";
    states_by_id_[machine_id_] = kRoot;
    reader_.set_chart(&chart_);
    Declare(kRoot, root);
    ReadOptions(root.Find("options"));
    if (builder_.diagnostics().ok()) FindVersion4Events();
    for (int state = kRoot; state < std::ssize(nodes_) && !builder_.diagnostics().full(); ++state) {
      ReadState(state, *nodes_[state]);
    }
    if (const DocumentNode* on_fault = root.Find("onFault")) {
      chart_.fault_state = ResolveTarget(kRoot, *on_fault);
      if (chart_.fault_state == kRoot)
        reader_.Error(*on_fault, "onFault names a state below the root");
    }
    CheckMissingInitials();
    reader_.set_chart(nullptr);
    return std::move(chart_);
  }

 private:
  void ReadOptions(const DocumentNode* options) {
    if (options == nullptr || !reader_.CheckMap(*options, "`options`", {"maxIterations"})) return;
    const DocumentNode* limit = options->Find("maxIterations");
    if (limit == nullptr || limit->is_null()) return;  // JSON has no Infinity.
    const Value count = reader_.Literal(*limit);
    if (!count.is_number()) return reader_.Error(*limit, "maxIterations is a number");
    // Add 1, since XState's limit does not count the transition that the event itself takes.
    if (count.number() >= 0 && count.number() < Chart::kMaxMicrosteps) {
      chart_.max_microsteps = static_cast<int>(count.number()) + 1;
    }
  }

  std::string InvokeId(int state, const DocumentNode& invoke, size_t position) const {
    const DocumentNode* id = invoke.Find("id");
    return id != nullptr ? id->text : absl::StrCat(position, ".", IdOf(state));
  }

  void FindVersion4Events() {
    for (int state = kRoot; state < std::ssize(nodes_); ++state) {
      if (layout_.states[state].end > state + 1) {
        newer_names_["done.state." + IdOf(state)] = "xstate.done.state." + IdOf(state);
      }
      size_t position = 0;
      for (const DocumentNode& invoke : NativeReader::Items(nodes_[state]->Find("invoke"))) {
        const std::string id = InvokeId(state, invoke, position);
        for (const std::string& old_id :
             {id, absl::StrCat(IdOf(state), ":invocation[", position++, "]")}) {
          newer_names_["done.invoke." + old_id] = "xstate.done.actor." + id;
          newer_names_["error.platform." + old_id] = "xstate.error.actor." + id;
        }
      }
    }
  }

  std::string EventOf(const DocumentNode& entry) {
    const auto newer = newer_names_.find(entry.key);
    if (newer == newer_names_.end()) return reader_.KeyName(entry);
    reader_.sources().NoteChange(
        reader_.AtKey(entry), absl::StrCat(Quote(entry.key), " now means ", Quote(newer->second)));
    return newer->second;
  }

  void Declare(int state, const DocumentNode& node) {
    nodes_.push_back(&node);
    const absl::Span<const DocumentNode> children = reader_.Entries(node.Find("states"));
    const ChartKind kind = KindOf(node, !children.empty());
    chart_.states.push_back({.kind = kind});
    builder_.parts().layout.states[state].parallel = kind == ChartKind::kParallel;
    if (const DocumentNode* id = node.Find("id"); id != nullptr && state != kRoot) {
      if (!states_by_id_.try_emplace(reader_.Name(*id), state).second)
        repeated_ids_.insert(id->text);
    }
    if (kind == ChartKind::kHistory && (state == kRoot || !children.empty())) {
      reader_.Error(node, "a history state stands inside another, and has no states of its own");
    } else if (kind == ChartKind::kHistory) {
      chart_.states[layout_.states[state].parent].histories.push_back(state);
    }
    for (const DocumentNode& child : children) {
      if (builder_.diagnostics().full()) return;
      if (!reader_.CheckMap(child, "a state", kChartStateKeys)) continue;
      const int added = builder_.AddState(state, reader_.KeyName(child), reader_.AtKey(child));
      if (added != kNone) Declare(added, child);
    }
  }

  ChartKind KindOf(const DocumentNode& node, bool has_children) {
    const auto kind = static_cast<ChartKind>(
        reader_.Choice(node.Find("type"), {"atomic", "compound", "parallel", "final", "history"}));
    if (kind != ChartKind::kAtomic && kind != ChartKind::kCompound) return kind;
    if (has_children) return ChartKind::kCompound;
    const DocumentNode* history = node.Find("history");
    return history != nullptr && history->text != "false" ? ChartKind::kHistory
                                                          : ChartKind::kAtomic;
  }

  // Returns the state's id as XState writes it in event names.
  std::string IdOf(int state) const {
    if (const DocumentNode* id = nodes_[state]->Find("id")) return id->text;
    if (state == kRoot) return machine_id_;
    return absl::StrCat(machine_id_, ".",
                        absl::StrReplaceAll(layout_.paths[state], {{"\\.", "."}}));
  }

  void ReadState(int state, const DocumentNode& node) {
    Chart::State& spec = chart_.states[state];
    reader_.ReadMarks(node, state);
    WarnOfIgnoredKeys(spec.kind, node);
    if (spec.kind == ChartKind::kHistory) {
      ReadHistory(state, node);
      return;
    }
    if (const DocumentNode* target = node.Find("target")) {
      reader_.Error(*target,
                    "only a history state has a target; a transition goes under `on`, "
                    "`after` or `always`");
    }
    if (spec.kind == ChartKind::kCompound) ReadInitial(state, node);
    spec.entry = reader_.ActionList(node.Find("entry"));
    spec.exit = reader_.ActionList(node.Find("exit"));
    if (const DocumentNode* output = node.Find("output");
        output && spec.kind == ChartKind::kFinal) {
      spec.output = output->kind == DocumentNode::Kind::kMap || output->is_null()
                        ? reader_.Parameters(output)
                        : reader_.ValueTemplate(*output);
    }
    for (const DocumentNode& entry : reader_.Entries(node.Find("on"))) {
      const std::string event = EventOf(entry);
      builder_.ReadForEvent(event, [&] {
        ReadTransitions(state, event, &entry, !absl::StartsWith(event, "xstate."));
      });
    }
    for (const DocumentNode& entry : reader_.Entries(reader_.FindNewKey(node, "at"))) {
      ReadTransitions(state,
                      builder_.AddCalendar(state, {reader_.KeyName(entry), reader_.AtKey(entry)}),
                      &entry, /*listed=*/false);
    }
    if (const DocumentNode* status = reader_.FindNewKey(node, "status"); status && state != kRoot)
      ReadStatus(state, *status);
    ReadTransitions(state, "", node.Find("always"), /*listed=*/false);
    if (spec.kind == ChartKind::kCompound || spec.kind == ChartKind::kParallel) {
      spec.done_event = ReadTransitions(state, "xstate.done.state." + IdOf(state),
                                        node.Find("onDone"), /*listed=*/false);
    } else if (const DocumentNode* on_done = node.Find("onDone")) {
      reader_.Warn(*on_done, "onDone is never taken, since this state has no final state in it");
    }
    for (const DocumentNode& entry : reader_.Entries(node.Find("after"))) {
      const std::string delay = reader_.KeyName(entry);
      spec.afters.push_back(
          {builder_.AddTimer({state, "after/" + delay}),
           builder_.DelayOf({delay, reader_.AtKey(entry)}),
           ReadTransitions(state, absl::StrCat("xstate.after.", delay, ".", IdOf(state)), &entry,
                           /*listed=*/false)});
    }
    for (const DocumentNode& invoke : NativeReader::Items(node.Find("invoke"))) {
      ReadInvoke(state, invoke);
    }
  }

  void ReadStatus(int state, const DocumentNode& status) {
    Chart::State& spec = chart_.states[state];
    spec.fails = reader_.Choice(&status, {"succeeded", "failed"}) == 1;
    // A final state ends the machine through its parent, and any parallel states above that.
    int above = layout_.states[layout_.states[state].parent].parent;
    while (above != kNone && layout_.states[above].parallel) above = layout_.states[above].parent;
    if (spec.kind != ChartKind::kFinal || above != kNone) {
      reader_.Error(status, "only a final state that ends the machine has a status");
    }
  }

  // XState ignores these keys too, so they are only warnings.
  void WarnOfIgnoredKeys(ChartKind kind, const DocumentNode& node) {
    const auto warn = [&](absl::string_view key, absl::string_view why) {
      if (const DocumentNode* entry = node.Find(key)) {
        builder_.diagnostics().Warn(reader_.AtKey(*entry),
                                    absl::StrCat(Quote(key), " has no effect, since ", why));
      }
    };
    if (kind != ChartKind::kFinal)
      warn("output", "only a final state has one; clients read the variables");
    if (kind == ChartKind::kParallel)
      warn("initial", "all regions of a parallel state are entered");
    if (kind == ChartKind::kFinal) warn("history", "this state is final");
    if (kind == ChartKind::kAtomic || kind == ChartKind::kFinal) {
      warn("initial", "this state has no `states`");
    } else if (kind == ChartKind::kCompound || kind == ChartKind::kParallel) {
      warn("history", "it belongs on a child with `type: history`");
    } else if (kind == ChartKind::kHistory) {
      for (const char* key : {"on", "after", "at", "always", "entry", "exit", "invoke", "initial",
                              "onDone", "tags", "accepting"}) {
        warn(key, "a history state is never active");
      }
    }
  }

  void ReadInitial(int state, const DocumentNode& node) {
    const DocumentNode* initial = node.Find("initial");
    if (initial == nullptr && dialect_.is_version4 && state != kRoot) {
      builder_.diagnostics().Warn(reader_.AtKey(node),
                                  absl::StrCat(Quote(layout_.paths[state]),
                                               " has no initial state, so as in XState 4, it can "
                                               "be active with none of its states"));
      return;
    }
    if (initial == nullptr && reader_.tolerates_unknown_keys() && state != kRoot) {
      without_initial_.push_back(state);
      return;
    }
    if (initial == nullptr) return AskForInitial(state);
    if (initial->Find("target") != nullptr) {
      reader_.CheckMap(*initial, "an initial transition", {"target", "actions", "do"});
      chart_.states[state].initial_actions = reader_.ActionsOf(*initial);
      initial = initial->Find("target");
    }
    const std::string name = reader_.Name(*initial);
    if (initial->text.empty()) return;
    const int target =
        name.front() == '#' && layout_.paths.Find(ChildPath(layout_.paths[state], name)) == kNone
            ? ResolveTarget(state, *initial)
            : Descend(state, name, *initial, "in");
    if (target == kNone) return;
    if (target == state || !layout_.Contains(state, target)) {
      reader_.Error(*initial, "an initial state is inside the state that names it");
    } else if (chart_.states[target].kind == ChartKind::kHistory &&
               nodes_[target]->Find("target") == nullptr) {
      reader_.Error(*initial, "a history state that is the initial state needs a target");
    }
    chart_.states[state].initial = {target};
  }

  void AskForInitial(int state) {
    const DocumentNode& node = *nodes_[state];
    builder_.diagnostics().Error(
        state == kRoot ? reader_.At(node) : reader_.AtKey(node),
        absl::StrCat(state == kRoot ? "the chart" : Quote(layout_.paths[state]),
                     " has states but no initial one; add a line such as initial: ",
                     Quote(node.Find("states")->children.front().key)));
  }

  // Editors export a state with no `initial` if every way into it names one of its states.
  void CheckMissingInitials() {
    if (without_initial_.empty()) return;
    absl::flat_hash_set<int> targets = {chart_.fault_state};
    for (const Chart::State& spec : chart_.states) {
      targets.insert(spec.initial.begin(), spec.initial.end());
      for (const auto* transitions : {&spec.on, &spec.always}) {
        for (const Chart::Transition& transition : *transitions) {
          targets.insert(transition.targets.begin(), transition.targets.end());
        }
      }
    }
    for (const int state : without_initial_) {
      const Chart::State& parent = chart_.states[layout_.states[state].parent];
      if (targets.contains(state) || parent.kind == ChartKind::kParallel ||
          !parent.histories.empty() || !chart_.states[state].histories.empty()) {
        AskForInitial(state);
      }
    }
  }

  void ReadHistory(int state, const DocumentNode& node) {
    if (state == kRoot) return;
    Chart::State& spec = chart_.states[state];
    spec.deep = reader_.Choice(node.Find("history"), {"shallow", "deep", "true"}) == 1;
    spec.history_slot =
        builder_.AddSlot({state, "history", Layout::Slot::Kind::kSiblingSet, /*lasting=*/true});
    spec.initial = ResolveTargets(state, node.Find("target"));
    const int parent = layout_.states[state].parent;
    for (const int target : spec.initial) {
      if (target != parent && layout_.Contains(parent, target) &&
          chart_.states[target].kind != ChartKind::kHistory) {
        continue;
      }
      reader_.Error(*node.Find("target"),
                    "a history state's target is an ordinary state inside its parent");
    }
  }

  void ReadInvoke(int state, const DocumentNode& node) {
    if (!reader_.CheckMap(
            node, "an invoke",
            NativeReader::TaskKeysWith({"src", "file", "id", "onDone", "onError", "systemId"}))) {
      return;
    }
    const DocumentNode* source = node.Find("src");
    if (source == nullptr && node.Find("file") == nullptr) {
      reader_.Error(node, "an invoke needs `src`, the name of its task, or `file`");
      return;
    }
    if (source != nullptr && source->Find("type") != nullptr) {
      if (source->children.size() > 1) {
        reader_.Warn(*source, "a task gets only its `input`; move the other keys of `src` there");
      }
      source = source->Find("type");
    }
    std::vector<Chart::Invoke>& invokes = chart_.states[state].invokes;
    if (const DocumentNode* id = node.Find("id")) reader_.Name(*id);
    const std::string id = InvokeId(state, node, invokes.size());
    Chart::Invoke invoke{
        reader_.NamedTask(node, reader_.TaskName(node, source), state,
                          node.Find("id") != nullptr ? id : ""),
        ReadTransitions(state, "xstate.done.actor." + id, node.Find("onDone"), /*listed=*/false),
        ReadTransitions(state, "xstate.error.actor." + id, node.Find("onError"), /*listed=*/false)};
    if (invoke.task->ticks) {
      invoke.running_slot = builder_.AddSlot(
          {state, layout_.tasks[invoke.task->index].name, Layout::Slot::Kind::kByte});
    }
    invokes.push_back(invoke);
  }

  // Returns the event's symbol. If `event` is empty, the transitions are eventless.
  int ReadTransitions(int state, const std::string& event, const DocumentNode* node, bool listed) {
    const int symbol = event.empty() ? kNone : builder_.AddEvent(event, listed);
    if (node != nullptr && node->is_null()) {
      reader_.Error(*node,
                    "this transition is empty; put quotes around a target that starts with "
                    "#, or write {} for one that does nothing");
    }
    for (const DocumentNode& item : NativeReader::Items(node)) {
      Chart::Transition transition{state, event, symbol, listed};
      transition.location = builder_.Keep(reader_.At(item));
      const DocumentNode* target = &item;
      bool reenter = false;
      if (item.kind == DocumentNode::Kind::kMap) {
        reader_.CheckMap(
            item, "a transition",
            {"target", "if", "guard", "do", "actions", "reenter", "cond", "internal", "in"});
        target = item.Find("target");
        transition.conditions = reader_.GuardsOf(item, state);
        if (const DocumentNode* in = item.Find("in")) ReadIn(state, "", *in, transition.conditions);
        transition.actions = reader_.ActionsOf(item);
        reenter = reader_.Flag(item.Find("reenter")) ||
                  (item.Find("internal") != nullptr && !reader_.Flag(item.Find("internal")));
      }
      transition.targets = ResolveTargets(state, target);
      transition.domain = NativeDomain(layout_, state, transition.targets, reenter);
      if (dialect_.is_version4 && !transition.targets.empty()) {
        ApplyVersion4Rules(transition, item, *target);
      } else {
        WarnOfResetRegions(transition, item);
      }
      Chart::State& spec = chart_.states[state];
      (event.empty() ? spec.always : spec.on).push_back(std::move(transition));
    }
    return symbol;
  }

  // Reads XState 4's `in` guard: an id, or a path or state value relative to the source's
  // grandparent.
  void ReadIn(int source, const std::string& prefix, const DocumentNode& node,
              Conditions& conditions) {
    if (node.kind == DocumentNode::Kind::kMap) {
      for (const DocumentNode& entry : node.children) {
        ReadIn(source, absl::StrCat(prefix, entry.key, "."), entry, conditions);
      }
      return;
    }
    int base = source;
    for (int up = 0; up < 2 && base != kRoot; ++up) base = layout_.states[base].parent;
    const int state = absl::StartsWith(node.text, "#")
                          ? ResolveTarget(source, node)
                          : Descend(base, prefix + reader_.Name(node), node, "in");
    if (state == kNone) return;
    conditions.push_back({&builder_.parts().programs.emplace_back(
        MakeNode([state](Frame& frame) { return frame.environment.In(state); }),
        absl::StrCat("In('", layout_.paths[state], "')"), Program::Uses())});
  }

  void ApplyVersion4Rules(Chart::Transition& transition, const DocumentNode& item,
                          const DocumentNode& target) {
    const auto is_relative = [](const DocumentNode& one) {
      return absl::StartsWith(one.text, ".");
    };
    const DocumentNode* internal = item.Find("internal");
    const int usual_domain = transition.domain;
    SetXstate4Domain(layout_,
                     internal != nullptr
                         ? reader_.Flag(internal)
                         : std::ranges::any_of(NativeReader::Items(&target), is_relative),
                     transition);
    const bool leads_inward = layout_.Contains(transition.source, transition.targets.front());
    if (transition.domain != usual_domain || (transition.leaves_least && leads_inward)) {
      reader_.sources().NoteChange(reader_.At(item),
                                   "this transition now leaves the states that XState 4 does");
    }
  }

  void WarnOfResetRegions(const Chart::Transition& transition, const DocumentNode& node) {
    const int domain = transition.domain;
    if (transition.targets.empty() || domain == kNone || !layout_.states[domain].parallel ||
        transition.targets.front() == domain) {
      return;
    }
    for (int region = domain + 1; region < layout_.states[domain].end;
         region = layout_.states[region].end) {
      const auto inside = [&](int state) { return layout_.Contains(region, state); };
      if (chart_.states[region].kind != ChartKind::kHistory && !inside(transition.source) &&
          std::ranges::none_of(transition.targets, inside)) {
        reader_.Warn(node, absl::StrCat("this transition also resets the region ",
                                        Quote(layout_.paths[region]), " to its initial state"));
        return;
      }
    }
  }

  std::vector<int> ResolveTargets(int source, const DocumentNode* node) {
    if (node != nullptr && node->is_null() && node->text.empty()) reader_.Name(*node);
    std::vector<int> targets;
    for (const DocumentNode& item : NativeReader::Items(node)) {
      if (const int target = ResolveTarget(source, item); target != kNone)
        targets.push_back(target);
    }
    std::ranges::sort(targets);
    if (const absl::Status legal = CheckActiveTogether(layout_, targets); !legal.ok()) {
      reader_.Error(*node, legal.message());
    }
    return targets;
  }

  int ResolveTarget(int source, const DocumentNode& node) {
    const std::string name = reader_.Name(node);
    if (node.text.empty() || builder_.diagnostics().full()) return kNone;
    const absl::string_view rest = absl::string_view(name).substr(1);
    if (name.front() == '.') return Descend(source, rest, node, "in");
    if (name.front() != '#') {
      if (source == kRoot) return Descend(kRoot, name, node, "in");
      return Descend(layout_.states[source].parent, name, node, "beside", source);
    }
    // An id may have dots of its own, so try the longest first.
    for (size_t length = rest.size(); length != absl::string_view::npos && length > 0;
         length = rest.rfind('.', length - 1)) {
      const auto found =
          states_by_id_.find(absl::StrReplaceAll(rest.substr(0, length), {{"\\.", "."}}));
      if (found == states_by_id_.end()) continue;
      if (repeated_ids_.contains(found->first)) {
        reader_.Error(node, absl::StrCat("more than one state has the id ", Quote(found->first),
                                         "; give the one that is meant an id of its own"));
      }
      if (length == rest.size()) return found->second;
      return Descend(found->second, rest.substr(length + 1), node, "in");
    }
    std::vector<std::string> ids;
    for (const auto& [id, state] : states_by_id_) ids.push_back(id);
    std::ranges::sort(ids);
    const absl::string_view id = rest.substr(0, rest.find('.'));
    reader_.Error(node, absl::StrCat("no state has the id ", Quote(id), DidYouMean(id, ids)));
    return kNone;
  }

  // Finds the state at `path` below `base`, or reports `no state PATH RELATION ANCHOR`, as in `no
  // state "a" beside "b"`.
  int Descend(int base, absl::string_view path, const DocumentNode& node,
              absl::string_view relation, int anchor = kNone) {
    const std::string prefix = base == kRoot ? "" : layout_.paths[base] + ".";
    int state = layout_.paths.Find(absl::StrCat(prefix, path));
    if (state == kNone) state = layout_.paths.Find(ChildPath(layout_.paths[base], path));
    if (state != kNone && state != base) return state;

    std::vector<std::string> below;
    for (int other = base + 1; other < layout_.states[base].end; ++other) {
      below.push_back(layout_.paths[other].substr(prefix.size()));
    }
    std::string advice = DidYouMean(path, below);
    for (int other = 1; other < layout_.paths.size() && advice.empty(); ++other) {
      if (nodes_[other]->key != path) continue;
      advice = absl::StrCat("; did you mean ",
                            Quote(absl::StrCat("#", machine_id_, ".", layout_.paths[other])), "?");
    }
    if (anchor == kNone) anchor = base;
    reader_.Error(
        node, absl::StrCat("no state ", Quote(path), " ", relation, " ",
                           anchor == kRoot ? "the chart" : Quote(layout_.paths[anchor]), advice));
    return kNone;
  }

  NativeReader& reader_;
  MachineBuilder& builder_;
  const Layout& layout_;
  XstateDialect dialect_;
  Chart chart_;
  std::vector<const DocumentNode*> nodes_;  // By state.
  std::vector<int> without_initial_;
  std::string machine_id_;
  absl::flat_hash_map<std::string, int> states_by_id_;
  absl::flat_hash_set<std::string> repeated_ids_;  // Harmless, unless something targets one.
  absl::flat_hash_map<std::string, std::string> newer_names_;  // XState 4 event name to 5's.
};

}  // namespace

NativeReader::Keys ChartRootKeys() {
  return {"states", "initial", "type",   "on",     "after",   "always",    "entry",   "exit",
          "invoke", "tags",    "onDone", "output", "onFault", "accepting", "options", "at"};
}

Chart ReadChart(NativeReader& reader, const DocumentNode& root, const XstateDialect& dialect) {
  return ChartReader(reader, dialect).Read(root);
}

}  // namespace statehive
