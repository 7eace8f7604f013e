#include "embed/names.h"

#include <utility>

#include "engine/lifecycle/tag_driver.h"

namespace statehive::embed {

statehive_name Names::Intern(absl::string_view text) {
  if (const auto found = numbers_.find(text); found != numbers_.end()) return found->second;
  entries_.push_back({std::string(text), Value::String(text)});
  return numbers_[entries_.back().text] = entries_.size() - 1;
}

void Names::Learn(const Definition& definition) {
  if (definition.id < vocabularies_.size()) return;
  const Layout& layout = definition.layout();
  Vocabulary& known = vocabularies_.emplace_back();
  known.definition = Intern(definition.name);
  for (const std::string& path : layout.paths.names()) known.states.push_back(Intern(path));
  for (const std::string& name : layout.actions.names()) known.actions.push_back(Intern(name));
  for (const Layout::Task& task : layout.tasks) known.tasks.push_back(Intern(task.public_name));
  for (const std::string& event : layout.events.names()) Intern(event);
  for (int status = 1; status < kRunStatusCount; ++status)
    Intern(RunStatusName(static_cast<RunStatus>(status)));

  const auto note = [&](std::vector<int>& by_name, absl::string_view text, int number) {
    const statehive_name name = Intern(text);
    if (name >= by_name.size()) by_name.resize(name + 1, kNone);
    by_name[name] = number;
  };
  for (int slot = 0; slot < layout.variables.size(); ++slot) {
    if (layout.IsPublicVariable(slot)) note(known.slots, layout.variables[slot], slot);
  }
  const Systems* systems = definition.machine->parts().systems.get();
  for (int tag = 0; tag < layout.tags.size(); ++tag) {
    note(known.tags, layout.tags[tag], tag);
    const int limit = systems != nullptr ? systems->rules[tag].max_stacks : TagRule().max_stacks;
    known.plain_stacks.push_back(IsPlainTag(*definition.machine, tag) ? limit : 0);
  }
}

}  // namespace statehive::embed
