// Carries messages between instances to the worker thread, or the node, that serves each receiver.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_DISPATCH_MESSAGE_ROUTER_H_
#define STATEHIVE_SERVER_DISPATCH_MESSAGE_ROUTER_H_

#include <mutex>

#include "server/dispatch/routes.h"
#include "server/dispatch/worker_pool.h"

namespace statehive {

class MessageRouter {
 public:
  // With `holds`, used on the manual clock, messages are kept until TakeHeld collects them.
  MessageRouter(WorkerPool& workers, const RouteTable& routes, bool holds)
      : workers_(workers), routes_(routes), holds_(holds) {}

  // For messages that this node's instances have sent, once those are durable.
  void Forward(MessageBatch messages);
  // For messages that have come from another node.
  void Deliver(MessageBatch messages) { Post(std::move(messages), routes_.local()); }
  MessageBatch TakeHeld();

 private:
  void Post(MessageBatch messages, const Routes& routes);

  WorkerPool& workers_;
  const RouteTable& routes_;
  const bool holds_;
  std::mutex mutex_;  // Guards `held_`.
  MessageBatch held_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_MESSAGE_ROUTER_H_
