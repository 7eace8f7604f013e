#include "engine/formats/behavior/node_meanings.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/behavior/built_in_nodes.h"
#include "engine/formats/source_set.h"

namespace statehive {
namespace {

// The leaves that version 4 added, each with its one port. Many older projects have their own
// leaves with these names.
constexpr std::pair<absl::string_view, const char*> kYoungLeaves[] = {{"Sleep", "msec"},
                                                                      {"Script", "code"},
                                                                      {"ScriptCondition", "code"},
                                                                      {"UnsetBlackboard", "key"},
                                                                      {"WasEntryUpdated", "entry"}};

// In Nav2 these actions finish within one tick. Here a worker runs them, which takes longer. If a
// reactive parent restarted one at each tick, the next child could never finish.
constexpr absl::string_view kQuickActionsOfNav2[] = {
    "AppendGoalPoseToGoals",    "ConcatenatePaths",        "ControllerSelector",
    "ExtractRouteNodesAsGoals", "GetCurrentPose",          "GetNextFewGoals",
    "GetPoseFromPath",          "GoalCheckerSelector",     "PathHandlerSelector",
    "PlannerSelector",          "ProgressCheckerSelector", "RemoveInCollisionGoals",
    "RemovePassedGoals",        "SmootherSelector",        "TruncatePath",
    "TruncatePathLocal"};

class NodeSettler {
 public:
  NodeSettler(const TreeLibrary& library, NativeReader& reader)
      : library_(library), sources_(reader.sources()), builder_(reader.builder()) {}

  void Settle(TreeElement& node) {
    for (TreeElement& child : node.children) {
      Settle(child);
      if (absl::StartsWith(node.type, "Reactive") && &child != &node.children.back())
        NoteQuickAction(child);
    }
    if (node.shorthand != nullptr || node.type == kSubtreeType) return;
    const auto& bindings = sources_.tree_bindings.nodes;
    if (const auto bound = bindings.find(node.type); bound != bindings.end()) {
      return Bind(node, *bound->second);
    }
    if (!BuiltInNodes().contains(node.type) && !node.children.empty()) FixCase(node);
    const auto built_in = BuiltInNodes().find(node.type);
    if (built_in == BuiltInNodes().end()) return;
    node.is_own = IsOwn(node, built_in->second);
    if (node.type == "RoundRobin" && !node.is_own && !library_.main_name.empty())
      ChooseWrapping(node);
  }

 private:
  const NodeModel* ModelOf(const TreeElement& node) const {
    const auto found = library_.models.find(node.type);
    return found == library_.models.end() ? nullptr : &found->second;
  }
  bool IsInCpp(const std::string& type) const {
    return builder_.registry().controls.contains(type) ||
           builder_.registry().decorators.contains(type);
  }

  static void Bind(TreeElement& node, const NodeBinding& binding) {
    node.binding = &binding;
    node.is_own = binding.kind != NodeBinding::Kind::kBuiltIn;
    if (!node.is_own) node.own_type = std::exchange(node.type, binding.text);
  }

  void NoteQuickAction(TreeElement& leaf) {
    if (leaf.binding != nullptr || library_.main_name.empty() ||
        std::ranges::count(kQuickActionsOfNav2, leaf.type) == 0)
      return;
    leaf.runs_once = sources_.NoteChange(
        leaf.location, absl::StrCat(leaf.type, " now runs once for each run of its parent"));
  }

  // Nav2 ships a tree with <inverter>.
  void FixCase(TreeElement& node) {
    if (IsInCpp(node.type) || ModelOf(node) != nullptr) return;
    for (const auto& [name, type] : BuiltInNodes()) {
      if (type.native_only || !absl::EqualsIgnoreCase(name, node.type)) continue;
      builder_.diagnostics().Warn(node.location,
                                  absl::StrCat(Quote(node.type), " is read as ", Quote(name)));
      node.type = name;
    }
  }

  bool IsOwn(const TreeElement& node, const NodeType& built_in) const {
    // In a native file, a user's leaf is a bare name, so a node with ports is the built-in one.
    const bool is_leaf =
        node.children.empty() && (!library_.main_name.empty() || node.attributes.empty());
    if (built_in.gives_way && (is_leaf || IsInCpp(node.type))) return true;
    if (!node.children.empty()) return false;
    const NodeModel* model = ModelOf(node);
    const NodeRole role = model != nullptr ? model->role : node.role;
    const bool is_declared_leaf = role == NodeRole::kAction || role == NodeRole::kCondition;
    if (built_in.min_children > 0) return is_declared_leaf;
    const auto* young = std::ranges::find(kYoungLeaves, node.type,
                                          &std::pair<absl::string_view, const char*>::first);
    if (young == std::end(kYoungLeaves) || node.Find(young->second) != nullptr) return false;
    if (model != nullptr) return !model->ports.contains(young->second);
    const auto is_misspelt = [&](const TreeAttribute& port) {
      return !DidYouMean(port.name, {young->second}).empty();
    };
    return (is_declared_leaf || node.is_version3) &&
           std::ranges::none_of(node.attributes, is_misspelt);
  }

  // RoundRobin always wraps in Nav2 up to Kilted. Later releases add `wrap_around`, false by
  // default.
  void ChooseWrapping(TreeElement& node) {
    if (!node.Text("wrap_around").empty()) return;
    const NodeModel* model = ModelOf(node);
    if (model == nullptr && !node.is_version3) {
      builder_.diagnostics().Warn(
          node.location,
          "this RoundRobin fails after its last child, as in Nav2 after Kilted. Up to Kilted it "
          "wraps; say which in a --with file: nodes: {RoundRobin: {as: RoundRobin, wrap_around: "
          "true}}");
    } else if ((node.is_version3 || !model->ports.contains("wrap_around")) &&
               sources_.NoteChange(node.location,
                                   "this RoundRobin now wraps, as in Nav2 up to Kilted")) {
      std::erase_if(node.attributes,
                    [](const TreeAttribute& port) { return port.name == "wrap_around"; });
      node.attributes.push_back({"wrap_around", "true", node.location});
    }
  }

  const TreeLibrary& library_;
  SourceSet& sources_;
  MachineBuilder& builder_;
};

}  // namespace

void SettleNodeMeanings(TreeLibrary& library, NativeReader& reader) {
  NodeSettler settler(library, reader);
  settler.Settle(library.main);
  for (auto& [name, tree] : library.trees) {
    if (name != library.main_name) settler.Settle(tree);
  }
}

}  // namespace statehive
