#include "engine/formats/native/native_tree.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/formats/likeness.h"

namespace statehive {
namespace {

using TreeTransition = Tree::Transition;

// Returns `more` plus the keys that states, the root and subtrees all take.
NativeReader::Keys TreeKeysWith(NativeReader::Keys more) {
  more.insert(more.end(), {"children", "if", "guard", "select", "tasks", "transitions", "complete",
                           "tags", "accepting"});
  return more;
}

const NativeReader::Keys kReservedTargets = {"root",      "next",   "nextSelectable",
                                             "succeeded", "failed", "none"};

// Each link copies its subtree, so without a limit a small file could expand to a huge tree.
constexpr size_t kMaxLinkedBytes = 8'000'000;

// Estimates the node's size as text, in bytes.
size_t WrittenSize(const DocumentNode& node) {
  size_t bytes = node.key.size() + node.text.size() + 4;
  for (const DocumentNode& child : node.children) bytes += WrittenSize(child);
  return bytes;
}

class TreeReader {
 public:
  explicit TreeReader(NativeReader& reader)
      : reader_(reader), builder_(reader.builder()), layout_(reader.builder().layout()) {}

  Tree Read(const DocumentNode& file) {
    const DocumentNode& root = *file.Find("stateTree");
    tree_.states.emplace_back();
    if (!reader_.CheckMap(root, "a state tree",
                          TreeKeysWith({"evaluators", "globalTasks", "subtrees", "name"}))) {
      return std::move(tree_);
    }
    ListSubtrees(file.Find("subtrees"));
    ListSubtrees(root.Find("subtrees"));
    for (const DocumentNode& node : NativeReader::Items(root.Find("evaluators")))
      ReadEvaluator(node);
    ReadTasks(kRoot, root.Find("globalTasks"), tree_.global_tasks);
    tree_.reactions = reader_.ReactionsOf(file);
    tree_.states[kRoot].conditions = reader_.GuardsOf(root, kRoot);
    ReadBody(kRoot, root, kRoot);
    for (const PendingTarget& pending : pending_targets_) {
      // If reading stopped early, a target may name a state that was never read.
      if (builder_.diagnostics().full() || gave_up_) return std::move(tree_);
      ResolveTarget(pending);
    }
    WarnOfNoFallback(root);
    for (const auto& [name, subtree] : subtrees_) {
      if (!subtree.linked && subtree.node->origin.empty())
        reader_.Warn(*subtree.node, "nothing links to this subtree");
    }
    return std::move(tree_);
  }

 private:
  struct Subtree {
    const DocumentNode* node = nullptr;
    bool linked = false;
  };
  struct PendingTarget {
    int state;
    size_t position;  // Among the state's transitions.
    const DocumentNode* node;
    int scope_root;  // The root, or the link whose subtree holds the transition.
  };

  void ListSubtrees(const DocumentNode* list) {
    if (list == nullptr) return;
    const bool by_key = list->kind != DocumentNode::Kind::kList;
    for (const DocumentNode& node : by_key ? reader_.Entries(list) : NativeReader::Items(list)) {
      if (!reader_.CheckMap(node, "a subtree", TreeKeysWith({"name", "params"}))) continue;
      const std::string name = by_key ? reader_.KeyName(node) : RequiredName(node, "a subtree");
      const auto [known, is_new] = subtrees_.try_emplace(name, Subtree{&node});
      if (!is_new && !known->second.node->origin.empty()) {
        known->second = {&node};
      } else if (!is_new) {
        reader_.Error(node, absl::StrCat("there is already a subtree ", Quote(name)));
      }
    }
  }

  std::string RequiredName(const DocumentNode& node, absl::string_view what) {
    if (const DocumentNode* name = node.Find("name")) return reader_.Name(*name);
    reader_.Error(node, absl::StrCat(what, " needs a name"));
    return "?";
  }

