#include "engine/records/filter.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/build/name_scopes.h"
#include "engine/row/limits.h"
#include "engine/step/family.h"

namespace statehive {
namespace {

// A scan blocks its thread for a whole shard, so `where` gets far less budget than a step does.
constexpr int64_t kWhereBudget = 10'000;
// The budget grows with the size of the variables that `where` names, so that it can search them.
constexpr int64_t kWhereBytesPerUnit = 2;
constexpr int kMaxOverruns = 20;

// The public variables, read-only.
class FilterScope final : public Scope {
 public:
  explicit FilterScope(const Layout& layout) : layout_(layout) {}

  std::optional<Variable> FindVariable(absl::string_view name) const override {
    const int slot = layout_.FindPublicVariable(name);
    if (slot == kNone) return std::nullopt;
    return Variable{.slot = slot, .writable = false};
  }
  std::vector<std::string> VariableNames() const override { return layout_.PublicVariableNames(); }
  absl::StatusOr<int> FindState(absl::string_view path) const override {
    return FindStateByPath(layout_, path);
  }
  absl::StatusOr<int> FindTag(absl::string_view name) const override {
    return FindTagByName(layout_, name);
  }

 private:
  const Layout& layout_;
};

// OK if any of the definitions can match. Otherwise one reason, preferably with a suggestion.
absl::Status ProblemWithAll(const Filter& filter, const std::vector<DefinitionPtr>& definitions) {
  Matcher matcher(filter);
  absl::Status problem;
  for (const DefinitionPtr& definition : definitions) {
    if (matcher.MayMatch(*definition)) return absl::OkStatus();
    if (!absl::EndsWith(problem.message(), "?")) problem = matcher.Problem(*definition);
  }
  return problem;
}

}  // namespace

absl::StatusOr<Program> CompileCondition(absl::string_view source, const Layout& layout) {
  return Program::Compile(source, Program::Kind::kExpression, FilterScope(layout));
}

void FilterErrors::Add(absl::string_view id, absl::Status error) {
  ++count;
  if (listed.size() < kMaxListed) listed.emplace_back(id, std::move(error));
}

void FilterErrors::Add(FilterErrors other) {
  count += other.count - std::ssize(other.listed);
  for (auto& [id, error] : other.listed) Add(id, std::move(error));
}

bool Filter::empty() const {
  return definition.empty() && version == 0 && with_tags.empty() && without_tags.empty() &&
         !TestsMoreThanTags();
}

bool Filter::TestsMoreThanTags() const {
  return !ids.empty() || !id_prefix.empty() || !state.empty() || status != RunStatus::kAbsent ||
         !task.empty() || !where.empty() || no_transition_for != 0 || !parent.empty() ||
         !key.empty();
}

absl::Status Filter::Check(const Catalog& catalog) const {
  if (scope != nullptr) {
    if (absl::Status allowed = definition.empty() ? absl::OkStatus() : scope->CheckName(definition);
        !allowed.ok())
      return allowed;
  }
  if (!definition.empty() && catalog.LastVersion(definition) == 0) {
    return scope != nullptr ? scope->CheckDefinition(definition, catalog)
                            : catalog.Find(definition, version).status();
  }
  if (in_state_for != 0 && (state.empty() || for_watch)) {
    return absl::InvalidArgumentError("in_state_for needs a state, and a watch cannot use it");
  }
  std::vector<Filter> parts = {{.where = where, .for_watch = for_watch}, {.key = key}};
  // A watch with no definition named may be waiting for one that is yet to come.
  if (!for_watch || !definition.empty()) {
    parts.push_back({.state = state});
    parts.push_back({.task = task});
    for (const auto* tags : {&with_tags, &without_tags}) {
      for (const std::string& tag : *tags) parts.push_back({.with_tags = {tag}});
    }
  }
  std::vector<DefinitionPtr> candidates = catalog.List(definition);
  if (scope != nullptr)
    std::erase_if(candidates, [&](const auto& one) { return !scope->HasDefinition(one->name); });
  for (const Filter& part : parts) {
    if (absl::Status problem = ProblemWithAll(part, candidates); !problem.ok()) {
      return absl::InvalidArgumentError(absl::StrCat("in the filter: ", problem.message()));
    }
  }
  return absl::OkStatus();
}

bool Filter::MatchesId(absl::string_view id) const {
  return absl::StartsWith(id, id_prefix) && (ids.empty() || ids.contains(id)) &&
         (scope == nullptr || scope->HasId(id));
}

absl::Status Matcher::Resolve(const Definition& definition, Binding& binding) const {
  const Layout& layout = definition.layout();
  if ((!filter_.definition.empty() && definition.name != filter_.definition) ||
      (filter_.version != 0 && definition.version != filter_.version) ||
      (filter_.scope != nullptr && !filter_.scope->HasDefinition(definition.name))) {
    return absl::NotFoundError("it is of another definition");
  }
  if (!filter_.state.empty()) {
    const absl::StatusOr<int> state = FindStateByPath(layout, filter_.state);
    if (!state.ok()) return state.status();
    binding.state = *state;
  }
  for (const std::string& name : filter_.with_tags) {
    const absl::StatusOr<int> tag = FindTagByName(layout, name);
    if (!tag.ok()) return tag.status();
    binding.with_tags.push_back(*tag);
  }
  for (const std::string& name : filter_.without_tags) {
    if (const int tag = layout.tags.Find(name); tag != kNone) binding.without_tags.push_back(tag);
  }
  std::vector<std::string> tasks;
  tasks.reserve(layout.tasks.size());
  for (const Layout::Task& task : layout.tasks) tasks.push_back(task.public_name);
  if (!filter_.task.empty() && std::ranges::count(tasks, filter_.task) == 0) {
    return absl::NotFoundError(
        absl::StrCat("no task ", Quote(filter_.task), DidYouMean(filter_.task, tasks)));
  }
  absl::Status compiled = Compile(filter_.where, layout, binding.where);
  compiled.Update(Compile(filter_.key, layout, binding.key));
  return compiled;
}

absl::Status Matcher::Compile(const std::string& source, const Layout& layout,
                              std::optional<Program>& program) const {
  if (source.empty()) return absl::OkStatus();
  absl::StatusOr<Program> where = CompileCondition(source, layout);
  if (!where.ok()) return where.status();
  if (where->uses().random) return absl::InvalidArgumentError("`where` cannot use random()");
  for (const auto& [name, slot] : where->uses().variables) {
    if (!filter_.for_watch || slot < layout.transient_slot) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(name), " is transient, so a watch cannot see it"));
  }
  program = *std::move(where);
  return absl::OkStatus();
}

