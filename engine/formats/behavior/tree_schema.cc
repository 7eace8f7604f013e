#include "engine/formats/behavior/tree_schema.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

// Each member is a list of words. "*" allows anything, for content that is checked elsewhere or is
// only a description.
struct MarkupRule {
  absl::string_view names;
  absl::string_view attributes;
  absl::string_view children;
};

constexpr MarkupRule kMarkupRules[] = {
    {"root", "BTCPP_format main_tree_to_execute project_name",
     "BehaviorTree include TreeNodesModel"},
    {"BehaviorTree", "ID name _description _fullpath", "*"},
    {"include", "path ros_pkg", ""},
    {"TreeNodesModel", "", "Action Condition Control Decorator SubTree SubTreePlus Subtree"},
    {"Action Condition Control Decorator SubTree SubTreePlus Subtree", "ID editable",
     "input_port output_port inout_port bidirectional_port description MetadataFields"},
    {"input_port output_port inout_port bidirectional_port", "name type default description", ""},
    {"description MetadataFields", "*", "*"},
};

std::vector<std::string> WordsOf(absl::string_view list) { return absl::StrSplit(list, ' '); }

bool IsListed(absl::string_view name, absl::string_view list) {
  return list == "*" || std::ranges::count(WordsOf(list), name) > 0;
}

void CheckMarkup(const TreeElement& element, Diagnostics& diagnostics) {
  const MarkupRule& rule = *std::ranges::find_if(
      kMarkupRules, [&](const MarkupRule& next) { return IsListed(element.type, next.names); });
  const auto warn = [&](const Location& where, absl::string_view noun, const std::string& name,
                        absl::string_view known) {
    diagnostics.Warn(where, absl::StrCat("<", element.type, "> has no ", noun, " ", Quote(name),
                                         ", so it is ignored", DidYouMean(name, WordsOf(known))));
  };
  for (const TreeAttribute& attribute : element.attributes) {
    if (IsListed(attribute.name, rule.attributes) || absl::StartsWith(attribute.name, "xmlns") ||
        absl::StartsWith(attribute.name, "xsi:")) {
      continue;
    }
    warn(attribute.location, "attribute", attribute.name, rule.attributes);
  }
  if (rule.children == "*") return;
  for (const TreeElement& child : element.children) {
    if (IsListed(child.type, rule.children)) {
      CheckMarkup(child, diagnostics);
    } else {
      warn(child.location, "element", child.type, rule.children);
    }
  }
}

}  // namespace

void WarnOfUnknownMarkup(const TreeElement& root, Diagnostics& diagnostics) {
  CheckMarkup(root, diagnostics);
}

}  // namespace statehive
