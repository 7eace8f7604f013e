#include "client/cli/inspector/calls.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/inspector/machines.h"
#include "client/cli/output/print.h"
#include "client/lib/messages.h"
#include "engine/base/text.h"
#include "proto/json/json_reader.h"

namespace statehive::cli {
namespace {

using client::Client;
using google::protobuf::Struct;

template <typename Request>
absl::StatusOr<std::string> WithMessages(const std::string& json, auto answer) {
  Request request;
  if (absl::Status parsed = JsonToMessage(json, request); !parsed.ok()) return parsed;
  const auto response = answer(request);
  if (!response.ok()) return response.status();
  return ToJsonLine(*response);
}

absl::StatusOr<v1::GetInstanceResponse> ReadOneInstance(const Client& client,
                                                        const std::string& id) {
  absl::StatusOr<v1::Instance> instance = client.GetInstance(id);
  if (!instance.ok()) return instance.status();
  v1::GetInstanceResponse response;
  *response.mutable_instance() = *std::move(instance);
  return response;
}

// The page's key allows what the page offers, and not all that the user's token does.
bool IsOfferedByThePage(const v1::Command& command) {
  if (command.has_create_if_missing()) return false;
  const v1::Control::Operation operation = command.control().operation();
  return command.has_event() || command.has_set_variables() ||
         operation == v1::Control::OPERATION_PAUSE || operation == v1::Control::OPERATION_RESUME ||
         operation == v1::Control::OPERATION_RESTART;
}

// An event that the machine declines is a result, and not an error.
absl::StatusOr<v1::Result> RunPageCommand(const Client& client, const v1::Command& command) {
  if (!IsOfferedByThePage(command)) {
    return absl::InvalidArgumentError(
        "the inspector only sends events, sets variables, pauses, resumes and restarts");
  }
  v1::ApplyCommandsRequest request;
  *request.add_commands() = command;
  request.set_return_instances(true);
  const absl::StatusOr<v1::ApplyCommandsResponse> response = client.ApplyCommands(request);
  if (!response.ok()) return response.status();
  const v1::Result& result = response->results(0);
  if (result.outcome() == v1::OUTCOME_ERROR) return client::ToStatus(result);
  return result;
}

}  // namespace

absl::StatusOr<std::string> AnswerInspectorCall(const Client& client, const std::string& name,
                                                const std::string& request) {
  if (name == "caller") {
    return WithMessages<v1::GetCallerRequest>(request, [&](auto&) { return client.GetCaller(); });
  }
  if (name == "stats") {
    return WithMessages<v1::GetStatsRequest>(
        request, [&](auto& asked) { return client.GetStats(asked.definition()); });
  }
  if (name == "instances") {
    return WithMessages<v1::ListInstancesRequest>(
        request, [&](auto& asked) { return client.ListInstances(asked); });
  }
  if (name == "count") {
    return WithMessages<v1::CountInstancesRequest>(
        request, [&](auto& asked) { return client.CountInstances(asked.filter()); });
  }
  if (name == "instance") {
    return WithMessages<v1::GetInstanceRequest>(
        request, [&](auto& asked) { return ReadOneInstance(client, asked.instance_id()); });
  }
  if (name == "history") {
    return WithMessages<v1::ReadHistoryRequest>(
        request, [&](auto& asked) { return client.ReadHistory(asked); });
  }
  if (name == "explain") {
    return WithMessages<v1::ExplainChangeRequest>(request, [&](auto& asked) {
      return client.ExplainChange(asked.instance_id(), asked.revision());
    });
  }
  if (name == "command") {
    return WithMessages<v1::Command>(request,
                                     [&](auto& asked) { return RunPageCommand(client, asked); });
  }
  if (name == "machine") {
    return WithMessages<Struct>(request,
                                [&](auto& asked) { return DescribeMachine(client, asked); });
  }
  if (name == "diagram") {
    return WithMessages<Struct>(request, [&](auto& asked) { return DrawMachine(client, asked); });
  }
  return absl::NotFoundError(absl::StrCat("the inspector has no call ", Quote(name)));
}

}  // namespace statehive::cli
