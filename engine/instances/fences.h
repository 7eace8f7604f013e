// The scopes of a server's tokens that may change instances. They bound what the instances within
// them can send to or spawn, and some limit how many instances they hold.
//
// Fences are thread-safe. A FenceKeeper belongs to one world.
#ifndef STATEHIVE_ENGINE_INSTANCES_FENCES_H_
#define STATEHIVE_ENGINE_INSTANCES_FENCES_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "engine/records/definition.h"

namespace statehive {

class Fences {
 public:
  // The count of a scope that has a limit.
  struct Quota {
    // Counts one more, unless the scope is full.
    absl::Status Take();

    const ScopePtr scope;
    std::atomic<int64_t> here = 0;
    std::atomic<int64_t> elsewhere = 0;  // What the other nodes of a cluster last reported.
  };

  explicit Fences(const std::vector<ScopePtr>& scopes);

  const std::vector<ScopePtr>& scopes() const { return scopes_; }
  std::deque<Quota>& quotas() { return quotas_; }
  // Whether a token may change instances of the definition that have ids outside `scope`.
  bool IsShared(absl::string_view definition, const AccessScope& scope) const;

 private:
  std::vector<ScopePtr> scopes_;  // No two are equal.
  std::deque<Quota> quotas_;
};

// Whether a message with this Envelope::reach may go to an instance of the definition, or spawn
// one.
bool IsWithinReach(const Value& reach, absl::string_view definition);

// Applies the fences to one world, and adds that world's instances to their counts.
class FenceKeeper {
 public:
  // Room for the instance that is about to be made. It is held while this lives, so that another
  // world cannot take the same.
  struct Place {
    Place(FenceKeeper& keeper, absl::Status taken) : keeper(keeper), status(std::move(taken)) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() {
      if (keeper.counts()) [[unlikely]]
        keeper.ReleasePlace();
    }

    FenceKeeper& keeper;
    const absl::Status status;  // RESOURCE_EXHAUSTED if there is none.
  };

  FenceKeeper() = default;
  FenceKeeper(const FenceKeeper&) = delete;
  FenceKeeper& operator=(const FenceKeeper&) = delete;
  ~FenceKeeper() { Reset(nullptr); }

  const Fences* fences() const { return fences_.get(); }
  // Takes back what it has counted, and goes on with `fences`, which may be null.
  void Reset(std::shared_ptr<Fences> fences);

  bool counts() const { return !counted_.empty(); }
  void Count(const Definition& definition, absl::string_view id, int change) {
    if (counts()) [[unlikely]]
      CountInQuotas(definition, id, change);
  }
  // For a token with this scope, which may be null.
  Place TakePlaceIn(const AccessScope* scope) {
    return {*this, scope == nullptr ? absl::OkStatus() : TakeFromQuotaOf(*scope)};
  }
  // For a child, which needs room in every scope that it would be in.
  Place TakePlaceFor(absl::string_view definition, absl::string_view id);

  // The Envelope::reach of a message. An instance stays within every scope that it is in. If it is
  // in none, it stays within the scope that its definition was put with.
  Value ReachOf(const Definition& definition, absl::string_view sender,
                absl::string_view receiver) const {
    if (fences_ == nullptr && definition.author_scope == nullptr) return {};
    return FindReach(definition, sender, receiver);
  }

 private:
  void CountInQuotas(const Definition& definition, absl::string_view id, int change);
  absl::Status TakeFromQuota(size_t at);
  absl::Status TakeFromQuotaOf(const AccessScope& scope);
  void ReleasePlace();
  Value FindReach(const Definition& definition, absl::string_view sender,
                  absl::string_view receiver) const;

  std::shared_ptr<Fences> fences_;
  std::vector<int64_t> counted_;  // By quota.
  std::vector<size_t> taken_;     // The quotas that already count the instance to come.
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_INSTANCES_FENCES_H_
