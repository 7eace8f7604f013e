#include "engine/analysis/needs.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "engine/analysis/flaws.h"
#include "engine/value/json.h"

namespace statehive::cli {
namespace {

constexpr size_t kMaxDefaultBytes = 40;

using Places = absl::flat_hash_map<std::string, Location>;

Places PlacesOf(const MachineParts& parts, Mention::Kind kind) {
  Places places;
  for (const Mention& mention : parts.mentions) {
    if (mention.kind == kind) places.try_emplace(mention.name, mention.location);
  }
  return places;
}

std::string JoinNotes(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "; ") + second;
}

void AddEventNeeds(const Machine& machine, std::vector<Need>& needs) {
  Places handled;
  ForEachOutline(machine, [&](const Outline& outline) {
    for (const Outline::Transition& transition : outline.transitions) {
      handled.try_emplace(transition.event, transition.location);
    }
  });
  const Places raised = PlacesOf(machine.parts(), Mention::Kind::kRaisedEvent);
  for (const std::string& event : machine.parts().events) {
    if (absl::StartsWith(event, "statehive.")) continue;  // The engine sends these.
    // An event with no transition, such as `go: []`, is reported at the start of the file.
    const auto place = handled.try_emplace(event, machine.parts().state_locations[kRoot]).first;
    const Types* types = machine.parts().types.get();
    const ValueType* type = types != nullptr ? types->OfEvent(event) : nullptr;
    needs.push_back({"event", event,
                     JoinNotes(type != nullptr && !type->members.empty() ? type->ToString() : "",
                               raised.contains(event) ? "the definition also raises it" : ""),
                     place->second});
  }
}

void AddVariableNeeds(const MachineParts& parts, std::vector<Need>& needs) {
  for (const Mention& mention : parts.mentions) {
    if (mention.kind != Mention::Kind::kVariable) continue;
    const int slot = parts.layout.FindPublicVariable(mention.name);
    if (slot == kNone || !parts.settable[slot]) continue;
    const Value& initial = parts.defaults[slot];
    const std::string json = ToJson(initial);
    const bool shown = !initial.is_undefined() && json.size() <= kMaxDefaultBytes;
    const ValueType* type = parts.types != nullptr ? parts.types->OfVariable(slot) : nullptr;
    std::string note = shown ? "starts as " + json : "";
    if (type != nullptr)
      note = JoinNotes(type->ToString(), type->required ? "must be given at creation" : note);
    needs.push_back({"variable", mention.name, note, mention.location});
  }
}

}  // namespace

std::vector<Need> ListNeeds(const Machine& machine) {
  std::vector<Need> needs;
  const auto add = [&](Mention::Kind kind, const char* word, const char* note) {
    for (const Mention& mention : machine.parts().mentions) {
      if (mention.kind == kind) needs.push_back({word, mention.name, note, mention.location});
    }
  };
  AddEventNeeds(machine, needs);
  add(Mention::Kind::kTask, "task", "a worker completes it");
  add(Mention::Kind::kAction, "action", "a watcher carries it out");
  add(Mention::Kind::kSpawnedDefinition, "definition", "it is spawned, so put it too");
  add(Mention::Kind::kInput, "input", "must be set before it is read");
  AddVariableNeeds(machine.parts(), needs);
  return needs;
}

}  // namespace statehive::cli
