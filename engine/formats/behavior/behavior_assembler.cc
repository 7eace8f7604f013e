#include "engine/formats/behavior/behavior_assembler.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/base/text.h"
#include "engine/behavior/built_in_nodes.h"
#include "engine/expr/compile/tree_script.h"
#include "engine/formats/behavior/element_ports.h"
#include "engine/formats/behavior/node_meanings.h"
#include "engine/formats/behavior/restart_check.h"
#include "engine/formats/likeness.h"
#include "engine/formats/source_set.h"
#include "engine/formats/summaries.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

using BehaviorNodePtr = std::unique_ptr<BehaviorNode>;

enum class ElementKind { kSubtree, kBuiltIn, kCustom, kUnknownParent, kCondition, kActions, kTask };

// The parts of a node's Identity that come from its ancestors and the conditions before it.
struct Lineage {
  uint64_t place = 1;
  uint64_t guards = 0;
};

class BehaviorAssembler {
 public:
  BehaviorAssembler(const TreeLibrary& library, NativeReader& reader, const NodeUse* task)
      : library_(library),
        reader_(reader),
        builder_(reader.builder()),
        task_(task),
        native_(library.main_name.empty()),
        blackboard_(reader, library),
        open_trees_{library.main_name} {
    for (const auto& [name, type] : BuiltInNodes()) {
      if (native_ || !type.native_only) built_in_names_.push_back(name);
    }
    built_in_names_.emplace_back(kSubtreeType);
    for (const std::string& name : built_in_names_) {
      if (name == kSubtreeType || !BuiltInNodes().at(name).gives_way)
        reserved_names_.push_back(name);
    }
  }

  BehaviorTree Assemble() {
    tree_.repeat = library_.repeat;
    Add(library_.main, 1);
    if (!builder_.diagnostics().ok()) return {};
    tree_.first_byte_slot = static_cast<int>(builder_.layout().slots.size());
    for (const NodeHome& home : homes_) {
      builder_.AddSlot({home.state, home.key, Layout::Slot::Kind::kByte, home.lasting});
    }
    if (task_ == nullptr) {
      builder_.parts().layout.states[kRoot].parallel =
          needs_own_room_ || tree_.RunsLeavesTogether();
    }
    return std::move(tree_);
  }

 private:
  void Error(const TreeElement& element, absl::string_view message) {
    builder_.diagnostics().Error(element.location, message);
  }

  const NodeModel* ModelOf(const std::string& type) const {
    const auto found = library_.models.find(type);
    return found == library_.models.end() ? nullptr : &found->second;
  }
  NodeRole RoleOf(const TreeElement& element) const {
    const NodeModel* model = ModelOf(element.type);
    return element.role == NodeRole::kUndeclared && model != nullptr ? model->role : element.role;
  }

  static ElementKind KindOfBound(const TreeElement& element) {
    using enum NodeBinding::Kind;
    const NodeBinding::Kind kind = element.binding->kind;
    if (kind == kBuiltIn) return ElementKind::kBuiltIn;
    if (!element.children.empty()) return ElementKind::kUnknownParent;
    if (kind == kTask) return ElementKind::kTask;
    return kind == kCondition || kind == kIf ? ElementKind::kCondition : ElementKind::kActions;
  }

  ElementKind KindOf(const TreeElement& element) const {
    const std::string& type = element.type;
    if (element.shorthand != nullptr) {
      if (type == "if" || type == "guard") return ElementKind::kCondition;
      return type == "do" || type == "actions" ? ElementKind::kActions : ElementKind::kTask;
    }
    if (type == kSubtreeType) return ElementKind::kSubtree;
    if (element.binding != nullptr) return KindOfBound(element);
    if (!element.is_own && std::ranges::count(built_in_names_, type) > 0)
      return ElementKind::kBuiltIn;
    const NodeRegistry& registry = builder_.registry();
    if (registry.controls.contains(type) || registry.decorators.contains(type))
      return ElementKind::kCustom;
    const NodeRole role = RoleOf(element);
    if (!element.children.empty() || role == NodeRole::kParent) return ElementKind::kUnknownParent;
    // A tree is often named after its main action. Inside that tree, the name means the action.
    const bool is_own_action = role != NodeRole::kUndeclared && type == open_trees_.back();
    if (library_.trees.contains(type) && !is_own_action) return ElementKind::kSubtree;
    if (builder_.IsBoundAction(type)) return ElementKind::kActions;
    return role == NodeRole::kCondition || builder_.IsCondition(type) ? ElementKind::kCondition
                                                                      : ElementKind::kTask;
  }

