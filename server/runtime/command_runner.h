// Applies commands to the instances of one partition, each at most once.
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_RUNTIME_COMMAND_RUNNER_H_
#define STATEHIVE_SERVER_RUNTIME_COMMAND_RUNNER_H_

#include <optional>
#include <string>

#include "server/runtime/command.h"
#include "server/runtime/dedup.h"
#include "server/runtime/filter.h"
#include "server/runtime/partition.h"

namespace statehive {

class CommandRunner {
 public:
  CommandRunner(Partition& partition, const Catalog& catalog, const RuntimeOptions& options);

  // Calls `take_turn` between commands, often enough that costly ones hold no timer up for long.
  void Run(const BatchShare& share, absl::FunctionRef<void()> take_turn);

  RequestMemory& requests() { return requests_; }
  BatchMemory& batches() { return batches_; }

 private:
  void RunOnce(const Command& command, uint64_t hash, Result& result);
  void Apply(const Command& command, uint64_t hash, Result& result);
  void Step(const Command& command, const RowRef& ref, Result& result);
  // These give nothing after an error or a dry run.
  std::optional<RowRef> Create(const Command& command, uint64_t hash, Result& result);
  void Migrate(const Command& command, uint64_t hash, const RowRef& ref, Result& result);
  std::optional<RowRef> KeepDraft(uint64_t hash, const DefinitionPtr& definition,
                                  const std::optional<RowRef>& replaced, Result& result);
  bool ConcludeDraft(uint64_t hash, Stepper& stepper, Result& result);
  // Null after an error.
  const DefinitionPtr* FindDefinition(absl::string_view name, int version, Result& result);
  void AttachInstance(const Command& command, uint64_t hash, Result& result);

  Partition& partition_;
  const Catalog& catalog_;
  RequestMemory requests_;
  BatchMemory batches_;

  const Batch* batch_ = nullptr;
  int64_t work_of_share_ = 0;
  std::optional<Matcher> only_if_;

  // The last look-up, since a bulk creation asks the same thing many times over.
  DefinitionPtr found_definition_;
  int found_for_version_ = 0;
  uint64_t found_in_generation_ = 0;
  // Likewise for migrations: by the ids of the two definitions.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, Correspondence> correspondences_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RUNTIME_COMMAND_RUNNER_H_
