// Keeps the checkpoints of one worker thread's shards up to date. It writes a piece at a time,
// between rounds of commands, and only the pieces that have changed.
//
// Not thread-safe: it belongs to its worker thread.
#ifndef STATEHIVE_SERVER_DISPATCH_CHECKPOINTER_H_
#define STATEHIVE_SERVER_DISPATCH_CHECKPOINTER_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "absl/container/btree_map.h"
#include "engine/world/world.h"
#include "server/journal/checkpoint_writer.h"

namespace statehive {

// What the store has of one shard's checkpoint.
struct SavedShard {
  struct StoredPiece {
    size_t bytes = 0;
    bool is_stale = true;  // It must be written again, even if none of its instances changes.
  };
  struct RequestPart {
    uint64_t number = 0;
    uint64_t end_request = 0;  // See RequestMemory::end.
    size_t bytes = 0;
  };

  CheckpointInfo info;
  Ticket ticket = 0;    // Recovery would replay this server's log from here.
  bool is_due = false;  // Recovery would have to read another node's log.
  absl::btree_map<int, StoredPiece> pieces = {{kBuckets, {}}};  // By their end bucket.
  std::deque<RequestPart> requests;
  std::vector<uint64_t> spent_parts;  // The next head has no need of these.
  uint64_t next_part = 0;
};

class Checkpointer {
 public:
  struct Host {
    std::function<Journal::Moment()> commit;
    std::function<void()> wake;  // Thread-safe. There may be more to do.
  };

  Checkpointer(World& world, Journal& journal, CheckpointWriter& writer, Host host)
      : world_(world),
        journal_(journal),
        writer_(writer),
        host_(std::move(host)),
        saved_(world.partition().shard_count()) {}

  void Adopt(int shard, SavedShard saved) { saved_[shard] = std::move(saved); }
  // Goes on with what is due, by at least a step and for about `time`. Gives whether more could be
  // done at once.
  bool Continue(Micros time);
  // Hands the writer all that the shard's checkpoint lacks.
  void Complete(Shard& shard);

 private:
  struct Progress {
    Shard* shard = nullptr;
    Journal::Moment began;
    int next_bucket = 0;
  };

  uint64_t ReplayLimit() const;
  Shard* FindDueShard() const;
  // Gives whether the checkpoint is complete.
  bool Step(Progress& progress);
  void SaveNextPiece(Progress& progress);
  void SaveHead(const Progress& progress, ByteWriter& records);
  void Post(CheckpointWriter::Job job);

  World& world_;
  Journal& journal_;
  CheckpointWriter& writer_;
  const Host host_;
  std::vector<SavedShard> saved_;  // By shard.
  std::optional<Progress> progress_;
  bool is_urgent_ = false;
  std::atomic<int> unwritten_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_DISPATCH_CHECKPOINTER_H_
