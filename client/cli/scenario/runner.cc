#include "client/cli/scenario/runner.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/local/playground.h"
#include "client/cli/output/print.h"
#include "client/cli/output/read.h"
#include "client/cli/scenario/by_hand.h"
#include "client/cli/scenario/expectations.h"
#include "engine/base/text.h"
#include "proto/mapping/requests.h"

namespace statehive::cli {
namespace {

constexpr size_t kChangesShown = 8;
constexpr size_t kReasonsShown = 200;

template <typename Item>
void KeepLatest(std::deque<Item>& items, Item item, size_t most) {
  items.push_back(std::move(item));
  if (items.size() > most) items.pop_front();
}

// Settles random choices by a step's `chance`, for as long as that lasts.
class Chances final : public Probe {
 public:
  void Set(const std::vector<double>& chances) { left_ = chances; }

  double Fraction(double drawn) override { return std::min(Next(drawn), 1 - 0x1p-53); }
  int Pick(int count, int drawn) override {
    return static_cast<int>(std::min<double>(Next(drawn), count - 1));
  }
  Micros Delay(Micros least, Micros most, Micros drawn) override {
    const Micros given = DurationFromMilliseconds(Next(-1)).value_or(drawn);
    return std::clamp(given, least, most);
  }

 private:
  double Next(double otherwise) {
    return left_.empty() ? otherwise : std::exchange(left_, left_.subspan(1)).front();
  }

  absl::Span<const double> left_;
};

// Runs one scenario: loads its definitions, then takes its steps.
class ScenarioRun {
 public:
  ScenarioRun(const ScenarioFile& file, bool explain) : file_(file), explain_(explain) {}

  absl::Status Open(const std::vector<DefinitionSource>& sources,
                    const ScenarioFile::Scenario& scenario) {
    WorldOptions options;
    options.by_hand = file_.by_hand;
    const auto has_chances = [](const ScenarioStep& step) { return !step.chances.empty(); };
    if (std::ranges::any_of(file_.setup, has_chances) ||
        std::ranges::any_of(scenario.steps, has_chances)) {
      options.probe = &chances_;
    }
    options.tick_rate = file_.tick_rate.value_or(options.tick_rate);
    options.trail = &trail_;
    options.sends = !file_.alone;
    if (explain_) {
      options.explain = [this](absl::string_view line) {
        KeepLatest(reasons_, std::string(line), kReasonsShown);
      };
    }
    playground_ = std::make_unique<Playground>(options);
    by_hand_.emplace(playground_->world());
    for (size_t next = 0; next < sources.size(); ++next) {
      const ScenarioFile::Use& use = file_.definitions[next];
      const absl::StatusOr<PutResult> put = playground_->world().Load(use.name, sources[next]);
      if (!put.ok()) return put.status();
      if (!definitions_.try_emplace(put->definition->name, put->definition).second) {
        return absl::InvalidArgumentError(
            absl::StrCat(file_.Where(use.place), ": another definition is called ",
                         Quote(put->definition->name), "; write {file: …, name: …}"));
      }
      if (next == 0) first_definition_ = put->definition->name;
    }
    return playground_->Advance(file_.start_time).status();
  }

  // Returns the report of the first step that fails, or an empty string.
  std::string Run(const ScenarioFile::Scenario& scenario, Playback* playback = nullptr) {
    std::vector<ScenarioStep> steps = file_.setup;
    steps.insert(steps.end(), scenario.steps.begin(), scenario.steps.end());
    if (steps.front().verb != Verb::kCreate) {
      steps.insert(steps.begin(), ScenarioStep{.verb = Verb::kCreate,
                                               .text = "create: " + first_definition_,
                                               .place = scenario.place,
                                               .id = first_definition_});
    }
    for (const ScenarioStep& step : steps) {
      if (step.verb != Verb::kOnlyExpect) Take(step);
      if (playback != nullptr) {
        Playback::Step& played =
            playback->steps.emplace_back(Playback::Step{step.text, step.place.line});
        if (step.verb != Verb::kOnlyExpect)
          played.changes.assign(response_.changes().begin(), response_.changes().end());
      }
      if (std::string failure = Judge(step); !failure.empty()) return failure + Background();
    }
    return "";
  }

