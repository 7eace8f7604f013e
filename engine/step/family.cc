#include "engine/step/family.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

using FamilyKind = FamilyMessage::Kind;

enum ParentField : uint8_t { kParentId, kOwnToken, kOwnGeneration, kOwnAllowance };

constexpr int64_t kSpawnCost = 30;
// Leaves the parent room for the rest of its change.
constexpr size_t kMaxOutputBytes = kMaxChangeBytes / 4;

struct ChildNote {
  static ChildNote Of(const Value& packed) {
    const auto bits = static_cast<int64_t>(packed.number());
    return {bits >> 2, (bits & 2) != 0, (bits & 1) != 0};
  }
  Value Pack() const {
    return Value::Number(static_cast<double>(token << 2 | (detached ? 2 : 0) | (ended ? 1 : 0)));
  }

  int64_t token = 0;
  bool detached = false;
  bool ended = false;
};

Value FamilyNumber(int64_t number) { return Value::Number(static_cast<double>(number)); }

int64_t ParentNumber(RowView row, ParentField field, int64_t without_parent) {
  const Value& link = GetRareField(row, RareField::kParent);
  return link.is_undefined() ? without_parent : static_cast<int64_t>(link.items()[field].number());
}

Value::Members ChildrenOf(RowView row) { return GetRareField(row, RareField::kChildren).members(); }

Value DoneEventData(const StepContext& context, absl::string_view status, Value output) {
  Value data = Value::Object();
  data.Set("id", Value::String(context.id()));
  data.Set("status", Value::String(status));
  if (output.is_undefined()) output = PublicVariablesOf(context.row());
  if (output.depth() < kMaxValueDepth && output.byte_size() <= kMaxOutputBytes) {
    data.Set("output", std::move(output));
  } else {
    data.Set("output", Value::Null());
    data.Set("error", Value::String(absl::StrCat("the output passes the limit of ", kMaxOutputBytes,
                                                 " bytes, or is nested too deeply")));
  }
  return data;
}

}  // namespace

std::optional<FamilyMessage> FamilyMessage::Of(const Message& message) {
  const absl::Span<const Value> parts = message.data.items();
  const auto is_count = [&](size_t at) {
    return parts[at].is_number() && parts[at].number() >= 0 && parts[at].number() <= 0x1p53;
  };
  if (parts.size() != 5 || !is_count(0) || !is_count(1) || !is_count(3) || !is_count(4) ||
      parts[0].number() > static_cast<int>(Kind::kNotSpawned)) {
    return std::nullopt;
  }
  const auto count = [&](size_t at) { return static_cast<int64_t>(parts[at].number()); };
  return FamilyMessage{static_cast<Kind>(count(0)), count(1), parts[2], count(3), count(4)};
}

Message FamilyMessage::To(Value id, Value name) const {
  return {std::move(id), std::move(name),
          Value::Array({FamilyNumber(static_cast<int>(kind)), FamilyNumber(token), body,
                        FamilyNumber(generation), FamilyNumber(allowance)})};
}

bool IsFamilyNotice(const Message& message) {
  const absl::Span<const Value> parts = message.data.items();
  return !parts.empty() && parts[0] != FamilyNumber(static_cast<int>(FamilyKind::kSpawn));
}

const Value& ParentOf(RowView row) {
  const Value& link = GetRareField(row, RareField::kParent);
  return link.is_undefined() ? link : link.items()[kParentId];
}

Value LinkToParent(absl::string_view parent, const FamilyMessage& spawn) {
  return Value::Array({Value::String(parent), FamilyNumber(spawn.token),
                       FamilyNumber(spawn.generation), FamilyNumber(spawn.allowance)});
}

bool IsChildOf(RowView row, absl::string_view parent, int64_t token) {
  return ParentNumber(row, kOwnToken, -1) == token && ParentOf(row).string() == parent;
}

std::vector<Value> RunningChildrenOf(RowView row) {
  std::vector<Value> ids;
  for (const auto& [id, note] : ChildrenOf(row)) {
    if (!ChildNote::Of(note).ended) ids.push_back(id);
  }
  return ids;
}

