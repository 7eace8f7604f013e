#include "engine/world/value_sharer.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "engine/value/value_patch.h"

namespace statehive {
namespace {

constexpr size_t kLargeValueBytes = 512;
constexpr size_t kMaxSmallValues = 7000;
constexpr size_t kBytesBetweenPurges = 4 << 20;

}  // namespace

void ValueSharer::Share(MutableRow row, const Definition& definition) {
  for (int slot = 0; slot < row.layout().transient_slot; ++slot) {
    if (!row.variable(slot).on_heap()) continue;
    if (seen_definitions_.insert(definition.id).second) {
      for (Value fallback : definition.machine->parts().defaults)
        Visit(fallback, /*is_default=*/true);
    }
    const Value& fallback = definition.machine->parts().defaults[slot];
    Value& value = row.values()[slot];
    if (AreIdentical(value, fallback)) {
      value = fallback;
    } else {
      Share(value);
    }
  }
  if (bytes_since_purge_ > kBytesBetweenPurges + 64 * large_.size()) ForgetUnused();
}

uint64_t ValueSharer::Visit(Value& value, bool is_default) {
  if (!value.on_heap()) return value.bits();
  uint64_t hash = value.is_string() ? absl::HashOf(value.string()) : absl::HashOf(value.type());
  // Defaults belong to their definition, so hash them without changing them.
  const auto visit = [&](const Value& child, auto update_in_place) {
    uint64_t of_child = child.bits();
    if (child.on_heap() && is_default) {
      Value copy = child;
      of_child = Visit(copy, true);
    } else if (child.on_heap()) {
      update_in_place([&](Value& own) { of_child = Visit(own, false); });
    }
    hash = absl::HashOf(hash, of_child);
  };
  for (size_t at = 0; at < value.items().size(); ++at) {
    visit(value.items()[at], [&](auto update) { value.UpdateItem(at, update); });
  }
  for (size_t at = 0; at < value.members().size(); ++at) {
    const absl::string_view key = value.members()[at].key.string();
    hash = absl::HashOf(hash, key);
    visit(value.members()[at].value, [&](auto update) { value.UpdateMember(key, update); });
  }

  const bool is_large = value.byte_size() >= kLargeValueBytes;
  if (small_.size() == kMaxSmallValues) small_.erase(small_.begin(), small_.end());
  ByHash& known = is_default || defaults_.contains(hash) ? defaults_ : is_large ? large_ : small_;
  const auto [entry, is_new] = known.try_emplace(hash, value);
  if (is_new) {
    bytes_since_purge_ += is_large ? value.byte_size() : 0;
  } else if (AreIdentical(entry->second, value)) {
    value = entry->second;
  }
  return hash;
}

// Later records replace earlier ones, whose values would otherwise pile up here.
void ValueSharer::ForgetUnused() {
  bytes_since_purge_ = 0;
  // Repeat, since freeing a container can leave the values in it unused.
  for (size_t before = 0; before != large_.size();) {
    before = large_.size();
    absl::erase_if(large_, [](const auto& entry) { return !entry.second.shared(); });
  }
}

}  // namespace statehive
