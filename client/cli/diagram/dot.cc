// Writes a Picture in Graphviz's DOT language. The inspector's diagram.css relies on its classes.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/diagram/formats.h"

namespace statehive::cli {
namespace {

constexpr char kRuleColor[] = "#2f5fd0";
constexpr char kDetailColor[] = "#5b6577";

constexpr char kDotDefaults[] = R"(
  graph [compound=true, newrank=true, fontname="Helvetica", fontsize=12, fontcolor="#1c2333",
         color="#8892a6", labeljust=l, pad=0.15]
  node [shape=box, style="rounded,filled", fillcolor="#ffffff", color="#8892a6", width=1,
        height=0.4, margin="0.14,0.08", fontname="Helvetica", fontsize=12, fontcolor="#1c2333"]
  edge [color="#8892a6", arrowsize=0.7, fontname="Helvetica", fontsize=10]
)";
constexpr char kStartNode[] =
    R"(class="initial", shape=point, width=0.12, height=0.12, color="#5b6577", fillcolor="#5b6577")";
constexpr char kAnyNode[] =
    R"(class="marker", label="any state", fontsize=10, style="rounded,dashed", width=0, height=0.3)";
constexpr char kUnseenNode[] = "style=invis, shape=point, width=0.01, height=0.01";
constexpr char kUnseenEdge[] = "style=invis, weight=0";

// Escapes text for an HTML-like label, in which Graphviz also expands \N and the like.
std::string EscapeForDot(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\"", "&quot;"},
                                    {"]", "&#93;"},
                                    {"\\", "\\\\"}});
}

std::string DotRows(const Picture::Lines& lines, absl::string_view color) {
  std::string rows;
  for (const std::string& line : lines) {
    absl::StrAppendFormat(
        &rows, R"(<tr><td align="left"><font point-size="10" color="%s">%s</font></td></tr>)",
        color, EscapeForDot(line));
  }
  return rows;
}

std::string DotTable(absl::string_view rows, int least_width = 0) {
  return absl::StrFormat(
      R"(<table border="0" cellspacing="0" cellpadding="1" width="%d">%s</table>)", least_width,
      rows);
}

// A label made of tables, one above another.
std::string DotStack(const std::vector<std::string>& tables, int padding) {
  return absl::StrFormat(R"(<<table border="0" cellpadding="%d"><tr><td>%s</td></tr></table>>)",
                         padding, absl::StrJoin(tables, "</td></tr><tr><td>"));
}

std::string DotText(const Picture::Box& box, int least_width = 0) {
  const char* align = box.has_only_title() && least_width == 0 ? "center" : "left";
  return DotTable(
      absl::StrFormat(R"(<tr><td align="%s"><b>%s</b></td></tr>%s%s%s)", align,
                      box.title.empty() ? " " : EscapeForDot(box.title),
                      DotRows(box.conditions, kRuleColor), DotRows(box.details, kDetailColor),
                      DotRows(box.transitions, kRuleColor)),
      least_width);
}

// Estimates the width in points. Only Graphviz knows the font, but an error just misaligns a box.
int GuessTextWidth(const Picture::Box& box) {
  double width = 7.6 * static_cast<double>(box.title.size());
  for (const Picture::Lines* lines : {&box.conditions, &box.details, &box.transitions}) {
    for (const std::string& line : *lines) {
      width = std::max(width, 5.3 * static_cast<double>(line.size()));
    }
  }
  return static_cast<int>(width);
}

const char* DotLookOf(const Picture::Box& box) {
  using enum Outline::State::Type;
  if (box.accepting || box.type == kFinal) return R"(class="state", peripheries=2)";
  switch (box.type) {
    case kShallowHistory:
    case kDeepHistory:
      return R"(class="state", style="rounded,filled,dashed")";
    case kCondition:
      return R"(class="state condition", fillcolor="#e4ecfd")";
    case kAtomic:
    case kAction:
      return R"(class="state")";
    default:
      return R"(class="state control", fillcolor="#eceff5")";
  }
}

std::string DotNode(const Picture& picture, int state, int least_width = 0) {
  const Picture::Box& box = picture.boxes[state];
  return absl::StrFormat("  s%d [id=\"state-%d\", %s, label=<%s>]\n", state, state, DotLookOf(box),
                         DotText(box, least_width));
}

std::string DotTree(const Picture& picture) {
  // Graphviz centers the boxes of a column, so they line up only if they are equally wide.
  std::vector<int> depths(picture.boxes.size());
  std::vector<int> widths(picture.boxes.size());  // By depth.
  for (size_t state = kRoot; state < picture.boxes.size(); ++state) {
    const Picture::Box& box = picture.boxes[state];
    for (const int child : box.children) depths[child] = depths[state] + 1;
    widths[depths[state]] = std::max(widths[depths[state]], GuessTextWidth(box));
  }
  std::string out = "  nodesep=0.18\n  ranksep=0.4\n  ordering=out\n  splines=line\n";
  for (int state = kRoot; state < std::ssize(picture.boxes); ++state) {
    if (!picture.boxes[state].shown) continue;
    out += DotNode(picture, state, picture.sideways ? widths[depths[state]] : 0);
    for (const int child : picture.boxes[state].children) {
      absl::StrAppendFormat(&out, "  s%d:%s -> s%d:%s [id=\"branch-%d\", arrowhead=none]\n", state,
                            picture.sideways ? "e" : "s", child, picture.sideways ? "w" : "n",
                            child);
    }
  }
  return out;
}

