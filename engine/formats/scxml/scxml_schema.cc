#include "engine/formats/scxml/scxml_schema.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/base/text.h"
#include "engine/formats/scxml/scxml_drafts.h"

namespace statehive {
namespace {

constexpr absl::string_view kScxmlNamespace = "http://www.w3.org/2005/07/scxml";
constexpr absl::string_view kCommonsNamespace = "http://commons.apache.org/scxml";
constexpr absl::string_view kBoundNamespace = "statehive:bound";
constexpr absl::string_view kExecutable = "raise if foreach log assign script send cancel";
constexpr absl::string_view kAnyXml = "*";

struct ElementRule {
  absl::string_view name;
  absl::string_view attributes;
  absl::string_view children;
};

constexpr ElementRule kElementRules[] = {
    {"scxml", "initial name version datamodel binding",
     "state parallel final datamodel script transition initial"},
    {"state", "id initial",
     "onentry onexit transition initial state parallel final history datamodel invoke"},
    {"parallel", "id",
     "onentry onexit transition state parallel final history datamodel invoke initial"},
    {"final", "id", "onentry onexit donedata"},
    {"history", "id type", "transition"},
    {"initial", "", "transition"},
    {"transition", "event cond target type", kExecutable},
    {"onentry", "", kExecutable},
    {"onexit", "", kExecutable},
    {"finalize", "", kExecutable},
    {"datamodel", "", "data"},
    {"data", "id src expr", kAnyXml},
    {"donedata", "", "content param"},
    {"content", "expr", kAnyXml},
    {"param", "name expr location", ""},
    {"raise", "event", ""},
    {"if", "cond", "elseif else raise if foreach log assign script send cancel"},
    {"elseif", "cond", ""},
    {"else", "", ""},
    {"foreach", "array item index", kExecutable},
    {"log", "label expr", ""},
    {"assign", "location expr", kAnyXml},
    {"script", "src", ""},
    {"send",
     "event eventexpr target targetexpr type typeexpr id idlocation delay delayexpr namelist",
     "content param"},
    {"cancel", "sendid sendidexpr", ""},
    {"invoke", "type typeexpr src srcexpr id idlocation namelist autoforward",
     "content param finalize"},
};

// The namespaces of editors' and validators' own markup, which is ignored with no warning.
constexpr absl::string_view kEditorNamespaces[] = {"http://www.qt.io/2015/02/scxml-ext",
                                                   "http://phrogz.net/visual-scxml",
                                                   "http://www.w3.org/2001/XMLSchema-instance",
                                                   // Prefixes that are left undeclared.
                                                   "qt", "viz", "xsi", "xml", "xmlns"};

// Elements that may stand only once in their parent. Only the first is read.
constexpr absl::string_view kSingleChildren[] = {"initial", "content", "donedata", "finalize"};

// Some engines let <invoke> stand in executable content, where it calls the host program.
bool MayBeCustomAction(const XmlElement& element) {
  return !element.name.empty() && (element.name == "invoke" || !IsScxmlElementName(element.name));
}

std::string AdviceOnCustomAction(absl::string_view name) {
  return absl::StrCat("; if it is a custom action, bind it in a --with file, as actions: {",
                      QuoteIfNeeded(name), ": {do: \"emit('", name, "', params)\"}}");
}

class ScxmlChecker {
 public:
  ScxmlChecker(const Bindings& bindings, SourceSet& sources, Diagnostics& diagnostics)
      : sources_(sources), diagnostics_(diagnostics) {
    for (const Bindings::Code& action : bindings.actions) bound_actions_.insert(action.name);
  }

  const ElementRule& CheckStartTag(XmlElement& element) {
    RewriteScxmlDraft(element, sources_);
    const ElementRule& rule = *std::ranges::find(kElementRules, element.name, &ElementRule::name);
    CheckAttributes(element, rule);
    return rule;
  }

  void Check(XmlElement& element) {
    const ElementRule& rule = CheckStartTag(element);
    std::erase_if(element.children, [](const XmlElement& child) {
      return std::ranges::count(kEditorNamespaces, child.name_space) > 0;
    });
    CheckValueIsGivenOnce(element);
    if (rule.children == kAnyXml) {
      for (XmlElement& child : element.children) {
        if (&child == InlineChartOf(element)) Check(child);
      }
      return;
    }
    if (element.name != "script" && !SplitWords(element.text).empty()) {
      Warn(element, absl::StrCat("the text ", Quote(absl::StripAsciiWhitespace(element.text)),
                                 " is ignored"));
    }
    const bool is_executable = absl::EndsWith(rule.children, kExecutable);
    if (is_executable) MarkCustomActions(element);
    std::erase_if(element.children, [&](XmlElement& child) {
      return !IsInScxmlNamespace(child) && !KeepsForeign(child, is_executable);
    });
    CheckChildren(element, rule, is_executable);
  }

 private:
  void Warn(const XmlElement& element, absl::string_view message) {
    diagnostics_.Warn(element.location, message);
  }

  // Moves to another namespace the elements that SCXML does not allow in executable content but
  // that have a meaning here, so that they are read like any other custom action.
  void MarkCustomActions(XmlElement& element) const {
    for (XmlElement& child : element.children) {
      if (!IsInScxmlNamespace(child) || !MayBeCustomAction(child)) continue;
      if (bound_actions_.contains(child.name)) {
        child.name_space = kBoundNamespace;
      } else if (child.name == "var") {
        child.name_space = kCommonsNamespace;
      }
    }
  }