const Matcher::Binding& Matcher::Bind(const Definition& definition) {
  if (last_binding_ == nullptr || last_definition_ != definition.id) {
    const auto [entry, is_new] = bindings_.try_emplace(definition.id);
    if (is_new) entry->second.problem = Resolve(definition, entry->second);
    last_binding_ = &entry->second;
    last_definition_ = definition.id;
  }
  return *last_binding_;
}

Matcher::Sieve Matcher::SieveFor(const Definition& definition) {
  const auto mask = [](const std::vector<int>& tags) {
    uint64_t bits = 0;
    for (const int tag : tags) bits |= tag < 64 ? uint64_t{1} << tag : 0;
    return bits;
  };
  const Binding& binding = Bind(definition);
  const uint64_t wanted = mask(binding.with_tags);
  const uint64_t unwanted = mask(binding.without_tags);
  const bool has_all_ids = filter_.scope == nullptr || filter_.scope->id_prefixes.empty();
  return {wanted, unwanted,
          !filter_.TestsMoreThanTags() && has_all_ids && definition.layout().tags.size() <= 64 &&
              (wanted & unwanted) == 0};
}

bool Matcher::Matches(const InstanceView& instance, Micros now) {
  const Binding& binding = Bind(*instance.definition);
  const RowView row = instance.row;
  const auto has_tag = [&](int tag) { return row.HasTag(tag); };
  if (!binding.problem.ok() || row.status() == RunStatus::kAbsent ||
      (filter_.status != RunStatus::kAbsent && row.status() != filter_.status) ||
      (binding.state != kNone && !row.IsActive(binding.state)) ||
      (filter_.no_transition_for > 0 && now - row.transition_time() < filter_.no_transition_for) ||
      (filter_.in_state_for > 0 && binding.state != kNone &&
       now - row.entered_time(binding.state) < filter_.in_state_for) ||
      (!filter_.parent.empty() &&
       !(ParentOf(row).is_string() && ParentOf(row).string() == filter_.parent)) ||
      !filter_.MatchesId(instance.id) || !std::ranges::all_of(binding.with_tags, has_tag) ||
      std::ranges::any_of(binding.without_tags, has_tag) ||
      (!filter_.task.empty() && !HasPendingTask(row, filter_.task))) {
    return false;
  }
  if (!binding.where.has_value() && !binding.key.has_value()) return true;
  if (overruns_ == kMaxOverruns || (gate_ && !gate_(instance.id))) return false;
  if (binding.where.has_value() &&
      !Evaluate(*binding.where, "`where`", instance, now).value_or(Value()).truthy())
    return false;
  if (!binding.key.has_value()) return true;
  const std::optional<Value> key = Evaluate(*binding.key, "the key", instance, now);
  key_ = key.value_or(Value());
  if (key_.byte_size() <= kMaxNameBytes) return key.has_value();
  errors_.Add(instance.id, absl::ResourceExhaustedError(absl::StrCat(
                               "the key is larger than the limit of ", kMaxNameBytes, " bytes")));
  return false;
}

std::optional<Value> Matcher::Evaluate(const Program& program, absl::string_view role,
                                       const InstanceView& instance, Micros now) {
  const RowView row = instance.row;
  // The const_cast is safe: an expression without random() writes nothing to the row.
  context_.Begin({row.layout(), const_cast<uint64_t*>(row.words())}, instance.id, now);
  int64_t budget = kWhereBudget;
  for (const auto& [name, slot] : program.uses().variables) {
    budget += static_cast<int64_t>(row.variable(slot).byte_size()) / kWhereBytesPerUnit;
  }
  context_.Spend(Environment::kStepBudget - budget);
  Value value = program.Evaluate(context_);
  work_ += budget - std::max<int64_t>(context_.budget_left(), 0);
  if (!context_.failed()) return value;
  if (context_.budget_left() < 0) {
    ++overruns_;
    errors_.Add(instance.id, absl::ResourceExhaustedError(absl::StrCat(
                                 role, " passed its limit of ", budget, " units of work")));
  } else {
    errors_.Add(instance.id,
                absl::Status(context_.error().code(),
                             absl::StrCat(role, " failed: ", context_.error().message())));
  }
  return std::nullopt;
}

absl::Status Matcher::status() const {
  if (overruns_ < kMaxOverruns) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("`where` passed its limit of ", kWhereBudget,
                   " units of work for many instances; make it simpler"));
}

}  // namespace statehive
