// Chooses instances for a list, a count, a broadcast or a watch.
//
// Threads may share a const Filter. Each needs its own Matcher.
#ifndef STATEHIVE_ENGINE_RECORDS_FILTER_H_
#define STATEHIVE_ENGINE_RECORDS_FILTER_H_

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "engine/records/records.h"

namespace statehive {

// Every field that is set must match.
class Filter {
 public:
  bool empty() const;              // The scope does not count.
  bool TestsMoreThanTags() const;  // Testing the definition or version does not count.
  // Refuses a filter that must be a mistake: it names a state, task or tag that none of the
  // selected definitions has, or has a `where` that compiles for none of them.
  absl::Status Check(const Catalog& catalog) const;
  bool MatchesId(absl::string_view id) const;

  std::string definition;
  int version = 0;
  absl::flat_hash_set<std::string> ids;
  std::string id_prefix;
  std::string state;
  std::vector<std::string> with_tags;
  std::vector<std::string> without_tags;
  RunStatus status = RunStatus::kAbsent;
  std::string task;
  std::string where;
  Micros no_transition_for = 0;
  Micros in_state_for = 0;
  std::string parent;
  bool for_watch = false;

  // An expression to group or sort the matches by. One on which it fails does not match.
  std::string key;
  bool descending = false;

  // The caller's. What lies outside it neither matches nor is named in an error.
  ScopePtr scope;
};

// The instances for which `where` could not be evaluated.
struct FilterErrors {
  static constexpr size_t kMaxListed = 100;

  bool empty() const { return count == 0; }
  void Add(absl::string_view id, absl::Status error);
  void Add(FilterErrors other);

  int64_t count = 0;
  std::vector<std::pair<std::string, absl::Status>> listed;  // The first of them, by id.
};

// A filter with its names looked up in each definition that it meets. Not thread-safe.
class Matcher {
 public:
  // Masks for RowView::TagBits, to rule rows out without reading them.
  struct Sieve {
    uint64_t wanted = 0;
    uint64_t unwanted = 0;
    bool decides = false;  // Whether every instance that passes is a match.
  };

  explicit Matcher(const Filter& filter, Micros wall_offset = 0) : filter_(filter) {
    set_wall_offset(wall_offset);
  }
  void set_wall_offset(Micros offset) { context_.set_wall_offset(offset); }

  const Filter& filter() const { return filter_; }
  // False when no instance of the definition can match.
  bool MayMatch(const Definition& definition) { return Bind(definition).problem.ok(); }
  bool Matches(const InstanceView& instance, Micros now);
  // The value of the filter's `key` for the latest match.
  const Value& key() const { return key_; }
  // `where` is evaluated only for the ids that `gate` accepts; the rest do not match.
  void set_gate(std::function<bool(absl::string_view id)> gate) { gate_ = std::move(gate); }
  // The units of work that `where` has taken so far.
  int64_t work() const { return work_; }
  // The instances that did not match because `where` failed on them.
  const FilterErrors& errors() const { return errors_; }
  FilterErrors TakeErrors() {
    overruns_ = 0;
    return std::exchange(errors_, {});
  }
  // How often `where` has exceeded its budget. A scan that goes in slices carries this over.
  int overruns() const { return overruns_; }
  void set_overruns(int count) { overruns_ = count; }
  // Not OK once `where` has exceeded its budget so often that going on would block the thread for
  // long. From then on nothing matches.
  absl::Status status() const;
  Sieve SieveFor(const Definition& definition);
  // Why no instance of the definition can match, or OK.
  const absl::Status& Problem(const Definition& definition) { return Bind(definition).problem; }

 private:
  struct Binding {
    absl::Status problem;
    int state = kNone;
    std::vector<int> with_tags;
    std::vector<int> without_tags;
    std::optional<Program> where;
    std::optional<Program> key;
  };

  const Binding& Bind(const Definition& definition);
  absl::Status Resolve(const Definition& definition, Binding& binding) const;
  absl::Status Compile(const std::string& source, const Layout& layout,
                       std::optional<Program>& program) const;
  // Gives nothing, and notes the error, if it fails. `role` names it in messages.
  std::optional<Value> Evaluate(const Program& program, absl::string_view role,
                                const InstanceView& instance, Micros now);

  const Filter& filter_;
  absl::flat_hash_map<uint32_t, Binding> bindings_;
  const Binding* last_binding_ = nullptr;
  uint32_t last_definition_ = 0;
  StepContext context_;
  Value key_;
  FilterErrors errors_;
  int overruns_ = 0;
  int64_t work_ = 0;
  std::function<bool(absl::string_view id)> gate_;
};

// Compiles an expression that reads an instance's public variables, states and tags.
absl::StatusOr<Program> CompileCondition(absl::string_view source, const Layout& layout);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_RECORDS_FILTER_H_
