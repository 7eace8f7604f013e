// The order of a sorted list: by the value of a filter's key, and then by id.
#ifndef STATEHIVE_ENGINE_WORLD_SORT_KEYS_H_
#define STATEHIVE_ENGINE_WORLD_SORT_KEYS_H_

#include <string>

#include "engine/value/bytes.h"
#include "engine/value/value.h"

namespace statehive {

struct SortKey {
  static SortKey Read(ByteReader& in) { return {in.Data(), std::string(in.Text())}; }
  void Write(ByteWriter& out) const {
    out.Data(key);
    out.Text(id);
  }

  Value key;
  std::string id;
};

// Numbers come before strings, and strings before booleans. Other values count as equal to each
// other, and come last in either direction.
struct SortOrder {
  bool operator()(const SortKey& a, const SortKey& b) const;

  bool descending = false;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_WORLD_SORT_KEYS_H_
