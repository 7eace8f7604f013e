// The methods of HostWorld that change the world. Those that read it are in host_queries.cc.
#include "embed/host_world.h"

#include <cstring>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/step/event_data.h"
#include "engine/value/json.h"

namespace statehive::embed {
namespace {

using OrderKind = Command::Kind;

constexpr size_t kManyInstances = 1024;

// Empty text gives undefined. With `any_value`, as for an event's data, it need not be an object.
absl::StatusOr<Value> ParseObject(absl::string_view json, bool any_value) {
  if (json.empty()) return Value();
  absl::StatusOr<Value> value = ParseJson(json);
  if (!value.ok() || value->is_object()) return value;
  if (any_value && value->depth() < kMaxValueDepth) return WrapEventData(*value);
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(json), " is not a JSON object such as {\"hp\": 10}"));
}

absl::Status StatusOf(const Result& result) {
  if (result.outcome == Outcome::kApplied || result.outcome == Outcome::kError)
    return result.status();
  const int code =
      result.outcome == Outcome::kUnhandled ? STATEHIVE_UNHANDLED : STATEHIVE_GUARD_REFUSED;
  return {static_cast<absl::StatusCode>(code), result.details->message};
}

// Keeps the first error of a call on many instances.
void NoteError(absl::Status& first, absl::string_view id, const absl::Status& error) {
  if (first.ok()) first = {error.code(), absl::StrCat("for ", Quote(id), ": ", error.message())};
}

template <typename T>
T ItemOf(const statehive_input& input, size_t index) {
  T item;
  std::memcpy(&item, static_cast<const char*>(input.values) + index * sizeof(T), sizeof(T));
  return item;
}

[[gnu::always_inline]] inline Value ValueOf(const statehive_input& input, size_t index,
                                            const Names& names) {
  switch (input.type) {
    case STATEHIVE_FLOAT:
      return Value::Number(ItemOf<float>(input, index));
    case STATEHIVE_DOUBLE:
      return Value::Number(ItemOf<double>(input, index));
    case STATEHIVE_INT32:
      return Value::Number(ItemOf<int32_t>(input, index));
    case STATEHIVE_BOOL:
      return Value::Bool(ItemOf<uint8_t>(input, index) != 0);
    default:
      return names.value(ItemOf<statehive_name>(input, index));
  }
}

Value ObjectOf(Inputs inputs, size_t index, const Names& names) {
  Value object = Value::Object();
  for (const statehive_input& input : inputs)
    object.Set(names.text(input.variable), ValueOf(input, index, names));
  return object;
}

}  // namespace

size_t SizeOfInputType(int32_t type) {
  static constexpr size_t kSizes[] = {sizeof(float), sizeof(double), sizeof(int32_t), 1,
                                      sizeof(statehive_name)};
  return type >= 0 && type < std::ssize(kSizes) ? kSizes[type] : 0;
}

HostWorld::HostWorld(int tick_rate, absl::Span<const statehive_node> nodes, Caller call)
    : node_host_{names_, [this] { return Stepped(); }, std::move(call)},
      world_({.tick_rate = tick_rate,
              .nodes = RegisterHostNodes(nodes, node_host_),
              .observer = this}) {}

Subject HostWorld::Stepped() {
  if (importing_) return {};
  const uint64_t key = partition_.stepped_key();
  if (key == Partition::kNoKey)
    return {handles_.Next(), creating_ != nullptr ? creating_->user : nullptr};
  const statehive_instance instance = handles_.Of(RowHandle::FromBits(key));
  return {instance, handles_.user(instance)};
}

void HostWorld::OnChange(const RowRef& ref, RowView before, const Stepper& stepper) {
  const uint64_t key = partition_.stepped_key();
  const Table* old_table = ref.table;
  statehive_instance instance = 0;
  if (key == Partition::kNoKey) {
    Subject* const asked = std::exchange(creating_, nullptr);
    instance = handles_.Add(ref.handle, asked != nullptr ? asked->user : nullptr);
    if (asked != nullptr) asked->instance = instance;
  } else {
    const RowHandle old_row = RowHandle::FromBits(key);
    instance = handles_.Of(old_row);
    old_table = shard_.At(old_row).table;
    if (old_table != ref.table) handles_.Move(instance, ref.handle);
  }
  outputs_.AddStep({instance, handles_.user(instance)}, ref, before,
                   names_.Of(*old_table->definition()), stepper);
  if (stepper.deleted()) handles_.Remove(instance);
}

StepContext::Explainer HostWorld::ExplainerOfStep() {
  if (Stepped().instance != explained_) return nullptr;
  return [this](absl::string_view line) { outputs_.AddExplanation(Stepped(), line); };
}

absl::Status HostWorld::StaleHandle(statehive_instance instance) {
  return absl::NotFoundError(absl::StrCat("no instance has the handle ", instance,
                                          "; it was deleted, or is not of this world"));
}

absl::Status HostWorld::CheckName(statehive_name name) const {
  if (names_.Knows(name)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(name, " is not a name of this world; get one from statehive_intern"));
}

