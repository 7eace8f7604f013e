#include "engine/world/sort_keys.h"

#include <tuple>

namespace statehive {
namespace {

constexpr int kUnsortable = 3;

std::tuple<int, double, absl::string_view> PlaceOfKey(const Value& key) {
  if (key.is_number() && !key.has_nan()) return {0, key.number(), ""};
  if (key.is_string()) return {1, 0, key.string()};
  if (key.is_bool()) return {2, key.boolean() ? 1 : 0, ""};
  return {kUnsortable, 0, ""};
}

}  // namespace

bool SortOrder::operator()(const SortKey& a, const SortKey& b) const {
  const auto first = PlaceOfKey(a.key);
  const auto second = PlaceOfKey(b.key);
  if (first == second) return a.id < b.id;
  const bool reverses =
      descending && std::get<0>(first) != kUnsortable && std::get<0>(second) != kUnsortable;
  return (first < second) != reverses;
}

}  // namespace statehive
