// Lists the values of a type, for the search to try each.
#ifndef STATEHIVE_ENGINE_VERIFY_MODEL_DOMAIN_H_
#define STATEHIVE_ENGINE_VERIFY_MODEL_DOMAIN_H_

#include <cstddef>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/value/value_type.h"

namespace statehive::verify {

// The most values that one command is tried with.
inline constexpr size_t kMaxValuesTried = 100'000;

struct Domain {
  std::vector<Value> values;  // Undefined stands for a member that is left out.
  bool is_whole = true;       // If not, there are too many, and these are a few samples.
};

// An object gets only the members that its type names.
Domain DomainOf(const ValueType& type);

// Visits each way to pick one item from each of lists of these sizes, as their positions.
void ForEachCombination(absl::Span<const size_t> sizes,
                        absl::FunctionRef<void(absl::Span<const size_t>)> visit);
// Whether there are more such ways than kMaxValuesTried.
bool AreTooManyCombinations(absl::Span<const size_t> sizes);

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_MODEL_DOMAIN_H_
