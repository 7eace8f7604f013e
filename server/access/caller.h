// Whoever shows one token: what it may reach, how quickly, and how much it has been used.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_ACCESS_CALLER_H_
#define STATEHIVE_SERVER_ACCESS_CALLER_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/world/batch.h"
#include "server/access/rate_limit.h"
#include "server/access/token_file.h"

namespace statehive {

// Of all the tokens of one name.
struct TokenUse {
  std::atomic<uint64_t> uses = 0;
  std::atomic<uint64_t> refusals = 0;
};

class Caller {
 public:
  // The caller of a server that asks for no token.
  static const Caller& Anyone();
  // `use` outlives it, and is null only for Anyone.
  Caller(TokenLine line, TokenUse* use);

  const TokenLine& line() const { return line_; }
  const std::string& name() const { return line_.name; }
  const ScopePtr& scope() const { return scope_; }  // Null for the whole server.

  // Counts a new call. It is refused as an overload if the caller is past its rate.
  absl::Status BeginCall() const;
  // Counts a sign of life of an open call. UNAVAILABLE once the token's line has changed or gone,
  // so that the client calls again under the new rules.
  absl::Status Continue() const;
  void Retire() { is_retired_ = true; }

  // Gives the batch of a call that has just begun this caller's name and scope, and counts its
  // commands toward the rate. Call it once each time that the batch is read.
  void Admit(Batch& batch) const {
    if (use_ == nullptr) return;
    Sign(batch);
    if (line_.max_rate > 0 && batch.commands.size() > 1) rate_.Take(std::ssize(batch.commands) - 1);
  }
  // The same without the rate.
  void Sign(Batch& batch) const;

  // For a call with many batches: counts the commands if the rate allows them now.
  bool TryTurn(size_t commands) const;
  // Sleeps until it does, or until `go_on` fails.
  absl::Status AwaitTurn(size_t commands, absl::FunctionRef<absl::Status()> go_on) const;

 private:
  Micros TryTake(size_t cost) const;

  const TokenLine line_;
  const ScopePtr scope_;
  const uint64_t salt_;
  TokenUse* const use_;
  mutable RateLimit rate_;
  std::atomic<bool> is_retired_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_ACCESS_CALLER_H_
