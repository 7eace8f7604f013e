// StreamTasks. All the workers of a node that ask for the same tasks, with the same token, share
// one broker. It follows the tasks with a single watch, and claims each for one worker, many in a
// batch. A broker has a thread; a worker has none.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_RPC_HANDLERS_TASK_STREAM_H_
#define STATEHIVE_SERVER_RPC_HANDLERS_TASK_STREAM_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "server/rpc/handlers/stream.h"

namespace statehive {

class TaskBrokers {
 public:
  // Returns at once, and finishes the stream later. Destroy `threads` before this object.
  void Serve(const Call& call, const v1::StreamTasksRequest& request,
             std::shared_ptr<Stream> stream, StreamThreads& threads);

 private:
  class Broker;
  using Key = std::tuple<const Hive*, const Caller*, std::string, std::string, std::string>;

  std::mutex mutex_;  // Guards `brokers_`, and each broker's arrivals.
  std::map<Key, Broker*> brokers_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HANDLERS_TASK_STREAM_H_
