// Which version of a definition an instance gets when it asks for none.
//
// Nothing here has shared state.
#ifndef STATEHIVE_ENGINE_RECORDS_ROLLOUT_H_
#define STATEHIVE_ENGINE_RECORDS_ROLLOUT_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "engine/records/definition.h"

namespace statehive {

// Shares of the ids are counted in millionths.
inline constexpr uint32_t kWholeShare = 1'000'000;
inline constexpr double kSharePerPercent = kWholeShare / 100.0;

// Depends on nothing but the id, so a share holds the ids of every smaller one.
bool IsInShare(absl::string_view id, uint32_t share);

// What is stored of one definition's rollouts. It may name versions that have since been deleted.
struct Rollout {
  bool IsWithdrawn(int version) const { return std::ranges::count(withdrawn, version) > 0; }

  std::string name;
  int canary = 0;  // The version on trial, or 0.
  uint32_t share = 0;
  std::vector<int> withdrawn;  // Canaries that were rolled back or replaced.
};

std::string EncodeRollout(const Rollout& rollout);
std::optional<Rollout> DecodeRollout(absl::string_view bytes);

// The one or two versions between which the ids are divided.
struct VersionSplit {
  const DefinitionPtr& For(absl::string_view id) const {
    return share > 0 && IsInShare(id, share) ? canary : stable;
  }

  DefinitionPtr stable;
  DefinitionPtr canary;  // Null unless a rollout is under way.
  uint32_t share = 0;    // The canary's.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_RECORDS_ROLLOUT_H_
