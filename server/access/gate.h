// A server's tokens: who may call what. No error or log line ever holds a token.
//
// Thread-safe, but call SetTokens from one thread at a time.
#ifndef STATEHIVE_SERVER_ACCESS_GATE_H_
#define STATEHIVE_SERVER_ACCESS_GATE_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/instances/fences.h"
#include "server/access/caller.h"

namespace statehive {

// Stands for a method, in a scrape.
inline constexpr absl::string_view kMetricsPath = "/metrics";

// Compares in constant time, so that timing does not show how much of a guess is right. `secret`
// must not be empty.
bool IsSameSecret(absl::string_view secret, absl::string_view guess);

class Gate {
 public:
  using Log = std::function<void(absl::string_view line)>;
  // Tells where a call came from, for the log.
  using Origin = absl::FunctionRef<std::string()>;
  struct Count {
    std::string name;  // Empty for all that has none.
    uint64_t uses = 0;
    uint64_t refusals = 0;
  };

  // Lets anyone do anything, until it has tokens.
  explicit Gate(Log log = [](absl::string_view) {}) : log_(std::move(log)) {}

  // `follow_fences` is called once fences() gives the new ones, and before a new token is let in.
  void SetTokens(const std::vector<TokenLine>& lines, absl::FunctionRef<void()> follow_fences);
  bool is_open() const { return is_open_; }
  std::shared_ptr<Fences> fences() const;  // Null if no token with a scope may write.

  // Begins a call, or notes its refusal. `authorization` is its header of that name, or empty. The
  // caller lives as long as the gate.
  absl::StatusOr<const Caller*> Enter(absl::string_view method, absl::string_view authorization,
                                      Origin origin);
  // The same for a call that has yet to enter, so it neither counts as a use nor meets the rate.
  absl::StatusOr<const Caller*> Check(absl::string_view method, absl::string_view authorization,
                                      Origin origin);
  // Counts it, and logs it unless that name has had many just now.
  void NoteRefusal(absl::string_view name, absl::string_view what, const absl::Status& why);

  std::vector<Count> counts() const;

 private:
  struct Ledger : TokenUse {
    RateLimit log_lines{10};
    std::atomic<uint64_t> unlogged = 0;
  };

  absl::StatusOr<const Caller*> Identify(absl::string_view authorization) const;
  Ledger& LedgerOf(absl::string_view name);

  const Log log_;
  std::atomic<bool> is_open_ = true;
  std::deque<Caller> callers_;       // Retired ones too, which open calls may still point to.
  mutable std::shared_mutex mutex_;  // Guards `current_` and `fences_`.
  std::vector<Caller*> current_;
  std::shared_ptr<Fences> fences_;
  mutable std::mutex ledgers_mutex_;
  std::map<std::string, Ledger> ledgers_;  // By name.
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_ACCESS_GATE_H_