  void ReadEvaluator(const DocumentNode& node) {
    if (!reader_.CheckMap(node, "an evaluator",
                          {"name", "value", "start", "tick", "stop", "evaluator", "params"})) {
      return;
    }
    Tree::Evaluator evaluator{.value = reader_.Expression(node.Find("value")),
                              .start = reader_.Statements(node.Find("start")),
                              .tick = reader_.Statements(node.Find("tick")),
                              .stop = reader_.Statements(node.Find("stop"))};
    const DocumentNode* type = node.Find("evaluator");
    if (type == nullptr && evaluator.value == nullptr && evaluator.start == nullptr &&
        evaluator.tick == nullptr && evaluator.stop == nullptr) {
      reader_.Error(node, "an evaluator needs `value`, `evaluator`, `start`, `tick` or `stop`");
    }
    std::string variable;
    if (evaluator.value != nullptr || (type != nullptr && node.Find("name") != nullptr)) {
      variable = RequiredName(node, "an evaluator with a value");
      if (builder_.names().FindPublic(variable) != nullptr) {
        reader_.Error(node, absl::StrCat("there is already a variable ", Quote(variable)));
      }
      NameScopes::Declaration& declaration = builder_.names().DeclarePublic(variable);
      declaration.derived = true;
      evaluator.variable = declaration.ref;
    }
    if (type != nullptr) {
      if (evaluator.value != nullptr) reader_.Error(*type, "give `value` or `evaluator`, not both");
      evaluator.name = reader_.Name(*type);
      evaluator.node = builder_.MakeEvaluatorNode(
          {evaluator.name, reader_.Parameters(node.Find("params")), reader_.At(node), kRoot,
           builder_.UniqueKey(kRoot, absl::StrCat("evaluator/", evaluator.name, "/", variable))});
    }
    tree_.evaluators.push_back(std::move(evaluator));
  }

  // Reads the keys that states, the root and subtrees have in common.
  void ReadBody(int state, const DocumentNode& node, int scope_root) {
    reader_.ReadMarks(node, state);
    Tree::State& spec = tree_.states[state];
    if (const DocumentNode* select = node.Find("select")) {
      spec.select = static_cast<Tree::State::Select>(
          reader_.Choice(select, {"inOrder", "self", "random", "utility", "weighted"}));
    }
    spec.complete_on_all |= reader_.Choice(node.Find("complete"), {"any", "all"}) == 1;
    ReadTasks(state, node.Find("tasks"), spec.tasks);
    for (const DocumentNode& item : NativeReader::Items(node.Find("transitions"))) {
      ReadTransition(state, item, scope_root);
    }
    for (const DocumentNode& child : NativeReader::Items(node.Find("children"))) {
      if (!builder_.diagnostics().full() && !gave_up_) ReadState(state, child, scope_root);
    }
  }

  void ReadState(int parent, const DocumentNode& node, int scope_root) {
    static const NativeReader::Keys kKeys =
        TreeKeysWith({"name", "event", "utility", "link", "params"});
    if (!reader_.CheckMap(node, "a state", kKeys)) return;
    const std::string name = RequiredName(node, "a state");
    if (std::ranges::count(kReservedTargets, name) > 0) {
      reader_.Error(node, absl::StrCat("a state cannot be called ", Quote(name),
                                       ", which is a target of its own"));
    }
    const int state = builder_.AddState(parent, name, reader_.At(node));
    if (state == kNone) {
      gave_up_ = !open_links_.empty();  // Stop, since links can multiply states without bound.
      return;
    }
    Tree::State& spec = tree_.states.emplace_back();
    spec.conditions = reader_.GuardsOf(node, state);
    spec.utility = reader_.Expression(node.Find("utility"));
    if (spec.utility != nullptr && tree_.states[parent].select != Tree::State::Select::kUtility &&
        tree_.states[parent].select != Tree::State::Select::kWeighted) {
      reader_.Warn(*node.Find("utility"),
                   "this has no effect unless the parent has `select: utility` or `weighted`");
    }
    if (const DocumentNode* event = node.Find("event")) spec.required_event = reader_.Name(*event);
    const DocumentNode* link = node.Find("link");
    if (link != nullptr && node.Find("children") != nullptr) {
      reader_.Error(*link, "a state has a link or children, not both");
    } else if (link == nullptr && node.Find("params") != nullptr) {
      reader_.Error(*node.Find("params"), "params go with a link");
    }
    ReadBody(state, node, scope_root);
    if (link != nullptr) ReadLink(state, node, *link);
  }