void SpawnChild(StepContext& context, const Value& definition, const Value& id, Value variables,
                bool detached) {
  const RowView row = context.row();
  if (!context.Spend(kSpawnCost)) return;
  if (id.string().size() > kMaxIdBytes || definition.string().size() > kMaxNameBytes) {
    return context.Fail(absl::FailedPreconditionError(
        absl::StrCat("spawn() takes an id of at most ", kMaxIdBytes,
                     " bytes and a name of at most ", kMaxNameBytes)));
  }
  if (GetRareField(row, RareField::kChildren).Find(id.string()) != nullptr) {
    return context.mutable_messages().push_back(SpawnFailure(
        context.Self(), /*token=*/0, definition, id, "exists", "it is a child already"));
  }
  const int64_t generation = ParentNumber(row, kOwnGeneration, 0) + 1;
  const int64_t allowance = ParentNumber(row, kOwnAllowance, kFirstAllowance);
  const int64_t most = std::min<int64_t>(kMaxChildren, allowance);
  if (generation > kMaxGenerations) {
    return context.Fail(absl::ResourceExhaustedError(
        absl::StrCat("spawn() would pass the limit of ", kMaxGenerations, " generations")));
  }
  if (std::cmp_greater_equal(ChildrenOf(row).size(), most)) {
    return context.Fail(absl::ResourceExhaustedError(
        absl::StrCat(Quote(context.id()), " has its limit of ", most, " children",
                     most < kMaxChildren ? ", as its family is large" : "",
                     "; finished ones count until they are deleted, as by deleteAfterDone")));
  }
  const int64_t token = row.revision() + 1;
  Value children = context.TakeRare(RareField::kChildren);
  if (children.is_undefined()) children = Value::Object();
  children.Set(id.string(), ChildNote{token, detached}.Pack());
  context.SetRare(RareField::kChildren, std::move(children));
  context.mutable_messages().push_back(
      FamilyMessage{FamilyKind::kSpawn, token, std::move(variables), generation}.To(id,
                                                                                    definition));
}

void ShareAllowance(StepContext& context) {
  const RowView row = context.row();
  const int64_t count = std::max<int64_t>(static_cast<int64_t>(ChildrenOf(row).size()), 1);
  const Value share = FamilyNumber(ParentNumber(row, kOwnAllowance, kFirstAllowance) / count);
  for (Message& message : context.mutable_messages()) {
    if (message.data.is_array() && !IsFamilyNotice(message)) {
      message.data.SetItem(message.data.items().size() - 1, share);
    }
  }
}

Message SpawnFailure(Value parent, int64_t token, const Value& definition, const Value& id,
                     absl::string_view reason, absl::string_view error) {
  Value data = Value::Object();
  data.Set("id", id);
  data.Set("definition", definition);
  data.Set("reason", Value::String(reason));
  data.Set("error", Value::String(error));
  return FamilyMessage{FamilyKind::kNotSpawned, token, std::move(data)}.To(
      std::move(parent), Value::String("statehive.spawn.failed"));
}

void PassOnToChildren(StepContext& context, FamilyMessage::Kind kind) {
  if (ChildrenOf(context.row()).empty()) return;
  const Value children = context.TakeRare(RareField::kChildren);
  const Value name = Value::String(kind == FamilyKind::kStop ? "stop" : "delete");
  Value stopped = children;
  for (const auto& [id, packed] : children.members()) {
    const ChildNote note = ChildNote::Of(packed);
    if (note.detached) continue;
    context.mutable_messages().push_back(FamilyMessage{kind, note.token}.To(id, name));
    stopped.Set(id.string(), ChildNote{.token = note.token, .ended = true}.Pack());
  }
  context.SetRare(RareField::kChildren, kind == FamilyKind::kStop ? std::move(stopped) : Value());
}

void TellParent(StepContext& context, FamilyMessage::Kind kind, Value output) {
  const RowView row = context.row();
  if (ParentOf(row).is_undefined()) return;
  FamilyMessage news{kind, ParentNumber(row, kOwnToken, 0)};
  absl::string_view event = "statehive.child.done";
  if (kind == FamilyKind::kRestarted) {
    event = "statehive.child.restarted";
  } else if (kind == FamilyKind::kEnded) {
    news.body = DoneEventData(context, RunStatusName(row.status()), std::move(output));
  } else if (IsFinished(row.status())) {
    event = "statehive.child.deleted";
  } else {
    news.body = DoneEventData(context, "deleted", Value());
  }
  context.mutable_messages().push_back(news.To(ParentOf(row), Value::String(event)));
}

bool NoteChild(StepContext& context, absl::string_view id, const FamilyMessage& news) {
  if (news.token == 0) return true;  // A second spawn of a child, which has no note of its own.
  const Value* packed = GetRareField(context.row(), RareField::kChildren).Find(id);
  if (packed == nullptr) return false;
  ChildNote note = ChildNote::Of(*packed);
  const bool is_restart = news.kind == FamilyKind::kRestarted;
  if (note.token != news.token || (note.ended && news.kind == FamilyKind::kEnded)) return false;
  context.Spend(static_cast<int64_t>(ChildrenOf(context.row()).size() / 8));
  Value children = context.TakeRare(RareField::kChildren);
  // A finished child is remembered only so that it can be deleted with its parent.
  if (is_restart || (news.kind == FamilyKind::kEnded && !note.detached)) {
    note.ended = !is_restart;
    children.Set(id, note.Pack());
  } else {
    children.Erase(id);
  }
  context.SetRare(RareField::kChildren, children.members().empty() ? Value() : std::move(children));
  return true;
}

Value PublicVariablesOf(RowView row) {
  Value object = Value::Object();
  for (int slot = 0; slot < row.layout().variables.size(); ++slot) {
    if (!row.layout().IsPublicVariable(slot) || row.variable(slot).is_undefined()) continue;
    object.Set(row.layout().variables[slot], row.variable(slot));
  }
  return object;
}

}  // namespace statehive
