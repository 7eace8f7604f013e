// What test_faults.py asks of a client, with the C++ library. That file gives the rules.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/lib/bulk_writer.h"
#include "client/lib/client.h"
#include "client/lib/messages.h"
#include "client/lib/worker.h"

namespace statehive::client {
namespace {

std::string Variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : value;
}

bool IsStopped() { return std::filesystem::exists(Variable("STOP_FILE")); }

void Say(const std::string& line) { std::cout << line + "\n" << std::flush; }

absl::Status Send(const Client& client, const std::string& name) {
  absl::Status status;
  BulkWriter writer(client, [&](const v1::StreamCommandsResponse& response) {
    for (const v1::Result& result : response.results()) status.Update(ToStatus(result));
  });
  for (int sent = 10;; sent += 10) {
    for (int n = sent - 9; n <= sent; ++n) {
      v1::StreamCommandsRequest batch;
      for (int counter = 0; counter < 10; ++counter) {
        v1::Command& command = *batch.add_commands();
        command.set_instance_id(absl::StrCat(name, "-", counter));
        command.mutable_create_if_missing()->set_definition("ordered");
        command.mutable_event()->set_name("next");
        (*command.mutable_event()->mutable_data()->mutable_fields())["n"].set_number_value(n);
      }
      status.Update(writer.Write(batch));
    }
    status.Update(writer.Flush());
    if (status.ok()) status = client.GetInstance(name + "-0").status();
    if (!status.ok()) return status;
    Say(absl::StrCat("sent ", sent));
    if (IsStopped()) return status;
    absl::SleepFor(absl::Milliseconds(20));
  }
}

absl::Status Watch(const Client& client, const std::string& name) {
  v1::WatchInstancesRequest request;
  request.mutable_filter()->set_id_prefix(name);
  bool begun = false;
  return client.Watch(request, [&](const v1::WatchInstancesResponse& response) {
    if (!std::exchange(begun, true)) Say("watching");
    for (const v1::Change& change : response.changes()) {
      Say(absl::StrCat(change.instance_id(), " ", change.revision()));
    }
    return absl::OkStatus();
  });
}

absl::Status Subscribe(const Client& client, const std::string& name) {
  v1::Subscription subscription;
  subscription.set_name(name);
  subscription.mutable_filter()->set_id_prefix(name);
  if (absl::Status made = client.PutSubscription(subscription); !made.ok()) return made;
  v1::PullChangesRequest request;
  request.set_subscription(name);
  *request.mutable_lease() = ToProto(absl::Seconds(1));
  bool begun = false;
  return client.Subscribe(request, false, [&](const v1::PullChangesResponse& response) {
    if (!std::exchange(begun, true)) Say("subscribed");
    for (const v1::Change& change : response.changes()) {
      Say(absl::StrCat(change.instance_id(), " ", change.revision(), " ", change.delivery_id()));
      while (change.cause().name() == Variable("HANG_AT", "-")) absl::SleepFor(absl::Seconds(1));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<google::protobuf::Struct> Chore(const Job& job) {
  Say("started " + job.instance_id);
  const std::string& how = job.task.input().fields().at("how").string_value();
  const double n = job.task.input().fields().at("n").number_value();
  google::protobuf::Struct output;
  while (how == "wait" && !IsStopped()) {
    if (job.cancellation.SleepFor(absl::Milliseconds(10))) continue;
    Say("cancelled " + job.instance_id);
    return output;
  }
  if (how == "fail") return absl::InternalError("it broke");
  google::protobuf::Value& square = (*output.mutable_fields())["square"];
  square.set_number_value(n * n);
  if (how == "flood") square.set_string_value(std::string(2'000'000, 'x'));
  return output;
}

absl::Status Drive(const std::string& mode, const std::string& name) {
  ClientOptions options;
  options.address = Variable("STATEHIVE_SERVER");
  options.token = Variable("STATEHIVE_TOKEN");
  options.timeout = absl::Seconds(std::stod(Variable("TIMEOUT_SECONDS", "30")));
  if (std::ifstream authorities(Variable("STATEHIVE_CA")); authorities) {
    options.tls.emplace().authorities.assign(std::istreambuf_iterator<char>(authorities), {});
  }
  const Client client(options);
  if (mode == "send") return Send(client, name);
  if (mode == "watch") return Watch(client, name);
  if (mode == "subscribe") return Subscribe(client, name);
  WorkerOptions worker;
  worker.task = "Chore";
  worker.lease = absl::Milliseconds(600);
  worker.concurrency = 4;
  return RunWorker(client, worker, Chore);
}

}  // namespace
}  // namespace statehive::client

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const absl::Status status = statehive::client::Drive(argv[1], argv[2]);
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
