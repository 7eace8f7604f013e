#include "server/hive/rollout_rules.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {

DefinitionPtr FindCurrent(const Catalog& catalog, absl::string_view name,
                          const DefinitionSource& source) {
  const VersionSplit split = catalog.FindSplit(name, 0).value_or(VersionSplit());
  for (const DefinitionPtr& version : {split.stable, split.canary}) {
    if (version != nullptr && HaveSameContent(version->source, source)) return version;
  }
  return nullptr;
}

absl::Status CheckNoRollout(const Catalog& catalog, absl::string_view name) {
  const int canary = catalog.RolloutOf(name).canary;
  if (canary == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "version ", canary, " of ", Quote(name), " is a canary; first promote it or roll it back"));
}

absl::Status CheckNotWithdrawn(const Catalog& catalog, absl::string_view name,
                               const DefinitionSource& source) {
  const DefinitionPtr stable = catalog.Find(name, 0).value_or(nullptr);
  for (const int number : catalog.RolloutOf(name).withdrawn) {
    const DefinitionPtr version = catalog.Find(name, number).value_or(nullptr);
    if (stable == nullptr || version == nullptr || number < stable->version ||
        !HaveSameContent(version->source, source)) {
      continue;
    }
    return absl::FailedPreconditionError(
        absl::StrCat("these files were version ", number, " of ", Quote(name),
                     ", which was withdrawn; to try them again, put them as a canary"));
  }
  return absl::OkStatus();
}

absl::Status CheckNewVersion(const Catalog& catalog, absl::string_view name,
                             const DefinitionSource& source, bool is_canary) {
  if (is_canary) {
    if (catalog.Find(name, 0).ok()) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        Quote(name), " has no version yet for the other ids, so its first cannot be a canary"));
  }
  if (const absl::Status idle = CheckNoRollout(catalog, name); !idle.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat(idle.message(), ", or put these files as a canary in its place"));
  }
  return CheckNotWithdrawn(catalog, name, source);
}

absl::Status CheckSpare(const Catalog& catalog, absl::string_view name, int version) {
  const absl::StatusOr<VersionSplit> split = catalog.FindSplit(name, 0);
  if (version == 0 || !split.ok()) return absl::OkStatus();
  const Rollout rollout = catalog.RolloutOf(name);
  if (version != split->stable->version && version != rollout.canary) return absl::OkStatus();
  if (rollout.canary != 0) return CheckNoRollout(catalog, name);
  if (rollout.withdrawn.empty() || catalog.List(name).size() > rollout.withdrawn.size() + 1)
    return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "all other versions of ", Quote(name), " are withdrawn; delete those first, or all at once"));
}

Rollout WithCanary(Rollout rollout, int version, uint32_t share) {
  if (rollout.canary != 0 && rollout.canary != version) rollout.withdrawn.push_back(rollout.canary);
  rollout.canary = version;
  rollout.share = share;
  return rollout;
}

absl::StatusOr<Rollout> AfterVerdict(const Catalog& catalog, absl::string_view name,
                                     Verdict verdict, int canary) {
  const absl::StatusOr<DefinitionPtr> stable = catalog.Find(name, 0);
  if (!stable.ok()) return stable.status();
  Rollout rollout = catalog.RolloutOf(name);
  if (rollout.canary == 0) {
    const bool is_retry =
        verdict == Verdict::kPromote ? canary == (*stable)->version : rollout.IsWithdrawn(canary);
    if (is_retry) return rollout;
    return absl::FailedPreconditionError(
        absl::StrCat(Quote(name), " has no canary; all ids get version ", (*stable)->version));
  }
  if (canary != 0 && canary != rollout.canary) {
    return absl::FailedPreconditionError(absl::StrCat("the canary of ", Quote(name), " is version ",
                                                      rollout.canary, ", not ", canary));
  }
  if (verdict == Verdict::kRollBack) rollout.withdrawn.push_back(rollout.canary);
  rollout.canary = 0;
  rollout.share = 0;
  return rollout;
}

}  // namespace statehive
