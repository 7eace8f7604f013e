#include "server/history/history_keeper.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/base/text.h"
#include "server/history/archivist.h"
#include "server/history/backlog.h"
#include "server/history/tidier.h"

namespace statehive {
namespace {

// Beyond this, callers of the definitions with a `retention` wait for the archive to catch up.
constexpr uint64_t kMaxBytesBehind = uint64_t{1} << 30;
constexpr Micros kTimeToCopy = 600 * kSecond;

class HistoryKeeper final : public Keeper {
 public:
  explicit HistoryKeeper(Hive& hive) : hive_(hive) {
    // While much is written, a single server must look before the newest entries leave its memory.
    Repeat(
        "archive history", [this] { return Archive(); },
        [this] { return is_busy_ && !hive_.in_cluster() ? 10 : 250; });
    Repeat("tidy the archive", [this] { return Tidy(); }, [] { return 1000; });
    Repeat(
        "keep a subscription's changes", [this] { return TendBacklogs(); },
        [this] { return hive_.in_cluster() || !is_busy_ ? 1000 : 100; });
  }
  ~HistoryKeeper() override { Stop(); }

  void Stop() override {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    stopped_.notify_all();
    for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  }

  bool NeedsDefinition(uint32_t id) override {
    const absl::StatusOr<Manifest> manifest = Manifest::Read(hive_);
    return !manifest.ok() || manifest->names.contains(id);
  }

  bool IsPurged(uint64_t id_hash, int64_t revision) override {
    if (!has_purges_) return false;
    const std::lock_guard lock(mutex_);
    return latest_.IsPurged(id_hash, revision);
  }

  absl::Status Copy(absl::FunctionRef<absl::Status(const Blob&)> add) override {
    absl::Status status = CopyArchive(add);
    const absl::StatusOr<std::vector<Subscription>> all =
        status.ok() ? Subscription::ReadAll(hive_) : status;
    if (!all.ok()) return all.status();
    for (const Subscription& one : *all) {
      if (status.ok())
        status = add({absl::StrCat(Subscription::kPrefix, one.settings.name()), one.stored});
      if (!status.ok()) break;
      status = hive_.journal().store().ReadBlobs(one.BacklogPrefix(), [&](absl::string_view key,
                                                                          absl::string_view bytes) {
        return key > one.BacklogKey(one.spilled_to) ? absl::OkStatus()
                                                    : add({std::string(key), std::string(bytes)});
      });
    }
    return status;
  }

 private:
  using Refusals = absl::btree_map<std::string, std::string>;  // By definition: why.

  void Repeat(const char* job, std::function<absl::StatusOr<bool>()> step,
              std::function<int()> pause_milliseconds) {
    threads_.emplace_back(
        [this, job, step = std::move(step), pause = std::move(pause_milliseconds)] {
          for (absl::Status last; !stopping_;) {
            const absl::StatusOr<bool> has_more = step();
            // A store that fails is reported by the journal.
            if (!has_more.ok() && has_more.status() != last &&
                !absl::IsUnavailable(has_more.status())) {
              hive_.options().log(LogLevel::kError,
                                  absl::StrCat("cannot ", job, ": ", has_more.status().message()));
            }
            last = has_more.status();
            if (has_more.value_or(false)) continue;
            std::unique_lock lock(mutex_);
            stopped_.wait_for(lock, std::chrono::milliseconds(has_more.ok() ? pause() : 1000),
                              [&] { return stopping_.load(); });
          }
        });
  }

  absl::StatusOr<bool> Archive() {
    const Position end = hive_.journal().durable();
    if (end - std::exchange(end_seen_, end) > (64 << 10)) busy_looks_left_ = 20;
    is_busy_ = (busy_looks_left_ = std::max(busy_looks_left_ - 1, 0)) > 0;
    Refusals refusals;
    for (const DefinitionPtr& definition : archivist_.bytes_behind() > kMaxBytesBehind
                                               ? hive_.catalog().List()
                                               : std::vector<DefinitionPtr>()) {
      if (definition->machine->parts().retention.transitions > 0)
        refusals[definition->name] = "it writes faster than its history can be archived";
    }
    Refuse(0, std::move(refusals));
    return archivist_.Step();
  }

  absl::StatusOr<bool> Tidy() {
    absl::StatusOr<Manifest> manifest = Manifest::Read(hive_);
    if (!manifest.ok()) return manifest.status();
    for (const auto& [hash, purge] : manifest->purges) {
      if (hive_.clock().Now() - purge.time >= PurgeDelay(hive_.options().retention))
        hive_.journal().retention().Expire(purge.position);
    }
    {
      const std::lock_guard lock(mutex_);
      latest_.purges = manifest->purges;
      has_purges_ = !latest_.purges.empty();
    }
    const std::vector<int> own = OwnShards(hive_);
    if (own.empty() || own.front() != 0 || manifest->stored.empty()) return false;
    return tidier_.Step(*std::move(manifest));
  }

