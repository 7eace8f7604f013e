#include "engine/snapshot/version_bridge.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/lifecycle/stepper.h"

namespace statehive {

VersionBridge::VersionBridge(const Definition& stored, const Catalog& catalog,
                             const NodeRegistry& nodes) {
  const absl::StatusOr<DefinitionPtr> newest = catalog.Find(stored.name, 0);
  problem_ = newest.status();
  if (!problem_.ok()) return;
  for (const DefinitionPtr& version : catalog.List(stored.name)) {
    if (HaveSameContent(version->source, stored.source)) target_ = version;
  }
  if (target_ != nullptr) {
    AddSpanByName(stored.layout(), target_->machine, /*has_same_files=*/true);
    return;
  }
  target_ = *newest;
  // With the old files compiled, parts that have no name are matched by what they are.
  absl::StatusOr<LoadedDefinition> old =
      LoadStoredDefinition(stored.source, nodes, &stored.layout());
  if (!old.ok()) {
    AddSpanByName(stored.layout(), target_->machine, /*has_same_files=*/false);
    return;
  }
  const std::shared_ptr<const Machine> machine = std::move(old->machine);
  AddSpanByName(stored.layout(), machine, /*has_same_files=*/true);
  spans_.push_back(
      {target_->machine, Correspondence::Of(machine->parts(), target_->machine->parts(), {})});
}

void VersionBridge::AddSpanByName(const Layout& from, std::shared_ptr<const Machine> to,
                                  bool has_same_files) {
  if (has_same_files && EncodeLayout(from) == EncodeLayout(to->layout())) return;
  Correspondence matches = Correspondence::ByName(from, to->parts());
  // A task that is a C++ node on one side and remote on the other starts again.
  std::vector<bool> was_remote(from.tasks.size());
  for (const Layout::Timer& timer : from.timers) {
    if (timer.kind == Layout::Timer::Kind::kLease && timer.task != kNone)
      was_remote[timer.task] = true;
  }
  for (size_t task = 0; task < from.tasks.size(); ++task) {
    int& match = matches.tasks[task];
    if (match >= 0 && to->parts().tasks[match]->remote != was_remote[task]) match = kNone;
  }
  spans_.push_back({std::move(to), std::move(matches)});
}

absl::Status VersionBridge::Carry(absl::string_view id, RowView& row, Micros time) {
  for (Span& span : spans_) {
    Stepper stepper;
    const MutableRow next = span.row.Reset(span.to->layout());
    stepper.Begin(*span.to, next.words(), id, time);
    stepper.Migrate(row, span.matches, Value());
    if (!stepper.Conclude()) {
      return {stepper.error().code(),
              absl::StrCat(Quote(id), " does not fit version ", target_->version, " of ",
                           Quote(target_->name), ": ", stepper.error().message())};
    }
    const auto is_action = [](const Effect& effect) {
      return effect.kind >= Effect::Kind::kAction;
    };
    if (!stepper.context().messages().empty() ||
        std::ranges::any_of(stepper.context().effects(), is_action)) {
      return absl::FailedPreconditionError(absl::StrCat(
          Quote(id), " would act or send on its way to version ", target_->version, " of ",
          Quote(target_->name), "; import it on its own version, and then migrate it"));
    }
    row = next;
  }
  return problem_;
}

}  // namespace statehive
