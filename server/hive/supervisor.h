// Keeps a Hive running on a store. When a write fails, what is in memory may be ahead of what is
// stored, so it is thrown away and loaded again, as often as it takes.
//
//   auto supervisor = Supervisor::Open(std::make_unique<MemoryStore>(), HiveOptions());
//   (*supervisor)->hive()->Apply(batch);
//
// Thread-safe, but call Stop from one thread at a time.
#ifndef STATEHIVE_SERVER_HIVE_SUPERVISOR_H_
#define STATEHIVE_SERVER_HIVE_SUPERVISOR_H_

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "server/hive/hive.h"

namespace statehive {

class Supervisor {
 public:
  static absl::StatusOr<std::unique_ptr<Supervisor>> Open(std::shared_ptr<Store> store,
                                                          HiveOptions options);
  Supervisor(std::shared_ptr<Store> store, HiveOptions options)
      : store_(std::move(store)), options_(std::move(options)) {}
  ~Supervisor() { Stop(); }

  // Never null. Ask again for each call, and release the hive before the supervisor is destroyed.
  std::shared_ptr<Hive> hive() const {
    const std::lock_guard lock(mutex_);
    return hive_;
  }
  // Makes all that was accepted durable. From then on every call gets UNAVAILABLE.
  void Stop();

 private:
  absl::Status OpenHive();
  void Supervise();
  void Review(bool& is_stuck);
  void Report(const absl::Status& health) const;

  const std::shared_ptr<Store> store_;
  const HiveOptions options_;
  mutable std::mutex mutex_;  // Guards `hive_`, `failure_` and `stopping_`.
  std::condition_variable changed_;
  std::shared_ptr<Hive> hive_;
  absl::Status failure_;
  bool stopping_ = false;
  std::thread supervisor_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_SUPERVISOR_H_
