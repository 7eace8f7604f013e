#include "client/cli/diagram/trace.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/diagram/labels.h"
#include "client/cli/output/print.h"
#include "client/cli/scenario/runner.h"

namespace statehive::cli {
namespace {

// A line for each instance, with the states that it is in.
class Whereabouts {
 public:
  void Follow(const v1::Change& change) {
    std::string& line = lines_[change.instance_id()];
    line = absl::StrCat(change.instance_id(), ": ", FormatNames(change.states()));
    if (change.status() != v1::RUN_STATUS_RUNNING)
      absl::StrAppend(&line, " (", FormatStatus(change.status()), ")");
    if (change.deleted()) lines_.erase(change.instance_id());
  }

  Picture::Lines lines() const {
    Picture::Lines lines;
    for (const auto& [id, line] : lines_) AddWrapped(line, lines);
    return lines;
  }

 private:
  std::map<std::string, std::string> lines_;
};

void AddToChain(std::string title, Picture::Lines details, Picture::Lines label, Picture& picture) {
  const int added = static_cast<int>(picture.boxes.size());
  picture.boxes.push_back(
      {.shown = true, .parent = kRoot, .title = std::move(title), .details = std::move(details)});
  picture.boxes[kRoot].children.push_back(added);
  if (added == kRoot + 1) {
    picture.boxes[kRoot].initial = {added};
  } else {
    picture.arrows.push_back({added - 1, added, std::move(label)});
  }
}

}  // namespace

absl::StatusOr<Picture> PictureOfScenario(const SourceFile& file, bool sideways) {
  const absl::StatusOr<ScenarioFile> scenarios = ReadScenarioFile(file);
  if (!scenarios.ok()) return scenarios.status();
  const absl::StatusOr<std::vector<DefinitionSource>> sources = ReadSourcesOf(*scenarios);
  if (!sources.ok()) return sources.status();
  const absl::StatusOr<Playback> playback = PlayFirstScenario(*scenarios, *sources);
  if (!playback.ok()) return playback.status();

  Picture picture{.nested = true, .sideways = sideways};
  picture.boxes.push_back(
      {.shown = true, .type = Outline::State::Type::kCompound, .title = "scenario"});
  Whereabouts whereabouts;
  Picture::Lines commands;  // Since the last change.
  for (const Playback::Step& step : playback->steps) {
    if (!step.text.empty()) AddWrapped(step.text, commands);
    if (step.changes.empty()) continue;
    for (const v1::Change& change : step.changes) whereabouts.Follow(change);
    AddToChain(FormatTime(step.changes.back().change_time()), whereabouts.lines(),
               std::exchange(commands, {}), picture);
  }
  if (playback->failure.empty()) return picture;
  Picture::Lines differences;
  for (const absl::string_view line : absl::StrSplit(playback->failure, '\n', absl::SkipEmpty())) {
    if (absl::StartsWith(line, "The latest changes")) break;
    AddWrapped(line, differences);
  }
  AddToChain("It fails", std::move(differences), std::move(commands), picture);
  return picture;
}

}  // namespace statehive::cli
