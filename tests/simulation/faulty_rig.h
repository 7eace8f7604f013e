// What the simulations share: a server on a disk that fails, and a client that keeps trying.
#ifndef STATEHIVE_TESTS_SIMULATION_FAULTY_RIG_H_
#define STATEHIVE_TESTS_SIMULATION_FAULTY_RIG_H_

#include <xxhash.h>

#include <cstdlib>
#include <random>
#include <string>

#include "tests/server/hive/rig.h"
#include "tests/simulation/virtual_threads.h"

namespace statehive {

// Keeps a hash of every write and of when it came, so that two runs can be compared.
class RecordingStore final : public FaultyStore {
 public:
  absl::Status Write(absl::Span<const JournalEntry> entries,
                     absl::Span<const Blob> blobs) override {
    Note(absl::StrCat(SteadyMicros()));
    for (const JournalEntry& entry : entries) Note(*entry.bytes);
    for (const Blob& blob : blobs) Note(blob.key);  // The header's bytes have a random id.
    return FaultyStore::Write(entries, blobs);
  }

  uint64_t digest = 0;

 private:
  void Note(absl::string_view bytes) {
    digest = XXH3_64bits_withSeed(bytes.data(), bytes.size(), digest);
  }
};

// So that a test can tell that the hard paths were taken.
struct Coverage {
  int unknown_outcomes = 0;
  int duplicates = 0;
  int starts_from_checkpoints = 0;
  int lost_watches = 0;
  int changes = 0;
};

class FaultyRig : protected Rig {
 public:
  FaultyRig(int seed, Coverage& coverage) : coverage_(coverage), random_(seed) {
    store = recorder_;
  }

  virtual ~FaultyRig() = default;

  uint64_t digest() const { return recorder_->digest; }

 protected:
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  void MaybePlanAFault() {
    if (Below(5) == 0) store->Plan({{Below(4), Below(2) == 0, Below(2) == 0}});
  }

  virtual void BeforeRestart() {}
  void Restart() {
    BeforeRestart();
    options.threads = 1 + thread_turn_++ % 4;
    WaitUntil([&] {
      const absl::Status started = TryStart();
      EXPECT_TRUE(started.ok() || absl::IsUnavailable(started)) << started;
      return !absl::IsUnavailable(started);
    });
    const std::vector<JournalEntry> oldest = store->ReadJournal(0, 1).value();
    if (oldest.empty() || oldest.front().start > 0) ++coverage_.starts_from_checkpoints;
  }

  // Tries again for as long as the answer is UNAVAILABLE, as a client would.
  absl::Status Insist(const std::function<absl::Status()>& attempt) {
    absl::Status status;
    WaitUntil([&] {
      if (!store->has_power()) Restart();
      if (!hive()->journal().status().ok()) return false;
      status = attempt();
      if (absl::IsUnavailable(status)) ++coverage_.unknown_outcomes;
      return !absl::IsUnavailable(status);
    });
    return status;
  }

  Coverage& coverage_;

 private:
  std::mt19937 random_;
  int thread_turn_ = Below(4);
  const std::shared_ptr<RecordingStore> recorder_ = std::make_shared<RecordingStore>();
};

// Gives the digest of the run.
template <typename Simulation>
uint64_t Simulate(int seed, Coverage& coverage) {
  SCOPED_TRACE(absl::StrCat("to repeat it: STATEHIVE_FIRST_SEED=", seed, " STATEHIVE_SEEDS=1"));
  uint64_t digest = 0;
  RunOnVirtualThreads(seed, [&] {
    Simulation simulation(seed, coverage);
    simulation.Run();
    digest = simulation.digest();
  });
  return digest;
}

// Runs the seeds that STATEHIVE_FIRST_SEED and STATEHIVE_SEEDS choose, and gives how many.
template <typename Simulation>
int SimulateSeeds(int usual_count, Coverage& coverage) {
  const auto from_environment = [](const char* name, int otherwise) {
    const char* text = std::getenv(name);
    return text == nullptr ? otherwise : std::stoi(text);
  };
  const int first = from_environment("STATEHIVE_FIRST_SEED", 0);
  const int count = from_environment("STATEHIVE_SEEDS", usual_count);
  for (int seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    Simulate<Simulation>(seed, coverage);
  }
  return count;
}

template <typename Simulation>
void ExpectExactReplays() {
  Coverage coverage;
  std::vector<uint64_t> digests(10);
  for (int seed = 0; seed < 10; ++seed) digests[seed] = Simulate<Simulation>(seed, coverage);
  EXPECT_NE(digests[0], digests[1]);
  // Backwards, so that what ran before a seed is shown not to matter either.
  for (int seed = 9; seed >= 0; --seed)
    EXPECT_EQ(Simulate<Simulation>(seed, coverage), digests[seed]) << seed;
}

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SIMULATION_FAULTY_RIG_H_
