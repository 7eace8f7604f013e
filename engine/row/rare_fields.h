// The parts of an instance that most instances lack, packed in one value so that they cost those
// a single zero word. This is a stored format: an array with the fields below, in their order.
#ifndef STATEHIVE_ENGINE_ROW_RARE_FIELDS_H_
#define STATEHIVE_ENGINE_ROW_RARE_FIELDS_H_

#include <cstdint>
#include <vector>

#include "engine/row/row.h"
#include "engine/value/value.h"

namespace statehive {

enum class RareField : uint8_t {
  kLastTaskId,
  kTasks,             // An array of [id, task, input, claimed_by], oldest first.
  kInitialVariables,  // As given at creation, for a restart.
  kSeed,              // In decimal, since a double cannot hold it.
  kReason,
  kFrozenAt,
  kOtherVariables,  // An object of those that an open definition does not itself name.
  kArmedOnHold,     // When the server began to hold timers, then the deadlines armed since.
};

// Undefined when the field is not set.
const Value& GetRareField(RowView row, RareField field);
// Zero when the field is not set.
int64_t GetRareInteger(RowView row, RareField field);
void SetRareField(Value& rare_fields, RareField field, Value value);

struct PendingTask {
  int64_t id = 0;
  int task = kNone;  // In Layout::tasks.
  Value input;
  Value claimed_by;
};

std::vector<PendingTask> PendingTasks(RowView row);
void SetPendingTasks(Value& rare_fields, const std::vector<PendingTask>& tasks);
// These two leave the other tasks where they lie.
void AddPendingTask(Value& rare_fields, const PendingTask& task);
void RemovePendingTask(Value& rare_fields, size_t position);
// The position of the task of this number in the layout, or kNone.
int PendingPosition(RowView row, int task);
// Its id, or 0 if it is not pending.
int64_t PendingTaskId(RowView row, int task);
// Copies nothing, for scans.
bool HasPendingTask(RowView row, absl::string_view public_name);

// Whether every number in a row that was read back, its rare_fields included, is in range as an
// index.
bool IsWellFormed(RowView row);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_ROW_RARE_FIELDS_H_