// Writes a statechart, with each compound state as a group. Graphviz can join only nodes, and it
// ranks a group's states among all the others. So each group gets one extra node above its content
// and one below. An arrow goes to the nearer of the two and is cut at the group's border, which
// keeps its label outside. A chart with groups is laid out in file order, so we know which is
// nearer.
class DotChartWriter {
 public:
  explicit DotChartWriter(const Picture& picture) : picture_(picture) {
    for (const Picture::Arrow& arrow : picture.arrows) {
      if (arrow.from_any) has_any_.insert(arrow.source);
    }
  }

  std::string Write() && {
    WriteInside(kRoot);
    for (const Picture::Arrow& arrow : picture_.arrows) WriteArrow(arrow);
    return std::move(out_);
  }

 private:
  bool IsGroup(int state) const { return !picture_.boxes[state].children.empty(); }
  std::string TopOf(int state) const { return absl::StrCat(IsGroup(state) ? "top" : "s", state); }
  std::string BottomOf(int state) const {
    return absl::StrCat(IsGroup(state) ? "end" : "s", state);
  }
  std::string CutAt(absl::string_view end, int state) const {
    return IsGroup(state) ? absl::StrCat(", ", end, "=cluster", state) : "";
  }

  void WriteGroup(int state, bool is_region) {
    has_groups_ = true;
    absl::StrAppendFormat(
        &out_,
        "  subgraph cluster%d {\n  graph [id=\"state-%d\", class=\"state\", "
        "style=\"rounded,filled%s\", fillcolor=\"#f3f5f9\", margin=12, label=%s]\n",
        state, state, is_region ? ",dashed" : "", DotStack({DotText(picture_.boxes[state])}, 0));
    WriteInside(state);
    absl::StrAppend(&out_, "  end", state, " [", kUnseenNode, "]\n");
    const Picture::Box& box = picture_.boxes[state];
    for (const int child : box.children) {
      absl::StrAppendFormat(&out_, "  %s -> end%d [%s]\n", BottomOf(child), state, kUnseenEdge);
      // An invisible edge beside the initial arrow would bend that arrow.
      if (!box.initial.empty() && box.initial.front() == child) continue;
      absl::StrAppendFormat(&out_, "  top%d -> %s [%s]\n", state, TopOf(child), kUnseenEdge);
    }
    out_ += "  }\n";
  }

  void WriteInside(int state) {
    const Picture::Box& box = picture_.boxes[state];
    absl::StrAppend(&out_, "  top", state, " [", box.initial.empty() ? kUnseenNode : kStartNode,
                    "]\n");
    if (has_any_.contains(state)) absl::StrAppend(&out_, "  any", state, " [", kAnyNode, "]\n");
    for (const int child : box.children) {
      if (IsGroup(child)) {
        WriteGroup(child, box.type == Outline::State::Type::kParallel);
      } else {
        out_ += DotNode(picture_, child);
      }
    }
    for (const int target : box.initial) {
      absl::StrAppendFormat(&out_, "  top%d -> %s [weight=10%s]\n", state, TopOf(target),
                            CutAt("lhead", target));
    }
  }

  // For an arrow that crosses a group's border, puts the whole group above or below the other end.
  void StackAncestors(int upper, int lower) {
    const auto parent = [&](int state) { return picture_.boxes[state].parent; };
    int first = upper;
    int second = lower;
    while (parent(first) != parent(second)) {
      int& inner = parent(first) > parent(second) ? first : second;
      inner = parent(inner);
    }
    if (first == upper && second == lower) return;
    absl::StrAppend(&out_, "  ", BottomOf(first), " -> ", TopOf(second), " [", kUnseenEdge, "]\n");
  }

  void WriteArrow(const Picture::Arrow& arrow) {
    const auto [source, target] = std::pair(arrow.source, arrow.target);
    const std::string from = arrow.from_any ? absl::StrCat("any", source) : "";
    if (arrow.to_start) {
      absl::StrAppend(&out_, "  top", target, " -> ", arrow.from_any ? from : TopOf(source),
                      " [dir=back", arrow.from_any ? "" : CutAt("lhead", source));
    } else if (arrow.from_any) {
      absl::StrAppend(&out_, "  ", from, " -> ", TopOf(target), " [dir=forward",
                      CutAt("lhead", target));
    } else {
      const bool goes_back = has_groups_ && target < source;
      const auto [upper, lower] = goes_back ? std::pair(target, source) : std::pair(source, target);
      StackAncestors(upper, lower);
      absl::StrAppend(&out_, "  ", BottomOf(upper), " -> ", TopOf(lower),
                      " [dir=", goes_back ? "back" : "forward", CutAt("ltail", upper),
                      CutAt("lhead", lower));
    }
    absl::StrAppendFormat(&out_, ", id=\"arrow-%d-%d\", label=%s]\n", source, target,
                          DotStack({DotTable(DotRows(arrow.label, kRuleColor))}, 2));
  }

  const Picture& picture_;
  absl::flat_hash_set<int> has_any_;
  bool has_groups_ = false;
  std::string out_ = "  nodesep=0.4\n  ranksep=0.25\n";
};

}  // namespace

std::string ToDot(const Picture& picture) {
  std::string out =
      absl::StrCat("digraph machine {", kDotDefaults, "  rankdir=", picture.sideways ? "LR" : "TB",
                   "\n", picture.nested ? DotChartWriter(picture).Write() : DotTree(picture));
  std::vector<std::string> notes;
  notes.reserve(picture.notes.size());
  for (const Picture::Box& note : picture.notes) notes.push_back(DotText(note));
  // Notes go in the graph's caption, where they do not disturb the layout. The caption comes last,
  // or the groups would inherit it.
  if (!notes.empty()) absl::StrAppend(&out, "  label=", DotStack(notes, 6), "\n");
  return out + "}\n";
}

}  // namespace statehive::cli
