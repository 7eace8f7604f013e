#include "engine/instances/id_index.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace statehive {

uint64_t HashId(absl::string_view id) { return XXH3_64bits(id.data(), id.size()); }

void IdIndex::Place(uint64_t entry) {
  size_t at = Home(Tag(entry));
  while (entries_[at] != kEmpty) at = (at + 1) & mask_;
  entries_[at] = entry;
}

void IdIndex::Reserve(size_t count) {
  size_t capacity = entries_.size();
  while (4 * std::min(count, kMaxSize) > 3 * capacity) capacity *= 2;
  if (capacity == entries_.size()) return;
  const std::vector<uint64_t> old =
      std::exchange(entries_, std::vector<uint64_t>(capacity, kEmpty));
  mask_ = capacity - 1;
  for (const uint64_t entry : old) {
    if (entry != kEmpty) Place(entry);
  }
}

void IdIndex::Insert(uint64_t hash, RowHandle handle) {
  if (4 * ++size_ > 3 * entries_.size()) Reserve(size_);
  Place(Tag(hash) << RowHandle::kBits | handle.bits());
}

void IdIndex::Erase(uint64_t hash, RowHandle handle) {
  const uint64_t entry = Tag(hash) << RowHandle::kBits | handle.bits();
  size_t hole = Home(Tag(hash));
  while (entries_[hole] != entry) hole = (hole + 1) & mask_;
  // Pull back each later entry that the hole would cut off from its home.
  for (size_t at = (hole + 1) & mask_; entries_[at] != kEmpty; at = (at + 1) & mask_) {
    if (((at - Home(Tag(entries_[at]))) & mask_) < ((at - hole) & mask_)) continue;
    entries_[hole] = entries_[at];
    hole = at;
  }
  entries_[hole] = kEmpty;
  --size_;
}

}  // namespace statehive
