#include "engine/build/input_names.h"

#include <xxhash.h>

#include "absl/container/btree_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/row/limits.h"
#include "engine/value/json.h"

namespace statehive {

std::vector<std::string> NamesOfInputs(const std::string& name, absl::Span<const Value> params) {
  // By key: how many uses agree with the first.
  absl::btree_map<std::string, size_t> uses_like_first;
  for (const Value& use : params) {
    for (const auto& [key, value] : use.members()) {
      const Value* first = params.front().Find(key.string());
      uses_like_first[std::string(key.string())] += first != nullptr && *first == value ? 1 : 0;
    }
  }
  std::vector<std::string> names;
  for (const Value& use : params) {
    absl::btree_map<std::string, std::string> own;
    for (const auto& [key, value] : use.members()) {
      if (uses_like_first.at(std::string(key.string())) == params.size()) continue;
      own[std::string(key.string())] =
          value.is_string() ? std::string(value.string()) : ToJson(value);
    }
    std::string list = absl::StrJoin(own, ",", absl::PairFormatter("="));
    if (name.size() + list.size() + 2 > kMaxNameBytes) {
      list = absl::StrCat(absl::Hex(XXH3_64bits(list.data(), list.size())));
    }
    names.push_back(own.empty() ? name : absl::StrCat(name, "(", list, ")"));
  }
  return names;
}

}  // namespace statehive
