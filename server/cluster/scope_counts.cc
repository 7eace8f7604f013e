#include "server/cluster/scope_counts.h"

#include <utility>

#include "absl/container/flat_hash_map.h"

namespace statehive {

std::string EncodeScopeCounts(Fences* fences) {
  if (fences == nullptr) return "";
  ByteWriter out;
  for (const Fences::Quota& quota : fences->quotas()) {
    WriteScope(out, quota.scope.get());
    out.Varint(quota.here);
  }
  return out.ToString();
}

void ScopeCounts::Refresh(const Router& router, Fences& fences) {
  absl::btree_map<int64_t, std::string> earlier = std::exchange(answers_, {});
  absl::flat_hash_map<std::string, int64_t> totals;  // By encoded scope.
  for (const auto& [epoch, link] : router.links()) {
    answers_[epoch] = link->is_up() ? link->CountScopes().value_or(earlier[epoch]) : earlier[epoch];
    for (ByteReader in(answers_[epoch]); in.ok() && !in.empty();) {
      const ScopePtr scope = ReadScope(in);
      totals[EncodeScope(scope.get())] += static_cast<int64_t>(in.Varint());
    }
  }
  for (Fences::Quota& quota : fences.quotas())
    quota.elsewhere = totals[EncodeScope(quota.scope.get())];
}

}  // namespace statehive
