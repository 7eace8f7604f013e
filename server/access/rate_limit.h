// Allows so many units a second, and a second's worth at once. A cost of any size may overdraw it,
// and nothing more is then allowed until that is paid off. Thread-safe.
#ifndef STATEHIVE_SERVER_ACCESS_RATE_LIMIT_H_
#define STATEHIVE_SERVER_ACCESS_RATE_LIMIT_H_

#include <algorithm>
#include <cstdint>
#include <mutex>

#include "engine/base/duration.h"

namespace statehive {

class RateLimit {
 public:
  explicit RateLimit(int64_t per_second) : per_second_(static_cast<double>(per_second)) {}

  // Gives 0 if it has taken the cost, and otherwise how long to wait.
  Micros TryTake(int64_t cost, Micros now) {
    const std::lock_guard lock(mutex_);
    Refill(now);
    if (balance_ < 1) return 1 + static_cast<Micros>((1 - balance_) * kSecond / per_second_);
    balance_ -= static_cast<double>(cost);
    return 0;
  }
  void Take(int64_t cost) {
    const std::lock_guard lock(mutex_);
    balance_ -= static_cast<double>(cost);
  }

 private:
  void Refill(Micros now) {
    if (now <= refilled_) return;
    balance_ = std::min(per_second_, balance_ + ToSeconds(now - refilled_) * per_second_);
    refilled_ = now;
  }

  const double per_second_;
  std::mutex mutex_;  // Guards the rest.
  double balance_ = per_second_;
  Micros refilled_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_ACCESS_RATE_LIMIT_H_
