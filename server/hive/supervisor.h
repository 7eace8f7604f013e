// Keeps a Hive running on a store. When a write fails, what is in memory may be ahead of what is
// stored, so it is thrown away and loaded again, as often as it takes.
//
//   auto runtime = Supervisor::Open(std::make_unique<MemoryStore>(), {.threads = 4});
//   (*runtime)->hive()->Apply(batch);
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

  // Never null. Ask anew for each call, and let go of it before the runtime is destroyed.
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
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Hive> hive_;
  absl::Status failure_;
  bool stopping_ = false;
  std::thread supervisor_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_SUPERVISOR_H_
