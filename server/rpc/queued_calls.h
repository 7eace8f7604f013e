// The calls that run on completion queues, which are the quickest way through gRPC and tie up no
// thread while a commit syncs or a watcher waits.
//
// Thread-safe. queue_threads.h has the threads that drive them.
#ifndef STATEHIVE_SERVER_RPC_QUEUED_CALLS_H_
#define STATEHIVE_SERVER_RPC_QUEUED_CALLS_H_

#include "server/rpc/api_service.h"

namespace statehive {

// Asks gRPC for the first calls of each such method. Each call that arrives asks for another.
void AwaitCalls(ApiService& service, grpc::ServerCompletionQueue& queue);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_QUEUED_CALLS_H_