  // Whether the prefixed attribute `name` is in an editor's namespace.
  static bool IsEditors(pugi::xml_node node, absl::string_view name) {
    const absl::string_view prefix = name.substr(0, name.find(':'));
    const std::string declaration = absl::StrCat("xmlns:", prefix);
    while (!node.empty() && node.attribute(declaration.c_str()).empty()) node = node.parent();
    const absl::string_view name_space =
        node.empty() ? prefix : node.attribute(declaration.c_str()).value();
    return std::ranges::count(kEditorNamespaces, name_space) > 0;
  }

  void CheckAttributes(const XmlElement& element, const ElementRule& rule) {
    const std::vector<std::string> known = absl::StrSplit(rule.attributes, ' ');
    for (const pugi::xml_attribute attribute : element.node.attributes()) {
      const std::string name = attribute.name();
      if (absl::StartsWith(name, "xmlns") ||
          (absl::StrContains(name, ':') && IsEditors(element.node, name)))
        continue;
      if (std::ranges::count(known, name) == 0) {
        Warn(element, absl::StrCat("<", rule.name, "> has no attribute ", Quote(name),
                                   ", so it is ignored", DidYouMean(name, known)));
        continue;
      }
      for (const std::string& rival : {name + "expr", name + "location"}) {
        if (element.Has(name.c_str()) && std::ranges::count(known, rival) > 0 &&
            element.Has(rival.c_str())) {
          diagnostics_.Error(element.location,
                             absl::StrCat("give ", name, " or ", rival, ", not both"));
        }
      }
    }
  }

  void CheckValueIsGivenOnce(const XmlElement& element) {
    int ways = 0;
    if (element.name == "param") {
      ways = static_cast<int>(element.Has("expr")) + static_cast<int>(element.Has("location"));
    } else if (element.name == "data" || element.name == "assign" || element.name == "content" ||
               element.name == "script") {
      const bool has_body = !SplitWords(element.text).empty() || !element.children.empty();
      ways = static_cast<int>(element.Has("src")) + static_cast<int>(element.Has("expr")) +
             static_cast<int>(has_body);
    }
    if (ways > 1) {
      Warn(element,
           absl::StrCat("this <", element.name,
                        "> gives its value in more than one way; all but one are ignored"));
    }
  }

  bool KeepsForeign(XmlElement& element, bool is_executable) {
    if (IsXinclude(element)) {
      // A well-placed <xi:include> is left over only in a stored version that ignores includes.
      if (sources_.ReadsScxmlIncludes()) {
        diagnostics_.Error(element.location,
                           absl::StrCat(Quote(element.node.name()), " cannot stand here"));
      }
      return false;
    }
    if (is_executable) {
      return sources_.NoteChange(element.location,
                                 absl::StrCat(Quote(element.name), " is now carried out"));
    }
    Warn(element,
         absl::StrCat(Quote(element.node.name()),
                      " is of another namespace and not in executable content, so it is ignored"));
    return false;
  }

  void CheckChildren(XmlElement& element, const ElementRule& rule, bool is_executable) {
    const std::vector<std::string> known = absl::StrSplit(rule.children, ' ');
    absl::flat_hash_set<absl::string_view> seen;
    const bool takes_one_transition = rule.children == "transition";
    for (XmlElement& child : element.children) {
      if (diagnostics_.full()) return;
      if (!IsInScxmlNamespace(child)) continue;
      if (child.name.empty() || std::ranges::count(known, child.name) == 0) {
        std::string advice = DidYouMean(child.name, known);
        // An element with a condition or children may be control flow, which no action can replace.
        if (advice.empty() && is_executable && MayBeCustomAction(child) && !child.Has("cond") &&
            child.children.empty())
          advice = AdviceOnCustomAction(child.name);
        diagnostics_.Error(child.location, absl::StrCat("<", rule.name, "> cannot hold ",
                                                        Quote(child.name), advice));
        continue;
      }
      if ((takes_one_transition || std::ranges::count(kSingleChildren, child.name) > 0) &&
          !seen.insert(child.name).second) {
        Warn(child, absl::StrCat("<", rule.name, "> takes one <", child.name,
                                 ">, so this one is ignored"));
      }
      Check(child);
    }
  }

  SourceSet& sources_;
  Diagnostics& diagnostics_;
  absl::flat_hash_set<absl::string_view> bound_actions_;
};

}  // namespace

bool IsInScxmlNamespace(const XmlElement& element) {
  return element.name_space.empty() || element.name_space == kScxmlNamespace;
}

bool IsScxmlElementName(absl::string_view name) {
  return std::ranges::count(kElementRules, name, &ElementRule::name) > 0;
}

bool IsXinclude(const XmlElement& element) {
  return element.name_space == "http://www.w3.org/2001/XInclude" || element.name_space == "xi";
}

void CheckScxmlStartTag(XmlElement& element, SourceSet& sources, Diagnostics& diagnostics) {
  ScxmlChecker({}, sources, diagnostics).CheckStartTag(element);
}

void CheckScxml(XmlElement& root, const Bindings& bindings, SourceSet& sources,
                Diagnostics& diagnostics) {
  if (root.name == "scxml" && IsInScxmlNamespace(root))
    return ScxmlChecker(bindings, sources, diagnostics).Check(root);
  diagnostics.Error(root.location, absl::StrCat("the root element must be <scxml xmlns=\"",
                                                kScxmlNamespace, "\">"));
}

const XmlElement* InlineChartOf(const XmlElement& element) {
  const XmlElement* chart = element.Find("scxml");
  return chart != nullptr && IsInScxmlNamespace(*chart) ? chart : nullptr;
}

std::vector<absl::string_view> SplitWords(absl::string_view list) {
  return absl::StrSplit(list, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
}

}  // namespace statehive
