#include "server/hive/supervisor.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

// False for a store that cannot be read; opening it will report the error.
bool IsOfFormat1(Store& store) {
  const std::optional<std::string> header =
      ReadBlob(store, StoreHeader::kKey).value_or(std::nullopt);
  return header.has_value() && ByteReader(*header).Varint() == 1;
}

void LogChangesOfMeaning(const Hive& hive) {
  for (const DefinitionPtr& definition : hive.catalog().List()) {
    const absl::StatusOr<LoadedDefinition> loaded =
        LoadStoredDefinition(definition->source, hive.options().nodes, &definition->layout());
    if (!loaded.ok()) continue;
    for (const Diagnostic& change : loaded->changes) {
      hive.options().log(
          LogLevel::kWarning,
          absl::StrCat("0.1.0 read version ", definition->version, " of ", Quote(definition->name),
                       " differently: ", change.ToString()));
    }
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Supervisor>> Supervisor::Open(std::shared_ptr<Store> store,
                                                             HiveOptions options) {
  auto supervisor = std::make_unique<Supervisor>(std::move(store), std::move(options));
  const bool is_upgrade = IsOfFormat1(*supervisor->store_);
  if (is_upgrade) {
    supervisor->options_.log(LogLevel::kInfo,
                             "upgrading the store from format 1; its history stays as it is, and "
                             "0.1.0 cannot open it afterwards");
  }
  absl::Status opened = supervisor->OpenHive();
  while (absl::IsAborted(opened)) {  // Another node changed the cluster at that moment.
    opened = supervisor->store_->Reopen();
    if (opened.ok()) opened = supervisor->OpenHive();
  }
  if (!opened.ok()) return opened;
  if (is_upgrade) LogChangesOfMeaning(*supervisor->hive());
  // A server on its own has written the new header already. If this fails, the next start tries.
  if (is_upgrade && supervisor->hive()->in_cluster())
    supervisor->store_->Write({}, {supervisor->hive()->header().ToBlob()}).IgnoreError();
  supervisor->supervisor_ = std::thread([self = supervisor.get()] { self->Supervise(); });
  return supervisor;
}

absl::Status Supervisor::OpenHive() {
  absl::StatusOr<std::shared_ptr<Hive>> opened =
      Hive::Open(*store_, options_, [this](const absl::Status& failure) {
        const std::lock_guard lock(mutex_);
        failure_ = failure;
        changed_.notify_one();
      });
  if (!opened.ok()) return opened.status();
  const std::lock_guard lock(mutex_);
  hive_.swap(*opened);
  return absl::OkStatus();
}

void Supervisor::Report(const absl::Status& health) const {
  if (options_.on_health_change) options_.on_health_change(health);
}

void Supervisor::Review(bool& is_stuck) {
  const std::shared_ptr<Hive> current = hive();
  const absl::Status workers = current->CheckWorkers();
  if (std::exchange(is_stuck, !workers.ok()) == workers.ok()) Report(workers);
  current->Review();
}

void Supervisor::Supervise() {
  constexpr std::chrono::milliseconds kReviewPeriod(250);
  constexpr std::chrono::milliseconds kLongestPause(1000);
  std::unique_lock lock(mutex_);
  for (bool is_stuck = false;;) {
    if (!changed_.wait_for(lock, kReviewPeriod, [&] { return stopping_ || !failure_.ok(); })) {
      lock.unlock();
      Review(is_stuck);
      lock.lock();
      continue;
    }
    if (stopping_) return;
    absl::Status status = std::exchange(failure_, {});
    lock.unlock();
    Report(status);
    hive()->Stop();
    hive()->Clear();
    is_stuck = false;
    for (std::chrono::milliseconds pause(0); !status.ok();
         pause = std::min(2 * pause + std::chrono::milliseconds(5), kLongestPause)) {
      lock.lock();
      if (changed_.wait_for(lock, pause, [&] { return stopping_; })) return;
      lock.unlock();
      absl::Status reloaded = store_->Reopen();
      if (reloaded.ok()) reloaded = OpenHive();
      if (reloaded.ok()) hive()->FollowFences();  // They may have changed while it loaded.
      if (reloaded.code() != status.code()) Report(reloaded);
      status = reloaded;
    }
    lock.lock();
  }
}

void Supervisor::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (supervisor_.joinable()) supervisor_.join();
  if (const std::shared_ptr<Hive> last = hive()) last->Stop();
}

}  // namespace statehive
