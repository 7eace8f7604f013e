// Applies commands to the instances of one partition, each at most once and in order for each
// instance. A command runs as it arrives, unless its definition has had more than its share of the
// time; then it waits in that definition's account, and the rest of its batch goes on.
//
// Not thread-safe.
#ifndef STATEHIVE_ENGINE_WORLD_COMMAND_RUNNER_H_
#define STATEHIVE_ENGINE_WORLD_COMMAND_RUNNER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/partition/partition.h"
#include "engine/records/filter.h"
#include "engine/world/batch.h"
#include "engine/world/dedup.h"
#include "engine/world/inbox.h"

namespace statehive {

// A share of a batch, from its arrival until its last command is settled.
struct ShareRun {
  explicit ShareRun(const BatchShare& arrival) : share(arrival), unsettled(arrival.routed.size()) {}

  BatchShare share;
  size_t arrived = 0;  // How many of its commands have been run or put in an account.
  size_t unsettled = 0;
  int64_t work = 0;
  bool overloaded = false;
  Account* payer = nullptr;  // Charged for the memory of the remembered results.
  BatchMemory::Cursor recalled;
  std::optional<Matcher> only_if;
};

// A command that has waited this long, or that finds too many waiting, is refused.
inline constexpr Micros kMaxQueueTime = kSecond;
absl::Status WaitedTooLong();

class CommandRunner {
 public:
  // Access to a server's journal. With these defaults, a duplicate's result lists no changes.
  struct Log {
    std::function<uint64_t()> next_position = [] { return uint64_t{0}; };
    // Reads back the changes of a duplicate's first try. It may commit the partition's records.
    std::function<void(absl::string_view id, Result&)> find_changes = [](absl::string_view,
                                                                         Result&) {};
  };

  CommandRunner(Partition& partition, Inbox& inbox, const Catalog& catalog, Log log);

  // Takes commands of the share for one turn, and returns whether it has taken them all. Between
  // turns the owner may take the partition's records, or give it other work.
  bool TakeSome(const std::shared_ptr<ShareRun>& run);
  // Runs commands that wait in the account, for one turn.
  void RunWaiting(Account& account);
  // Refuses every command that still waits.
  void RefuseWaiting(const absl::Status& error);
  bool any_waiting() const { return !waiting_ids_.empty(); }
  // The shares whose commands have all been settled since the last call.
  std::vector<BatchShare> TakeFinished() { return std::exchange(finished_, {}); }
  bool any_finished() const { return !finished_.empty(); }

  RequestMemory& requests() { return requests_; }
  BatchMemory& batches() { return batches_; }

 private:
  struct WaitingId {
    Account* account = nullptr;
    size_t commands = 0;
  };

  // Gives the error that refuses the commands of this turn, if any.
  absl::Status BeginTurn(ShareRun& run);
  void EndTurn(ShareRun& run);
  void FinishIfSettled(ShareRun& run);
  // Finds the instance of the share's command at `next`, and prefetches for the commands after it.
  std::optional<RowRef> FindInstance(const BatchShare& share, size_t next);
  Account& AccountOf(const Command& command, const std::optional<RowRef>& ref);
  // For a batch that has a scope.
  absl::Status CheckScope(const Command& command, const std::optional<RowRef>& ref) const;
  // Gives true, having refused the command, if it reaches outside the batch's scope.
  bool RefuseIfOutOfScope(ShareRun& run, uint32_t position, const std::optional<RowRef>& ref);
  // Gives the account that the command must wait in, or null.
  Account* FindQueue(uint64_t hash, Account& own);
  void PutOff(const std::shared_ptr<ShareRun>& run, uint32_t position, Account& account);
  uint32_t TakeWaiting(Account& account);
  void Settle(ShareRun& run, uint32_t position, std::optional<RowRef>& ref, Account& account);
  void Refuse(ShareRun& run, uint32_t position, const absl::Status& error);

  void RunOnce(const Command& command, uint64_t hash, std::optional<RowRef>& ref, Account& account,
               Result& result);
  void Apply(const Command& command, uint64_t hash, std::optional<RowRef>& ref, Result& result);
  void CountChanges(Result& result);
  void Import(const Command& command, Result& result);
  void Purge(const Command& command, uint64_t hash, Result& result);
  void Step(const Command& command, const RowRef& ref, Result& result);
  // These give nothing after an error or a dry run.
  std::optional<RowRef> Create(const Command& command, uint64_t hash, Result& result);
  void Migrate(const Command& command, uint64_t hash, const RowRef& ref, Result& result);
  std::optional<RowRef> KeepDraft(uint64_t hash, const DefinitionPtr& definition,
                                  const std::optional<RowRef>& replaced, Result& result);
  bool ConcludeDraft(uint64_t hash, Stepper& stepper, Result& result);
  // Null after an error.
  const DefinitionPtr* FindDefinition(absl::string_view name, int version, absl::string_view id,
                                      Result& result);
  void AttachInstance(const Command& command, uint64_t hash, Result& result);

  Partition& partition_;
  Inbox& inbox_;
  const Catalog& catalog_;
  const Log log_;
  RequestMemory requests_;
  BatchMemory batches_;

  // By the hash of an instance id. An instance's commands all wait in one account, to keep their
  // order even if it is recreated with another definition.
  absl::flat_hash_map<uint64_t, WaitingId> waiting_ids_;
  std::vector<BatchShare> finished_;

  // State of the current turn.
  const Batch* batch_ = nullptr;
  ShareRun* run_ = nullptr;
  std::vector<uint32_t> to_remember_;
  std::vector<uint32_t> lacking_changes_;

  OpenDefinitionCache open_definitions_{catalog_};
  // Cached for bulk migrations, by the ids of the old and new definitions.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, Correspondence> correspondences_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_COMMAND_RUNNER_H_
