#include "client/cli/verify/subject.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/output/read.h"
#include "client/cli/scenario/runner.h"
#include "engine/base/text.h"
#include "engine/instances/options.h"
#include "os/time_zones.h"
#include "proto/mapping/requests.h"

namespace statehive::cli {
namespace {

absl::StatusOr<verify::Move> MoveOfSetup(const ScenarioStep& step, const std::string& definition) {
  using Verb = ScenarioStep::Verb;
  using Kind = verify::Move::Kind;
  if (!step.sender.empty())
    return absl::InvalidArgumentError("`verify` takes no `from` in a setup");
  switch (step.verb) {
    case Verb::kCreate:
      return verify::Move{Kind::kCreate, step.name.empty() ? definition : step.name, step.data};
    case Verb::kSend:
      return verify::Move{Kind::kSend, step.name, step.data};
    case Verb::kSet:
      return verify::Move{Kind::kSet, "", step.data};
    case Verb::kTag:
      return verify::Move{.kind = Kind::kTag, .data = step.data, .duration = step.duration};
    case Verb::kComplete:
      return verify::Move{Kind::kComplete, step.name, step.data};
    case Verb::kFail:
      return verify::Move{Kind::kFail, step.name, step.data, kNone, step.no_retry};
    case Verb::kControl:
      return verify::Move{.kind = Kind::kControl, .number = static_cast<int>(step.control)};
    default:
      return absl::InvalidArgumentError(
          absl::StrCat("`verify` tries claims and the passing of time itself; take `", step.text,
                       "` out of the setup"));
  }
}

absl::Status AddSetup(const ScenarioFile& file, verify::Problem& problem) {
  const std::string& first = problem.definitions.front().loaded.name;
  std::string latest = first;
  if (file.setup.empty() || file.setup.front().verb != ScenarioStep::Verb::kCreate)
    problem.setup.push_back({first, {verify::Move::Kind::kCreate, first}});
  for (const ScenarioStep& step : file.setup) {
    if (step.verb == ScenarioStep::Verb::kOnlyExpect) continue;
    absl::StatusOr<verify::Move> move = MoveOfSetup(step, first);
    if (!move.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(file.Where(step.place), ": ", move.status().message()));
    }
    if (step.verb == ScenarioStep::Verb::kCreate) latest = step.id;
    problem.setup.push_back({step.id.empty() ? latest : step.id, *std::move(move)});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Subject> MakeSubject(const ScenarioFile& file,
                                    const std::vector<DefinitionSource>& sources) {
  static const NodeRegistry no_cpp_nodes{.find_time_zone = FindSystemTimeZone};
  if (file.alone) return absl::InvalidArgumentError(file.path + ": `verify` does not take `alone`");
  verify::Problem problem{.spec = file.verify,
                          .tick_rate = file.tick_rate.value_or(WorldOptions().tick_rate)};
  Subject subject{file.definitions};
  for (size_t at = 0; at < sources.size(); ++at) {
    absl::StatusOr<LoadedDefinition> loaded = LoadDefinition(sources[at], no_cpp_nodes);
    if (!loaded.ok()) return loaded.status();
    std::string& name = subject.uses[at].name;
    name = loaded->name = name.empty() ? loaded->name : name;
    if (std::ranges::count(subject.uses, name, &ScenarioFile::Use::name) > 1) {
      return absl::InvalidArgumentError(absl::StrCat(
          file.Where(subject.uses[at].place), ": another definition is called ", Quote(name)));
    }
    problem.definitions.push_back({*std::move(loaded), sources[at]});
  }
  if (absl::Status added = AddSetup(file, problem); !added.ok()) return added;
  absl::StatusOr<std::unique_ptr<const verify::Model>> model =
      verify::Model::Of(std::move(problem));
  if (!model.ok()) return model.status();
  subject.model = *std::move(model);
  return subject;
}

absl::StatusOr<Subject> ReadSubject(const std::string& path,
                                    const std::vector<std::string>& with_paths,
                                    const std::vector<std::string>& tries) {
  const absl::StatusOr<std::string> bytes = ReadSourceBytes(path);
  if (!bytes.ok()) return bytes.status();
  absl::StatusOr<ScenarioFile> file;
  absl::StatusOr<std::vector<DefinitionSource>> sources;
  if (IsScenarioFile({path, *bytes})) {
    if (!with_paths.empty())
      return absl::InvalidArgumentError("--with is for a definition; a scenario file has `with`");
    file = ReadScenarioFile({path, *bytes});
    if (!file.ok()) return file.status();
    sources = ReadSourcesOf(*file);
  } else {
    const auto request = ReadDefinition(path, with_paths);
    if (!request.ok()) return request.status();
    file = ScenarioFile{path, {{request->name(), path, with_paths}}};
    sources = std::vector{ToSource(*request)};
  }
  if (!sources.ok()) return sources.status();
  for (const std::string& text : tries) file->verify.tries.push_back({text, "--try"});
  return MakeSubject(*file, *sources);
}

}  // namespace statehive::cli
