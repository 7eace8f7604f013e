#include "client/cli/demo/crowd.h"

#include "absl/strings/numbers.h"
#include "client/cli/commands/bulk.h"

namespace statehive::cli {

Crowd::Crowd(std::string prefix, int count, Move (*plan)(Actor&), int64_t seed)
    : prefix_(std::move(prefix)), plan_(plan), members_(count) {
  std::seed_seq mixed = {seed, seed >> 32, int64_t{prefix_.front()}};
  std::mt19937 seeds(mixed);
  for (int index = 0; index < count; ++index) {
    members_[index].actor.number = index + 1;
    members_[index].actor.random.seed(seeds());
  }
}

void Crowd::Observe(const v1::WatchInstancesResponse& response, absl::Time now) {
  const absl::MutexLock lock(&mutex_);
  const auto note = [&](Member& member, const auto& seen, const auto& tasks, bool exists) {
    member.actor.state = seen.states().empty() ? "" : seen.states(0);
    member.actor.task_id = tasks.empty() ? std::nullopt : std::optional(tasks[0].id());
    Plan(member, now, exists && seen.status() == v1::RUN_STATUS_RUNNING);
  };
  for (const v1::Instance& instance : response.current()) {
    if (Member* member = Find(instance.id())) note(*member, instance, instance.tasks(), true);
  }
  for (const v1::Change& change : response.changes()) {
    Member* member = Find(change.instance_id());
    const bool moved = !change.entered().empty() || !change.started_tasks().empty() ||
                       change.cause().kind() == v1::Cause::KIND_CONTROL;
    if (member && moved) note(*member, change, change.started_tasks(), !change.deleted());
  }
}

void Crowd::TakeDueMoves(absl::Time now, int limit, v1::ApplyCommandsRequest& batch) {
  const absl::MutexLock lock(&mutex_);
  while (!agenda_.empty() && agenda_.begin()->first <= now && batch.commands_size() < limit) {
    Member& member = *agenda_.begin()->second;
    for (v1::Command& command : member.commands) {
      command.set_instance_id(NumberedId(prefix_, member.actor.number));
      *batch.add_commands() = std::move(command);
    }
    member.actor.task_id.reset();
    // Plan again, in case the move leaves the instance in the same state. If the state does change,
    // Observe() replaces this plan before it is due.
    Plan(member, now + absl::Seconds(1), /*running=*/true);
  }
}

Crowd::Member* Crowd::Find(absl::string_view id) {
  int number = 0;
  const bool ours = absl::SimpleAtoi(id.substr(id.rfind('-') + 1), &number) && number >= 1 &&
                    number <= std::ssize(members_) && id == NumberedId(prefix_, number);
  return ours ? &members_[number - 1] : nullptr;
}

void Crowd::Plan(Member& member, absl::Time now, bool running) {
  agenda_.erase({member.due, &member});
  if (!running) return;
  Move move = plan_(member.actor);
  member.actor.just_met = false;
  member.due = now + move.delay;
  member.commands = std::move(move.commands);
  if (!member.commands.empty()) agenda_.emplace(member.due, &member);
}

}  // namespace statehive::cli
