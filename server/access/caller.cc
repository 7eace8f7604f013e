#include "server/access/caller.h"

#include <openssl/sha.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "os/clocks.h"

namespace statehive {
namespace {

// Stored data depends on the result, so it must not give the secret away.
uint64_t SaltOfSecret(const std::string& secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
  uint64_t salt = 0;
  std::memcpy(&salt, digest.data(), sizeof(salt));
  return salt;
}

}  // namespace

const Caller& Caller::Anyone() {
  static const auto* const kAnyone = new Caller({}, nullptr);
  return *kAnyone;
}

Caller::Caller(TokenLine line, TokenUse* use)
    : line_(std::move(line)),
      scope_(line_.scope == AccessScope() ? nullptr : std::make_shared<AccessScope>(line_.scope)),
      salt_(scope_ == nullptr ? 0 : SaltOfSecret(line_.secret)),
      use_(use),
      rate_(line_.max_rate) {}

Micros Caller::TryTake(size_t cost) const {
  if (line_.max_rate == 0) return 0;
  return rate_.TryTake(std::max<int64_t>(1, static_cast<int64_t>(cost)), SteadyMicros());
}

absl::Status Caller::BeginCall() const {
  if (use_ != nullptr) use_->uses.fetch_add(1, std::memory_order_relaxed);
  if (TryTake(1) == 0) return absl::OkStatus();
  return OverloadError(absl::StrCat("this token is past its rate of ", line_.max_rate,
                                    " calls and commands a second; try again later"));
}

absl::Status Caller::Continue() const {
  if (is_retired_) return absl::UnavailableError("this call's token has changed; call again");
  if (use_ != nullptr) use_->uses.fetch_add(1, std::memory_order_relaxed);
  return absl::OkStatus();
}

void Caller::Sign(Batch& batch) const {
  batch.caller = line_.name;
  batch.scope = scope_;
  if (scope_ == nullptr || !batch.id.has_value() || !batch.Check().ok()) return;
  // The token gets client ids of its own, so that it can neither read nor void others' results.
  const absl::string_view client = batch.id->client;
  const XXH128_hash_t hash = XXH3_128bits_withSeed(client.data(), client.size(), salt_);
  batch.scoped_client = absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16),
                                     absl::Hex(hash.low64, absl::kZeroPad16));
  batch.id->client = batch.scoped_client;
}

bool Caller::TryTurn(size_t commands) const { return TryTake(commands) == 0; }

absl::Status Caller::AwaitTurn(size_t commands, absl::FunctionRef<absl::Status()> go_on) const {
  constexpr Micros kLookPeriod = 100 * kMillisecond;
  while (!is_retired_) {
    const Micros wait = TryTake(commands);
    if (wait == 0) break;
    std::this_thread::sleep_for(std::chrono::microseconds(std::min(wait, kLookPeriod)));
    if (absl::Status wanted = go_on(); !wanted.ok()) return wanted;
  }
  return Continue();
}

}  // namespace statehive