  // Returns the name of the task or subtree, or else the node's type.
  std::string SubjectOf(const TreeElement& element, ElementKind kind) {
    if (element.type == kSubtreeType) return element.Text("ID");
    if (element.shorthand == nullptr || kind != ElementKind::kTask) return element.type;
    return reader_.TaskName(*element.shorthand, element.shorthand->Find("task"));
  }

  int AddLeafState(const std::string& name, const TreeElement& element) {
    std::string unique = name;
    while (builder_.layout().paths.Find(ChildPath("", unique)) != kNone && !name.empty()) {
      unique = absl::StrCat(name, "#", ++repeats_[name] + 1);
    }
    return builder_.AddState(kRoot, unique, element.location);
  }

  bool MayAdd(const TreeElement& element, int depth) {
    if (depth > kMaxTreeDepth) {
      Error(element, absl::StrCat("nodes are nested deeper than the limit of ", kMaxTreeDepth));
      return false;
    }
    size_t bytes = 0;
    for (const TreeAttribute& port : element.attributes)
      bytes += kMaxNameBytes / 16 + port.text.size();
    return !builder_.diagnostics().full() &&
           reader_.sources().Count(1, bytes, element.location, builder_.diagnostics());
  }

  // Returns null only after an error.
  const BehaviorNode* Add(const TreeElement& element, int depth) {
    if (!MayAdd(element, depth)) return nullptr;
    const ElementKind kind = KindOf(element);
    const std::string subject = SubjectOf(element, kind);
    const std::string name = element.Text("name");
    const bool can_run =
        kind == ElementKind::kTask || (kind == ElementKind::kBuiltIn && element.type == "Sleep");
    const int state =
        can_run && task_ == nullptr ? AddLeafState(name.empty() ? subject : name, element) : kNone;

    NodeHome home{state, subject};
    if (state == kNone) {
      home = {task_ == nullptr ? kRoot : task_->state, "", /*lasting=*/task_ == nullptr};
      home.key =
          builder_.UniqueKey(home.state, absl::StrCat(task_ == nullptr ? "" : task_->key + "/",
                                                      subject, name.empty() ? "" : ":", name));
    }
    const size_t index = tree_.nodes.size();
    tree_.nodes.emplace_back();
    tree_.descriptions.push_back(Describe(element, kind, subject, state));
    homes_.push_back(home);

    ElementPorts ports(element, library_, home, reader_, blackboard_, tree_);
    std::unique_ptr<NodeHooks> hooks = ports.Hooks();
    const Lineage outer = lineage_;
    const int identity = Identify(element, kind, subject, state, home);
    BehaviorNodePtr node;
    const auto make = [&] { node = MakeNodeOf(element, kind, subject, ports); };
    if (kind == ElementKind::kSubtree) {
      node = MakeSubtree(element, subject, ports, depth);
    } else if (state == kNone) {
      builder_.IdentifyWithin(identity, make);
    } else {
      make();
    }
    // After an error, carry on with a placeholder, to find the errors in the children too.
    if (node == nullptr) node = MakeActionLeaf({});
    node->index = static_cast<int>(index);
    node->state = state;
    node->runs_once = kind == ElementKind::kTask && element.runs_once;
    node->hooks = std::move(hooks);
    node->label = absl::StrCat(subject, name.empty() ? "" : " " + Quote(name), " (line ",
                               element.location.line, ")");
    for (const TreeElement& child : element.children) {
      if (const BehaviorNode* added = Add(child, depth + 1)) node->children.push_back(added);
    }
    restarts_.Note(element, kind == ElementKind::kTask, *node);
    FinishIdentities(*node);
    lineage_ = outer;
    if (kind == ElementKind::kCondition) {
      lineage_.guards = absl::HashOf(lineage_.guards, IdentityOfNode(*node).content);
    }
    return (tree_.nodes[index] = std::move(node)).get();
  }

  Identity& IdentityOfNode(const BehaviorNode& node) {
    return builder_.parts().identities[identities_[node.index]];
  }

