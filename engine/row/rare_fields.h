// The fields that most instances do not have. They are packed in one value, so that an instance
// with none pays a single zero word. This is a stored format: an array of the fields below, in
// order.
#ifndef STATEHIVE_ENGINE_ROW_RARE_FIELDS_H_
#define STATEHIVE_ENGINE_ROW_RARE_FIELDS_H_

#include <cstdint>
#include <vector>

#include "engine/row/row.h"
#include "engine/value/value.h"

namespace statehive {

enum class RareField : uint8_t {
  kLastTaskId,
  kTasks,             // An array of PendingTask, oldest first. See docs/storage-format.md.
  kInitialVariables,  // The variables given at creation, kept for a restart.
  kSeed,              // As decimal text, since a double cannot hold 64 bits.
  kReason,
  kFrozenAt,
  kOtherVariables,  // An object of the variables that an open definition does not declare.
  kArmedOnHold,     // When the server began to hold timers, then the deadlines armed since.
  kParent,          // See engine/step/family.h for this and the next.
  kChildren,
  kRetries,    // As kTasks, for the tasks that wait for their next attempt. Their ids are 0.
  kPostbox,    // See engine/step/postbox.h.
  kSequences,  // An array of each event source and its last sequence number, the latest last.
};

inline constinit const Value kUnsetField;

// These two give undefined when the field is not set.
const Value& GetRareFieldOf(const Value& rare_fields, RareField field);
inline const Value& GetRareField(RowView row, RareField field) {
  const Value& rare_fields = row.variable(Layout::kRareFieldsSlot);
  return rare_fields.is_undefined() ? kUnsetField : GetRareFieldOf(rare_fields, field);
}
// Zero when the field is not set.
int64_t GetRareInteger(RowView row, RareField field);
void SetRareField(Value& rare_fields, RareField field, Value value);

// The bytes of the fields that steps can grow, which count towards the size of an instance.
size_t GrowingRareBytes(RowView row);

// Whether the rare fields of two rows are the same, apart from kSequences.
bool DifferOnlyInSequences(RowView a, RowView b);

struct PendingTask {
  int64_t id = 0;
  int task = kNone;  // In Layout::tasks.
  Value input;
  Value claimed_by;
  int attempt = 1;
  int64_t first_id = id;  // The id that it had before any retry or lost lease.
  Value trace;
};

// `list` is kTasks or kRetries.
std::vector<PendingTask> PendingTasks(RowView row, RareField list = RareField::kTasks);
void SetPendingTasks(Value& rare_fields, const std::vector<PendingTask>& tasks,
                     RareField list = RareField::kTasks);
// Unlike SetPendingTasks, these two do not copy the other tasks.
void AddPendingTask(Value& rare_fields, const PendingTask& task);
void RemovePendingTask(Value& rare_fields, size_t position);
// Where the layout's task number `task` is among the pending tasks, or kNone.
int PendingPosition(RowView row, int task);
// The id under which `task` is pending, or 0.
int64_t PendingTaskId(RowView row, int task);
// Visits the tasks that a step published, and those that it withdrew apart from `completed_id`.
// A resume publishes the unclaimed ones again, since workers may have forgotten them.
void VisitTaskChanges(RowView before, RowView after, int64_t completed_id,
                      absl::FunctionRef<void(const PendingTask&)> on_start,
                      absl::FunctionRef<void(const PendingTask&)> on_cancel);
// Copies nothing, so it is cheap enough for a scan of all instances.
bool HasPendingTask(RowView row, absl::string_view public_name);

// Checks a row that was read from storage: whether every number that is used as an index, including
// those in the rare fields, is in range.
bool IsWellFormed(RowView row);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_ROW_RARE_FIELDS_H_