  void ReadLink(int state, const DocumentNode& node, const DocumentNode& link) {
    const std::string name = reader_.Name(link);
    const auto found = subtrees_.find(name);
    if (found == subtrees_.end()) {
      std::vector<std::string> known;
      for (const auto& [other, subtree] : subtrees_) known.push_back(other);
      reader_.Error(link, absl::StrCat("no subtree ", Quote(name), DidYouMean(name, known)));
      return;
    }
    found->second.linked = true;
    if (std::ranges::count(open_links_, name) > 0) {
      reader_.Error(link, absl::StrCat("a subtree cannot link to itself: ",
                                       absl::StrJoin(open_links_, " > "), " > ", name));
      gave_up_ = true;
      return;
    }
    const DocumentNode& subtree = *found->second.node;
    linked_bytes_ += WrittenSize(subtree);
    if (linked_bytes_ > kMaxLinkedBytes) {
      reader_.Error(link,
                    absl::StrCat("the subtrees, counted once for each link, pass the limit of ",
                                 kMaxLinkedBytes, " bytes"));
      gave_up_ = true;
      return;
    }
    // The link's values use names from outside the subtree, so read them before its scope opens.
    const absl::btree_map<std::string, Template> values = ParameterValues(node, subtree);
    builder_.names().Open(state);
    open_links_.push_back(name);
    for (const auto& [parameter, value] : values) {
      tree_.states[state].parameters.push_back(
          {builder_.names().DeclareHidden(absl::StrCat(layout_.paths[state], "/params/", parameter),
                                          parameter),
           value});
    }
    tree_.states[state].subtree_conditions = reader_.GuardsOf(subtree, state);
    const size_t own = tree_.states[state].transitions.size();
    ReadBody(state, subtree, state);
    std::vector<TreeTransition>& transitions = tree_.states[state].transitions;
    for (size_t next = own; next < transitions.size(); ++next) transitions[next].of_subtree = true;
    open_links_.pop_back();
    builder_.names().Close();
  }

  absl::btree_map<std::string, Template> ParameterValues(const DocumentNode& link_state,
                                                         const DocumentNode& subtree) {
    absl::btree_map<std::string, Template> values;
    std::vector<std::string> declared;
    for (const DocumentNode& entry : reader_.Entries(subtree.Find("params"))) {
      values[declared.emplace_back(reader_.KeyName(entry))] = {reader_.Literal(entry)};
    }
    for (const DocumentNode& entry : reader_.Entries(link_state.Find("params"))) {
      if (!declared.empty() && !values.contains(entry.key)) {
        builder_.diagnostics().Error(reader_.AtKey(entry),
                                     absl::StrCat("the subtree has no parameter ", Quote(entry.key),
                                                  DidYouMean(entry.key, declared)));
      }
      values[reader_.KeyName(entry)] = reader_.ValueTemplate(entry);
    }
    return values;
  }

  void ReadTasks(int state, const DocumentNode* list, std::vector<Tree::TaskUse>& uses) {
    for (const DocumentNode& node : NativeReader::Items(list)) {
      const Task* task = ReadTask(state, node);
      if (task == nullptr) continue;
      uses.push_back(
          {task,
           builder_.AddSlot({state, layout_.tasks[task->index].name, Layout::Slot::Kind::kByte}),
           reader_.Flag(node.Find("background")), reader_.Flag(node.Find("sustain"))});
    }
  }

  // Returns the task's `name`, or "" if it has none.
  std::string OwnName(int state, const DocumentNode& task) {
    const DocumentNode* node = task.Find("name");
    if (node == nullptr) return "";
    std::string name = reader_.Name(*node);
    if (!task_names_.emplace(state, name).second) {
      reader_.Error(*node, absl::StrCat("this state already has a task called ", Quote(name)));
    }
    return name;
  }