  // Records the node's identity, and updates `lineage_` for its children.
  int Identify(const TreeElement& element, ElementKind kind, const std::string& subject, int state,
               const NodeHome& home) {
    const uint64_t own_text = HashOfOwnText(element);
    identities_.push_back(builder_.Identify(
        {.state = home.state,
         .key = state == kNone ? home.key : "",
         .family = absl::StrCat("node/", subject),
         .name = element.Text("name").empty() ? element.own_type : element.Text("name"),
         .content = own_text,
         .shape = own_text,
         .place = lineage_.place,
         .guards = lineage_.guards}));
    lineage_.place = absl::HashOf(lineage_.place, subject, element.Text("name"));
    // A control with no attributes does not guard its children, so adding one keeps their hash.
    if (kind == ElementKind::kSubtree || !element.attributes.empty()) {
      lineage_.guards = absl::HashOf(lineage_.guards, own_text);
    }
    return identities_.back();
  }

  // Fills in the parts of identities that depend on the node's children.
  void FinishIdentities(const BehaviorNode& node) {
    // The bits for whether a node runs, and at which child, are left out: the running leaves imply
    // them.
    constexpr uint8_t kResultBit = 2;
    constexpr auto kMark = static_cast<uint8_t>(NodeFlag::kMarked);
    constexpr uint8_t kOwnFlags = 0xf8;
    Identity& own = IdentityOfNode(node);
    own.significant_bits = kOwnFlags;
    const auto content_at = [&](size_t at) {
      return at < node.children.size() ? IdentityOfNode(node.child(at)).content : 0;
    };
    for (size_t at = 0; at < node.children.size(); ++at) {
      Identity& child = IdentityOfNode(node.child(at));
      own.content = absl::HashOf(own.content, child.content);
      child.neighbours = absl::HashOf(content_at(at - 1), content_at(at + 1));
      child.significant_bits |= (node.concurrent ? kResultBit : 0) | (node.keeps_place ? kMark : 0);
    }
  }

  Outline::State Describe(const TreeElement& element, ElementKind kind, const std::string& subject,
                          int state) {
    using Type = Outline::State::Type;
    Type type = kind == ElementKind::kCondition ? Type::kCondition : Type::kAction;
    if (kind == ElementKind::kSubtree) type = Type::kSubtree;
    if (!element.children.empty()) {
      const bool takes_one = kind == ElementKind::kBuiltIn
                                 ? BuiltInNodes().at(element.type).max_children == 1
                                 : builder_.registry().decorators.contains(element.type);
      type = takes_one ? Type::kDecorator : Type::kControl;
    }
    return {.type = type,
            .name = element.Text("name"),
            .path = state == kNone ? "" : builder_.layout().paths[state],
            .location = builder_.Keep(element.location),
            .node = subject,
            .ports = SummarizePorts(element)};
  }

  BehaviorNodePtr MakeNodeOf(const TreeElement& element, ElementKind kind,
                             const std::string& subject, ElementPorts& ports) {
    const DocumentNode* shorthand = element.shorthand;
    if (kind == ElementKind::kBuiltIn) return MakeBuiltIn(element, ports);
    if (kind == ElementKind::kCustom) return MakeCustom(element, ports);
    if (kind == ElementKind::kActions) return MakeActions(element, ports);
    if (kind == ElementKind::kUnknownParent) return RefuseParent(element);
    if (shorthand == nullptr) WarnOfNearName(element);
    if (kind == ElementKind::kCondition) return MakeCondition(element, ports);
    const Task* task = shorthand != nullptr
                           ? reader_.NamedTask(*shorthand, subject, ports.home().state)
                           : builder_.AddNamedTask(UseOf(element, ports), std::nullopt);
    // A ticking task's data must survive the start of the next leaf, so leaves cannot share slots.
    needs_own_room_ |= task->ticks;
    auto leaf = std::make_unique<TaskLeaf>(*task, ports.Outputs());
    tree_.leaf_of_task[task->index] = leaf.get();
    return leaf;
  }

