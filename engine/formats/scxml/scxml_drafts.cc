#include "engine/formats/scxml/scxml_drafts.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

struct DraftSpelling {
  absl::string_view element;
  const char* draft;
  const char* today;
};

constexpr DraftSpelling kDraftSpellings[] = {
    {"scxml", "initialstate", "initial"},
    {"state", "initialstate", "initial"},
    {"data", "name", "id"},
    {"assign", "name", "location"},
    {"send", "sendid", "id"},
    {"send", "targettype", "type"},
    {"invoke", "targettype", "type"},
    {"cancel", "sendId", "sendid"},
};

// The first drafts write <transition><target next="a"/></transition>. Any other form of <target>
// stays where it is, and the schema check then refuses it.
void RewriteTargetElement(XmlElement& transition) {
  const XmlElement* target = transition.Find("target");
  if (target == nullptr || target->name_space != transition.name_space ||
      !transition.node.attribute("target").empty() || !target->Has("next") ||
      target->node.first_attribute() != target->node.last_attribute() ||
      !target->node.first_child().empty()) {
    return;
  }
  transition.node.append_attribute("target").set_value(target->node.attribute("next").value());
  transition.children.erase(transition.children.begin() + (target - transition.children.data()));
}

void RewriteFinalAttribute(XmlElement& state, SourceSet& sources) {
  if (state.Get("final") == "false") state.node.remove_attribute("final");
  // A state with transitions must go on taking events, so it cannot become a <final>.
  if (state.Get("final") == "true" && state.Find("transition") == nullptr &&
      sources.NoteChange(state.location, "this state is now final")) {
    state.node.remove_attribute("final");
    state.name = "final";
  }
}

}  // namespace

void RewriteScxmlDraft(XmlElement& element, SourceSet& sources) {
  for (const auto& [name, draft, today] : kDraftSpellings) {
    if (element.name != name || !element.Has(draft) || !element.node.attribute(today).empty())
      continue;
    if (sources.NoteChange(element.location,
                           absl::StrCat(Quote(draft), " is now read as ", Quote(today)))) {
      element.node.attribute(draft).set_name(today);
    }
  }
  for (XmlElement& child : element.children) {
    if (element.name == "if" && child.name == "elif" && child.name_space == element.name_space)
      child.name = "elseif";
  }
  if (element.name == "transition") RewriteTargetElement(element);
  if (element.name == "state") RewriteFinalAttribute(element, sources);
}

}  // namespace statehive
