#include "engine/instances/accounts.h"

#include <algorithm>
#include <utility>

namespace statehive {

Account& Accounts::Of(absl::string_view name) {
  std::unique_ptr<Account>& account = accounts_[name];
  if (account == nullptr) {
    account = std::make_unique<Account>(alarm_memory_);
    account->name = std::string(name);
  }
  return *account;
}

void Accounts::Tidy(absl::FunctionRef<bool(const Account&)> is_needed) {
  absl::erase_if(accounts_, [&](const auto& entry) {
    const Account& account = *entry.second;
    return !account.name.empty() && !account.queued_ && !account.has_work() &&
           account.paid_runs == 0 && account.held_messages == 0 && account.request_bytes == 0 &&
           account.batch_bytes == 0 && !is_needed(account);
  });
}

void Accounts::Wake(Account& account) {
  if (std::exchange(account.queued_, true)) return;
  account.turn_order_ = std::max(account.turn_order_, floor_ - kAllowance);
  ready_.push({by_name_ ? 0 : account.turn_order_, &account});
}

Account* Accounts::Next() {
  while (!ready_.empty()) {
    Account* account = ready_.top().account;
    floor_ = std::max(floor_, ready_.top().order);
    ready_.pop();
    if (HasWrittenEnough(*account)) {
      waiting_for_store_.push_back(account);
      continue;
    }
    account->queued_ = false;
    turn_end_ = last_look_ + kTurn;
    return account;
  }
  // Nobody is kept waiting, so nobody has had more than its share.
  if (!has_unsorted_work_) floor_ = ceiling_;
  return nullptr;
}

void Accounts::SetStoreIsBehind(bool is_behind) {
  if (by_name_ || std::exchange(store_is_behind_, is_behind) == is_behind) return;
  ++lag_;
  for (Account* account : std::exchange(waiting_for_store_, {})) {
    account->queued_ = false;
    Wake(*account);
  }
}

void Accounts::StartClock() {
  last_look_ = clock_.Stopwatch();
  turn_end_ = last_look_ + kTurn;
}

void Accounts::Charge(Account& account) {
  constexpr int kLongestStride = 32;
  constexpr Micros kTimeBetweenLooks = 20;
  const Micros now = clock_.Stopwatch();
  const Micros spent = now - std::exchange(last_look_, now);
  account.busy_time += spent;
  account.turn_order_ = std::max(account.turn_order_, floor_ - kAllowance) + spent;
  ceiling_ = std::max(ceiling_, account.turn_order_);
  // C++ nodes can be slow without spending any budget.
  account.stride_ = spent > kTimeBetweenLooks ? std::max(account.stride_ / 4, 1)
                                              : std::min(2 * account.stride_, kLongestStride);
  account.steps_to_look_ = account.stride_;
}

}  // namespace statehive
