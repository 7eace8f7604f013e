#include "client/cli/inspector/machines.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/diagram/formats.h"
#include "client/cli/diagram/source.h"

namespace statehive::cli {
namespace {

using client::Client;
using google::protobuf::Struct;

constexpr absl::Duration kLayoutTime = absl::Seconds(3);
// A machine with up to 150 states is drawn whole. If it is larger, or its layout fails, excerpts of
// the next sizes are tried in turn.
constexpr int kDiagramSizes[] = {150, 40, 8};

google::protobuf::Value& FieldOf(Struct& object, const char* name) {
  return (*object.mutable_fields())[name];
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
    if (state.is_history()) FieldOf(added, "history").set_bool_value(true);
    for (const int initial : state.initial) {
      FieldOf(added, "initial").mutable_list_value()->add_values()->set_number_value(initial);
    }
  }
}

// As in a diagram, only a statechart has arrows, and one joins all transitions with the same ends.
void AddArrowsToMachine(const Outline& outline, Struct& machine) {
  google::protobuf::ListValue& arrows = *FieldOf(machine, "arrows").mutable_list_value();
  if (outline.kind != Outline::Kind::kStatechart) return;
  absl::btree_map<std::pair<int, int>, absl::btree_set<std::string>> triggers;
  for (const Outline::Transition& transition : outline.transitions) {
    for (const int target : transition.targets) {
      triggers[{transition.source, target}].insert(transition.TriggerText());
    }
  }
  for (const auto& [ends, texts] : triggers) {
    Struct& added = *arrows.add_values()->mutable_struct_value();
    FieldOf(added, "source").set_number_value(ends.first);
    FieldOf(added, "target").set_number_value(ends.second);
    FieldOf(added, "triggers").set_string_value(absl::StrJoin(texts, ", "));
  }
}

void AddRolloutToMachine(const v1::Rollout& rollout, Struct& machine) {
  Struct& added = *FieldOf(machine, "rollout").mutable_struct_value();
  FieldOf(added, "stableVersion").set_number_value(rollout.stable_version());
  FieldOf(added, "canaryVersion").set_number_value(rollout.canary_version());
  FieldOf(added, "percent").set_number_value(rollout.percent());
}

}  // namespace

absl::StatusOr<Struct> DescribeMachine(const Client& client, Struct request) {
  constexpr const char* kKinds[] = {"statechart", "state tree", "behavior tree"};
  auto stored = FetchNamedDefinition(client, request);
  if (!stored.ok()) return stored.status();
  Struct machine;
  if (stored->definition().has_rollout())
    AddRolloutToMachine(stored->definition().rollout(), machine);
  // A rollout that moves on must not make the page draw the machine again.
  stored->mutable_definition()->clear_rollout();
  const std::string fingerprint =
      absl::StrCat(std::hash<std::string>()(stored->SerializeAsString()));
  FieldOf(machine, "fingerprint").set_string_value(fingerprint);
  if (fingerprint == FieldOf(request, "known").string_value()) return machine;

  const v1::Definition& definition = stored->definition();
  FieldOf(machine, "name").set_string_value(definition.name());
  FieldOf(machine, "version").set_number_value(definition.version());
  FieldOf(machine, "withdrawn").set_bool_value(definition.withdrawn());
  google::protobuf::ListValue& events = *FieldOf(machine, "events").mutable_list_value();
  for (const std::string& event : definition.events()) events.add_values()->set_string_value(event);
  const absl::StatusOr<DiagramSource> source = LoadForDiagram(*stored);
  FieldOf(machine, "kind")
      .set_string_value(source.ok() ? kKinds[static_cast<int>(source->outline.kind)] : "");
  const Outline& outline = source.ok() ? source->outline : OutlineOfPaths(definition);
  AddStatesToMachine(outline, machine);
  AddArrowsToMachine(outline, machine);
  return machine;
}

absl::StatusOr<Struct> DrawMachine(const Client& client, Struct request) {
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

}  // namespace statehive::cli
