#include "server/dispatch/checkpointer.h"

#include <algorithm>
#include <utility>

#include "os/clocks.h"

namespace statehive {
namespace {

// Limits the memory of the pieces that wait for the store.
constexpr int kMaxUnwritten = 16;

using JobKind = CheckpointWriter::Job::Kind;

}  // namespace

uint64_t Checkpointer::ReplayLimit() const {
  uint64_t bytes = 0;
  for (const Shard& shard : world_.partition().shards())
    bytes += shard.served ? saved_[shard.number()].info.bytes : 0;
  return journal_.retention().ReplayLimit(bytes * world_.partition().options().threads);
}

Shard* Checkpointer::FindDueShard() const {
  const uint64_t limit = ReplayLimit();
  const Ticket end = journal_.appended();
  const Position target = journal_.retention().checkpoint_target();
  for (Shard& shard : world_.partition().shards()) {
    const SavedShard& saved = saved_[shard.number()];
    if (shard.served &&
        (saved.is_due || saved.info.position < target || end - saved.ticket > limit))
      return &shard;
  }
  return nullptr;
}

bool Checkpointer::Continue(Micros time) {
  for (std::optional<Micros> end; unwritten_ < kMaxUnwritten;) {
    if (!progress_.has_value()) {
      Shard* due = FindDueShard();
      if (due == nullptr) return false;
      progress_ = {due, host_.commit()};
    }
    if (!end.has_value()) end = SteadyMicros() + time;
    if (Step(*progress_)) progress_.reset();
    if (SteadyMicros() >= *end) return true;
  }
  return false;
}

void Checkpointer::Complete(Shard& shard) {
  if (progress_.has_value() && progress_->shard == &shard) progress_.reset();
  is_urgent_ = true;
  for (Progress progress{&shard, host_.commit()}; !Step(progress);) {
  }
  is_urgent_ = false;
}

bool Checkpointer::Step(Progress& progress) {
  if (progress.next_bucket < kBuckets) {
    SaveNextPiece(progress);
    return false;
  }
  // Requests never change, so each is stored once: in a part, as soon as there are enough of them.
  const int shard = progress.shard->number();
  SavedShard& saved = saved_[shard];
  RequestMemory& requests = world_.runner().requests();
  for (; !saved.requests.empty() && saved.requests.front().end_request <= requests.first(shard);
       saved.requests.pop_front()) {
    saved.spent_parts.push_back(saved.requests.front().number);
  }
  ByteWriter records;
  const size_t part_bytes = world_.partition().options().piece_bytes;
  const uint64_t end = requests.Write(
      shard, saved.requests.empty() ? 0 : saved.requests.back().end_request, part_bytes, records);
  if (records.size() < part_bytes) {
    SaveHead(progress, records);
    return true;
  }
  saved.requests.push_back({saved.next_part++, end, records.size()});
  Post({JobKind::kPart,
        shard,
        {{PartKey(shard, saved.requests.back().number), std::move(records).Release()}}});
  return false;
}

void Checkpointer::SaveNextPiece(Progress& progress) {
  Shard& shard = *progress.shard;
  auto& pieces = saved_[shard.number()].pieces;
  const auto stored = pieces.upper_bound(progress.next_bucket);
  const BucketRange buckets{progress.next_bucket, stored->first};
  progress.next_bucket = buckets.end;
  if (!stored->second.is_stale && !HasUnsavedChanges(shard, buckets)) return;

  const Journal::Moment moment = host_.commit();
  ByteWriter records;
  const WrittenPiece written = WritePiece(world_.partition(), shard, buckets, records);
  MarkSaved(shard, written.buckets);
  // If the piece was divided, the stored one now stands only for the buckets that are left.
  stored->second.is_stale = true;
  progress.next_bucket = written.buckets.end;
  pieces[written.buckets.end] = {records.size(), /*is_stale=*/false};
  std::vector<Blob> blobs;
  blobs.push_back({PieceKey(shard.number(), written.buckets.end),
                   Piece{0, world_.partition().now(), written, records.view()}.Encode()});
  Post({JobKind::kPiece, shard.number(), std::move(blobs), moment});
}

void Checkpointer::SaveHead(const Progress& progress, ByteWriter& records) {
  const int shard = progress.shard->number();
  SavedShard& saved = saved_[shard];
  const Journal::Moment moment = host_.commit();
  WriteRestOfShard(world_.partition(), world_.runner(), *progress.shard, records);

  Head head{.info = {0, records.size(), journal_.retention().has_edits()},
            .time = world_.partition().now(),
            .records = records.view()};
  for (const auto& [end, piece] : saved.pieces) head.info.bytes += piece.bytes;
  for (const SavedShard::RequestPart& part : saved.requests) {
    head.info.bytes += part.bytes;
    head.parts.push_back(part.number);
  }
  std::vector<Blob> blobs =
      head.Encode(shard, world_.partition().options().piece_bytes, saved.next_part);
  // Parts go ahead of the head that names them, and are deleted with the one that no longer does.
  std::vector<Blob> last;
  last.reserve(saved.spent_parts.size() + 1);
  for (const uint64_t part : saved.spent_parts) last.push_back({PartKey(shard, part), ""});
  last.push_back(std::move(blobs.back()));
  blobs.pop_back();
  for (Blob& part : blobs) Post({JobKind::kPart, shard, {std::move(part)}});
  Post({JobKind::kHead, shard, std::move(last), moment, progress.began});

  saved.spent_parts.assign(head.parts.begin() + std::ssize(saved.requests), head.parts.end());
  saved.info = head.info;
  saved.info.position = progress.began.at_least;
  saved.ticket = progress.began.own_end;
  saved.is_due = false;
}

void Checkpointer::Post(CheckpointWriter::Job job) {
  job.is_urgent = is_urgent_;
  ++unwritten_;
  job.done = [this](const absl::Status& status) {
    // After a failure the count stays up, and no more is tried.
    if (status.ok() && unwritten_-- == kMaxUnwritten) host_.wake();
  };
  writer_.Post(std::move(job));
}

}  // namespace statehive
