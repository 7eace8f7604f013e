#include "server/hive/stored_definitions.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/base/text.h"
#include "engine/value/value_patch.h"

namespace statehive {
namespace {

constexpr absl::string_view kRolloutPrefix = "definition/rollout/";

absl::Status DamagedDefinition(const Blob& blob) {
  return absl::DataLossError(absl::StrCat("the store's ", blob.key, " is damaged"));
}

}  // namespace

Blob DefinitionToBlob(const Definition& definition) {
  return {absl::StrFormat("%s%010d", kDefinitionPrefix, definition.id),
          EncodeDefinition(definition)};
}

// The name is in hexadecimal, since it may hold characters that a database's keys cannot.
Blob RolloutToBlob(const Rollout& rollout) {
  return {absl::StrCat(kRolloutPrefix, absl::BytesToHexString(rollout.name)),
          EncodeRollout(rollout)};
}

bool HoldsAVersion(const Blob& blob) {
  return absl::StartsWith(blob.key, kDefinitionPrefix) &&
         !absl::StartsWith(blob.key, kRolloutPrefix);
}

absl::StatusOr<std::vector<Blob>> LoadStoredDefinitions(absl::Span<const Blob> blobs,
                                                        const NodeRegistry& nodes,
                                                        bool may_lay_out_anew, Catalog& catalog) {
  std::vector<Definition> stored;
  std::vector<Rollout> rollouts;
  uint32_t next_id = catalog.NextId();
  for (const Blob& blob : blobs) {
    if (!HoldsAVersion(blob)) {
      std::optional<Rollout> rollout = DecodeRollout(blob.bytes);
      if (!rollout.has_value()) return DamagedDefinition(blob);
      rollouts.push_back(*std::move(rollout));
      continue;
    }
    std::optional<Definition> definition = DecodeDefinition(blob.bytes);
    if (!definition.has_value() || definition->id > next_id) return DamagedDefinition(blob);
    if (definition->id < next_id && !definition->source.files.empty()) continue;
    next_id = std::max(next_id, definition->id + 1);
    stored.push_back(*std::move(definition));
  }

  std::vector<Blob> rewritten;
  std::vector<DefinitionPtr> published;
  for (Definition& definition : stored) {
    if (!definition.source.files.empty()) {
      absl::StatusOr<LoadedDefinition> loaded =
          LoadStoredDefinition(definition.source, nodes, &definition.layout());
      if (!loaded.ok()) {
        return absl::FailedPreconditionError(
            absl::StrCat("this program cannot load version ", definition.version, " of ",
                         Quote(definition.name), " from the store:\n", loaded.status().message()));
      }
      Definition compiled{definition.id, definition.name, definition.version,
                          std::exchange(definition.source, {}), std::move(loaded->machine)};
      compiled.large_defaults = LargeDefaultsOf(*compiled.machine);
      compiled.author_scope = definition.author_scope;
      if (EncodeLayout(compiled.layout()) == EncodeLayout(definition.layout())) {
        // Records rely on the stored defaults. The machine's own, which rows share, compare faster.
        if (!std::ranges::equal(compiled.large_defaults, definition.large_defaults, AreIdentical)) {
          compiled.large_defaults = std::move(definition.large_defaults);
        }
        definition = std::move(compiled);
      } else if (!may_lay_out_anew) {
        return absl::FailedPreconditionError(
            absl::StrCat("this program lays out ", Quote(definition.name),
                         " differently from the other nodes; stop them all before changing to it"));
      } else {
        compiled.id = next_id++;
        rewritten.push_back(DefinitionToBlob(definition));
        rewritten.push_back(DefinitionToBlob(compiled));
        published.push_back(std::make_shared<Definition>(std::move(compiled)));
      }
    }
    published.push_back(std::make_shared<Definition>(std::move(definition)));
  }
  catalog.Publish(published, rollouts);
  return rewritten;
}

}  // namespace statehive
