#include "engine/records/rollout.h"

#include <xxhash.h>

#include "engine/value/bytes.h"

namespace statehive {

bool IsInShare(absl::string_view id, uint32_t share) {
  // Not the seed that picks an id's shard, so that a share is spread over all shards.
  constexpr uint64_t kSeed = 1;
  return XXH3_64bits_withSeed(id.data(), id.size(), kSeed) % kWholeShare < share;
}

std::string EncodeRollout(const Rollout& rollout) {
  ByteWriter out;
  out.Text(rollout.name);
  out.Varint(rollout.canary);
  out.Varint(rollout.share);
  for (const int version : rollout.withdrawn) out.Varint(version);
  return out.ToString();
}

std::optional<Rollout> DecodeRollout(absl::string_view bytes) {
  ByteReader in(bytes);
  Rollout rollout{std::string(in.Text())};
  rollout.canary = in.Below(INT32_MAX);
  rollout.share = in.Below(kWholeShare + 1);
  while (!in.empty()) rollout.withdrawn.push_back(in.Below(INT32_MAX));
  if (!in.ok()) return std::nullopt;
  return rollout;
}

}  // namespace statehive