absl::Status HostWorld::SetUser(statehive_instance instance, void* user) {
  if (!handles_.Find(instance).has_value()) return StaleHandle(instance);
  handles_.user(instance) = user;
  return absl::OkStatus();
}

absl::Status HostWorld::Explain(statehive_instance instance) {
  if (instance != 0 && !handles_.Find(instance).has_value()) return StaleHandle(instance);
  explained_ = instance;
  partition_.AskForExplainers(instance != 0);
  return absl::OkStatus();
}

absl::StatusOr<PutResult> HostWorld::Load(DefinitionSource source) {
  if (source.files.empty()) return absl::InvalidArgumentError("a definition needs a main file");
  absl::StatusOr<PutResult> put = world_.Load("", std::move(source));
  if (put.ok()) names_.Learn(*put->definition);
  return put;
}

absl::Status HostWorld::Apply(const Order& order, Subject* created) {
  if (absl::Status known = CheckName(order.name); !known.ok()) return known;
  const bool takes_any_value = order.kind == OrderKind::kEvent ||
                               order.kind == OrderKind::kSucceed || order.kind == OrderKind::kFail;
  const absl::StatusOr<Value> data = ParseObject(order.json, takes_any_value);
  if (!data.ok()) return data.status();
  if (order.kind == OrderKind::kMigrate) return Migrate(order, *data);

  Command command{.kind = order.kind, .name = names_.text(order.name), .data = *data};
  if (order.kind == OrderKind::kCreate) {
    if (!IsValidUtf8(order.text)) return absl::InvalidArgumentError("an id must be UTF-8 text");
    command.id = order.text;
    command.extras = std::make_shared<Command::Extras>(Command::Extras{.seed = order.number});
    creating_ = created;
    const absl::Cleanup forget = [this] { creating_ = nullptr; };
    return world_.Apply(std::move(command)).status();
  }
  const std::optional<RowHandle> row = handles_.Find(order.instance);
  if (!row.has_value()) return StaleHandle(order.instance);
  const std::string id(shard_.At(*row).id());  // A copy, since the row may move or go.
  command.id = id;
  command.number = order.number.value_or(0);
  if (order.kind == OrderKind::kControl &&
      (command.number < STATEHIVE_PAUSE || command.number > STATEHIVE_DELETE)) {
    return absl::InvalidArgumentError("an operation is pause, resume, stop, restart or delete");
  }
  return StatusOf(world_.Apply(std::move(command)));
}

absl::Status HostWorld::Migrate(const Order& order, const Value& variables) {
  const absl::StatusOr<DefinitionPtr> newest = world_.catalog().Find(names_.text(order.name), 0);
  if (!newest.ok()) return newest.status();
  const absl::StatusOr<Value> state_map = ParseObject(order.text, /*any_value=*/false);
  if (!state_map.ok()) return state_map.status();
  const auto extras = std::make_shared<Command::Extras>();
  for (const auto& [from, to] : state_map->members()) {
    if (!to.is_string()) return absl::InvalidArgumentError("a state map's values are state paths");
    extras->state_map[from.string()] = std::string(to.string());
  }
  std::vector<std::string> ids;
  shard_.ForEachRow([&](const RowRef& ref) {
    const Definition& own = *ref.table->definition();
    if (own.name == (*newest)->name && own.id != (*newest)->id) ids.emplace_back(ref.id());
  });
  absl::Status status;
  for (const std::string& id : ids) {
    const absl::Status moved =
        world_.Apply({.kind = OrderKind::kMigrate, .id = id, .data = variables, .extras = extras})
            .status();
    // An earlier migration's messages may have deleted it.
    if (!moved.ok() && shard_.Find(HashId(id), id).has_value()) NoteError(status, id, moved);
  }
  return status;
}

inline void HostWorld::EndStep(const RowRef& ref, const Stepper& stepper, absl::Status& status) {
  if (!partition_.Conclude()) NoteError(status, ref.id(), stepper.error());
  partition_.Keep(ref);
}

template <typename Rows>
void HostWorld::ChangeTagOfRows(const TagChange& change, uint32_t table_number,
                                absl::Status& status, Rows for_each_row) {
  Table* table = shard_.tables()[table_number].get();
  const Vocabulary& known = names_.Of(*table->definition());
  const int tag = known.TagOf(change.tag);
  const int plain_stacks = tag != kNone && change.duration == 0 ? known.plain_stacks[tag] : 0;
  const int max_stacks = change.add ? plain_stacks : 0;
  for_each_row([&](uint32_t row) {
    const RowRef ref(&shard_, table, {table_number, row});
    if (plain_stacks == 0 || !partition_.ChangePlainTag(ref, tag, max_stacks))
      StepWithTag(change, ref, status);
  });
}

void HostWorld::StepWithTag(const TagChange& change, RowRef ref, absl::Status& status) {
  // It may have been deleted by a timer, if it is listed twice.
  if (!shard_.Holds(ref.handle) || !partition_.Open(ref)) return;
  const absl::Span<const Value> tags(&names_.value(change.tag), 1);
  std::string blocked;
  Stepper& stepper = partition_.Begin(ref);
  stepper.ChangeTags(tags.first(change.add ? 1 : 0), tags.first(change.add ? 0 : 1),
                     change.duration, blocked);
  EndStep(ref, stepper, status);
}

