#include "server/journal/journal.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "os/clocks.h"
#include "server/journal/store_header.h"

namespace statehive {
namespace {

constexpr uint64_t kMaxUnwrittenBytes = 32 << 20;
// Beside a slower or a larger write, waking a thread costs little.
constexpr Micros kQuickWrite = kMillisecond;
constexpr uint64_t kMaxBytesOfAQuickWrite = 128 << 10;
constexpr Micros kTidyPeriod = 20 * kMillisecond;

}  // namespace

Journal::Journal(Store& store, const Clock& clock, Retention retention,
                 std::function<void(const absl::Status&)> on_failure)
    : store_(store),
      on_failure_(std::move(on_failure)),
      retention_(store, clock, retention),
      reader_(store) {}

absl::Status Journal::Open(Position end, std::vector<CheckpointInfo> checkpoints) {
  durable_ = end;
  if (shared_ == nullptr) appended_ = written_ = answered_ = end;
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

void Journal::Enqueue(Done done, Wake wake, absl::FunctionRef<void(Group&)> add) {
  std::unique_lock lock(mutex_);
  while (appended_ - written_ >= kMaxUnwrittenBytes && status_.ok()) {
    has_work_.notify_one();
    has_progressed_.wait(lock);
  }
  Group lost;
  add(status_.ok() ? waiting_ : lost);
  if (!status_.ok()) {
    const absl::Status status = status_;
    lock.unlock();
    done(status);
    return;
  }
  waiting_.callbacks.push_back(std::move(done));
  const bool wakes = wake == Wake::kYes && !is_turn_taken_;
  lock.unlock();
  if (wakes) has_work_.notify_one();
}

Ticket Journal::Append(Micros time, absl::string_view records, Done done, Wake wake) {
  auto bytes = std::make_shared<const std::string>(absl::StrCat(
      absl::string_view(reinterpret_cast<const char*>(&time), kEntryHeaderBytes), records));
  Ticket end = 0;
  Enqueue(std::move(done), wake, [&](Group& group) {
    group.entries.push_back({appended_, std::move(bytes)});
    end = appended_ = group.entries.back().end();
  });
  return end;
}

void Journal::PutBlobs(std::vector<Blob> blobs, Done done) {
  Enqueue(std::move(done), Wake::kYes,
          [&](Group& group) { std::ranges::move(blobs, std::back_inserter(group.blobs)); });
}

absl::Status Journal::ChangeStore(absl::FunctionRef<absl::Status()> change) {
  if (shared_ != nullptr) return change();
  const std::lock_guard lock(changing_store_);
  if (store_failure_.ok()) store_failure_ = change();
  return store_failure_;
}

absl::Status Journal::WriteBeside(absl::Span<const Blob> blobs) {
  if (absl::Status ended = status(); !ended.ok()) return ended;
  return ChangeStore([&] { return store_.Write({}, blobs); });
}

absl::Status Journal::Swap(const Blob& expected, absl::Span<const Blob> blobs) {
  if (absl::Status ended = status(); !ended.ok()) return ended;
  absl::StatusOr<bool> swapped = false;
  if (shared_ != nullptr) {
    swapped = shared_->Swap(expected, blobs);
    if (swapped.value_or(false)) retention_.NoteReaders(blobs, /*only_lower=*/true);
  } else {
    const absl::Status written = ChangeStore([&] {
      const absl::StatusOr<std::optional<std::string>> found = ReadBlob(store_, expected.key);
      swapped = found.ok() && found->value_or("") == expected.bytes;
      absl::Status status = *swapped ? store_.Write({}, blobs) : found.status();
      if (*swapped && status.ok()) retention_.NoteReaders(blobs, /*only_lower=*/false);
      return status;
    });
    if (!written.ok()) {
      Fail(written);
      return absl::UnavailableError(written.message());
    }
  }
  if (!swapped.ok()) return swapped.status();
  return *swapped ? absl::OkStatus() : absl::AbortedError(expected.key + " has changed meanwhile");
}

void Journal::NoteCheckpoint(int shard, CheckpointInfo checkpoint) {
  retention_.NoteCheckpoint(shard, checkpoint);
  const std::lock_guard lock(mutex_);
  may_trim_more_ = true;
  has_work_.notify_one();
}

void Journal::WhenDurable(Ticket ticket, Done done, Wake wake) {
  std::unique_lock lock(mutex_);
  const bool is_durable = ticket <= answered_ && status_.ok();
  lock.unlock();
  if (is_durable) {
    done(CheckLease());
  } else {
    Enqueue(std::move(done), wake, [](Group&) {});
  }
}

absl::Status Journal::CheckLease() const {
  if (shared_ == nullptr || shared_->holds_lease()) return absl::OkStatus();
  return absl::UnavailableError("this node's lease has run out, so another may have its shards");
}

absl::StatusOr<Position> Journal::Locate(Moment moment) {
  WaitUntilWritten(moment.ticket);
  if (absl::Status ended = status(); !ended.ok()) return ended;
  if (shared_ == nullptr || moment.ticket == 0) return std::max(moment.ticket, moment.at_least);
  absl::StatusOr<Position> position = shared_->Locate(moment.ticket);
  if (!position.ok()) return position;
  return std::max(*position, moment.at_least);
}

void Journal::WaitUntilWritten(Ticket ticket) {
  std::unique_lock lock(mutex_);
  if (written_ < ticket) has_work_.notify_one();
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
  const absl::StatusOr<Position> end = shared_->Merge();
  if (end.ok() && *end > durable()) RaiseDurable(*end);
  return end.status();
}

// Learns of other nodes' entries and checkpoints, since trimming and checkpointing depend on them.
absl::Status Journal::LookAtOtherServers() {
  if (shared_ == nullptr || SteadyMicros() < next_look_) return absl::OkStatus();
  next_look_ = SteadyMicros() + kSecond / 2;
  absl::Status status = CatchUp();
  const Position end = durable();
  status.Update(retention_.NoteOtherNodes(*shared_, end, appended_));
  return status;
}

void Journal::Run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    has_work_.wait_for(lock, std::chrono::seconds(1),
                       [&] { return !is_turn_taken_ && has_work(); });
    if (is_turn_taken_) continue;
    if (stopping_ && waiting_.empty() && ordered_failure_.ok()) break;
    may_trim_more_ = false;
    absl::Status status = Flush(lock);
    if (status.ok()) status = Tidy();
    if (!status.ok()) {
      End(absl::UnavailableError(status.message()));
      return on_failure_(status);
    }
    lock.lock();
    answered_ = written_;
    is_turn_taken_ = false;
  }
  lock.unlock();
  End(absl::UnavailableError("the server is stopping"));
}