  void AddTo(Coverage& coverage) const {
    for (const auto& [name, definition] : definitions_) coverage.Add(*definition->machine, trail_);
  }

 private:
  using Verb = ScenarioStep::Verb;

  const std::string& IdOf(const ScenarioStep& step) const {
    return step.id.empty() ? latest_id_ : step.id;
  }
  const std::string& IdOf(const ScenarioStep& step, const Expectation& expectation) const {
    return expectation.id.empty() ? IdOf(step) : expectation.id;
  }

  Result Apply(const ScenarioStep& step) {
    const std::string& id = IdOf(step);
    switch (step.verb) {
      case Verb::kCreate:
        return playground_->Create(step.name.empty() ? first_definition_ : step.name, id, step.data,
                                   step.seed);
      case Verb::kSend:
        return playground_->Apply(
            {Command::Kind::kEvent, id, step.name, step.data, 0,
             std::make_shared<Command::Extras>(Command::Extras{
                 .sender = step.sender, .source = step.source, .sequence = step.sequence})});
      case Verb::kSet:
        return playground_->Apply({Command::Kind::kSet, id, "", step.data});
      case Verb::kTag:
        return playground_->Apply({Command::Kind::kTags, id, "", step.data, step.duration});
      case Verb::kClaim:
        return playground_->ApplyToTask(
            step.name,
            {Command::Kind::kClaim,
             id,
             "scenario",
             {},
             0,
             std::make_shared<Command::Extras>(Command::Extras{.lease = step.duration})},
            step.nth);
      case Verb::kComplete:
      case Verb::kFail:
        return playground_->EndTask(id, step.name, step.verb == Verb::kComplete, step.data,
                                    step.no_retry, step.nth);
      case Verb::kControl:
        return playground_->Apply(
            {Command::Kind::kControl, id, step.name, Value(), static_cast<int>(step.control)});
      case Verb::kAdvance:
        return step.date.empty() ? playground_->Advance(step.duration)
                                 : playground_->AdvanceTo(step.date);
      case Verb::kTick:
        if (!file_.by_hand) return playground_->Tick(step.ticks);
        return ResultOf(by_hand_->Tick(id, step.ticks));
      case Verb::kFire:
        return ResultOf(by_hand_->FireDueTimers(id));
      case Verb::kDeliver:
        return ResultOf(by_hand_->Deliver(step.sender, id));
      case Verb::kOnlyExpect:
        break;
    }
    return {};
  }

  void Take(const ScenarioStep& step) {
    reasons_.clear();
    latest_command_ = step.text;
    chances_.Set(step.chances);
    if (step.verb == Verb::kCreate) created_.insert(latest_id_ = step.id);
    response_ = playground_->Report(Apply(step), IdOf(step));
    // The engines leave a top-level instance's states out of the trail; add them from its changes.
    for (const v1::Change& change : response_.changes()) {
      created_.insert(change.instance_id());
      const Layout& layout = definitions_.at(change.definition())->layout();
      for (const std::string& path : change.entered()) {
        trail_.Add(&layout.states[layout.paths.Find(path)]);
      }
      KeepLatest(changes_, change, kChangesShown);
    }
  }

  // Adds the expectations that every step has unless it says otherwise: its command is applied, and
  // no instance faults.
  std::vector<Expectation> WithImplied(const ScenarioStep& step) const {
    std::vector<Expectation> all = step.expectations;
    if (step.verb == Verb::kOnlyExpect) return all;
    if (std::ranges::count(all, "outcome", &Expectation::key) == 0) {
      all.insert(all.begin(), {"", "outcome", Value::String("applied"), step.place});
    }
    for (const v1::Change& change : response_.changes()) {
      const auto covers = [&](const Expectation& expectation) {
        return expectation.key == "status" && IdOf(step, expectation) == change.instance_id();
      };
      if (change.status() == v1::RUN_STATUS_FAULTED &&
          change.cause().kind() != v1::Cause::KIND_CONTROL && std::ranges::none_of(all, covers)) {
        all.push_back({change.instance_id(), "status", Value::String("running"), step.place});
      }
    }
    return all;
  }

