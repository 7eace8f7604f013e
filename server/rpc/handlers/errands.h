// Work that a thread which takes calls puts off until no more calls are ready, and then does
// itself. Waking a thread costs more than stepping a hundred commands. So a small batch is stepped,
// synced and answered by the thread that read it, together with all that came at the same time.
//
// Each object belongs to the thread that made it. The static methods use the calling thread's.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_ERRANDS_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_ERRANDS_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "server/hive/hive.h"
#include "server/rpc/handlers/task_pool.h"

namespace statehive {

class Errands {
 public:
  Errands();
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  ~Errands();

  // As Hive::Submit. The batch may be finished, and `hive` gone, before it returns.
  static void Submit(const std::shared_ptr<Hive>& hive, Submission& batch);
  // Runs a quick task on this thread soon, or on the pool if this thread runs no errands.
  static void Post(TaskPool::Task task, TaskPool& pool);

  bool empty() const { return hive_ == nullptr && tasks_.empty(); }
  void Run();

 private:
  std::shared_ptr<Hive> hive_;  // Null unless commands wait for this thread.
  size_t commands_ = 0;
  std::vector<TaskPool::Task> tasks_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_ERRANDS_H_
