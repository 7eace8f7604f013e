// A World as the C API shows it: with handles for ids, numbers for names, and outputs for changes.
// Each method is the function of statehive.h with that name, after its pointers have been checked.
//
// Not thread-safe.
#ifndef STATEHIVE_EMBED_HOST_WORLD_H_
#define STATEHIVE_EMBED_HOST_WORLD_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "embed/handles.h"
#include "embed/host_nodes.h"
#include "embed/names.h"
#include "embed/outputs.h"
#include "engine/world/world.h"

namespace statehive::embed {

using Instances = absl::Span<const statehive_instance>;
using Inputs = absl::Span<const statehive_input>;

// A call that becomes one Command, or for a migration one for each instance.
struct Order {
  Command::Kind kind = Command::Kind::kGet;
  statehive_instance instance = 0;
  statehive_name name = 0;        // The definition or the event.
  std::optional<int64_t> number;  // The seed, the task or the control.
  absl::string_view text;         // The new id, or the state map.
  absl::string_view json;
};

struct TagChange {
  statehive_name tag = 0;
  bool add = false;
  Micros duration = 0;
  Instances instances;
};

inline bool ShareInstances(const statehive_input& a, const statehive_input& b) {
  return a.instances == b.instances && a.count == b.count;
}
// The size of one of an input's values, or 0 if there is no such type.
size_t SizeOfInputType(int32_t type);

class HostWorld final : private StepObserver {
 public:
  using Caller = std::function<int32_t(size_t node, statehive_call&)>;

  // The nodes must have passed CheckHostNodes. `call` runs their callbacks.
  HostWorld(int tick_rate, absl::Span<const statehive_node> nodes, Caller call);

  Names& names() { return names_; }
  const Names& names() const { return names_; }
  Micros now() const { return world_.clock().Now(); }

  // These change the world, so a recording has them.
  absl::StatusOr<PutResult> Load(DefinitionSource source);
  // `created` is for a creation: it brings the user pointer, and takes the handle.
  absl::Status Apply(const Order& order, Subject* created = nullptr);
  absl::Status ChangeTag(const TagChange& change);
  absl::Status Frame(Inputs inputs, Micros duration, absl::Span<const statehive_output>& outputs);
  absl::Status Import(absl::string_view snapshot);

  absl::Status SetUser(statehive_instance instance, void* user);
  absl::Status Explain(statehive_instance instance);

  absl::StatusOr<statehive_instance> Find(absl::string_view id);
  // The result lasts until the next call.
  absl::StatusOr<Instances> Select(const statehive_filter& filter);
  absl::Status Get(statehive_name variable, Instances instances, double* values);
  absl::StatusOr<std::string> Describe(statehive_instance instance);
  absl::StatusOr<std::string> Export(const statehive_filter& filter);

 private:
  void OnChange(const RowRef& ref, RowView before, const Stepper& stepper) override;
  StepContext::Explainer ExplainerOfStep() override;
  Subject Stepped();

  static absl::Status StaleHandle(statehive_instance instance);
  absl::Status CheckName(statehive_name name) const;
  // Calls `visit` with each instance's index and row, and keeps the first error in `status`.
  template <typename Visit>
  void ForEachRow(Instances instances, absl::Status& status, Visit visit);
  void EndStep(const RowRef& ref, const Stepper& stepper, absl::Status& status);

  // `for_each_row` takes a function, and calls it with the numbers of the table's rows.
  template <typename Rows>
  void ChangeTagOfRows(const TagChange& change, uint32_t table_number, absl::Status& status,
                       Rows for_each_row);
  void ChangeTagInOrderOfRows(const TagChange& change, absl::Status& status);
  void StepWithTag(const TagChange& change, RowRef ref, absl::Status& status);

  absl::Status Migrate(const Order& order, const Value& variables);
  // For inputs that share their instances.
  void WriteInputs(Inputs inputs, absl::Status& status);
  // Fills `slots_`, and gives whether every variable has a slot that the host may write.
  bool FindSlots(Inputs inputs, const Table& table);

  // Gives nothing if the filter needs a Matcher.
  std::optional<Instances> SelectByTags(const statehive_filter& filter);
  absl::Status ForEachSelected(const statehive_filter& filter,
                               absl::FunctionRef<void(const RowRef&)> visit);

  Names names_;
  Handles handles_;
  Outputs outputs_{names_};
  const NodeHost node_host_;
  World world_;
  Partition& partition_ = world_.partition();
  Shard& shard_ = partition_.shard(0);

  Subject* creating_ = nullptr;  // Until the step that creates it is kept.
  bool importing_ = false;
  statehive_instance explained_ = 0;
  // Kept from call to call, so that a frame allocates nothing.
  std::vector<int> slots_;
  std::vector<RowSet> marked_;  // By table.
  std::vector<statehive_instance> selected_;
};

template <typename Visit>
void HostWorld::ForEachRow(Instances instances, absl::Status& status, Visit visit) {
  // The host's order may be any, so fetch first the handles and then the rows that are coming.
  constexpr size_t kLookahead = 12;
  for (size_t index = 0; index < instances.size(); ++index) {
    if (index + 2 * kLookahead < instances.size()) {
      handles_.Prefetch(instances[index + 2 * kLookahead]);
      if (const std::optional<RowHandle> coming = handles_.Find(instances[index + kLookahead]))
        shard_.tables()[coming->table]->Prefetch(coming->row);
    }
    if (const std::optional<RowHandle> row = handles_.Find(instances[index])) [[likely]] {
      visit(index, shard_.At(*row));
    } else if (status.ok()) {
      status = StaleHandle(instances[index]);
    }
  }
}

}  // namespace statehive::embed

#endif  // STATEHIVE_EMBED_HOST_WORLD_H_