  const Task* ReadTask(int state, const DocumentNode& node) {
    const auto check = [&](absl::string_view what, NativeReader::Keys keys) {
      keys.insert(keys.end(), {"name", "background", "sustain"});
      return reader_.CheckMap(node, what, keys);
    };
    const std::string name = OwnName(state, node);
    const auto use = [&](const std::string& kind) {
      const std::string& called = name.empty() ? kind : name;
      NodeUse made{called, {}, reader_.At(node), state, builder_.UniqueKey(state, called)};
      builder_.Identify(IdentityOf(node, state, made.key, kind, name));
      return made;
    };
    if (node.Find("task") != nullptr || node.Find("file") != nullptr) {
      check("a named task", NativeReader::TaskKeysWith({"task", "file"}));
      return reader_.NamedTask(node, reader_.TaskName(node, node.Find("task")), state, name);
    }
    if (const DocumentNode* wait = node.Find("wait")) {
      check("a wait", {"wait"});
      return builder_.AddWaitTask(reader_.DelayOf(*wait), use("wait"));
    }
    if (!check("a task", {"task", "file", "wait", "enter", "tick", "completed", "exit", "succeedIf",
                          "failIf", "timeout"})) {
      return nullptr;
    }
    std::optional<Delay> timeout;
    if (const DocumentNode* limit = node.Find("timeout")) timeout = reader_.DelayOf(*limit);
    return builder_.AddTask(
        MakeInlineTask(
            {reader_.Statements(node.Find("enter")), reader_.Statements(node.Find("tick")),
             reader_.Statements(node.Find("completed")), reader_.Statements(node.Find("exit")),
             reader_.Expressions(node.Find("succeedIf")),
             reader_.Expressions(node.Find("failIf"))}),
        use("inline"), timeout);
  }

  void ReadTransition(int state, const DocumentNode& node, int scope_root) {
    if (!reader_.CheckMap(node, "a transition",
                          {"on", "event", "at", "target", "if", "guard", "priority", "delay",
                           "jitter", "do", "actions"})) {
      return;
    }
    TreeTransition transition{.source = state, .location = builder_.Keep(reader_.At(node))};
    const DocumentNode* event = node.Find("event");
    builder_.ReadForEvent(event != nullptr ? event->text : "", [&] {
      transition.conditions = reader_.GuardsOf(node, state);
      transition.actions = reader_.ActionsOf(node);
    });
    ReadTrigger(node, transition);
    if (const DocumentNode* priority = node.Find("priority")) {
      transition.priority =
          reader_.Choice(priority, {"low", "normal", "medium", "high", "critical"});
    }
    const DocumentNode* target = node.Find("target");
    if (target != nullptr) {
      pending_targets_.push_back(
          {state, tree_.states[state].transitions.size(), target, scope_root});
    } else if (transition.actions.empty()) {
      reader_.Error(node, "a transition needs a target; `none` stays where it is");
    }
    if (node.Find("delay") != nullptr || node.Find("jitter") != nullptr) {
      ReadDelay(node, target != nullptr ? target->text : "none", transition);
    }
    tree_.states[state].transitions.push_back(std::move(transition));
  }

  void ReadTrigger(const DocumentNode& node, TreeTransition& transition) {
    static constexpr uint8_t kTriggers[] = {TreeTransition::kTick, TreeTransition::kEvent,
                                            TreeTransition::kSucceeded, TreeTransition::kFailed,
                                            TreeTransition::kSucceeded | TreeTransition::kFailed};
    const DocumentNode* on = node.Find("on");
    const DocumentNode* event = node.Find("event");
    if (const DocumentNode* at = node.Find("at")) {
      if (on != nullptr || event != nullptr)
        reader_.Error(*at, "a transition has `at` or `on`, not both");
      transition.triggers = TreeTransition::kEvent;
      transition.event =
          builder_.AddCalendar(transition.source, {reader_.Name(*at), reader_.At(*at)});
      return;
    }
    transition.triggers =
        kTriggers[reader_.Choice(on, {"tick", "event", "succeeded", "failed", "completed"})];
    if (on == nullptr) {
      reader_.Error(node, "a transition needs `on`: tick, event, succeeded, failed or completed");
    } else if ((transition.triggers == TreeTransition::kEvent) != (event != nullptr)) {
      reader_.Error(node, "`on: event` and `event: NAME` go together");
    } else if (event != nullptr) {
      transition.event = reader_.Name(*event);
      builder_.AddEvent(transition.event, /*from_clients=*/true);
    }
  }

