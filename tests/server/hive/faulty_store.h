// A store that behaves as a disk would, faults included, but lives in memory.
#ifndef STATEHIVE_TESTS_SERVER_HIVE_FAULTY_STORE_H_
#define STATEHIVE_TESTS_SERVER_HIVE_FAULTY_STORE_H_

#include <gtest/gtest.h>

#include <mutex>
#include <optional>
#include <vector>

#include "server/store/memory_store.h"

namespace statehive {

class FaultyStore : public MemoryStore {
 public:
  struct Fault {
    int after_writes = 0;
    // Whether the write that fails is there afterwards. One that is torn, or not synced when the
    // power goes, is not.
    bool survives = false;
    bool cuts_power = false;
  };

  void Plan(std::optional<Fault> fault) {
    const std::lock_guard lock(mutex_);
    planned_ = fault;
  }
  // With no power, nothing is written and the store does not reopen.
  void SetPower(bool on) {
    const std::lock_guard lock(mutex_);
    has_power_ = on;
    must_reopen_ = false;
  }
  bool has_power() {
    const std::lock_guard lock(mutex_);
    return has_power_;
  }

  absl::Status Write(absl::Span<const JournalEntry> entries,
                     absl::Span<const Blob> blobs) override {
    const std::lock_guard lock(mutex_);
    EXPECT_FALSE(must_reopen_) << "a write followed a failed one";
    if (!has_power_) return Failure();
    if (!planned_.has_value() || planned_->after_writes-- > 0) {
      return MemoryStore::Write(entries, blobs);
    }
    if (planned_->survives) MemoryStore::Write(entries, blobs).IgnoreError();
    has_power_ = !planned_->cuts_power;
    must_reopen_ = true;
    planned_.reset();
    return Failure();
  }
  absl::Status Reopen() override {
    const std::lock_guard lock(mutex_);
    must_reopen_ = !has_power_;
    return has_power_ ? absl::OkStatus() : Failure();
  }
  bool outlives_process() const override { return true; }

 private:
  static absl::Status Failure() { return absl::UnavailableError("the disk failed"); }

  std::mutex mutex_;  // Guards the rest.
  std::optional<Fault> planned_;
  bool has_power_ = true;
  bool must_reopen_ = false;
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SERVER_HIVE_FAULTY_STORE_H_
