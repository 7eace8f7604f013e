#include "client/cli/diagram/picture.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "client/cli/diagram/excerpt.h"
#include "client/cli/diagram/labels.h"
#include "engine/base/text.h"

namespace statehive::cli {
namespace {

// Limits that apply when `max_states` is set, to keep the layout fast.
constexpr size_t kArrowsForAState = 3;
constexpr size_t kMostLinesInAList = 24;

// Transitions from one source that differ only in their triggers. They share one line of text.
struct Bundle {
  int source = kRoot;
  int target = kNone;  // kNone if they are listed in the source's box, with no arrow.
  TransitionWords words;
};

absl::StatusOr<int> FindStateByPath(const Outline& outline, const std::string& path) {
  std::vector<std::string> paths;
  for (const Outline::State& state : outline.states) {
    if (state.path == path) return static_cast<int>(paths.size());
    paths.push_back(state.path);
  }
  return absl::NotFoundError(
      absl::StrCat("the definition has no state ", Quote(path), DidYouMean(path, paths)));
}

void CutLongList(Picture::Lines& lines) {
  if (lines.size() <= kMostLinesInAList) return;
  const size_t cut = lines.size() - kMostLinesInAList + 1;
  lines.resize(kMostLinesInAList);
  lines.back() = absl::StrCat("… and ", cut, " more lines");
}

class PictureMaker {
 public:
  PictureMaker(const std::string& name, const Outline& outline, const PictureOptions& options)
      : name_(name), outline_(outline), options_(options) {}

  Picture Make(int around) && {
    picture_.nested = outline_.kind == Outline::Kind::kStatechart;
    picture_.sideways = options_.sideways.value_or(!picture_.nested);
    AddBoxes(ChooseExcerpt(outline_, around,
                           options_.max_states.value_or(std::numeric_limits<int>::max())));
    for (const Bundle& bundle : BundleTransitions()) AddBundle(bundle);
    // Drop arrows with no label. They belong to a transition that had room for only some of its
    // arrows, and so was listed in its box instead.
    std::erase_if(picture_.arrows, [](const Picture::Arrow& arrow) { return arrow.label.empty(); });
    AddNotes();
    if (options_.max_states.has_value()) CutLongLists();
    return std::move(picture_);
  }

 private:
  void AddBoxes(const std::vector<bool>& shown) {
    picture_.boxes.resize(shown.size());
    const auto is_shown = [&](int state) { return shown[state]; };
    for (int state = kRoot; state < std::ssize(shown); ++state) {
      if (!shown[state]) continue;
      const Outline::State& part = outline_.states[state];
      Picture::Box& box = picture_.boxes[state] = LabelState(name_, outline_, state);
      std::ranges::copy_if(part.children, std::back_inserter(box.children), is_shown);
      std::ranges::copy_if(part.initial, std::back_inserter(box.initial), is_shown);
      if (part.type == Outline::State::Type::kParallel) box.initial.clear();
      if (const size_t hidden = part.children.size() - box.children.size(); hidden > 0) {
        box.details.push_back(absl::StrCat("… ", hidden, " more inside"));
      }
      if (!part.is_history()) continue;
      for (const int target : std::exchange(box.initial, {})) {
        if (Picture::Arrow* arrow = FindArrow(state, target)) arrow->label = {"default"};
      }
    }
  }

  // Finds the arrow between two states, or adds it. Null if there are too many arrows.
  Picture::Arrow* FindArrow(int source, int target) {
    if (const auto found = arrows_.find(std::pair(source, target)); found != arrows_.end()) {
      return &picture_.arrows[found->second];
    }
    if (options_.max_states && arrows_.size() >= kArrowsForAState * *options_.max_states) {
      return nullptr;
    }
    arrows_[{source, target}] = picture_.arrows.size();
    return &picture_.arrows.emplace_back(Picture::Arrow{
        .source = source,
        .target = target,
        .from_any = !picture_.boxes[source].children.empty() && outline_.Contains(source, target),
        .to_start = !picture_.boxes[target].children.empty() && outline_.Contains(target, source)});
  }

