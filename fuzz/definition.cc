#include "fuzz/definition.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "engine/formats/gather.h"
#include "engine/lifecycle/stepper.h"
#include "engine/row/rare_fields.h"
#include "engine/value/json.h"
#include "engine/verify/search.h"
#include "fuzz/require.h"

namespace statehive {
namespace {

DefinitionSource SplitFiles(absl::string_view path, absl::string_view input) {
  const std::vector<absl::string_view> pieces = absl::StrSplit(input, "\n==> ");
  DefinitionSource source{{{std::string(path), std::string(pieces.front())}}};
  for (const absl::string_view piece : absl::MakeSpan(pieces).subspan(1)) {
    const std::pair<std::string, std::string> file =
        absl::StrSplit(piece, absl::MaxSplits('\n', 1));
    (absl::StartsWith(piece, "with") ? source.with_files : source.files)
        .push_back({file.first, file.second});
  }
  return source;
}

// One instance, driven as a World would drive it.
class Life {
 public:
  explicit Life(const Machine& machine) : machine_(machine), row_(words_.Reset(machine.layout())) {
    stepper_.set_explainer([](absl::string_view line) {
      Require(IsValidUtf8(line), "an explanation is UTF-8", line);
    });
  }

  void Live() {
    if (!Step([&] { stepper_.Create(Value(), /*seed=*/1, /*floor=*/0); })) return;
    for (int round = 0; round < 6 && !out_of_budget_; ++round) {
      now_ += 20 * kMillisecond;
      StepUnattended([&] { stepper_.Tick(0.02); });
      SendAnEvent(round);
      EndATask(round);
      FireATimer();
      if (round % 2 == 0) SetVariablesAndTags(round);
    }
    if (out_of_budget_) return;
    MigrateToTheSameVersion();
    for (const Control control :
         {Control::kPause, Control::kResume, Control::kStop, Control::kRestart, Control::kDelete}) {
      Step([&] { stepper_.Apply(control, ""); });
    }
  }

 private:
  bool Step(absl::FunctionRef<void()> operation) {
    if (stepper_.deleted()) return false;
    const OwnedRow before(row_);
    stepper_.Begin(machine_, row_.words(), "fuzzed", now_);
    operation();
    if (stepper_.Conclude()) return true;
    RequirePlainText(stepper_.error().message());
    Require(CompareRows(before.view(), row_) == Impact::kNothing, "a failed step changes nothing");
    // Spending a whole budget again and again would only slow the search.
    out_of_budget_ |= absl::IsResourceExhausted(stepper_.error());
    return false;
  }

  void StepUnattended(absl::FunctionRef<void()> operation) {
    if (stepper_.deleted() || out_of_budget_ || row_.status() != RunStatus::kRunning) return;
    if (!Step(operation)) stepper_.ConcludeAsFault();
  }

  void SendAnEvent(int round) {
    const std::vector<std::string> allowed = machine_.AllowedEvents(row_);
    const std::string name = allowed.empty() ? "other" : allowed[round % allowed.size()];
    Outcome outcome = Outcome::kApplied;
    if (Step([&] { outcome = stepper_.SendEvent(name, data_); }) && outcome != Outcome::kApplied) {
      RequirePlainText(ExplainOutcome(machine_, stepper_.context(), name, outcome));
    }
  }

  void EndATask(int round) {
    const std::vector<PendingTask> tasks = PendingTasks(row_);
    if (tasks.empty()) return;
    const int64_t id = tasks[round % tasks.size()].id;
    Step([&] { stepper_.ClaimTask(id, "worker", kSecond); });
    if (round != 4) Step([&] { stepper_.CompleteTask(id, /*failed=*/round == 1, data_); });
  }

  void FireATimer() {
    if (row_.next_deadline() == kNever) return;
    now_ = std::max(now_, row_.next_deadline());
    StepUnattended([&] { stepper_.FireNextTimer(std::nullopt); });
  }

  void SetVariablesAndTags(int round) {
    Value variables = Value::Object();
    for (const std::string& name : machine_.parts().input_guards) {
      variables.Set(name, Value::Bool(round != 2));
    }
    Step([&] { stepper_.SetVariables(variables); });
    std::vector<Value> add;
    std::vector<Value> remove;
    for (const std::string& tag : machine_.layout().tags.names()) {
      (round == 2 ? remove : add).push_back(Value::String(tag));
    }
    std::string blocked;
    Step([&] { stepper_.ChangeTags(add, remove, /*duration=*/0, blocked); });
  }

  void MigrateToTheSameVersion() {
    const OwnedRow old(row_);
    row_.Clear();
    if (!Step([&] {
          stepper_.Migrate(old.view(), Correspondence::Of(machine_.parts(), machine_.parts(), {}),
                           Value());
        }))
      row_.CopyFrom(old.view());
  }

  const Machine& machine_;
  const Value data_ = ParseJson(R"({"n": 2, "amount": 7, "s": "é", "a": [1]})").value();
  OwnedRow words_;
  MutableRow row_;
  Stepper stepper_;
  Micros now_ = kSecond;
  bool out_of_budget_ = false;
};

// The search checks for itself that each trace which it gives can be made again.
void VerifyBriefly(LoadedDefinition loaded, DefinitionSource source) {
  verify::Problem problem{.setup = {{"fuzzed", {verify::Move::Kind::kCreate, loaded.name}}}};
  problem.definitions.push_back({std::move(loaded), std::move(source)});
  const auto model = verify::Model::Of(std::move(problem));
  RequirePlainText(model.status().message());
  if (!model.ok()) return;
  const auto has_few_moves = [](const auto& event) { return event.moves.size() < 10; };
  const verify::Role& role = (*model)->roles.front();
  if (role.inputs.size() > 3 || !std::ranges::all_of(role.events, has_few_moves)) return;
  verify::Search(**model).Run({.max_depth = 3, .max_bytes = 2000});
}

}  // namespace

void LoadAndStep(absl::string_view path, absl::string_view input) {
  DefinitionSource source = SplitFiles(path, input);
  if (source.files.size() > 1) {
    GatherFiles(source, [](const std::string&) { return absl::NotFoundError(""); });
  }
  absl::StatusOr<LoadedDefinition> loaded = LoadDefinition(source, {});
  RequirePlainText(loaded.status().message());
  const absl::StatusOr<LoadedDefinition> stored = LoadStoredDefinition(source, {});
  Require(stored.ok() || !loaded.ok(), "what a put accepts loads from the store", "");
  if (stored.ok()) {
    for (const Diagnostic& change : stored->changes) RequirePlainText(change.ToString());
  }
  if (!loaded.ok()) return;
  for (const Diagnostic& warning : loaded->warnings) RequirePlainText(warning.ToString());
  const Layout& layout = loaded->machine->layout();
  for (const SymbolTable* symbols :
       {&layout.paths, &layout.variables, &layout.events, &layout.actions, &layout.tags}) {
    for (const std::string& name : symbols->names()) {
      Require(IsValidUtf8(name), "a name is UTF-8", name);
    }
  }
  Life(*loaded->machine).Live();
  if (absl::StrContains(input, "verify")) VerifyBriefly(*std::move(loaded), std::move(source));
}

}  // namespace statehive
