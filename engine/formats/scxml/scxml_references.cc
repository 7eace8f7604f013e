#include "engine/formats/scxml/scxml_references.h"

#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/formats/scxml/scxml_schema.h"
#include "engine/scxml/event.h"

namespace statehive {
namespace {

void VisitXml(const XmlElement& element, absl::FunctionRef<void(const XmlElement&)> visit) {
  visit(element);
  for (const XmlElement& child : element.children) VisitXml(child, visit);
}

}  // namespace

bool IsScxmlFile(const SourceFile& file) {
  if (!IsXmlPath(file.path)) return absl::EndsWithIgnoreCase(file.path, ".scxml");
  Diagnostics ignored;
  return ReadXml(file, ignored).root.name == "scxml";
}

bool HoldsScxml(const SourceFile& file) {
  if (!IsXmlPath(file.path)) return IsScxmlFile(file);
  Diagnostics ignored;
  const XmlDocument document = ReadXml(file, ignored);
  return IsScxmlElementName(document.root.name) || IsXinclude(document.root);
}

absl::string_view PathOfUri(absl::string_view uri) {
  return absl::ConsumePrefix(&uri, "file://") ? uri : absl::StripPrefix(uri, "file:");
}

std::vector<std::string> ScxmlReferences(const SourceFile& file) {
  Diagnostics ignored;
  const XmlDocument document = ReadXml(file, ignored);
  std::vector<std::string> paths;
  bool computes_a_source = false;
  VisitXml(document.root, [&](const XmlElement& element) {
    const bool is_task =
        element.name == "invoke" && element.Has("type") && !IsScxmlInvokeType(element.Get("type"));
    absl::string_view uri = IsInScxmlNamespace(element) && !is_task ? element.Get("src") : "";
    if (element.name == "state") uri = uri.substr(0, uri.find('#'));
    if (IsXinclude(element)) uri = element.Get("href");
    if (!uri.empty()) paths.emplace_back(PathOfUri(uri));
    computes_a_source |= element.Has("srcexpr");
  });
  if (!computes_a_source) return paths;
  for (const std::string& path : QuotedChartPaths(document.root))
    paths.emplace_back(PathOfUri(path));
  return paths;
}

std::vector<std::string> QuotedChartPaths(const XmlElement& root) {
  absl::btree_set<std::string> paths;
  VisitXml(root, [&](const XmlElement& element) {
    for (const absl::string_view code :
         {element.Get("expr"), element.Get("srcexpr"), absl::string_view(element.text)}) {
      for (const absl::string_view part : absl::StrSplit(code, absl::ByAnyChar("'\"`"))) {
        if (absl::EndsWith(part, ".scxml")) paths.emplace(absl::StripPrefix(part, "file:"));
      }
    }
  });
  return {paths.begin(), paths.end()};
}

}  // namespace statehive
