// What a broker knows of the pending tasks of one name: which are free, and who holds the others.
// It learns all that from a watch, so it is right even about claims that were made elsewhere.
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_TASK_BOARD_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_TASK_BOARD_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/container/node_hash_map.h"
#include "server/query/watch.h"

namespace statehive {

class TaskBoard final : public Watch::Reader {
 public:
  // Hears of one worker's tasks.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnClaimed(absl::string_view instance_id, const PendingTask& task) = 0;
    virtual void OnCancelled(absl::string_view instance_id, int64_t task_id,
                             bool lease_ran_out) = 0;
  };

  struct Worker {
    std::string name;
    Listener* listener = nullptr;
    int tasks = 0;   // Those that it holds, or that are being claimed for it.
    int frozen = 0;  // Those of them whose instances are paused or faulted.
  };

  struct Key {
    std::string instance_id;
    int64_t task_id = 0;
  };

  explicit TaskBoard(std::string task_name) : task_name_(std::move(task_name)) {}

  bool OnCurrent(const InstanceView& instance) override;
  bool OnChange(const StoredChange& change, bool left_filter) override;

  // Tells `listener` of the tasks that the name holds already. The result lasts until Leave.
  Worker& Join(const std::string& name, Listener& listener);
  void Leave(Worker& worker);

  // Sets the oldest free task aside, for the caller to claim.
  std::optional<Key> Reserve(Worker& worker);
  // For a claim that failed. With `try_again`, the task goes to the end of the queue.
  void Unreserve(const Key& key, bool try_again);
  // Moves up to this many of the oldest free tasks to the end of the queue.
  void Skip(size_t count);

 private:
  struct Entry {
    PendingTask task;  // Has its input only once it is claimed.
    Worker* worker = nullptr;
    bool frozen = false;
  };
  using Entries = absl::InlinedVector<Entry, 1>;

  // `change` is null for an instance as it is at the start.
  void Update(const InstanceView& instance, const StoredChange* change);
  void Note(absl::string_view id, PendingTask task, bool frozen, Entries& entries);
  Entry* Find(const Key& key);
  Worker& WorkerNamed(absl::string_view name);
  void Assign(Entry& entry, Worker* worker, bool frozen);
  void DropIfIdle(const Worker& worker);

  const std::string task_name_;
  absl::flat_hash_map<std::string, Entries> by_instance_;
  absl::node_hash_map<std::string, Worker> workers_;
  std::deque<Key> queue_;  // May hold tasks that are no longer free.
  size_t entry_count_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_TASK_BOARD_H_
