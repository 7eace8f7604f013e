// Records which states, transitions and nodes steps have reached, by their keys in an Outline.
// `statehive test` reports coverage from it. A server has none.
#ifndef STATEHIVE_ENGINE_STEP_TRAIL_H_
#define STATEHIVE_ENGINE_STEP_TRAIL_H_

#include <cstddef>
#include <vector>

#include "absl/container/flat_hash_set.h"

namespace statehive {

class Trail {
 public:
  void Add(const void* key) {
    if (keys_.insert(key).second) order_.push_back(key);
  }
  bool Has(const void* key) const { return keys_.contains(key); }

  size_t size() const { return order_.size(); }
  // Forgets the keys added since size() was `size`, for a step that is rolled back.
  void ShrinkTo(size_t size) {
    for (; order_.size() > size; order_.pop_back()) keys_.erase(order_.back());
  }

 private:
  absl::flat_hash_set<const void*> keys_;
  std::vector<const void*> order_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_TRAIL_H_