  // A tree's transitions are listed, since arrows across its branches would hide its shape.
  bool CanDrawArrows(const Outline::Transition& transition) {
    return picture_.nested && !transition.targets.empty() &&
           std::ranges::all_of(transition.targets, [&](int target) {
             return picture_.boxes[target].shown && FindArrow(transition.source, target) != nullptr;
           });
  }

  std::vector<Bundle> BundleTransitions() {
    std::vector<Bundle> bundles;
    absl::flat_hash_map<std::tuple<int, int, std::string>, size_t> places;
    for (size_t index = 0; index < outline_.transitions.size(); ++index) {
      const Outline::Transition& transition = outline_.transitions[index];
      if (!picture_.boxes[transition.source].shown) continue;
      const TransitionWords words = WordTransition(outline_, index);
      const std::string rest = absl::StrCat(words.guard, "\n", words.targets, "\n", words.actions);
      for (const int target : CanDrawArrows(transition) ? transition.targets : std::vector{kNone}) {
        const auto [place, is_new] =
            places.try_emplace({transition.source, target, rest}, bundles.size());
        if (is_new) {
          bundles.push_back({transition.source, target, words});
        } else {
          absl::StrAppend(&bundles[place->second].words.trigger, ", ", words.trigger);
        }
      }
    }
    return bundles;
  }

  void AddBundle(const Bundle& bundle) {
    constexpr size_t kShortLineBytes = 32;
    const TransitionWords& words = bundle.words;
    const bool is_listed = bundle.target == kNone;
    Picture::Lines& lines = is_listed ? picture_.boxes[bundle.source].transitions
                                      : FindArrow(bundle.source, bundle.target)->label;
    std::string head = words.trigger;
    if (!words.guard.empty()) absl::StrAppend(&head, " ", words.guard);
    if (is_listed && !words.targets.empty()) absl::StrAppend(&head, " ", words.targets);
    if (!words.actions.empty() && head.size() + words.actions.size() < kShortLineBytes) {
      return AddWrapped(absl::StrCat(head, " ", words.actions), lines);
    }
    AddWrapped(head, lines);
    AddWrapped(words.actions, lines, /*continues=*/true);
  }

  void AddNotes() {
    Picture::Box& root = picture_.boxes[kRoot];
    for (const std::string& evaluator : outline_.evaluators) AddWrapped(evaluator, root.details);
    // Only a state tree's root is drawn as a state. Any other root's text becomes a note.
    if (outline_.kind != Outline::Kind::kStateTree) {
      root.shown = false;
      const bool is_parallel = root.type == Outline::State::Type::kParallel;
      if (root.children.empty() || !root.has_only_title() || is_parallel)
        picture_.notes.push_back(root);
    }
    for (const auto& [title, texts] :
         {std::pair("Tag rules", &outline_.tag_rules), std::pair("Systems", &outline_.systems)}) {
      if (texts->empty()) continue;
      Picture::Box& note = picture_.notes.emplace_back(Picture::Box{.title = title});
      for (const std::string& text : *texts) AddWrapped(text, note.details);
    }
  }

  void CutLongLists() {
    for (std::vector<Picture::Box>* boxes : {&picture_.boxes, &picture_.notes}) {
      for (Picture::Box& box : *boxes) {
        for (auto* lines : {&box.conditions, &box.details, &box.transitions}) CutLongList(*lines);
      }
    }
    for (Picture::Arrow& arrow : picture_.arrows) CutLongList(arrow.label);
  }

  const std::string& name_;
  const Outline& outline_;
  const PictureOptions& options_;
  Picture picture_;
  absl::flat_hash_map<std::pair<int, int>, size_t> arrows_;  // Indexes into picture_.arrows.
};

}  // namespace

absl::StatusOr<Picture> MakePicture(const std::string& name, const Outline& outline,
                                    const PictureOptions& options) {
  const absl::StatusOr<int> around = FindStateByPath(outline, options.around);
  if (!around.ok()) return around.status();
  return PictureMaker(name, outline, options).Make(*around);
}

}  // namespace statehive::cli
