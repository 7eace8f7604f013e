#include "engine/build/embed_child.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

constexpr size_t kMaxTasksWithChildren = 10'000;

// Clients see the child's actions and remote tasks as the parent's.
void AdoptClientNames(const MachineParts& child, MachineBuilder& builder) {
  for (const std::string& action : child.layout.actions.names()) {
    builder.parts().layout.actions.Add(action);
  }
  for (const Mention& mention : child.mentions) {
    // Clients cannot set a child's variables.
    if (mention.kind == Mention::Kind::kInput || mention.kind == Mention::Kind::kVariable) continue;
    builder.Note(mention.kind, mention.name, mention.location);
  }
}

std::vector<const Task*> AddProxyTasks(const MachineParts& child, MachineBuilder& builder,
                                       int state, const std::string& key) {
  std::vector<const Task*> proxies;
  proxies.reserve(child.tasks.size());
  for (const auto& task : child.tasks) {
    const NodeUse use{.name = child.layout.tasks[task->index].public_name,
                      .state = state,
                      .key = absl::StrCat(key, "/task/", task->index)};
    Task* proxy = task->remote ? builder.AddTask(MakeRemoteTask({}), use, std::nullopt) : nullptr;
    // Workers claim the proxy, so that is where an attempt is timed.
    if (task->attempt_timer != kNone)
      builder.AddAttemptTimeout(*proxy, {task->attempt_timeout.fixed});
    proxies.push_back(proxy);
  }
  return proxies;
}

}  // namespace

Child EmbedChild(std::shared_ptr<const Machine> machine, MachineBuilder& builder, int state,
                 const std::string& key, const Location& location) {
  const MachineParts& child = machine->parts();
  const auto computes_attempt_timeout = [](const auto& task) {
    return task->attempt_timeout.program != nullptr;
  };
  if (child.spawns || !child.calendars.empty() ||
      std::ranges::any_of(child.tasks, computes_attempt_timeout)) {
    builder.diagnostics().Error(location,
                                "a file that runs as a task cannot use spawn(), `at` or a computed "
                                "attemptTimeout; move that to the main file");
  }
  Child::ParentParts room;
  room.packed_row =
      builder.names().DeclareHidden(absl::StrCat(builder.layout().paths[state], "/", key), "");
  builder.parts().packed_children.emplace_back(room.packed_row, machine.get());
  if (!child.layout.timers.empty()) room.timer = builder.AddTimer({state, key + "/timer"});
  if (child.random_slot != kNone) builder.UseRandom();
  builder.parts().ticks |= child.ticks;
  builder.parts().sends |= child.sends;
  AdoptClientNames(child, builder);
  if (builder.parts().tasks.size() + child.tasks.size() > kMaxTasksWithChildren) {
    builder.diagnostics().Error(
        location, absl::StrCat("with those of its children, this has more tasks than the limit of ",
                               kMaxTasksWithChildren));
  } else {
    room.proxy_tasks = AddProxyTasks(child, builder, state, key);
  }
  return {std::move(machine), std::move(room)};
}

}  // namespace statehive
