// Parents, and the instances that they spawn. Each side keeps a note of the other in its row, and
// all that passes between them is a message, so it happens exactly once and in order.
//
// RareField::kChildren is an object: by id, 4 times the child's token, plus 2 if it is detached,
// plus 1 if it has ended. RareField::kParent is [id, token, generation, allowance]. The token is
// the revision of the step that spawned the child, which tells it from an earlier one of that id.
#ifndef STATEHIVE_ENGINE_STEP_FAMILY_H_
#define STATEHIVE_ENGINE_STEP_FAMILY_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/step/step_context.h"

namespace statehive {

inline constexpr int kMaxChildren = 10'000;
inline constexpr int kMaxGenerations = 16;
// Of an instance that a client made. Each child gets its parent's, divided by the number of its
// parent's children. So a family can be wide or deep, but not both.
inline constexpr int64_t kFirstAllowance = 1'000'000;

// It travels as a Message whose data is the array [kind, token, body, generation, allowance]. The
// data of any other message is an object.
struct FamilyMessage {
  // The numbers are stored.
  enum class Kind : uint8_t {
    kSpawn,  // The message's name is the definition, and `body` has the variables.
    kStop,
    kDelete,
    // These go to the parent. The message's name and `body` are the event that it gets.
    kEnded,
    kRestarted,
    kDeleted,
    kNotSpawned,
  };

  // Nothing for any other message.
  static std::optional<FamilyMessage> Of(const Message& message);
  Message To(Value id, Value name) const;

  bool is_for_parent() const { return kind >= Kind::kEnded; }

  Kind kind = Kind::kSpawn;
  int64_t token = 0;
  Value body;
  int64_t generation = 0;
  int64_t allowance = 0;
};

// Whether the message only keeps a family in step. There are only a few of those for each instance,
// so no limit refuses them.
bool IsFamilyNotice(const Message& message);

// The parent's id, or undefined.
const Value& ParentOf(RowView row);
// What to store in RareField::kParent for the child that `spawn` asks for.
Value LinkToParent(absl::string_view parent, const FamilyMessage& spawn);
bool IsChildOf(RowView row, absl::string_view parent, int64_t token);
// Their ids, in the order in which they were spawned.
std::vector<Value> RunningChildrenOf(RowView row);

void SpawnChild(StepContext& context, const Value& definition, const Value& id, Value variables,
                bool detached);
// Gives the step's new children their allowances. Call it once, at the end of the step.
void ShareAllowance(StepContext& context);
Message SpawnFailure(Value parent, int64_t token, const Value& definition, const Value& id,
                     absl::string_view reason, absl::string_view error);

// Sends kStop or kDelete to each child that is not detached.
void PassOnToChildren(StepContext& context, FamilyMessage::Kind kind);
// Sends kEnded, kRestarted or kDeleted, if there is a parent. An undefined `output` stands for the
// instance's variables.
void TellParent(StepContext& context, FamilyMessage::Kind kind, Value output = {});
// Updates the note of the child that `news` is about. Gives false if the news is out of date.
bool NoteChild(StepContext& context, absl::string_view id, const FamilyMessage& news);

// An object of the variables that clients see.
Value PublicVariablesOf(RowView row);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_FAMILY_H_