  absl::StatusOr<bool> TendBacklogs() {
    absl::StatusOr<std::vector<Subscription>> all = Subscription::ReadAll(hive_);
    if (!all.ok()) return all.status();
    const std::vector<int> own = all->empty() ? std::vector<int>() : OwnShards(hive_);
    Refusals refusals;
    absl::Status status;
    bool has_more = false;
    for (Subscription& one : *all) {
      if (one.settings.refuse_callers() && one.health == Subscription::Health::kSound &&
          one.backlog_bytes >= one.max_backlog_bytes()) {
        refusals[one.settings.filter().definition()] = absl::StrCat(
            "the backlog of the subscription ", Quote(one.settings.name()), " is at its cap");
      }
      if (stopping_ ||
          !std::ranges::binary_search(own, ShardOfHash(one.id, hive_.header().shard_count)))
        continue;
      const absl::StatusOr<bool> tended = TendBacklog(hive_, std::move(one));
      status.Update(tended.status());
      has_more = has_more || tended.value_or(false);
    }
    Refuse(1, std::move(refusals));
    return has_more || status.ok() ? absl::StatusOr<bool>(has_more) : status;
  }

  // Replaces the refusals of one source, and tells the worker threads what has changed.
  void Refuse(int source, Refusals refusals) {
    const std::lock_guard lock(refusing_);
    if (refusals == refusals_[source]) return;
    Refusals changed = std::exchange(refusals_[source], std::move(refusals));
    for (auto& [name, why] : changed) why.clear();
    for (const Refusals& of_source : refusals_) {
      for (const auto& [name, why] : of_source) changed[name] = why;
    }
    hive_.workers()
        .OnEveryWorker([&](WorkerThread& worker, int) {
          for (const auto& [name, why] : changed)
            worker.partition().accounts().Of(name).refusal = why;
        })
        .IgnoreError();
  }

  // Keeps merged segments from being deleted, while `add` may be waiting for a slow client.
  absl::StatusOr<Manifest> HoldSegments(Micros duration) {
    for (;;) {
      absl::StatusOr<Manifest> manifest = Manifest::Read(hive_);
      if (!manifest.ok() || manifest->segments.empty()) return manifest;
      manifest->copied_until = hive_.clock().Now() + duration;
      const absl::Status written = manifest->Write(hive_);
      if (!absl::IsAborted(written)) return written.ok() ? manifest : written;
    }
  }

  absl::Status CopyArchive(absl::FunctionRef<absl::Status(const Blob&)> add) {
    const absl::StatusOr<Manifest> manifest = HoldSegments(kTimeToCopy);
    if (!manifest.ok() || manifest->stored.empty()) return manifest.status();
    absl::Status status = add({std::string(Manifest::kKey), manifest->stored});
    for (const Segment& segment : manifest->segments) {
      uint64_t chunks = 0;
      if (status.ok()) status = HoldSegments(kTimeToCopy).status();
      if (!status.ok()) break;
      status = hive_.journal().store().ReadBlobs(
          Segment::Prefix(segment.id), [&](absl::string_view key, absl::string_view bytes) {
            ++chunks;
            return add({std::string(key), std::string(bytes)});
          });
      if (chunks != segment.chunks)
        status.Update(
            absl::AbortedError("the archived history changed under the backup; try again"));
    }
    status.Update(HoldSegments(0).status());
    return status;
  }

  Hive& hive_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> has_purges_ = false;
  Archivist archivist_{hive_};
  Position end_seen_ = 0;
  int busy_looks_left_ = 0;
  Tidier tidier_{hive_, stopping_};
  std::mutex refusing_;  // Guards `refusals_`.
  std::array<Refusals, 2> refusals_;
  std::mutex mutex_;  // Guards `latest_`, and changes to `stopping_`.
  std::condition_variable stopped_;
  Manifest latest_;  // It has only the purges.
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<Keeper> MakeHistoryKeeper(Hive& hive) {
  return std::make_unique<HistoryKeeper>(hive);
}

absl::StatusOr<HistoryFigures> MeasureHistory(Hive& hive) {
  const absl::StatusOr<Manifest> manifest = Manifest::Read(hive);
  if (!manifest.ok()) return manifest.status();
  const Micros now = hive.clock().Now();
  HistoryFigures figures;
  const absl::StatusOr<std::vector<JournalEntry>> oldest =
      hive.journal().Read(hive.journal().trimmed(), 1);
  if (oldest.ok() && !oldest->empty()) figures.journal_age = now - TimeOfEntry(oldest->front());
  for (const DefinitionPtr& definition : hive.catalog().List())
    figures.definitions[definition->name].age = figures.journal_age;
  for (const Segment& segment : manifest->segments) {
    for (const auto& [kind, share] : segment.shares) {
      const auto name = manifest->names.find(kind.first);
      const auto of_name = name == manifest->names.end() ? figures.definitions.end()
                                                         : figures.definitions.find(name->second);
      if (of_name == figures.definitions.end()) continue;
      of_name->second.archived_bytes += static_cast<double>(share.bytes);
      const Micros cutoff = manifest->Cutoff(kind, hive);
      // Where a flood has left a gap, only the journal's history is whole.
      if (share.newest <= cutoff ||
          manifest->PolicyOf(kind.first).lacks_until > hive.journal().trimmed())
        continue;
      of_name->second.age = std::max(of_name->second.age, now - std::max(share.oldest, cutoff));
    }
  }
  return figures;
}

}  // namespace statehive
