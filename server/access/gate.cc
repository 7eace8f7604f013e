#include "server/access/gate.h"

#include <openssl/crypto.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "os/clocks.h"

namespace statehive {
namespace {

struct MethodRule {
  absl::string_view method;
  Role role = Role::kAdmin;
  bool keeps_to_scope = true;
};

// Any other method needs an admin with no scope, so that a new one is not left open by mistake.
constexpr MethodRule kMethodRules[] = {{"SendEvent", Role::kWrite},
                                       {"CreateInstance", Role::kWrite},
                                       {"ApplyCommands", Role::kWrite},
                                       {"StreamCommands", Role::kWrite},
                                       {"BroadcastCommand", Role::kWrite},
                                       {"StreamTasks", Role::kWrite},
                                       {"PullChanges", Role::kWrite},
                                       {"GetInstance", Role::kRead},
                                       {"ListInstances", Role::kRead},
                                       {"CountInstances", Role::kRead},
                                       {"WatchInstances", Role::kRead},
                                       {"WaitInstance", Role::kRead},
                                       {"GetDefinition", Role::kRead},
                                       {"ListDefinitions", Role::kRead},
                                       {"GetStats", Role::kRead},
                                       {"GetCluster", Role::kRead},
                                       {"GetCaller", Role::kRead},
                                       {"ListSubscriptions", Role::kRead},
                                       {"ReadHistory", Role::kRead},
                                       {"ExplainChange", Role::kRead},
                                       {"ExportInstances", Role::kRead},
                                       {"PutDefinition"},
                                       {"DeleteDefinition"},
                                       {"FinishRollout"},
                                       {"PutSubscription"},
                                       {"DeleteSubscription"},
                                       {"ImportInstances"},
                                       {kMetricsPath, Role::kRead, /*keeps_to_scope=*/false}};

absl::Status CheckMethod(absl::string_view method, const Caller& caller) {
  const auto* found = std::ranges::find(kMethodRules, method, &MethodRule::method);
  const MethodRule rule =
      found != std::end(kMethodRules) ? *found : MethodRule{.keeps_to_scope = false};
  if (caller.line().role < rule.role) {
    return absl::PermissionDeniedError(
        absl::StrCat(method, " needs the role ", kRoleNames[static_cast<int>(rule.role)],
                     ", and this token has ", kRoleNames[static_cast<int>(caller.line().role)]));
  }
  if (rule.keeps_to_scope || caller.scope() == nullptr) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat(method, " is for the whole server, and this token has a scope"));
}

// Gives `present` if it is still right, which spares counting the instances again.
std::shared_ptr<Fences> FencesOf(const std::vector<Caller*>& callers,
                                 std::shared_ptr<Fences> present) {
  std::vector<ScopePtr> scopes;
  for (const Caller* caller : callers) {
    if (caller->scope() != nullptr && caller->line().role != Role::kRead)
      scopes.push_back(caller->scope());
  }
  if (scopes.empty()) return nullptr;
  auto made = std::make_shared<Fences>(scopes);
  const auto is_same = [](const ScopePtr& a, const ScopePtr& b) { return *a == *b; };
  return present != nullptr && std::ranges::equal(made->scopes(), present->scopes(), is_same)
             ? std::move(present)
             : std::move(made);
}

}  // namespace

bool IsSameSecret(absl::string_view secret, absl::string_view guess) {
  return secret.size() == guess.size() &&
         CRYPTO_memcmp(secret.data(), guess.data(), secret.size()) == 0;
}

void Gate::SetTokens(const std::vector<TokenLine>& lines, absl::FunctionRef<void()> follow_fences) {
  std::vector<Caller*> dropped = current_;
  std::vector<Caller*> next;
  for (const TokenLine& line : lines) {
    const auto same = std::ranges::find(dropped, line, &Caller::line);
    next.push_back(same != dropped.end() ? *same
                                         : &callers_.emplace_back(line, &LedgerOf(line.name)));
    if (same != dropped.end()) dropped.erase(same);
  }
  std::unique_lock lock(mutex_);
  fences_ = FencesOf(next, fences_);
  lock.unlock();
  follow_fences();
  lock.lock();
  current_ = std::move(next);
  is_open_ = current_.empty();
  for (Caller* caller : dropped) caller->Retire();
}

std::shared_ptr<Fences> Gate::fences() const {
  const std::shared_lock lock(mutex_);
  return fences_;
}

absl::StatusOr<const Caller*> Gate::Identify(absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token: send the header `authorization: Bearer TOKEN`, or give the "
        "command line --token-file");
  }
  const absl::string_view guess = absl::StripAsciiWhitespace(authorization.substr(kScheme.size()));
  const Caller* found = nullptr;
  const std::shared_lock lock(mutex_);
  for (const Caller* caller : current_) {
    if (IsSameSecret(caller->line().secret, guess)) found = caller;
  }
  if (found == nullptr) return absl::UnauthenticatedError("this server does not know that token");
  return found;
}

absl::StatusOr<const Caller*> Gate::Check(absl::string_view method, absl::string_view authorization,
                                          Origin origin) {
  if (is_open()) return &Caller::Anyone();
  absl::StatusOr<const Caller*> caller = Identify(authorization);
  absl::Status allowed = caller.ok() ? CheckMethod(method, **caller) : caller.status();
  if (allowed.ok()) return caller;
  NoteRefusal(caller.ok() ? (*caller)->name() : "", absl::StrCat(method, " from ", origin()),
              allowed);
  return allowed;
}

absl::StatusOr<const Caller*> Gate::Enter(absl::string_view method, absl::string_view authorization,
                                          Origin origin) {
  absl::StatusOr<const Caller*> caller = Check(method, authorization, origin);
  if (!caller.ok()) return caller;
  absl::Status begun = (*caller)->BeginCall();
  if (begun.ok()) return caller;
  NoteRefusal((*caller)->name(), absl::StrCat(method, " from ", origin()), begun);
  return begun;
}

Gate::Ledger& Gate::LedgerOf(absl::string_view name) {
  const std::lock_guard lock(ledgers_mutex_);
  return ledgers_[std::string(name)];
}

void Gate::NoteRefusal(absl::string_view name, absl::string_view what, const absl::Status& why) {
  Ledger& ledger = LedgerOf(name);
  ++ledger.refusals;
  if (ledger.log_lines.TryTake(1, SteadyMicros()) > 0) {
    ++ledger.unlogged;
    return;
  }
  const uint64_t unlogged = ledger.unlogged.exchange(0);
  log_(absl::StrCat("refused ", what, name.empty() ? "" : " by ", name, ": ", why.message(),
                    unlogged > 0 ? absl::StrCat(" (after ", unlogged, " not logged)") : ""));
}

std::vector<Gate::Count> Gate::counts() const {
  const std::lock_guard lock(ledgers_mutex_);
  std::vector<Count> counts;
  counts.reserve(ledgers_.size());
  for (const auto& [name, ledger] : ledgers_)
    counts.push_back({name, ledger.uses, ledger.refusals});
  return counts;
}

}  // namespace statehive
