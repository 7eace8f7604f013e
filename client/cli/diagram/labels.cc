#include "client/cli/diagram/labels.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/cli/output/text.h"
#include "engine/base/text.h"

namespace statehive::cli {
namespace {

using StateType = Outline::State::Type;

constexpr int kLineCharacters = 42;
constexpr int kTitleCharacters = 60;
constexpr int kTextCharacters = 240;

absl::string_view FirstCharacters(absl::string_view text, int count) {
  absl::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) ConsumeCharacter(rest);
  return text.substr(0, text.size() - rest.size());
}

std::string Shortened(absl::string_view text, int characters) {
  const absl::string_view kept = FirstCharacters(text, characters);
  // U+FFFE and U+FFFF pass Printable(), but XML does not allow them.
  return absl::StrReplaceAll(Printable(kept), {{"\uFFFE", "\\ufffe"}, {"\uFFFF", "\\uffff"}}) +
         (kept.size() < text.size() ? "…" : "");
}

// Takes one line off `text`, breaking after a statement if possible, and otherwise after a word.
absl::string_view FirstLineOf(absl::string_view text) {
  const absl::string_view line = FirstCharacters(text, kLineCharacters);
  if (line.size() == text.size()) return line;
  if (const size_t end = line.rfind("; "); end != line.npos) return line.substr(0, end + 1);
  const size_t space = line.rfind(' ');
  return space == 0 ? line : line.substr(0, space);
}

void AddList(absl::string_view label, const Outline::Texts& texts, absl::string_view separator,
             Picture::Lines& lines) {
  if (!texts.empty()) AddWrapped(absl::StrCat(label, absl::StrJoin(texts, separator)), lines);
}

// Brackets each guard separately: joining `a || b` and `c` with && would change their meaning.
std::string Bracketed(const Outline::Texts& guards) {
  return guards.empty() ? "" : absl::StrCat("[", absl::StrJoin(guards, "] ["), "]");
}

void LabelNode(const Outline::State& node, Picture::Box& box) {
  // A leaf such as `if: hp < 30` has no type but its first key.
  const bool is_shorthand =
      !node.ports.empty() && absl::StartsWith(node.ports[0], node.node + ": ");
  box.title = Shortened(is_shorthand ? node.ports[0] : node.node, kTitleCharacters);
  if (!node.name.empty() && node.name != node.node) {
    AddWrapped(absl::StrCat("“", node.name, "”"), box.details);
  }
  if (node.type == StateType::kSubtree) box.details.push_back("subtree");
  for (size_t port = is_shorthand ? 1 : 0; port < node.ports.size(); ++port) {
    AddWrapped(node.ports[port], box.details);
  }
}

void AddTraits(const Outline& outline, int state, Picture::Lines& lines) {
  const Outline::State& part = outline.states[state];
  if (part.type == StateType::kFinal) lines.push_back(part.fails ? "final: failed" : "final");
  if (part.type == StateType::kShallowHistory) lines.push_back("history");
  if (part.type == StateType::kDeepHistory) lines.push_back("deep history");
  if (part.accepting) lines.push_back("accepting");
  if (state == outline.fault_state) lines.push_back("entered on a fault");
  if (!part.children.empty() && !part.select.empty() && part.select != "inOrder") {
    lines.push_back("select: " + part.select);
  }
}

std::string WordTargets(const Outline& outline, const Outline::Transition& transition) {
  // A transition can have a target in each of thousands of regions.
  constexpr size_t kMostNamed = 4;
  Outline::Texts names;
  for (size_t i = 0; i < std::min(transition.targets.size(), kMostNamed); ++i) {
    const int target = transition.targets[i];
    names.push_back(target == kRoot ? "root" : outline.states[target].path);
  }
  if (transition.targets.size() > kMostNamed) names.push_back("…");
  if (transition.or_later) names.emplace_back("a later one");
  if (!transition.ends.empty()) names.push_back("end as " + transition.ends);
  const char* separator = outline.kind == Outline::Kind::kStatechart ? ", " : " or ";
  return names.empty() ? "" : "→ " + absl::StrJoin(names, separator);
}

// Whether the transition is the fallback for when the guard of the one before it fails.
bool IsOtherwise(const Outline& outline, size_t index) {
  if (outline.kind != Outline::Kind::kStatechart || index == 0) return false;
  const Outline::Transition& before = outline.transitions[index - 1];
  const Outline::Transition& transition = outline.transitions[index];
  return transition.guards.empty() && !before.guards.empty() &&
         before.source == transition.source && before.TriggerText() == transition.TriggerText();
}

}  // namespace

void AddWrapped(absl::string_view text, Picture::Lines& lines, bool continues) {
  const std::string printable = Shortened(text, kTextCharacters);
  for (absl::string_view rest = printable; !rest.empty(); continues = true) {
    const absl::string_view line = FirstLineOf(rest);
    // Indent with no-break spaces, which every output format preserves.
    lines.push_back(absl::StrCat(continues ? "\u00a0\u00a0" : "", line));
    rest = absl::StripPrefix(rest.substr(line.size()), " ");
  }
}

Picture::Box LabelState(const std::string& name, const Outline& outline, int state) {
  const Outline::State& part = outline.states[state];
  Picture::Box box{.shown = true,
                   .type = part.type,
                   .parent = part.parent,
                   .title = Shortened(state == kRoot ? name : part.name, kTitleCharacters),
                   .accepting = part.accepting};
  if (!part.node.empty()) {
    LabelNode(part, box);
    return box;
  }
  if (part.type == StateType::kParallel) box.title += " (parallel)";
  for (const std::string& guard : part.guards) AddWrapped("if " + guard, box.conditions);
  if (!part.required_event.empty()) AddWrapped("only on " + part.required_event, box.conditions);
  if (!part.utility.empty()) AddWrapped("utility " + part.utility, box.conditions);
  AddTraits(outline, state, box.details);
  AddList("entry / ", part.entry, "; ", box.details);
  for (const Outline::Task& task : part.tasks) AddWrapped("▸ " + task.text, box.details);
  AddList("exit / ", part.exit, "; ", box.details);
  AddList("tags: ", part.tags, ", ", box.details);
  return box;
}

TransitionWords WordTransition(const Outline& outline, size_t index) {
  constexpr const char* kPriorities[] = {" (low)", "", " (medium)", " (high)", " (critical)"};
  const Outline::Transition& transition = outline.transitions[index];
  TransitionWords words{
      .trigger = transition.TriggerText(),
      .guard = IsOtherwise(outline, index) ? "[else]" : Bracketed(transition.guards),
      .targets = WordTargets(outline, transition)};
  if (outline.kind != Outline::Kind::kStatechart) {
    words.trigger = absl::StrCat("on ", words.trigger, transition.delay.empty() ? "" : " after ",
                                 transition.delay, kPriorities[transition.priority]);
  }
  if (!transition.actions.empty()) words.actions = "/ " + absl::StrJoin(transition.actions, "; ");
  return words;
}

}  // namespace statehive::cli
