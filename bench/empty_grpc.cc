// What gRPC alone can do: `empty-grpc serve PORT` answers every call with nothing, on a completion
// queue as the server does, and `empty-grpc call PORT IN_FLIGHT SECONDS` calls it with our client.

#include <grpcpp/server_builder.h>

#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "client/lib/client.h"
#include "statehive/v1/statehive.grpc.pb.h"

namespace statehive::bench {
namespace {

using EmptyService = v1::StateHiveService::WithAsyncMethod_SendEvent<v1::StateHiveService::Service>;

struct EmptyCall {
  EmptyCall(EmptyService& service, grpc::ServerCompletionQueue& queue) {
    service.RequestSendEvent(&context, &request, &responder, &queue, &queue, this);
  }

  grpc::ServerContext context;
  v1::SendEventRequest request;
  grpc::ServerAsyncResponseWriter<v1::SendEventResponse> responder{&context};
  bool answered = false;
};

int ServeNothing(const std::string& address) {
  EmptyService service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address, grpc::InsecureServerCredentials()).RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (server == nullptr) return EXIT_FAILURE;
  for (int count = 0; count < 64; ++count) new EmptyCall(service, *queue);
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) {
    auto* call = static_cast<EmptyCall*>(tag);
    if (!ok || std::exchange(call->answered, true)) {
      delete call;
      continue;
    }
    new EmptyCall(service, *queue);
    call->responder.Finish({}, grpc::Status::OK, call);
  }
  return EXIT_SUCCESS;
}

int CallNothing(const std::string& address, int in_flight, int seconds) {
  const absl::Time start = absl::Now();
  double calls = 0;
  const absl::Status status =
      client::Client({.address = address})
          .SendEvents(
              in_flight,
              [&](v1::SendEventRequest&) { return absl::Now() - start < absl::Seconds(seconds); },
              [&](const v1::SendEventResponse&, absl::Duration) { ++calls; });
  std::cout << R"({"callsPerSecond": )" << calls / absl::ToDoubleSeconds(absl::Now() - start)
            << "}\n";
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace statehive::bench

int main(int argc, char** argv) {
  // Some builds of Abseil look for deadlocks at each of gRPC's locks, which slows every call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(4, "0");
  const std::string address = "127.0.0.1:" + words[1];
  return words[0] == "serve"
             ? statehive::bench::ServeNothing(address)
             : statehive::bench::CallNothing(address, std::stoi(words[2]), std::stoi(words[3]));
}
