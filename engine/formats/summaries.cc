#include "engine/formats/summaries.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace statehive {
namespace {

constexpr size_t kMaxSummaryBytes = 200;

std::string SummarizeInstruction(const XmlElement& element) {
  if (element.name == "assign") {
    return absl::StrCat(element.Get("location"), " = ",
                        element.Has("expr") ? element.Get("expr") : "…");
  }
  std::string text(element.name);
  for (const char* attribute : {"event", "eventexpr", "cond", "array", "label", "sendid"}) {
    if (element.Has(attribute)) absl::StrAppend(&text, " ", element.Get(attribute));
  }
  if (element.Has("delay")) absl::StrAppend(&text, " in ", element.Get("delay"));
  return text;
}

// Prints the value as one line of YAML, cutting a long list or map short.
std::string SummarizeValue(const DocumentNode& node) {
  if (node.kind == DocumentNode::Kind::kScalar) return node.text;
  if (const DocumentNode* expression = node.Find("expr")) return SummarizeValue(*expression);
  const bool is_map = node.kind == DocumentNode::Kind::kMap;
  std::string text;
  for (const DocumentNode& child : node.children) {
    if (!text.empty()) text += ", ";
    if (text.size() > kMaxSummaryBytes) {
      text += "…";
      break;
    }
    absl::StrAppend(&text, child.key, is_map ? ": " : "", SummarizeValue(child));
  }
  return is_map ? absl::StrCat("{", text, "}") : absl::StrCat("[", text, "]");
}

}  // namespace

std::string SummarizeContent(const XmlElement& parent) {
  return absl::StrJoin(parent.children, "; ", [](std::string* text, const XmlElement& child) {
    *text += SummarizeInstruction(child);
  });
}

std::vector<std::string> SummarizePorts(const TreeElement& element) {
  std::vector<std::string> ports;
  if (element.shorthand != nullptr) {
    for (const DocumentNode& entry : element.shorthand->children) {
      if (entry.key == "task" || entry.key == "name" || entry.key == "description" ||
          entry.key == "meta") {
        continue;
      }
      ports.push_back(absl::StrCat(entry.key, ": ", SummarizeValue(entry)));
    }
    return ports;
  }
  for (const TreeAttribute& port : element.attributes) {
    if (port.name == "name" || port.name == "ID") continue;
    const bool is_structured = port.text.empty() && port.native != nullptr;
    ports.push_back(
        absl::StrCat(port.name, "=", is_structured ? SummarizeValue(*port.native) : port.text));
  }
  return ports;
}

}  // namespace statehive
