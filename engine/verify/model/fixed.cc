#include "engine/verify/model/fixed.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace statehive::verify {
namespace {

using Names = std::vector<std::string>;

void ListForRole(const Role& role, const std::string& prefix, Names& lines) {
  const MachineParts& parts = role.machine->parts();
  const auto add = [&](absl::string_view before, const Names& names, absl::string_view after = "") {
    if (!names.empty())
      lines.push_back(absl::StrCat(prefix, before, absl::StrJoin(names, ", "), after));
  };
  const auto is_tried = [&](const std::string& words) {
    return std::ranges::count(role.others, words, WordsOf) > 0;
  };

  Names events;
  for (const Role::Event& event : role.events)
    events.push_back(event.pattern.empty() ? event.name : event.pattern);
  add("clients send only ", events, ", with no sender and no undeclared field");
  if (events.empty()) lines.push_back(prefix + "clients send no event");

  Names unset;
  Names ignored;
  for (const std::string& name : parts.layout.PublicVariableNames()) {
    const int slot = parts.layout.FindPublicVariable(name);
    const auto is_set = [&](const Role::Input& input) {
      return input.slot == slot && input.changes;
    };
    if (std::ranges::count(role.ignored, slot) > 0) {
      ignored.push_back(name);
    } else if (parts.settable[slot] && std::ranges::none_of(role.inputs, is_set)) {
      unset.push_back(name);
    }
  }
  add("clients never set ", unset);
  add("left out, with any error in the code that writes them: ", ignored);

  Names tags = parts.layout.tags.names();
  const size_t tried =
      std::erase_if(tags, [&](const auto& tag) { return is_tried("tag +" + tag); });
  add("clients never add or remove the tags ", tags);
  if (tried > 0) lines.push_back(prefix + "clients change one tag at a time, and give no duration");

  Names controls = {"pause", "stop", "restart", "delete", "migrate"};
  std::erase_if(controls, is_tried);
  add("clients never ", controls);

  if (std::ranges::any_of(parts.tasks, [](const auto& task) { return task->remote; }))
    lines.push_back(prefix + "no lease on a task runs out");
}

}  // namespace

Names ListWhatIsFixed(const Model& model) {
  Names lines;
  bool sends = false;
  bool ticks = false;
  for (size_t next = 0; next < model.roles.size(); ++next) {
    const Role& role = model.roles[next];
    const std::string prefix = model.roles.size() == 1 ? "" : role.name + ": ";
    ListForRole(role, prefix, lines);
    for (const auto& [task, values] : model.problem.definitions[next].loaded.verify.outputs)
      lines.push_back(absl::StrCat(prefix, task.text, " gives only the outputs that are listed"));
    const MachineParts& parts = role.machine->parts();
    sends |= parts.sends || parts.spawns;
    ticks |= parts.ticks || parts.systems != nullptr;
  }
  for (const auto& [command, role, during] : model.assumptions) {
    const std::string& whose = command.id.empty() && role != kNone && model.roles.size() > 1
                                   ? model.roles[role].name
                                   : command.id;
    lines.push_back(absl::StrCat(whose, whose.empty() ? "" : ": ", "it is assumed that no `",
                                 command.text, "` comes", during.empty() ? "" : " while ",
                                 TextOf(during)));
  }
  if (sends) {
    lines.emplace_back("there are no instances but those that are set up or spawned");
    if (model.latency != kNever)
      lines.push_back("a message arrives within " + FormatDuration(model.latency));
  }
  if (model.in_flight.has_value()) {
    lines.push_back(absl::StrCat("clients wait while the messages under way number ",
                                 *model.in_flight, " or more"));
  }
  if (ticks && model.tick_period != kNever)
    lines.push_back("a tick comes within " + FormatDuration(model.tick_period));
  lines.emplace_back("the server has no outage, and meets none of its limits on memory");
  return lines;
}

}  // namespace statehive::verify
