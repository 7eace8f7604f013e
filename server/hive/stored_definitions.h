// Converts definitions and their rollouts to and from a store's blobs. These functions keep no
// state.
#ifndef STATEHIVE_SERVER_HIVE_STORED_DEFINITIONS_H_
#define STATEHIVE_SERVER_HIVE_STORED_DEFINITIONS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "engine/records/catalog.h"
#include "server/store/store.h"

namespace statehive {

inline constexpr absl::string_view kDefinitionPrefix = "definition/";

Blob DefinitionToBlob(const Definition& definition);
// Its key is under kDefinitionPrefix too, so that one read gives a canary with its share.
Blob RolloutToBlob(const Rollout& rollout);
// Whether the blob is from DefinitionToBlob.
bool HoldsAVersion(const Blob& blob);

// Compiles the stored definitions that `catalog` lacks, and publishes them with the rollouts.
// `blobs` are in order of key.
//
// This build may lay a definition's rows out differently from the build that stored it. With
// `may_lay_out_anew`, it then gets a new id, and the blobs to write back are returned. Without,
// that is FAILED_PRECONDITION.
absl::StatusOr<std::vector<Blob>> LoadStoredDefinitions(absl::Span<const Blob> blobs,
                                                        const NodeRegistry& nodes,
                                                        bool may_lay_out_anew, Catalog& catalog);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_STORED_DEFINITIONS_H_