  std::string Judge(const ScenarioStep& step) {
    std::string report;
    for (const Expectation& expectation : WithImplied(step)) {
      const std::string& id = IdOf(step, expectation);
      const std::string place = file_.Where(expectation.place);
      // Refuse an unknown id, or `actions: []` and `exists: false` would hold for a misspelled one.
      if (!created_.contains(id) && expectation.key != "outcome" && expectation.key != "message") {
        const std::vector<std::string> ids(created_.begin(), created_.end());
        return Printable(
                   absl::StrCat(place, ": no step has created ", Quote(id), DidYouMean(id, ids))) +
               "\n";
      }
      for (const Difference& found : CheckExpectation(expectation, id, response_, *playground_)) {
        const std::string heading = absl::StrCat(
            place, ": ", found.what, " of ", Quote(id), " after `", latest_command_, "`, at ",
            playground_->now() == file_.start_time
                ? "0s"
                : FormatDuration(playground_->now() - file_.start_time));
        absl::StrAppend(&report, Printable(heading), "\n  expected  ", Printable(found.expected),
                        "\n  got       ", Printable(found.got), "\n");
        if (!found.hint.empty())
          absl::StrAppend(&report, "  note      ", Printable(found.hint), "\n");
      }
    }
    return report;
  }

  std::string Background() const {
    std::string text = changes_.empty() ? "" : "The latest changes:\n";
    for (const v1::Change& change : changes_) absl::StrAppend(&text, "  ", FormatChange(change));
    if (!reasons_.empty()) text += "The reasoning of that step:\n";
    for (const std::string& line : reasons_) absl::StrAppend(&text, "  ", Printable(line), "\n");
    return text;
  }

  const ScenarioFile& file_;
  const bool explain_;
  Trail trail_;
  std::deque<std::string> reasons_;
  Chances chances_;
  std::unique_ptr<Playground> playground_;
  std::optional<ByHand> by_hand_;
  std::map<std::string, DefinitionPtr> definitions_;
  std::string first_definition_;
  std::set<std::string> created_;
  std::string latest_id_;
  std::string latest_command_;
  v1::SendEventResponse response_;
  std::deque<v1::Change> changes_;
};

absl::Status RunScenarios(const RunnerOptions& options, Coverage& coverage, FileResult& result) {
  const absl::StatusOr<std::string> bytes = ReadSourceBytes(result.path);
  if (!bytes.ok()) return bytes.status();
  const absl::StatusOr<ScenarioFile> file = ReadScenarioFile({result.path, *bytes});
  if (!file.ok()) return file.status();
  const absl::StatusOr<std::vector<DefinitionSource>> sources = ReadSourcesOf(*file);
  if (!sources.ok()) return sources.status();
  for (const ScenarioFile::Scenario& scenario : file->scenarios) {
    if (!absl::StrContains(scenario.name, options.filter)) continue;
    const absl::Time start = absl::Now();
    ScenarioRun run(*file, options.explain);
    if (absl::Status opened = run.Open(*sources, scenario); !opened.ok()) return opened;
    std::string failure = run.Run(scenario);
    run.AddTo(coverage);
    result.scenarios.push_back(
        {scenario.name, scenario.place.line, std::move(failure), absl::Now() - start});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<DefinitionSource>> ReadSourcesOf(const ScenarioFile& file) {
  std::vector<DefinitionSource> sources;
  for (const ScenarioFile::Use& use : file.definitions) {
    if (!use.held.files.empty()) {
      sources.push_back(use.held);
      continue;
    }
    const auto request = ReadDefinition(use.path, use.with_paths);
    if (!request.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(file.Where(use.place), ": ", request.status().message()));
    }
    sources.push_back(ToSource(*request));
  }
  return sources;
}

absl::StatusOr<Playback> PlayFirstScenario(const ScenarioFile& file,
                                           const std::vector<DefinitionSource>& sources) {
  if (file.scenarios.empty()) return absl::InvalidArgumentError(file.path + " has no scenario");
  ScenarioRun run(file, /*explain=*/false);
  if (absl::Status opened = run.Open(sources, file.scenarios.front()); !opened.ok()) return opened;
  Playback playback;
  playback.failure = run.Run(file.scenarios.front(), &playback);
  return playback;
}

FileResult RunScenarioFile(const std::string& path, const RunnerOptions& options,
                           Coverage& coverage) {
  FileResult result{path};
  result.error = PrintableLines(RunScenarios(options, coverage, result).message());
  return result;
}

}  // namespace statehive::cli
