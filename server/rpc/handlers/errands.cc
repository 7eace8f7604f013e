#include "server/rpc/handlers/errands.h"

#include <utility>

namespace statehive {
namespace {

// More than this is worth the worker threads' while, since they step side by side.
constexpr size_t kMaxCommandsOfErrands = 900;

thread_local Errands* errands_of_thread = nullptr;

}  // namespace

Errands::Errands() { errands_of_thread = this; }
Errands::~Errands() { errands_of_thread = nullptr; }

void Errands::Submit(const std::shared_ptr<Hive>& hive, Submission& batch) {
  Errands* const self = errands_of_thread;
  if (self == nullptr || self->commands_ + batch.commands.size() > kMaxCommandsOfErrands ||
      (self->hive_ != nullptr && self->hive_ != hive)) {
    return std::shared_ptr<Hive>(hive)->Submit(batch);
  }
  if (self->hive_ == nullptr) self->hive_ = hive;
  self->commands_ += batch.commands.size();
  self->hive_->Submit(batch, Wake::kNo);
}

void Errands::Post(TaskPool::Task task, TaskPool& pool) {
  if (errands_of_thread == nullptr) return pool.Post(std::move(task));
  errands_of_thread->tasks_.push_back(std::move(task));
}

void Errands::Run() {
  commands_ = 0;
  if (hive_ != nullptr) std::exchange(hive_, nullptr)->RunHere();
  for (TaskPool::Task& task : std::exchange(tasks_, {})) task();
}

}  // namespace statehive