  BehaviorNodePtr RefuseParent(const TreeElement& element) {
    const std::string advice = DidYouMean(element.type, built_in_names_);
    Error(element,
          absl::StrCat(
              "no control or decorator ", Quote(element.type),
              advice.empty() ? "; register it in C++, or bind" : advice + " Or bind",
              " it to the built-in one that does the same, in a --with file such as nodes: {",
              QuoteIfNeeded(element.type),
              element.children.size() <= 1 ? ": {as: Timeout, msec: 5000}}" : ": Sequence}"));
    return nullptr;
  }

  BehaviorNodePtr MakeActions(const TreeElement& element, ElementPorts& ports) {
    if (element.shorthand != nullptr) return MakeActionLeaf(reader_.ActionsOf(*element.shorthand));
    const NodeBinding* binding = element.binding;
    if (binding != nullptr && binding->kind == NodeBinding::Kind::kDo) {
      return MakeActionLeaf(
          {{ports.BoundProgram({binding->text, binding->location}, Program::Kind::kStatements)}});
    }
    Template params =
        builder_.IsBoundAction(element.type) ? ports.BoundParameters() : ports.Parameters();
    return MakeActionLeaf(
        {builder_.NamedAction(element.type, std::move(params), element.location)});
  }

  BehaviorNodePtr MakeCondition(const TreeElement& element, ElementPorts& ports) {
    const int state = ports.home().state;
    if (element.shorthand != nullptr)
      return MakeConditionLeaf(reader_.GuardsOf(*element.shorthand, state));
    const NodeBinding* binding = element.binding;
    if (binding != nullptr && binding->kind == NodeBinding::Kind::kIf) {
      return MakeConditionLeaf({{.program = ports.BoundProgram({binding->text, binding->location},
                                                               Program::Kind::kExpression),
                                 .name = element.type}});
    }
    NodeUse use{element.type, {ports.Traces()}, element.location, state};
    if (builder_.registry().conditions.contains(element.type)) {
      use = UseOf(element, ports);
    } else if (builder_.GuardReadsParams(element.type)) {
      use.parameters = ports.BoundParameters();
    }
    return MakeConditionLeaf({builder_.NamedCondition(use)});
  }

  NodeUse UseOf(const TreeElement& element, ElementPorts& ports) const {
    return {element.type, ports.Parameters(), element.location, ports.home().state,
            ports.home().key};
  }

  void CheckChildCount(const TreeElement& element, int least, int most) {
    const int count = static_cast<int>(element.children.size());
    if (count >= least && count <= most) return;
    std::string wanted =
        absl::StrCat(least, most == least + 1 ? " or " : " to ", most, " children");
    if (least == most || most == NodeType::kMany) {
      wanted = absl::StrCat(least == most ? "exactly " : "at least ", least,
                            least == 1 ? " child" : " children");
    }
    Error(element, absl::StrCat(element.type, " takes ", most == 0 ? "no children" : wanted,
                                ", but has ", count));
  }

  BehaviorNodePtr MakeBuiltIn(const TreeElement& element, ElementPorts& ports) {
    const NodeType& type = BuiltInNodes().at(element.type);
    CheckChildCount(element, type.min_children, type.max_children);
    BehaviorNodePtr node = type.make(ports);
    ports.RefuseOthers();
    return node;
  }

  BehaviorNodePtr MakeCustom(const TreeElement& element, ElementPorts& ports) {
    const NodeRegistry& registry = builder_.registry();
    const bool is_decorator = registry.decorators.contains(element.type);
    CheckChildCount(element, 1, is_decorator ? 1 : NodeType::kMany);
    builder_.UseRandom();  // A custom node may use random numbers.
    const NodeUse use = UseOf(element, ports);
    NodeSetup setup(builder_, use, ports.home().lasting);
    std::unique_ptr<ControlNode> control;
    setup.Run([&] {
      control = (is_decorator ? registry.decorators : registry.controls).at(element.type)(setup);
    });
    tree_.counter_slots.insert(tree_.counter_slots.end(), setup.data_slots().begin(),
                               setup.data_slots().end());
    return MakeCustomNode(element.type, std::move(control));
  }

