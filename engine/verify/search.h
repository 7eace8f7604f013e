// Explores every state of a model, nearest first.
//
//   Search search(*model);
//   const Report report = search.Run({});
//
// It starts no thread. Its host may lend it some, and the report is the same with any number.
#ifndef STATEHIVE_ENGINE_VERIFY_SEARCH_H_
#define STATEHIVE_ENGINE_VERIFY_SEARCH_H_

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/verify/explorer.h"
#include "engine/verify/state_store.h"
#include "engine/verify/violation.h"

namespace statehive::verify {

struct Counts {
  uint64_t states = 0;
  uint64_t zones = 0;  // At least one for each state.
  uint64_t transitions = 0;
  int depth = 0;  // In moves, those of the setup included.
  uint64_t bytes = 0;
};

struct SearchOptions {
  using Job = absl::FunctionRef<void(int index, int thread)>;

  int threads = 1;
  // Runs `job` for each index below `count`, on threads that are numbered from 0.
  std::function<void(int count, Job job)> run_in_parallel;
  std::function<void(const Counts&)> show_progress;
  std::function<bool()> is_out_of_time;  // Any thread may ask.
  int max_depth = 10'000;
  uint64_t max_bytes = UINT64_MAX;
};

struct Report {
  Counts counts;
  std::vector<Violation> violations;
  uint64_t dead_ends = 0;         // Only the first few are among the violations.
  std::vector<std::string> gaps;  // Empty only if the search was complete, or met a violation.
  bool ran_to_the_end = false;    // It met no limit, and no flaw but dead ends.
  bool missed_moves = false;      // Whether a state that it expanded may have more.
  std::vector<Trail> trails;      // Together they have all that was reached.
};

class Search {
 public:
  explicit Search(const Model& model) : model_(model) {}

  Report Run(const SearchOptions& options);  // Call it once.
  // Visits every `stride`th zone that was found.
  void ForEachZone(uint64_t stride, absl::FunctionRef<void(const Snapshot&)> visit) const;

 private:
  struct Place {
    int shard = 0;
    uint32_t offset = 0;
  };
  struct Stretch {
    int shard = 0;
    uint32_t begin = 0;
    uint32_t end = 0;
  };
  struct Flaw {
    Place place;
    int level = 0;
    Violation::Kind kind = Violation::Kind::kFailure;
  };
  // What a thread has made of some states of a level.
  struct Harvest {
    struct Successor {
      uint64_t hash = 0;
      uint32_t offset = 0;
    };
    ByteWriter records;
    std::vector<Successor> successors;  // By shard, and then in the order found.
    std::array<uint32_t, kStateShards + 1> starts{};
    uint64_t transitions = 0;
    std::vector<Flaw> flaws;
  };
  struct alignas(64) Worker {
    explicit Worker(const Model& model) : explorer(model) {}
    Explorer explorer;
    Snapshot snapshot;
    BitWriter key;
    std::vector<Harvest::Successor> unsorted;
    Counts added;
  };

  void InParallel(int count, SearchOptions::Job job) const;
  // Gives the limit that it met, if any.
  std::string RunLevel();
  void RunBatch(absl::Span<const Place> batch);
  void Expand(Place place, Worker& worker, Harvest& harvest);
  void Store(int shard, int harvests, Counts& added);
  void Conclude(const std::string& limit, Report& report);
  std::vector<StateRecord> PathTo(const Flaw& flaw);
  std::string NameWhatGrows() const;

  const Model& model_;
  const SearchOptions* options_ = nullptr;
  std::array<StateShard, kStateShards> shards_;
  std::array<uint32_t, kStateShards> level_ends_{};  // Where the level that is expanded ends.
  std::vector<std::vector<Stretch>> levels_;
  std::deque<Worker> workers_;
  std::vector<Harvest> harvests_;
  size_t batch_size_ = 64;
  Counts counts_;
  std::optional<Flaw> first_flaw_;
  std::vector<Flaw> dead_ends_;
  uint64_t dead_end_count_ = 0;
};

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_SEARCH_H_