void HostWorld::ChangeTagInOrderOfRows(const TagChange& change, absl::Status& status) {
  marked_.resize(shard_.tables().size());
  for (size_t table = 0; table < marked_.size(); ++table) {
    if (shard_.tables()[table] != nullptr) marked_[table].Resize(shard_.tables()[table]->end());
  }
  for (size_t index = 0; index < change.instances.size(); ++index) {
    handles_.Prefetch(change.instances[std::min(index + 32, change.instances.size() - 1)]);
    const std::optional<RowHandle> row = handles_.Find(change.instances[index]);
    if (!row.has_value()) [[unlikely]] {
      status.Update(StaleHandle(change.instances[index]));
    } else if (marked_[row->table].Set(row->row, true) == 0) [[unlikely]] {
      StepWithTag(change, shard_.At(*row), status);  // One that is listed twice gets two stacks.
    }
  }
  for (uint32_t table = 0; table < marked_.size(); ++table) {
    if (marked_[table].size() == 0) continue;
    ChangeTagOfRows(change, table, status, [&](auto visit) { marked_[table].ForEach(visit); });
    marked_[table].Clear();
  }
}

absl::Status HostWorld::ChangeTag(const TagChange& change) {
  absl::Status status = CheckName(change.tag);
  if (!status.ok()) return status;
  if (change.duration < 0 || change.duration > kMaxDuration)
    return absl::InvalidArgumentError("a tag's duration is from 0 to 100 years");
  // Rows are quicker to reach in their own order, and their steps are independent.
  if (change.instances.size() < kManyInstances) {
    ForEachRow(change.instances, status, [&](size_t, const RowRef& ref) {
      ChangeTagOfRows(change, ref.handle.table, status, [&](auto visit) { visit(ref.handle.row); });
    });
  } else {
    ChangeTagInOrderOfRows(change, status);
  }
  world_.DeliverMessages();
  return status;
}

bool HostWorld::FindSlots(Inputs inputs, const Table& table) {
  const Vocabulary& known = names_.Of(*table.definition());
  slots_.clear();
  for (const statehive_input& input : inputs) {
    const int slot = known.SlotOf(input.variable);
    if (slot == kNone || !table.machine().parts().settable[slot]) return false;
    slots_.push_back(slot);
  }
  return true;
}

void HostWorld::WriteInputs(Inputs inputs, absl::Status& status) {
  for (const statehive_input& input : inputs) {
    absl::Status known = CheckName(input.variable);
    for (size_t index = 0; input.type == STATEHIVE_TEXT && index < input.count; ++index)
      known.Update(CheckName(ItemOf<statehive_name>(input, index)));
    if (!known.ok()) return status.Update(known);
  }
  const Table* table = nullptr;  // That of the last step.
  bool has_slots = false;
  ForEachRow({inputs[0].instances, inputs[0].count}, status, [&](size_t index, const RowRef& ref) {
    if (ref.table->alarm(ref.handle.row) <= partition_.now()) [[unlikely]] {
      table = nullptr;
      if (!partition_.Open(ref)) return;
    }
    if (IsFinished(ref.row().status())) return;
    const bool is_same_table = std::exchange(table, ref.table) == ref.table;
    if (!is_same_table) has_slots = FindSlots(inputs, *table);
    Stepper& stepper = is_same_table ? partition_.BeginAnother(ref) : partition_.Begin(ref);
    if (has_slots) [[likely]] {
      stepper.SetSlots(slots_, [&](size_t at) { return ValueOf(inputs[at], index, names_); });
    } else {
      stepper.SetVariables(ObjectOf(inputs, index, names_));
    }
    EndStep(ref, stepper, status);
  });
}

absl::Status HostWorld::Frame(Inputs inputs, Micros duration,
                              absl::Span<const statehive_output>& outputs) {
  const Clock& clock = world_.clock();
  if (duration == STATEHIVE_ONE_TICK)
    duration = clock.TimeOfTick(clock.FirstTickAfter(clock.Now())) - clock.Now();
  if (duration < 0 || duration > kMaxDuration)
    return absl::InvalidArgumentError("a frame lasts from 0 to 100 years, or STATEHIVE_ONE_TICK");
  absl::Status status;
  while (!inputs.empty()) {
    size_t count = 1;
    while (count < inputs.size() && ShareInstances(inputs[0], inputs[count])) ++count;
    WriteInputs(inputs.first(count), status);
    inputs.remove_prefix(count);
    if (inputs.empty()) world_.DeliverMessages();
  }
  status.Update(world_.Advance(duration));
  outputs = outputs_.Take();
  return status;
}

absl::Status HostWorld::Import(absl::string_view snapshot) {
  importing_ = true;
  const absl::Cleanup finish = [this] { importing_ = false; };
  return world_.Import(snapshot);
}

}  // namespace statehive::embed
