// The methods of HostWorld that only read the world, and so may be called during a step.
#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "embed/host_world.h"
#include "engine/base/text.h"
#include "engine/snapshot/snapshot.h"
#include "engine/value/json.h"
#include "engine/world/scan.h"

namespace statehive::embed {
namespace {

using NameList = absl::Span<const statehive_name>;

Value TasksOf(RowView row) {
  Value tasks = Value::Array();
  for (const PendingTask& pending : PendingTasks(row)) {
    Value task = Value::Object();
    task.Set("id", Value::Number(static_cast<double>(pending.id)));
    task.Set("name", Value::String(row.layout().tasks[pending.task].public_name));
    task.Set("input", pending.input);
    tasks.Append(std::move(task));
  }
  return tasks;
}

Value ListOf(const auto& numbers, const SymbolTable& names) {
  Value list = Value::Array();
  for (const int number : numbers) list.Append(Value::String(names[number]));
  return list;
}

}  // namespace

absl::StatusOr<statehive_instance> HostWorld::Find(absl::string_view id) {
  const std::optional<RowRef> ref = shard_.Find(HashId(id), id);
  if (!ref.has_value()) return absl::NotFoundError(absl::StrCat("no instance ", Quote(id)));
  return handles_.Of(ref->handle);
}

absl::Status HostWorld::ForEachSelected(const statehive_filter& given,
                                        absl::FunctionRef<void(const RowRef&)> visit) {
  absl::Status status;
  const auto text_of = [&](statehive_name name) {
    status.Update(CheckName(name));
    return status.ok() ? names_.text(name) : "";
  };
  Filter filter{.definition = text_of(given.definition),
                .id_prefix = std::string(absl::NullSafeStringView(given.id_prefix)),
                .state = text_of(given.state),
                .where = std::string(absl::NullSafeStringView(given.where))};
  for (const statehive_name tag : NameList(given.with_tags, given.with_count))
    filter.with_tags.push_back(text_of(tag));
  for (const statehive_name tag : NameList(given.without_tags, given.without_count))
    filter.without_tags.push_back(text_of(tag));
  if (!IsValidUtf8(filter.where)) return absl::InvalidArgumentError("`where` must be UTF-8 text");
  if (status.ok()) status = filter.Check(world_.catalog());
  if (!status.ok()) return status;
  Matcher matcher(filter);
  ForEachMatch(partition_, shard_, matcher, visit);
  if (matcher.errors().empty()) return matcher.status();
  const auto& [id, error] = matcher.errors().listed.front();
  return {error.code(), absl::StrCat("for ", Quote(id), ": ", error.message())};
}

std::optional<Instances> HostWorld::SelectByTags(const statehive_filter& filter) {
  if (filter.state != 0 || filter.id_prefix != nullptr || filter.where != nullptr)
    return std::nullopt;
  // One more than there are, since each row is written before it is known to match.
  if (selected_.size() <= shard_.size()) selected_.resize(shard_.size() + 1);
  size_t count = 0;
  bool names_are_known = false;
  for (uint32_t number = 0; number < shard_.tables().size(); ++number) {
    const Table* table = shard_.tables()[number].get();
    if (table == nullptr) continue;
    const Vocabulary& known = names_.Of(*table->definition());
    if (filter.definition != 0 && filter.definition != known.definition) continue;
    if (table->machine().layout().tags.size() > 64) return std::nullopt;
    bool has_all = true;
    const auto mask_of = [&](NameList tags) {
      uint64_t mask = 0;
      for (const statehive_name name : tags) {
        const int tag = known.TagOf(name);
        has_all = has_all && tag != kNone;
        if (tag != kNone) mask |= uint64_t{1} << tag;
      }
      return mask;
    };
    const uint64_t wanted = mask_of({filter.with_tags, filter.with_count});
    if (!has_all) continue;
    const uint64_t unwanted = mask_of({filter.without_tags, filter.without_count});
    names_are_known = names_are_known || has_all;
    if ((wanted & unwanted) != 0) continue;
    const Instances handles = handles_.OfTable(number);
    const uint64_t* bits = table->tag_bits().data();
    const uint64_t tested = wanted | unwanted;
    statehive_instance* out = selected_.data();
    for (size_t row = 0; row < table->end(); ++row) {
      out[count] = handles[row];
      count += static_cast<size_t>(handles[row] != 0) &
               static_cast<size_t>(tested == 0 || (bits[row] & tested) == wanted);
    }
  }
  // A Matcher tells a misspelt name from one that no instance happens to have.
  return names_are_known ? std::optional(Instances(selected_.data(), count)) : std::nullopt;
}

absl::StatusOr<Instances> HostWorld::Select(const statehive_filter& filter) {
  if (const std::optional<Instances> found = SelectByTags(filter)) return *found;
  selected_.clear();
  absl::Status status = ForEachSelected(
      filter, [&](const RowRef& ref) { selected_.push_back(handles_.Of(ref.handle)); });
  if (!status.ok()) return status;
  return Instances(selected_);
}

absl::Status HostWorld::Get(statehive_name variable, Instances instances, double* values) {
  std::fill_n(values, instances.size(), std::numeric_limits<double>::quiet_NaN());
  absl::Status status = CheckName(variable);
  if (!status.ok()) return status;
  ForEachRow(instances, status, [&](size_t index, const RowRef& ref) {
    const int slot = names_.Of(*ref.table->definition()).SlotOf(variable);
    if (slot != kNone) [[likely]] {
      values[index] = ToHostNumber(ref.row().variable(slot));
      return;
    }
    const std::string& name = names_.text(variable);
    if (const Value* other = GetRareField(ref.row(), RareField::kOtherVariables).Find(name)) {
      values[index] = ToHostNumber(*other);
    } else if (status.ok() && !ref.table->machine().parts().open) {
      status = absl::InvalidArgumentError(
          absl::StrCat(Quote(ref.id()), " has no variable ", Quote(name),
                       DidYouMean(name, ref.row().layout().PublicVariableNames())));
    }
  });
  return status;
}

absl::StatusOr<std::string> HostWorld::Describe(statehive_instance instance) {
  const std::optional<RowHandle> found = handles_.Find(instance);
  if (!found.has_value()) return StaleHandle(instance);
  const auto [id, definition, row] = shard_.At(*found).view();
  Value variables = PublicVariablesOf(row);
  for (const auto& [name, value] : GetRareField(row, RareField::kOtherVariables).members())
    variables.Set(name.string(), value);
  Value all = Value::Object();
  all.Set("id", Value::String(id));
  all.Set("definition", Value::String(definition->name));
  all.Set("version", Value::Number(definition->version));
  all.Set("status", Value::String(RunStatusName(row.status())));
  all.Set("reason", GetRareField(row, RareField::kReason));
  all.Set("accepting", Value::Bool(row.IsAccepting()));
  all.Set("states", ListOf(row.ActiveLeaves(), row.layout().paths));
  all.Set("tags", ListOf(row.Tags(), row.layout().tags));
  all.Set("tasks", TasksOf(row));
  all.Set("variables", std::move(variables));
  return ToJson(all);
}

absl::StatusOr<std::string> HostWorld::Export(const statehive_filter& filter) {
  SnapshotWriter writer(now());
  absl::Status status = ForEachSelected(filter, [&](const RowRef& ref) { writer.Add(ref.view()); });
  if (!status.ok()) return status;
  return writer.Finish();
}

}  // namespace statehive::embed
