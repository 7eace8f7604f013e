#include "server/rpc/health_service.h"

#include <optional>

#include "server/rpc/api_service.h"
#include "server/rpc/queue_threads.h"

namespace statehive {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

struct HealthService::OpenWatch {
  grpc::ServerContext context;
  HealthCheckRequest request;
  grpc::ServerAsyncWriter<HealthCheckResponse> writer{&context};
  std::optional<HealthCheckResponse::ServingStatus> sent;
  bool is_writing = false;
  bool has_ended = false;
};

HealthCheckResponse::ServingStatus HealthService::StatusOf(const std::string& service) const {
  if (!service.empty() && service != GeneratedApi::service_full_name())
    return HealthCheckResponse::SERVICE_UNKNOWN;
  return serving_ ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING;
}

grpc::Status HealthService::Check(grpc::ServerContext* /*context*/,
                                  const HealthCheckRequest* request,
                                  HealthCheckResponse* response) {
  const std::lock_guard lock(mutex_);
  response->set_status(StatusOf(request->service()));
  if (response->status() != HealthCheckResponse::SERVICE_UNKNOWN) return grpc::Status::OK;
  return {grpc::StatusCode::NOT_FOUND, "there is no such service; leave its name empty"};
}

void HealthService::AwaitWatch(grpc::ServerCompletionQueue& queue) {
  {
    const std::lock_guard lock(mutex_);
    ++live_;
  }
  // Its last holder never lets go of it under the lock.
  const std::shared_ptr<OpenWatch> watch(new OpenWatch, [this](OpenWatch* gone) {
    delete gone;
    const std::lock_guard lock(mutex_);
    --live_;
    watch_gone_.notify_all();
  });
  void* const ended = TagOf([this, watch](bool) {
    const std::lock_guard lock(mutex_);
    watch->has_ended = true;
    open_.erase(watch);
  });
  void* const arrived = TagOf([this, watch, ended, &queue](bool ok) {
    // gRPC never returns the tag for the end of a call that never came.
    if (!ok) return delete static_cast<QueuedCall*>(ended);
    AwaitWatch(queue);
    const std::lock_guard lock(mutex_);
    if (!watch->has_ended) open_.insert(watch);
    SendNews(watch);
  });
  watch->context.AsyncNotifyWhenDone(ended);
  RequestWatch(&watch->context, &watch->request, &watch->writer, &queue, &queue, arrived);
}

void HealthService::SendNews(const std::shared_ptr<OpenWatch>& watch) {
  HealthCheckResponse response;
  response.set_status(StatusOf(watch->request.service()));
  if (watch->has_ended || watch->is_writing || watch->sent == response.status()) return;
  watch->is_writing = true;
  watch->sent = response.status();
  watch->writer.Write(response, TagOf([this, watch](bool ok) {
                        const std::lock_guard lock(mutex_);
                        watch->is_writing = !ok;  // A broken stream takes no further write.
                        SendNews(watch);
                      }));
}

void HealthService::SetServing(bool serving) {
  const std::lock_guard lock(mutex_);
  serving_ = serving;
  for (const std::shared_ptr<OpenWatch>& watch : open_) SendNews(watch);
}

void HealthService::WaitUntilWatchesEnd() {
  std::unique_lock lock(mutex_);
  watch_gone_.wait(lock, [this] { return live_ == 0; });
}

}  // namespace statehive