  void ReadDelay(const DocumentNode& node, absl::string_view target, TreeTransition& transition) {
    if (const DocumentNode* delay = node.Find("delay")) transition.delay = reader_.DelayOf(*delay);
    if (const DocumentNode* jitter = node.Find("jitter")) {
      transition.jitter = reader_.DelayOf(*jitter);
      builder_.UseRandom();
    }
    transition.timer = builder_.AddTimer({transition.source, absl::StrCat("delay/", target)});
    builder_.Identify(IdentityOf(node, transition.source, layout_.timers[transition.timer].name,
                                 absl::StrCat("delay/", target)));
    if (transition.triggers == TreeTransition::kEvent) {
      transition.delayed_event =
          builder_.names().DeclareHidden(layout_.TimerKey(transition.timer), "");
    }
  }

  void ResolveTarget(const PendingTarget& pending) {
    using Goal = TreeTransition::Goal;
    TreeTransition& transition = tree_.states[pending.state].transitions[pending.position];
    const std::string name = reader_.Name(*pending.node);
    transition.holds_completions = name == "none";
    if (name == "none") return;
    transition.goal = name == "succeeded" ? Goal::kSucceed
                      : name == "failed"  ? Goal::kFail
                                          : Goal::kState;
    if (name == "root" || transition.goal != Goal::kState) {
      transition.target = pending.scope_root;
    } else if (name == "next" || name == "nextSelectable") {
      if (name != "next") transition.goal = Goal::kNextSelectable;
      transition.target = layout_.states[pending.state].end;
      if (pending.state == pending.scope_root ||
          transition.target == layout_.states[layout_.states[pending.state].parent].end) {
        reader_.Error(*pending.node, "this state is the last of its parent, so none is next");
      }
    } else {
      const absl::StatusOr<int> target = FindStateByPath(layout_, name, pending.scope_root);
      if (!target.ok()) reader_.Error(*pending.node, target.status().message());
      transition.target = target.value_or(kRoot);
    }
  }

  void WarnOfNoFallback(const DocumentNode& root) {
    const absl::Span<const DocumentNode> children = NativeReader::Items(root.Find("children"));
    if (children.empty() || tree_.states[kRoot].select != Tree::State::Select::kInOrder) return;
    const DocumentNode& last = children.back();
    if (last.Find("if") != nullptr || last.Find("guard") != nullptr ||
        last.Find("event") != nullptr) {
      reader_.Warn(last,
                   "the root's last child has a condition, so the tree fails whenever no "
                   "state can be selected; end with a state that has none");
    }
  }

  NativeReader& reader_;
  MachineBuilder& builder_;
  const Layout& layout_;
  Tree tree_;
  absl::btree_map<std::string, Subtree> subtrees_;
  std::vector<std::string> open_links_;
  std::vector<PendingTarget> pending_targets_;
  absl::flat_hash_set<std::pair<int, std::string>> task_names_;  // Each with its state.
  size_t linked_bytes_ = 0;
  bool gave_up_ = false;
};

}  // namespace

NativeReader::Keys TreeFileKeys() { return {"stateTree", "subtrees", "on", "at"}; }

Tree ReadTree(NativeReader& reader, const DocumentNode& root) {
  Tree tree = TreeReader(reader).Read(root);
  for (Tree::State& state : tree.states) {
    // On a link, the subtree's transitions come before the link's own, since they are nearer the
    // leaf.
    std::ranges::stable_partition(state.transitions, &TreeTransition::of_subtree);
    if (state.select == Tree::State::Select::kRandom ||
        state.select == Tree::State::Select::kWeighted) {
      reader.builder().UseRandom();
    }
  }
  return tree;
}

}  // namespace statehive
