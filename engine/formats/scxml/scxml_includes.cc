#include "engine/formats/scxml/scxml_includes.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/formats/document/document_builder.h"
#include "engine/formats/scxml/scxml_references.h"
#include "engine/formats/scxml/scxml_schema.h"

namespace statehive {
namespace {

constexpr size_t kMaxIncludeDepth = 8;
constexpr int kMaxIncludes = 1000;

bool IsNamed(const XmlElement& element, absl::string_view name) {
  return element.name == name && IsInScxmlNamespace(element);
}

bool IsIncludeElement(const XmlElement& element) {
  return element.name == "include" && IsXinclude(element);
}

bool IsStateOrInclude(const XmlElement& element) {
  return IsNamed(element, "state") || IsNamed(element, "parallel") || IsNamed(element, "final") ||
         IsIncludeElement(element);
}

bool HoldsValue(const XmlElement& element) {
  return IsNamed(element, "data") || IsNamed(element, "assign") || IsNamed(element, "content");
}

XmlElement* FindStateElement(XmlElement& parent, absl::string_view id) {
  for (XmlElement& child : parent.children) {
    if (!IsStateOrInclude(child)) continue;
    if (child.Get("id") == id) return &child;
    if (XmlElement* found = FindStateElement(child, id)) return found;
  }
  return nullptr;
}

// Moves the content of `from` to the end of `children`. The XML is copied into `into` as well, in
// front of `before` or else at the end, so that InnerMarkup() shows it.
void MoveContent(XmlElement& from, XmlElement& into, pugi::xml_node before,
                 std::vector<XmlElement>& children) {
  for (XmlElement& child : from.children) {
    if (before.empty()) {
      into.node.append_copy(child.node);
    } else {
      into.node.insert_copy_before(child.node, before);
    }
    children.push_back(std::move(child));
  }
  into.text += from.text;
}

}  // namespace

void ScxmlIncludes::Expand(const SourceFile& file, XmlElement& root, Diagnostics& diagnostics) {
  open_ = {&file};
  ExpandElement(root, {.chart = &root});
  diagnostics.Merge(std::exchange(diagnostics_, {}));
}

void ScxmlIncludes::ExpandElement(XmlElement& element, Place place) {
  if (++place.depth > kMaxXmlDepth + 1) {
    return diagnostics_.Error(
        element.location,
        absl::StrCat("with includes, elements are nested deeper than the limit of ", kMaxXmlDepth));
  }
  // Only an <scxml> that is a value is a chart of its own. An included one joins `place.chart`.
  if (place.in_data && IsNamed(element, "scxml")) place = {.chart = &element, .depth = place.depth};
  const bool has_source = !place.in_data && IsNamed(element, "state") && element.Has("src");
  place.in_data |= HoldsValue(element) || !IsInScxmlNamespace(element);
  const bool has_includes = std::ranges::any_of(element.children, IsIncludeElement);
  for (XmlElement& child : element.children) {
    if (!diagnostics_.full() && !IsIncludeElement(child)) ExpandElement(child, place);
  }
  if (has_includes) {
    const bool takes_initial = !has_source &&
                               std::ranges::count_if(element.children, IsStateOrInclude) == 1 &&
                               (IsNamed(element, "state") || IsNamed(element, "scxml")) &&
                               element.Find("initial") == nullptr;
    std::vector<XmlElement> children;
    for (XmlElement& child : element.children) {
      if (!IsIncludeElement(child)) {
        children.push_back(std::move(child));
      } else if (!diagnostics_.full()) {
        Include(element, child, takes_initial, place, children);
        element.node.remove_child(child.node);
      }
    }
    element.children = std::move(children);
    // Included text goes between the element's own pieces of text.
    if (HoldsValue(element) || IsNamed(element, "script")) {
      element.text.clear();
      for (const pugi::xml_node piece : element.node.children()) element.text += piece.value();
    }
  }
  if (has_source) FillFromSource(element, place);
}

void ScxmlIncludes::Include(XmlElement& parent, const XmlElement& include, bool takes_initial,
                            const Place& place, std::vector<XmlElement>& children) {
  if (!CheckIncludeAttributes(include)) return;
  if (include.Get("parse") == "text") return IncludeText(parent, include);
  XmlElement file = Read(include.Get("href"), include.location, place);
  if (file.children.empty()) return;
  XmlElement& root = file.children.front();
  // An <scxml> is valid only as a value. Anywhere else, it stands for the elements in it.
  if (place.in_data || !IsNamed(root, "scxml"))
    return MoveContent(file, parent, include.node, children);
  CheckSameSettings(root, *place.chart);
  MergeAttributes(root, parent, takes_initial);
  MoveContent(root, parent, include.node, children);
}

void ScxmlIncludes::IncludeText(XmlElement& parent, const XmlElement& include) {
  if (!HoldsValue(parent) && !IsNamed(parent, "script")) {
    return diagnostics_.Error(include.location,
                              "text can be included only in <script>, <data>, <assign> and "
                              "<content>; to include elements, remove parse=\"text\"");
  }
  const SourceFile* file = Open(include.Get("href"), include.location);
  if (file == nullptr) return;
  if (!IsValidUtf8(file->bytes) || absl::StrContains(file->bytes, '\0')) {
    return diagnostics_.Error(
        include.location, absl::StrCat(Quote(file->path), " is not UTF-8 text; save it as UTF-8"));
  }
  const std::string text(absl::StripPrefix(file->bytes, "\xEF\xBB\xBF"));
  parent.node.insert_child_before(pugi::node_pcdata, include.node).set_value(text.c_str());
}

void ScxmlIncludes::FillFromSource(XmlElement& state, const Place& place) {
  const std::string source(state.Get("src"));
  state.node.remove_attribute("src");
  const size_t hash = source.find('#');
  const std::string path = source.substr(0, hash);
  XmlElement file = Read(path, state.location, place);
  if (file.children.empty()) return;
  XmlElement* from = &file.children.front();
  if (!IsNamed(*from, "scxml")) {
    return diagnostics_.Error(
        state.location, absl::StrCat("the root element of ", Quote(path), " must be <scxml>"));
  }
  CheckSameSettings(*from, *place.chart);
  if (hash != std::string::npos) {
    const std::string id = source.substr(hash + 1);
    from = id.empty() ? nullptr : FindStateElement(*from, id);
    if (from == nullptr || from->name != "state" || from->Get("final") == "true") {
      return diagnostics_.Error(state.location,
                                absl::StrCat(Quote(path), " has no <state> with the id ", Quote(id),
                                             " that is not final"));
    }
  }
  MergeAttributes(*from, state, /*takes_initial=*/state.Find("initial") == nullptr);
  // As in Apache Commons SCXML, the included content comes first, so its transitions win.
  std::vector<XmlElement> children;
  MoveContent(*from, state, state.node.first_child(), children);
  std::ranges::move(state.children, std::back_inserter(children));
  state.children = std::move(children);
}

void ScxmlIncludes::MergeAttributes(XmlElement& from, XmlElement& into, bool takes_initial) {
  CheckScxmlStartTag(from, sources_, diagnostics_);
  if (!from.Has("initial") || from.Get("initial") == into.Get("initial")) return;
  if (!takes_initial || into.Has("initial") || into.Has("initialstate")) {
    return diagnostics_.Warn(from.location,
                             "`initial` is ignored, since the element that includes this one "
                             "chooses among its states itself");
  }
  into.node.remove_attribute("initial");
  into.node.append_copy(from.node.attribute("initial"));
}

bool ScxmlIncludes::CheckIncludeAttributes(const XmlElement& include) {
  const auto refuse = [&](absl::string_view message) {
    diagnostics_.Error(include.location, message);
    return false;
  };
  for (const pugi::xml_attribute attribute : include.node.attributes()) {
    const absl::string_view name = attribute.name();
    const absl::string_view value = attribute.value();
    if (name == "href" || absl::StartsWith(name, "xmlns") ||
        (name == "parse" && (value == "xml" || value == "text")) ||
        (name == "encoding" && absl::EqualsIgnoreCase(value, "UTF-8"))) {
      continue;
    }
    return refuse(absl::StrCat("XInclude with ", Quote(name), "=", Quote(value),
                               " is not supported; include a whole file with href and parse"));
  }
  for (pugi::xml_node node = include.node; !node.empty(); node = node.parent()) {
    if (!node.attribute("xml:base").empty())
      return refuse("XInclude under xml:base is not supported; write the whole path in href");
  }
  for (const XmlElement& child : include.children) {
    // A missing file is an error here, so a fallback is never needed.
    if (child.name == "fallback" && IsXinclude(child)) continue;
    diagnostics_.Warn(child.location, "an XInclude is replaced by its file, so this is ignored");
  }
  return include.Has("href") || refuse("XInclude needs the path of a file in href");
}

void ScxmlIncludes::CheckSameSettings(const XmlElement& included, const XmlElement& chart) {
  for (const auto& [name, usual] :
       {std::pair("datamodel", "ecmascript"), std::pair("binding", "early")}) {
    const absl::string_view wanted = included.Get(name);
    // A chart in the null data model has no values, so it can run in any other.
    if (wanted.empty() || wanted == "null" ||
        absl::EqualsIgnoreCase(wanted, chart.Has(name) ? chart.Get(name) : usual)) {
      continue;
    }
    diagnostics_.Error(included.location,
                       absl::StrCat("the chart that includes this one has another ", name,
                                    "; give both ", name, "=", Quote(wanted)));
  }
}

const SourceFile* ScxmlIncludes::Open(absl::string_view uri, const Location& where) {
  sources_.NoteChange(where, "this file is now included");
  const SourceFile* file = sources_.Find(PathOfUri(uri), where, diagnostics_);
  if (file == nullptr || !sources_.Count(1, file->bytes.size(), where, diagnostics_))
    return nullptr;
  included_bytes_ += file->bytes.size();
  if (++includes_ <= kMaxIncludes && included_bytes_ <= kMaxDocumentBytes) return file;
  diagnostics_.Error(where, absl::StrCat("with each file counted once for each use, the includes "
                                         "pass the limit of ",
                                         kMaxIncludes, " files or ", kMaxDocumentBytes, " bytes"));
  return nullptr;
}

XmlElement ScxmlIncludes::Read(absl::string_view uri, const Location& where, const Place& place) {
  const SourceFile* file = Open(uri, where);
  if (file == nullptr) return {};
  if (std::ranges::count(open_, file) > 0) {
    diagnostics_.Error(where, absl::StrCat(Quote(file->path), " would include itself"));
    return {};
  }
  if (open_.size() > kMaxIncludeDepth) {
    diagnostics_.Error(
        where, absl::StrCat("includes are nested deeper than the limit of ", kMaxIncludeDepth));
    return {};
  }
  // Each use parses the file anew, because checking and expanding change the XML.
  XmlDocument document = ReadXml(*file, diagnostics_);
  if (!diagnostics_.ok()) return {};
  if (IsIncludeElement(document.root)) {
    diagnostics_.Error(document.root.location,
                       "this file is only an XInclude; include the file that it names instead");
    return {};
  }
  documents_.push_back(std::move(document.nodes));
  open_.push_back(file);
  ExpandElement(document.root, place);
  open_.pop_back();
  XmlElement holder;
  holder.children.push_back(std::move(document.root));
  return holder;
}

}  // namespace statehive