  const TreeElement* FindSubtree(const TreeElement& element, const std::string& name) {
    const auto found = library_.trees.find(name);
    if (found == library_.trees.end()) {
      std::vector<std::string> known;
      for (const auto& [other, tree] : library_.trees) known.push_back(other);
      Error(element,
            name.empty()
                ? "a SubTree needs an ID"
                : absl::StrCat("no tree ", Quote(name), DidYouMean(name, known),
                               native_ ? "" : "; if another file has it, give that with --with"));
      return nullptr;
    }
    if (const auto open = std::ranges::find(open_trees_, name); open != open_trees_.end()) {
      Error(element, absl::StrCat("a subtree cannot be recursive: ",
                                  Quote(absl::StrCat(absl::StrJoin(open, open_trees_.end(), " > "),
                                                     " > ", name))));
      return nullptr;
    }
    return &found->second;
  }

  // Returns `element` with the model's defaults for the ports that it leaves out.
  TreeElement WithDefaults(TreeElement element, const std::string& name) const {
    const NodeModel* model = ModelOf(name);
    if (model == nullptr) return element;
    for (const auto& [port, declared] : model->ports) {
      if (element.Find(port) == nullptr)
        element.attributes.push_back({port, declared.fallback, element.location});
    }
    return element;
  }

  BehaviorNodePtr MakeSubtree(const TreeElement& written, const std::string& name,
                              ElementPorts& written_ports, int depth) {
    CheckChildCount(written, 0, 0);
    const TreeElement* root = FindSubtree(written, name);
    if (root == nullptr) return nullptr;
    const bool autoremap = written_ports.Autoremaps();
    const TreeElement element = autoremap ? written : WithDefaults(written, name);
    ElementPorts ports(element, library_, written_ports.home(), reader_, blackboard_, tree_);
    Blackboard::Variables variables;
    Blackboard::Traces traces;
    std::vector<Argument> computed;
    for (const TreeAttribute* port : ports.All()) {
      if (port->name == "ID") continue;
      traces[port->name] =
          blackboard_.Trace(port->text == "{=}" ? "{" + port->name + "}" : port->text);
      const VariableRef*& variable = variables[port->name];
      if (const std::optional<std::string> outer = ports.Reference(*port)) {
        variable = blackboard_.Resolve(*outer, port->location);
        continue;
      }
      Template value = ports.ValueOf(*port);
      variable = builder_.names().DeclareHidden(absl::StrCat(ports.FullKey(), "/{", port->name), "",
                                                value.is_constant() ? value.literal : Value());
      if (!value.is_constant()) computed.push_back({variable, std::move(value)});
    }
    BehaviorNodePtr node = MakeSubtreeNode(std::move(computed));
    blackboard_.EnterSubtree(ports.FullKey(), std::move(variables), std::move(traces), autoremap,
                             ports.home().state);
    open_trees_.push_back(name);
    if (const BehaviorNode* added = Add(*root, depth + 1)) node->children.push_back(added);
    open_trees_.pop_back();
    blackboard_.LeaveSubtree();
    return node;
  }

  void WarnOfNearName(const TreeElement& element) {
    if (element.is_own || ModelOf(element.type) != nullptr || builder_.IsCondition(element.type) ||
        builder_.registry().tasks.contains(element.type)) {
      return;
    }
    const std::string advice = DidYouMean(element.type, reserved_names_);
    if (advice.empty()) return;
    builder_.diagnostics().Warn(
        element.location,
        absl::StrCat(Quote(element.type), " is not built in, so clients must see to it", advice,
                     " If it is yours, bind it as nodes: {", QuoteIfNeeded(element.type),
                     ": task}, or as a condition"));
  }

  const TreeLibrary& library_;
  NativeReader& reader_;
  MachineBuilder& builder_;
  const NodeUse* task_;
  bool native_;
  Blackboard blackboard_;
  std::vector<std::string> open_trees_;
  std::vector<std::string> built_in_names_;
  std::vector<std::string> reserved_names_;  // Built-in names that a user's leaf cannot take.
  BehaviorTree tree_;
  std::vector<NodeHome> homes_;  // By node index, as is `identities_`.
  std::vector<int> identities_;
  Lineage lineage_;
  RestartCheck restarts_{builder_.diagnostics()};
  absl::flat_hash_map<std::string, int> repeats_;  // How often each leaf name has been repeated.
  bool needs_own_room_ = false;
};

}  // namespace

BehaviorTree AssembleBehaviorTree(TreeLibrary library, NativeReader& reader, const NodeUse* task) {
  SettleNodeMeanings(library, reader);
  return BehaviorAssembler(library, reader, task).Assemble();
}

}  // namespace statehive
