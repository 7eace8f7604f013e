// gRPC's standard health check. gRPC has one built in, but that starts threads which poll every
// connection, so that each call of any method would wake two threads and not one.
//
// Thread-safe.
#ifndef STATEHIVE_SERVER_RPC_HEALTH_SERVICE_H_
#define STATEHIVE_SERVER_RPC_HEALTH_SERVICE_H_

#include <condition_variable>
#include <memory>
#include <mutex>

#include "absl/container/flat_hash_set.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace statehive {

class HealthService final
    : public grpc::health::v1::Health::WithAsyncMethod_Watch<grpc::health::v1::Health::Service> {
 public:
  grpc::Status Check(grpc::ServerContext* context,
                     const grpc::health::v1::HealthCheckRequest* request,
                     grpc::health::v1::HealthCheckResponse* response) override;

  // Asks gRPC for the first Watch. Each that arrives asks for another.
  void AwaitWatch(grpc::ServerCompletionQueue& queue);
  void SetServing(bool serving);
  // Call it after the server's Shutdown, and before that of the queue.
  void WaitUntilWatchesEnd();

 private:
  struct OpenWatch;

  // These need the lock.
  grpc::health::v1::HealthCheckResponse::ServingStatus StatusOf(const std::string& service) const;
  void SendNews(const std::shared_ptr<OpenWatch>& watch);

  std::mutex mutex_;  // Guards the rest, and the fields of each OpenWatch.
  std::condition_variable watch_gone_;
  bool serving_ = false;
  absl::flat_hash_set<std::shared_ptr<OpenWatch>> open_;
  int live_ = 0;  // Also those that have yet to arrive, or that have ended during a write.
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RPC_HEALTH_SERVICE_H_
