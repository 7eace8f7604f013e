#include "server/rpc/handlers/task_board.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace statehive {

bool TaskBoard::OnCurrent(const InstanceView& instance) {
  Update(instance, nullptr);
  return true;
}

bool TaskBoard::OnChange(const StoredChange& change, bool) {
  Update(change.after(), &change);
  return true;
}

void TaskBoard::Update(const InstanceView& instance, const StoredChange* change) {
  const Layout& layout = instance.row.layout();
  const bool frozen = IsFrozen(instance.row.status());
  std::vector<PendingTask> tasks = PendingTasks(instance.row);
  // Nobody can claim a task of a frozen instance. Its resume is a change, which brings the task
  // back.
  std::erase_if(tasks, [&](const PendingTask& task) {
    return layout.tasks[task.task].public_name != task_name_ ||
           (frozen && task.claimed_by.is_undefined());
  });
  const auto found = by_instance_.try_emplace(instance.id).first;
  Entries& entries = found->second;
  for (size_t at = entries.size(); at-- > 0;) {
    Entry& entry = entries[at];
    if (std::ranges::binary_search(tasks, entry.task.id, {}, &PendingTask::id)) continue;
    if (change != nullptr && entry.task.claimed_by.is_string() &&
        entry.worker->listener != nullptr && change->cause.completed_task_id != entry.task.id) {
      const Cause& cause = change->cause;
      entry.worker->listener->OnCancelled(
          instance.id, entry.task.id,
          cause.kind == Cause::Kind::kTimer &&
              layout.timers[cause.symbol].kind == Layout::Timer::Kind::kLease);
    }
    Assign(entry, nullptr, /*frozen=*/false);
    entries.erase(entries.begin() + at);
    --entry_count_;
  }
  for (PendingTask& task : tasks) Note(instance.id, std::move(task), frozen, entries);
  if (entries.empty()) by_instance_.erase(found);

  constexpr size_t kSlack = 1000;
  if (queue_.size() <= 2 * entry_count_ + kSlack) return;
  std::erase_if(queue_, [&](const Key& key) { return Find(key) == nullptr; });
}

void TaskBoard::Note(absl::string_view id, PendingTask task, bool frozen, Entries& entries) {
  auto* entry =
      std::ranges::lower_bound(entries, task.id, {}, [](const Entry& one) { return one.task.id; });
  if (entry == entries.end() || entry->task.id != task.id) {
    entry = entries.insert(entry, {{task.id}});
    ++entry_count_;
    if (task.claimed_by.is_undefined()) queue_.push_back({std::string(id), task.id});
  }
  if (!task.claimed_by.is_string()) return;
  const bool is_news = entry->task.claimed_by.is_undefined();
  Assign(*entry, &WorkerNamed(task.claimed_by.string()), frozen);
  entry->task = std::move(task);
  if (is_news && entry->worker->listener != nullptr)
    entry->worker->listener->OnClaimed(id, entry->task);
}

TaskBoard::Entry* TaskBoard::Find(const Key& key) {
  const auto found = by_instance_.find(key.instance_id);
  if (found == by_instance_.end()) return nullptr;
  auto* entry = std::ranges::lower_bound(found->second, key.task_id, {},
                                         [](const Entry& one) { return one.task.id; });
  return entry != found->second.end() && entry->task.id == key.task_id ? entry : nullptr;
}

TaskBoard::Worker& TaskBoard::WorkerNamed(absl::string_view name) {
  const auto [found, is_new] = workers_.try_emplace(name);
  if (is_new) found->second.name = found->first;
  return found->second;
}

void TaskBoard::Assign(Entry& entry, Worker* worker, bool frozen) {
  if (worker != nullptr) {
    ++worker->tasks;
    worker->frozen += frozen ? 1 : 0;
  }
  if (Worker* last = std::exchange(entry.worker, worker)) {
    --last->tasks;
    last->frozen -= entry.frozen ? 1 : 0;
    DropIfIdle(*last);
  }
  entry.frozen = frozen;
}

void TaskBoard::DropIfIdle(const Worker& worker) {
  if (worker.tasks == 0 && worker.listener == nullptr) workers_.erase(workers_.find(worker.name));
}

TaskBoard::Worker& TaskBoard::Join(const std::string& name, Listener& listener) {
  Worker& worker = WorkerNamed(name);
  worker.listener = &listener;
  if (worker.tasks == 0) return worker;
  for (const auto& [id, entries] : by_instance_) {
    for (const Entry& entry : entries) {
      if (entry.worker == &worker && entry.task.claimed_by.is_string())
        listener.OnClaimed(id, entry.task);
    }
  }
  return worker;
}

void TaskBoard::Leave(Worker& worker) {
  worker.listener = nullptr;
  DropIfIdle(worker);
}

std::optional<TaskBoard::Key> TaskBoard::Reserve(Worker& worker) {
  while (!queue_.empty()) {
    Key key = std::move(queue_.front());
    queue_.pop_front();
    Entry* entry = Find(key);
    if (entry == nullptr || entry->worker != nullptr) continue;
    Assign(*entry, &worker, /*frozen=*/false);
    return key;
  }
  return std::nullopt;
}

void TaskBoard::Unreserve(const Key& key, bool try_again) {
  Assign(*Find(key), nullptr, /*frozen=*/false);
  if (try_again) queue_.push_back(key);
}

void TaskBoard::Skip(size_t count) {
  for (count = std::min(count, queue_.size() / 2); count > 0; --count) {
    queue_.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
}

}  // namespace statehive
