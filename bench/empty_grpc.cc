// What gRPC alone can do, and what a client gets that has only the generated stub:
//
//   empty-grpc serve PORT                           answers every SendEvent with nothing
//   empty-grpc call PORT IN_FLIGHT SECONDS [COUNT]  sends `next` to flat-1 and on, in shuffled
//   order

#include <grpcpp/create_channel.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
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

struct PlainCall {
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncResponseReader<v1::SendEventResponse>> reader;
  v1::SendEventResponse response;
  grpc::Status status;
};

int CallPlainly(const std::string& address, int in_flight, int seconds, int count) {
  std::vector<std::string> ids(std::max(count, 1));
  for (size_t at = 0; at < ids.size(); ++at) ids[at] = absl::StrCat("flat-", at + 1);
  std::ranges::shuffle(ids, std::mt19937(1));
  const auto stub = v1::StateHiveService::NewStub(
      grpc::CreateChannel(address, grpc::InsecureChannelCredentials()));
  grpc::CompletionQueue queue;
  v1::SendEventRequest request;
  request.set_event("next");
  size_t sent = 0;
  const auto send = [&] {
    request.set_instance_id(ids[sent++ % ids.size()]);
    auto* call = new PlainCall;
    call->reader = stub->AsyncSendEvent(&call->context, request, &queue);
    call->reader->Finish(&call->response, &call->status, call);
  };
  const absl::Time start = absl::Now();
  for (int started = 0; started < in_flight; ++started) send();
  bool all_ok = true;
  for (size_t answered = 0; answered < sent; ++answered) {
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    const std::unique_ptr<PlainCall> call(static_cast<PlainCall*>(tag));
    all_ok = all_ok && call->status.ok() &&
             (count == 0 || call->response.outcome() == v1::OUTCOME_APPLIED);
    if (absl::Now() - start < absl::Seconds(seconds)) send();
  }
  std::cout << R"({"callsPerSecond": )"
            << static_cast<double>(sent) / absl::ToDoubleSeconds(absl::Now() - start) << "}\n";
  return all_ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace statehive::bench

int main(int argc, char** argv) {
  // Some builds of Abseil look for deadlocks at each of gRPC's locks, which slows every call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::vector<std::string> words(argv + 1, argv + argc);
  words.resize(5, "0");
  const std::string address = "127.0.0.1:" + words[1];
  return words[0] == "serve"
             ? statehive::bench::ServeNothing(address)
             : statehive::bench::CallPlainly(address, std::stoi(words[2]), std::stoi(words[3]),
                                             std::stoi(words[4]));
}
