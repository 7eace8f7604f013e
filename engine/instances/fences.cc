#include "engine/instances/fences.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"

namespace statehive {

namespace {

// Keeps of `patterns` what the scope has too. Of two patterns that overlap, one holds the other.
void NarrowPatterns(const AccessScope& scope, std::vector<absl::string_view>& patterns) {
  if (scope.definitions.empty()) return;
  std::vector<absl::string_view> common;
  for (const absl::string_view pattern : patterns) {
    if (scope.HasDefinition(pattern)) {
      common.push_back(pattern);
      continue;
    }
    for (const std::string& other : scope.definitions) {
      if (MatchesPattern(pattern, other)) common.emplace_back(other);
    }
  }
  patterns = std::move(common);
}

}  // namespace

absl::Status Fences::Quota::Take() {
  for (int64_t seen = here; seen + elsewhere < scope->max_instances;) {
    if (here.compare_exchange_weak(seen, seen + 1)) return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("the scope has its limit of ", scope->max_instances,
                   " instances; delete some, or have the token's `instances` raised"));
}

Fences::Fences(const std::vector<ScopePtr>& scopes) {
  absl::flat_hash_set<std::string> seen;
  for (const ScopePtr& scope : scopes) {
    if (!seen.insert(EncodeScope(scope.get())).second) continue;
    scopes_.push_back(scope);
    if (scope->max_instances > 0) quotas_.emplace_back(scope);
  }
}

bool Fences::IsShared(absl::string_view definition, const AccessScope& scope) const {
  return std::ranges::any_of(scopes_, [&](const ScopePtr& other) {
    return other->HasDefinition(definition) && !scope.HasIdsOf(*other);
  });
}

bool IsWithinReach(const Value& reach, absl::string_view definition) {
  return reach.is_undefined() || std::ranges::any_of(reach.items(), [&](const Value& pattern) {
           return pattern.is_string() && MatchesPattern(pattern.string(), definition);
         });
}

void FenceKeeper::Reset(std::shared_ptr<Fences> fences) {
  for (size_t at = 0; at < counted_.size(); ++at) fences_->quotas()[at].here -= counted_[at];
  fences_ = std::move(fences);
  counted_.assign(fences_ == nullptr ? 0 : fences_->quotas().size(), 0);
}

void FenceKeeper::CountInQuotas(const Definition& definition, absl::string_view id, int change) {
  for (size_t at = 0; at < counted_.size(); ++at) {
    Fences::Quota& quota = fences_->quotas()[at];
    if (!quota.scope->Has(definition.name, id)) continue;
    counted_[at] += change;
    if (change < 0 || std::erase(taken_, at) == 0) quota.here += change;
  }
}

absl::Status FenceKeeper::TakeFromQuota(size_t at) {
  absl::Status taken = fences_->quotas()[at].Take();
  if (taken.ok()) taken_.push_back(at);
  return taken;
}

absl::Status FenceKeeper::TakeFromQuotaOf(const AccessScope& scope) {
  for (size_t at = 0; at < counted_.size(); ++at) {
    if (*fences_->quotas()[at].scope == scope) return TakeFromQuota(at);
  }
  return absl::OkStatus();
}

FenceKeeper::Place FenceKeeper::TakePlaceFor(absl::string_view definition, absl::string_view id) {
  absl::Status taken;
  for (size_t at = 0; at < counted_.size() && taken.ok(); ++at) {
    if (fences_->quotas()[at].scope->Has(definition, id)) taken = TakeFromQuota(at);
  }
  return {*this, taken};
}

void FenceKeeper::ReleasePlace() {
  for (const size_t at : taken_) --fences_->quotas()[at].here;
  taken_.clear();
}

Value FenceKeeper::FindReach(const Definition& definition, absl::string_view sender,
                             absl::string_view receiver) const {
  std::vector<absl::string_view> patterns;
  bool is_fenced = false;
  const auto stay_within = [&](const AccessScope& scope) {
    if (!std::exchange(is_fenced, true)) patterns = {"*"};
    scope.HasId(receiver) ? NarrowPatterns(scope, patterns) : patterns.clear();
  };
  if (fences_ != nullptr) {
    for (const ScopePtr& scope : fences_->scopes()) {
      if (scope->Has(definition.name, sender)) stay_within(*scope);
    }
  }
  if (!is_fenced && definition.author_scope != nullptr) stay_within(*definition.author_scope);
  if (!is_fenced) return {};
  Value reach = Value::Array();
  for (const absl::string_view pattern : patterns) reach.Append(Value::String(pattern));
  return reach;
}

}  // namespace statehive