void Journal::WriteHere() {
  std::unique_lock lock(mutex_);
  if (is_turn_taken_ || waiting_.empty()) return;
  if (last_write_was_quick_ && !stopping_ && waiting_.blobs.empty() &&
      unwritten_bytes() <= kMaxBytesOfAQuickWrite) {
    const absl::Status status = Flush(lock);
    const bool is_tidy = SteadyMicros() < tidy_by_;
    lock.lock();
    ordered_failure_.Update(status);
    if (status.ok()) answered_ = written_;
    if (!is_tidy) may_trim_more_ = true;
    is_turn_taken_ = false;
  }
  const bool wakes = has_work();
  lock.unlock();
  if (wakes) has_work_.notify_one();
}

absl::Status Journal::Flush(std::unique_lock<std::mutex>& lock) {
  is_turn_taken_ = true;
  std::swap(writing_, waiting_);
  absl::Status status = ordered_failure_;
  lock.unlock();
  if (status.ok()) status = Write(writing_);
  // A successful append proves that this node still owns its shards. A read relies on the lease.
  absl::Status answer = writing_.entries.empty() ? CheckLease() : absl::OkStatus();
  if (!status.ok()) answer = absl::UnavailableError(status.message());
  for (Done& done : writing_.callbacks) done(answer);
  writing_.callbacks.clear();
  writing_.entries.clear();
  writing_.blobs.clear();
  return status;
}

absl::Status Journal::Tidy() {
  tidy_by_ = SteadyMicros() + kTidyPeriod;
  // An error is ignored: if it lasts, the next write or the lease will show it.
  LookAtOtherServers().IgnoreError();
  const std::optional<Position> until = retention_.Review(durable());
  return until.has_value() ? ChangeStore([&] { return store_.Trim(*until); }) : absl::OkStatus();
}

void Journal::End(const absl::Status& reason) {
  std::unique_lock lock(mutex_);
  status_ = reason;
  Group unwritten = std::exchange(waiting_, {});
  lock.unlock();
  has_progressed_.notify_all();
  for (Done& done : unwritten.callbacks) done(reason);
}

absl::Status Journal::Write(Group& group) {
  if (group.entries.empty() && group.blobs.empty()) return absl::OkStatus();
  const Micros started = SteadyMicros();
  const Ticket last = group.entries.empty() ? written_.load() : group.entries.back().end();
  Check(last >= written_, "entries are written in the order that they were appended");
  Check(shared_ == nullptr || group.blobs.empty(), "a cluster stores its blobs by other means");
  absl::Status written = ChangeStore([&] {
    return shared_ != nullptr ? shared_->Append(group.entries)
                              : store_.Write(group.entries, group.blobs);
  });
  if (!written.ok()) return written;
  if (shared_ == nullptr) {
    for (const JournalEntry& entry : group.entries)
      retention_.NoteEntry(entry.end(), TimeOfEntry(entry));
    reader_.Remember(group.entries);
  }
  {
    const std::lock_guard lock(mutex_);
    written_ = last;
    if (shared_ == nullptr) durable_ = last;
    const Micros duration = SteadyMicros() - started;
    commit_durations_.Add(duration);
    last_write_was_quick_ = duration < kQuickWrite;
  }
  has_progressed_.notify_all();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<JournalEntry>> Journal::Read(Position from, size_t max_bytes) {
  const Position end = durable();
  if (absl::Status ended = status(); !ended.ok()) return ended;
  return reader_.Read(from, end, max_bytes);
}

absl::StatusOr<std::vector<JournalEntry>> Journal::ReadLog(int64_t log, uint64_t offset) {
  return log == 0 ? Read(offset, 1) : store_.ReadLog(log, offset);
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
