// Writes a Picture in Mermaid's language. Users' names appear only in labels, so none can be
// mistaken for a keyword.

#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/diagram/formats.h"

namespace statehive::cli {
namespace {

// A label is parsed as Mermaid, then as Markdown, then as HTML. Any character that is special in
// one of them is written as an entity.
std::string EscapeForMermaid(absl::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const char byte = text[i];
    const bool is_in_a_word = i > 0 && i + 1 < text.size() && absl::ascii_isalnum(text[i - 1]) &&
                              absl::ascii_isalnum(text[i + 1]);
    // Mermaid takes "direction LR" for a statement even inside a label.
    const bool ends_direction = absl::EndsWithIgnoreCase(text.substr(0, i + 1), "direction");
    const bool is_plain = absl::ascii_isalnum(byte) || (byte & 0x80) != 0 ||
                          absl::StrContains(",/(?'", byte) ||
                          (i > 0 && absl::StrContains(" )=+!", byte)) ||
                          (is_in_a_word && absl::StrContains("-_", byte));
    if (is_plain && !ends_direction) {
      out += byte;
    } else {
      absl::StrAppend(&out, "#", static_cast<int>(byte), ";");
    }
  }
  return out.empty() ? "#32;" : out;
}

std::string MermaidLines(const Picture::Lines& lines) {
  return absl::StrJoin(lines, "<br>", [](std::string* out, const std::string& line) {
    *out += EscapeForMermaid(line);
  });
}

// All of a box's text but its title.
std::string MermaidBody(const Picture::Box& box) {
  Picture::Lines lines = box.conditions;
  lines.insert(lines.end(), box.details.begin(), box.details.end());
  lines.insert(lines.end(), box.transitions.begin(), box.transitions.end());
  return MermaidLines(lines);
}

std::string FlowchartLabel(const Picture::Box& box) {
  const std::string body = MermaidBody(box);
  return absl::StrCat("\"<b>", EscapeForMermaid(box.title), "</b>", body.empty() ? "" : "<br>",
                      body, "\"");
}

std::string ToFlowchart(const Picture& picture) {
  // Our lines are already short, so stop Mermaid from wrapping them again.
  std::string out = absl::StrCat("---\nconfig: {flowchart: {wrappingWidth: 500}}\n---\nflowchart ",
                                 picture.sideways ? "LR" : "TB", "\n");
  for (int state = kRoot; state < std::ssize(picture.boxes); ++state) {
    const Picture::Box& box = picture.boxes[state];
    if (!box.shown) continue;
    const bool is_round = box.type == Outline::State::Type::kCondition;
    absl::StrAppend(&out, "  s", state, is_round ? "([" : "(", FlowchartLabel(box),
                    is_round ? "])" : ")", "\n");
    for (const int child : box.children) absl::StrAppend(&out, "  s", state, " --- s", child, "\n");
  }
  for (size_t note = 0; note < picture.notes.size(); ++note) {
    absl::StrAppend(&out, "  n", note, "[", FlowchartLabel(picture.notes[note]), "]\n");
  }
  return out;
}

class StateDiagramWriter {
 public:
  explicit StateDiagramWriter(const Picture& picture) : picture_(picture) {
    for (const Picture::Arrow& arrow : picture.arrows) {
      if (arrow.from_any) has_any_.insert(arrow.source);
    }
  }

  std::string Write() && {
    out_ = picture_.sideways ? "stateDiagram-v2\n  direction LR\n" : "stateDiagram-v2\n";
    WriteInside(kRoot, "  ");
    for (const Picture::Arrow& arrow : picture_.arrows) {
      const std::string label = MermaidLines(arrow.label);
      absl::StrAppend(&out_, arrow.from_any ? "  any" : "  s", arrow.source, " --> ", HeadOf(arrow),
                      label.empty() ? "" : " : ", label, "\n");
    }
    for (size_t note = 0; note < picture_.notes.size(); ++note) {
      WriteState(absl::StrCat("n", note), picture_.notes[note], "  ");
    }
    return std::move(out_);
  }

 private:
  // An arrow cannot end at Mermaid's start mark [*], so point it at the initial state instead.
  std::string HeadOf(const Picture::Arrow& arrow) const {
    const Picture::Box& box = picture_.boxes[arrow.target];
    if (!arrow.to_start) return absl::StrCat("s", arrow.target);
    return absl::StrCat("s", box.initial.empty() ? box.children.front() : box.initial.front());
  }

  void WriteState(const std::string& id, const Picture::Box& box, const std::string& indent) {
    absl::StrAppendFormat(&out_, "%sstate \"%s\" as %s\n", indent, EscapeForMermaid(box.title), id);
    const std::string body = MermaidBody(box);
    if (!body.empty()) absl::StrAppend(&out_, indent, id, " : ", body, "\n");
  }

  void WriteGroup(int state, const std::string& indent) {
    const Picture::Box& box = picture_.boxes[state];
    absl::StrAppendFormat(&out_, "%sstate \"%s\" as s%d {\n", indent, EscapeForMermaid(box.title),
                          state);
    // Mermaid allows a group no text beyond its title, so the text goes in a box inside the group.
    if (const std::string body = MermaidBody(box); !body.empty()) {
      absl::StrAppendFormat(&out_, "%s  state \"%s\" as about%d\n", indent, body, state);
    }
    WriteInside(state, indent + "  ");
    absl::StrAppend(&out_, indent, "}\n");
  }

  void WriteInside(int state, const std::string& indent) {
    const Picture::Box& box = picture_.boxes[state];
    if (has_any_.contains(state)) {
      absl::StrAppend(&out_, indent, "state \"any state\" as any", state, "\n");
    }
    // Mermaid puts a state in the last group that names it, so write the initial arrows before the
    // inner groups.
    for (const int target : box.initial) absl::StrAppend(&out_, indent, "[*] --> s", target, "\n");
    for (const int child : box.children) {
      if (picture_.boxes[child].children.empty()) {
        WriteState(absl::StrCat("s", child), picture_.boxes[child], indent);
      } else {
        WriteGroup(child, indent);
      }
    }
  }

  const Picture& picture_;
  absl::flat_hash_set<int> has_any_;
  std::string out_;
};

}  // namespace

std::string ToMermaid(const Picture& picture) {
  return picture.nested ? StateDiagramWriter(picture).Write() : ToFlowchart(picture);
}

}  // namespace statehive::cli
