#include "server/journal/journal.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "os/clocks.h"

namespace statehive {
namespace {

constexpr uint64_t kMaxUnwrittenBytes = 32 << 20;

}  // namespace

Journal::Journal(Store& store, const Clock& clock, Retention retention,
                 std::function<void(const absl::Status&)> on_failure)
    : store_(store),
      on_failure_(std::move(on_failure)),
      retention_(store, clock, retention),
      reader_(store) {}

absl::Status Journal::Open(Position end, std::vector<CheckpointInfo> checkpoints) {
  durable_ = appended_ = written_ = answered_ = end;
  return retention_.Open(end, std::move(checkpoints));
}

void Journal::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Journal::Fail(const absl::Status& failure) {
  const std::lock_guard lock(mutex_);
  ordered_failure_.Update(failure);
  has_work_.notify_one();
}

void Journal::Enqueue(Done done, absl::FunctionRef<void(Group&)> add) {
  std::unique_lock lock(mutex_);
  has_progressed_.wait(lock,
                       [&] { return appended_ - written_ < kMaxUnwrittenBytes || !status_.ok(); });
  const bool was_idle = waiting_.empty();
  Group lost;
  add(status_.ok() ? waiting_ : lost);
  if (!status_.ok()) {
    const absl::Status status = status_;
    lock.unlock();
    done(status);
    return;
  }
  waiting_.callbacks.push_back(std::move(done));
  lock.unlock();
  if (was_idle) has_work_.notify_one();
}

Ticket Journal::Append(Micros time, absl::string_view records, Done done) {
  auto bytes = std::make_shared<const std::string>(absl::StrCat(
      absl::string_view(reinterpret_cast<const char*>(&time), kEntryHeaderBytes), records));
  Ticket end = 0;
  Enqueue(std::move(done), [&](Group& group) {
    group.entries.push_back({appended_, std::move(bytes)});
    end = appended_ = group.entries.back().end();
  });
  return end;
}

void Journal::PutBlobs(std::vector<Blob> blobs, Done done) {
  Enqueue(std::move(done),
          [&](Group& group) { std::ranges::move(blobs, std::back_inserter(group.blobs)); });
}

void Journal::PutCheckpoint(int shard, Position position, Blob blob, Done done) {
  Enqueue(std::move(done), [&](Group& group) {
    group.checkpoints.emplace_back(shard, CheckpointInfo{position, blob.bytes.size()});
    group.blobs.push_back(std::move(blob));
  });
}

void Journal::WhenDurable(Ticket ticket, Done done) {
  std::unique_lock lock(mutex_);
  const bool is_durable = ticket <= answered_ && status_.ok();
  lock.unlock();
  if (is_durable) {
    done(CheckLease());
  } else {
    Enqueue(std::move(done), [](Group&) {});
  }
}

absl::Status Journal::CheckLease() const {
  if (shared_ == nullptr || shared_->holds_lease()) return absl::OkStatus();
  return absl::UnavailableError("this node's lease has run out, so another may have its shards");
}

Position Journal::PositionAfter(Ticket ticket) {
  if (shared_ == nullptr) return std::max(ticket, durable());
  WaitUntilWritten(ticket);
  return durable();
}

void Journal::WaitUntilWritten(Ticket ticket) {
  std::unique_lock lock(mutex_);
  has_progressed_.wait(lock, [&] { return written_ >= ticket || !status_.ok(); });
}

void Journal::RaiseDurable(Position end) {
  {
    const std::lock_guard lock(mutex_);
    durable_ = std::max(durable(), end);
  }
  has_progressed_.notify_all();
}

absl::Status Journal::CatchUp() {
  if (absl::Status ended = status(); !ended.ok() || shared_ == nullptr) return ended;
  const absl::StatusOr<Position> end = shared_->ReadEnd();
  if (end.ok() && *end > durable()) RaiseDurable(*end);
  return end.status();
}

// Learns of other nodes' entries and checkpoints, since trimming and checkpointing depend on them.
absl::Status Journal::LookAtOtherServers(bool knows_end) {
  if (shared_ == nullptr || SteadyMicros() < next_look_) return absl::OkStatus();
  next_look_ = SteadyMicros() + kSecond / 2;
  absl::Status status = knows_end ? absl::OkStatus() : CatchUp();
  status.Update(retention_.NoteOtherNodes(*shared_, durable()));
  return status;
}

void Journal::Run() {
  Group group;
  for (;;) {
    absl::Status status;
    {
      std::unique_lock lock(mutex_);
      answered_ = written_;
      has_work_.wait_for(lock, std::chrono::seconds(1),
                         [&] { return stopping_ || !waiting_.empty() || !ordered_failure_.ok(); });
      if (stopping_ && waiting_.empty()) break;
      std::swap(group, waiting_);
      status = ordered_failure_;
    }
    if (status.ok()) status = Write(group);
    if (status.ok()) {
      // A successful append proves that this node still owns its shards. A read relies on the
      // lease.
      const absl::Status answer = group.entries.empty() ? CheckLease() : absl::OkStatus();
      for (Done& done : group.callbacks) done(answer);
      group.callbacks.clear();
      // An error is ignored: if it lasts, the next write or the lease will show it.
      LookAtOtherServers(/*knows_end=*/!group.entries.empty()).IgnoreError();
      status = retention_.Trim(durable());
    }
    if (!status.ok()) {
      const absl::Status failure = absl::UnavailableError(status.message());
      for (Done& done : group.callbacks) done(failure);
      End(failure);
      on_failure_(status);
      return;
    }
    group.entries.clear();
    group.blobs.clear();
    group.checkpoints.clear();
  }
  End(absl::UnavailableError("the server is stopping"));
}

void Journal::End(const absl::Status& reason) {
  std::unique_lock lock(mutex_);
  status_ = reason;
  Group unwritten = std::exchange(waiting_, {});
  lock.unlock();
  has_progressed_.notify_all();
  for (Done& done : unwritten.callbacks) done(reason);
}

// The blobs are checkpoints, which need not be written with the entries or with each other.
absl::StatusOr<Position> Journal::WriteShared(Group& group) {
  absl::StatusOr<Position> end = group.entries.empty() ? 0 : shared_->Append(group.entries, {});
  for (const Blob& blob : group.blobs) {
    // Without its checkpoint a shard loads from an older one, and the journal is kept for that.
    if (!end.ok() || blob.bytes.size() > SharedStore::kMaxBlobBytes) continue;
    if (absl::Status written = shared_->Write({}, {&blob, 1}); !written.ok()) return written;
  }
  group.checkpoints.clear();  // LookAtOtherServers learns of them from the store.
  return end;
}

absl::Status Journal::Write(Group& group) {
  if (group.entries.empty() && group.blobs.empty()) return absl::OkStatus();
  const Micros started = SteadyMicros();
  const Ticket last = group.entries.empty() ? written_.load() : group.entries.back().end();
  absl::StatusOr<Position> end = last;
  if (shared_ != nullptr) {
    end = WriteShared(group);
  } else if (absl::Status written = store_.Write(group.entries, group.blobs); !written.ok()) {
    end = written;
  }
  if (!end.ok()) return end.status();
  for (const auto& [shard, checkpoint] : group.checkpoints)
    retention_.NoteCheckpoint(shard, checkpoint);
  for (JournalEntry& entry : group.entries) {
    entry.start += *end - last;
    retention_.NoteEntry(entry.end(), TimeOfEntry(entry));
  }
  Check(last >= written_, "entries are written in the order that they were appended");
  reader_.Remember(group.entries);
  {
    const std::lock_guard lock(mutex_);
    written_ = last;
    if (!group.entries.empty()) durable_ = std::max(durable(), *end);
    commit_durations_.Add(SteadyMicros() - started);
  }
  has_progressed_.notify_all();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<JournalEntry>> Journal::Read(Position from, size_t max_bytes) {
  const Position end = durable();
  if (absl::Status ended = status(); !ended.ok()) return ended;
  return reader_.Read(from, end, max_bytes);
}

void Journal::WaitPast(Position position, Micros timeout) {
  std::unique_lock lock(mutex_);
  has_progressed_.wait_for(lock, std::chrono::microseconds(timeout),
                           [&] { return durable_ > position || !status_.ok(); });
}

absl::Status Journal::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

LatencyHistogram Journal::commit_durations() const {
  const std::lock_guard lock(mutex_);
  return commit_durations_;
}

}  // namespace statehive
