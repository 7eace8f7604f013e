#include "client/cli/inspector/calls.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/diagram/formats.h"
#include "client/cli/diagram/source.h"
#include "client/cli/output/print.h"
#include "engine/base/text.h"
#include "proto/json/json_reader.h"

namespace statehive::cli {
namespace {

using client::Client;
using google::protobuf::Struct;

constexpr int kMostChangesInAnAnswer = 100;
constexpr absl::Duration kJournalReadingTime = absl::Milliseconds(500);
constexpr absl::Duration kLayoutTime = absl::Seconds(3);
// A machine with up to 150 states is drawn whole. If it is larger, or its layout fails, excerpts of
// the next sizes are tried in turn.
constexpr int kDiagramSizes[] = {150, 40, 8};

template <typename Request>
absl::StatusOr<std::string> WithMessages(const std::string& json, auto answer) {
  Request request;
  if (absl::Status parsed = JsonToMessage(json, request); !parsed.ok()) return parsed;
  const auto response = answer(request);
  if (!response.ok()) return response.status();
  return ToJsonLine(*response);
}

google::protobuf::Value& FieldOf(Struct& object, const char* name) {
  return (*object.mutable_fields())[name];
}

absl::StatusOr<v1::GetInstanceResponse> ReadOneInstance(const Client& client,
                                                        const std::string& id) {
  absl::StatusOr<v1::Instance> instance = client.GetInstance(id);
  if (!instance.ok()) return instance.status();
  v1::GetInstanceResponse response;
  *response.mutable_instance() = *std::move(instance);
  return response;
}

// Reads the journal for a limited time, so that reading stops soon after the page stops asking.
absl::StatusOr<v1::WatchInstancesResponse> ReadNewestChanges(const Client& client,
                                                             v1::WatchInstancesRequest request) {
  request.set_stop_when_caught_up(true);
  const absl::Time deadline = absl::Now() + kJournalReadingTime;
  v1::WatchInstancesResponse all;
  absl::Status status = client.Watch(request, [&](const v1::WatchInstancesResponse& part) {
    all.MergeFrom(part);
    all.mutable_changes()->DeleteSubrange(0,
                                          std::max(0, all.changes_size() - kMostChangesInAnAnswer));
    return absl::Now() < deadline ? absl::OkStatus() : absl::AbortedError("enough for now");
  });
  if (!status.ok() && !absl::IsAborted(status)) return status;
  return all;
}

absl::StatusOr<v1::GetDefinitionResponse> FetchNamedDefinition(const Client& client,
                                                               Struct& request) {
  const double version = std::clamp(FieldOf(request, "version").number_value(), 0.0, 2e9);
  return client.GetDefinition(FieldOf(request, "name").string_value(), static_cast<int>(version));
}

// A flat outline, for a definition that uses C++ nodes and so compiles only on its server.
Outline OutlineOfPaths(const v1::Definition& definition) {
  Outline outline{.states = {{}}};
  for (const std::string& path : definition.states()) {
    outline.states.push_back({.name = path, .path = path, .parent = kRoot});
  }
  return outline;
}

void AddStatesToMachine(const Outline& outline, Struct& machine) {
  google::protobuf::ListValue& states = *FieldOf(machine, "states").mutable_list_value();
  for (const Outline::State& state : outline.states) {
    Struct& added = *states.add_values()->mutable_struct_value();
    FieldOf(added, "name")
        .set_string_value(state.node.empty() ? state.name
                                             : outline.Label(&state - outline.states.data()));
    FieldOf(added, "path").set_string_value(state.path);
    FieldOf(added, "parent").set_number_value(state.parent);
    FieldOf(added, "parallel")
        .set_bool_value(state.type == Outline::State::Type::kParallel ||
                        absl::StartsWith(state.node, "Parallel") ||
                        state.node == "PipelineSequence");
  }
}

absl::StatusOr<Struct> DescribeMachine(const Client& client, Struct& request) {
  constexpr const char* kKinds[] = {"statechart", "state tree", "behavior tree"};
  const auto stored = FetchNamedDefinition(client, request);
  if (!stored.ok()) return stored.status();
  Struct machine;
  const std::string fingerprint =
      absl::StrCat(std::hash<std::string>()(stored->SerializeAsString()));
  FieldOf(machine, "fingerprint").set_string_value(fingerprint);
  if (fingerprint == FieldOf(request, "known").string_value()) return machine;

  const v1::Definition& definition = stored->definition();
  FieldOf(machine, "name").set_string_value(definition.name());
  FieldOf(machine, "version").set_number_value(definition.version());
  google::protobuf::ListValue& events = *FieldOf(machine, "events").mutable_list_value();
  for (const std::string& event : definition.events()) events.add_values()->set_string_value(event);
  const absl::StatusOr<DiagramSource> source = LoadForDiagram(*stored);
  FieldOf(machine, "kind")
      .set_string_value(source.ok() ? kKinds[static_cast<int>(source->outline.kind)] : "");
  AddStatesToMachine(source.ok() ? source->outline : OutlineOfPaths(definition), machine);
  return machine;
}

absl::StatusOr<Struct> DrawMachine(const Client& client, Struct& request) {
  const auto stored = FetchNamedDefinition(client, request);
  if (!stored.ok()) return stored.status();
  const absl::StatusOr<DiagramSource> source = LoadForDiagram(*stored);
  if (!source.ok()) return source.status();
  absl::Status failure;
  for (const int size : kDiagramSizes) {
    if (size == kDiagramSizes[0] && std::ssize(source->outline.states) > size + 1) continue;
    const absl::StatusOr<Picture> picture =
        MakePicture(source->name, source->outline,
                    {.max_states = size, .around = FieldOf(request, "around").string_value()});
    if (!picture.ok()) return picture.status();
    const absl::StatusOr<std::string> svg = ToSvg(*picture, kLayoutTime, client.cancellation());
    failure = svg.status();
    if (!svg.ok()) continue;
    Struct diagram;
    FieldOf(diagram, "svg").set_string_value(*svg);
    FieldOf(diagram, "shown")
        .set_number_value(std::count_if(picture->boxes.begin() + 1, picture->boxes.end(),
                                        std::mem_fn(&Picture::Box::shown)));
    return diagram;
  }
  return failure;
}

}  // namespace

absl::StatusOr<std::string> AnswerInspectorCall(const Client& client, const std::string& name,
                                                const std::string& request) {
  if (name == "stats") {
    return WithMessages<v1::GetStatsRequest>(
        request, [&](auto& asked) { return client.GetStats(asked.definition()); });
  }
  if (name == "instances") {
    return WithMessages<v1::ListInstancesRequest>(
        request, [&](auto& asked) { return client.ListInstances(asked); });
  }
  if (name == "instance") {
    return WithMessages<v1::GetInstanceRequest>(
        request, [&](auto& asked) { return ReadOneInstance(client, asked.instance_id()); });
  }
  if (name == "event") {
    return WithMessages<v1::SendEventRequest>(request,
                                              [&](auto& asked) { return client.SendEvent(asked); });
  }
  if (name == "changes") {
    return WithMessages<v1::WatchInstancesRequest>(
        request, [&](auto& asked) { return ReadNewestChanges(client, asked); });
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
