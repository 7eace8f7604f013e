#include "engine/formats/behavior/tree_versions.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/compile/tree_script.h"
#include "engine/formats/behavior/element_ports.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

// The tags and attributes that only one version has.
constexpr absl::string_view kSignsOfVersion3[] = {"SubTreePlus",
                                                  "RetryUntilSuccesful",
                                                  "BlackboardCheckInt",
                                                  "BlackboardCheckDouble",
                                                  "BlackboardCheckBool",
                                                  "BlackboardCheckString",
                                                  "remap",
                                                  "__shared_blackboard",
                                                  "__autoremap",
                                                  "success_threshold",
                                                  "failure_threshold"};
constexpr absl::string_view kSignsOfVersion4[] = {
    "ScriptCondition", "Precondition",    "SequenceWithMemory", "AsyncSequence",   "AsyncFallback",
    "ParallelAll",     "LoopInt",         "LoopDouble",         "LoopBool",        "LoopString",
    "UnsetBlackboard", "WasEntryUpdated", "SkipUnlessUpdated",  "WaitValueUpdate", "TryCatch",
    "_autoremap",      "success_count",   "failure_count"};

bool IsSubtreePort(const TreeAttribute& port) {
  return port.name != "ID" && port.name != "name" && port.name[0] != '_' && !port.text.empty();
}

struct VersionSigns {
  void NoteName(absl::string_view name) {
    version3 |= std::ranges::count(kSignsOfVersion3, name) > 0;
    version4 |= std::ranges::count(kSignsOfVersion4, name) > 0;
  }
  void Gather(const TreeElement& element) {
    if (element.type == "TreeNodesModel") return;
    NoteName(element.type);
    version4 |= (element.type == "Script" && element.Find("code") != nullptr) ||
                (element.type == "Sleep" && element.Find("msec") != nullptr);
    for (const TreeAttribute& port : element.attributes) {
      NoteName(port.name);
      // Version 3 has no hooks such as `_skipIf`, and passes only variable names to a subtree.
      version4 |= (port.name != "name" && IsAttributeOfAnyNode(port.name)) ||
                  (element.type == kSubtreeType && IsSubtreePort(port) && !IsPlainName(port.text));
    }
    for (const TreeElement& child : element.children) Gather(child);
  }

  bool version3 = false;
  bool version4 = false;
};

void RewriteParallel(TreeElement& node) {
  for (TreeAttribute& port : node.attributes) {
    if (port.name == "success_threshold") port.name = "success_count";
    if (port.name == "failure_threshold") port.name = "failure_count";
  }
  const auto threshold = std::ranges::find(node.attributes, "threshold", &TreeAttribute::name);
  if (threshold == node.attributes.end() || node.Find("success_count") != nullptr) return;
  // Up to 3.4, a Parallel fails only when it can no longer reach the threshold.
  threshold->name = "success_count";
  if (node.Find("failure_count") == nullptr)
    node.attributes.push_back({"failure_count", "-1", node.location});
}

// In version 3, `<SubTree p="k">` means the parent's `k`.
void RewriteSubtree(TreeElement& node, bool is_declared, SourceSet& sources,
                    Diagnostics& diagnostics) {
  for (TreeAttribute& port : node.attributes) {
    if (!IsSubtreePort(port) || port.text[0] == '{') continue;
    if (node.is_version3 &&
        (is_declared || (IsPlainName(port.text) &&
                         sources.NoteChange(port.location, absl::StrCat(Quote(port.name),
                                                                        " now means the variable ",
                                                                        Quote(port.text)))))) {
      port.text = absl::StrCat("{", port.text, "}");
    } else if (!is_declared && IsPlainName(port.text)) {
      diagnostics.Warn(port.location,
                       absl::StrCat(Quote(port.name), " is set to the text ", Quote(port.text),
                                    "; if it names a variable, as in version 3, put it in braces "
                                    "or give <root> BTCPP_format=\"3\""));
    }
  }
  std::erase_if(node.children, [&](const TreeElement& child) {
    if (child.type != "remap" || child.Text("internal").empty()) return false;
    node.attributes.push_back(
        {child.Text("internal"), "{" + child.Text("external") + "}", child.location});
    return true;
  });
}

}  // namespace

bool IsPlainName(absl::string_view text) {
  return !text.empty() && text.size() <= kMaxNameBytes && ReadLiteral(text).is_string() &&
         std::ranges::all_of(text, [](char next) {
           return absl::ascii_isalnum(next) || !absl::ascii_isascii(next) ||
                  absl::StrContains("_./-", next);
         });
}

bool ReadsAsVersion3(const TreeElement& root) {
  VersionSigns signs;
  signs.Gather(root);
  return signs.version3 || !signs.version4;
}

void RewriteOldSpellings(TreeElement& node, bool is_declared, SourceSet& sources,
                         Diagnostics& diagnostics) {
  for (TreeAttribute& port : node.attributes) {
    if (port.name == "__autoremap" || port.name == "__shared_blackboard") port.name = "_autoremap";
    if (node.is_version3 && absl::StartsWith(port.text, "${") && absl::EndsWith(port.text, "}") &&
        sources.NoteChange(port.location,
                           absl::StrCat(Quote(port.text), " now means a variable"))) {
      port.text.erase(0, 1);
    }
  }
  if (node.type == "Parallel") RewriteParallel(node);
  if (node.type == kSubtreeType) RewriteSubtree(node, is_declared, sources, diagnostics);
  if (node.type == "SubTreePlus") node.type = kSubtreeType;
  if (node.type == "SequenceStar" && node.is_version3) {
    sources.NoteChange(node.location,
                       "SequenceStar now starts again after a halt, as in version 3");
  }
}

}  // namespace statehive
