// Chooses instances for a list, a count, a broadcast or a watch.
#ifndef STATEHIVE_SERVER_RUNTIME_FILTER_H_
#define STATEHIVE_SERVER_RUNTIME_FILTER_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "server/runtime/records.h"

namespace statehive {

// Every field that is set must match.
class Filter {
 public:
  bool empty() const;
  bool TestsMoreThanTags() const;  // And the definition.
  // Refuses what could only be a mistake: a name that no definition which it chooses has, or a
  // `where` that none can evaluate.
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
  bool for_watch = false;
};

// A filter with its names looked up in each definition that it meets. Not thread-safe.
class Matcher {
 public:
  // What RowView::TagBits says of a match.
  struct Sieve {
    uint64_t wanted = 0;
    uint64_t unwanted = 0;
    bool decides = false;  // Whether every instance that passes is a match.
  };

  explicit Matcher(const Filter& filter) : filter_(filter) {}

  const Filter& filter() const { return filter_; }
  // False when no instance of the definition can match.
  bool MayMatch(const Definition& definition) { return Bind(definition).problem.ok(); }
  bool Matches(const InstanceView& instance, Micros now);
  // Not OK once `where` has run out of its budget. From then on nothing matches.
  const absl::Status& status() const { return status_; }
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
  };

  const Binding& Bind(const Definition& definition);
  absl::Status Resolve(const Definition& definition, Binding& binding) const;

  const Filter& filter_;
  absl::flat_hash_map<uint32_t, Binding> bindings_;
  const Binding* last_binding_ = nullptr;
  uint32_t last_definition_ = 0;
  StepContext context_;
  absl::Status status_;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_RUNTIME_FILTER_H_
