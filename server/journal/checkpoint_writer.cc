#include "server/journal/checkpoint_writer.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

namespace statehive {

void CheckpointWriter::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void CheckpointWriter::Post(Job job) {
  std::unique_lock lock(mutex_);
  if (stopping_) {
    lock.unlock();
    return job.done(absl::UnavailableError("the server is stopping"));
  }
  jobs_.push_back(std::move(job));
  has_work_.notify_one();
}

void CheckpointWriter::Run() {
  // After a failure nothing more is written, since a head must not vouch for a missing piece.
  for (absl::Status status;;) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    const auto began = std::chrono::steady_clock::now();

    if (status.ok()) status = Write(job);
    if (!status.ok()) journal_.Fail(status);
    job.done(status);
    if (job.is_urgent || SpendCredit(job)) continue;
    // Writing flat out would make each commit wait for the disk.
    constexpr int kPauseForEachWrite = 4;
    lock.lock();
    has_work_.wait_for(lock, kPauseForEachWrite * (std::chrono::steady_clock::now() - began),
                       [&] { return stopping_ || std::ranges::any_of(jobs_, &Job::is_urgent); });
  }
}

// Checkpoints must keep up with a busy journal, so each of its bytes pays for two of theirs.
bool CheckpointWriter::SpendCredit(const Job& job) {
  constexpr uint64_t kMaxCredit = 2 << 20;
  const Ticket end = journal_.appended();
  credit_ = std::min(credit_ + 2 * (end - std::exchange(credited_until_, end)), kMaxCredit);
  for (const Blob& blob : job.blobs) credit_ -= std::min<uint64_t>(credit_, blob.bytes.size());
  return credit_ > 0;
}

absl::Status CheckpointWriter::Write(Job& job) {
  if (job.blobs.empty()) return journal_.status();
  if (job.kind == Job::Kind::kPart) return journal_.WriteBeside(job.blobs);
  const absl::StatusOr<Position> position = journal_.Locate(job.moment);
  if (!position.ok()) return position.status();
  std::string& bytes = job.blobs.back().bytes;
  if (job.kind == Job::Kind::kPiece) {
    std::memcpy(bytes.data(), &*position, sizeof(Position));
    return journal_.WriteBeside(job.blobs);
  }
  const absl::StatusOr<Position> began = journal_.Locate(job.began);
  if (!began.ok()) return began.status();
  Head::SetPositions(bytes, *began, std::max(*began, *position));
  absl::Status written = journal_.WriteBeside(job.blobs);
  if (written.ok())
    journal_.NoteCheckpoint(job.shard, Head::Decode(bytes, bytes.size()).value_or(Head()).info);
  return written;
}

}  // namespace statehive
