#include "engine/verify/state_store.h"

#define XXH_INLINE_ALL  // Keys are so short that a call would cost more than the hash.
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/verify/zone.h"

namespace statehive::verify {
namespace {

// A record is the parent's shard, twice the key's size plus 1 if there is a zone, and the key. With
// a zone, there follow its size, its bytes and a ZoneLink.
struct __attribute__((packed)) ZoneLink {
  uint32_t earlier = kLast;  // The state's record before this one, leaving out narrower ones.
  bool is_covered = false;

  static constexpr uint32_t kLast = UINT32_MAX;
};

size_t TakeSize(const char*& bytes) {
  size_t size = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(*bytes++);
    size |= size_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return size;
  }
}

// Most keys have a few bytes, for which memcmp is slow.
bool AreSameBytes(const char* one, const char* other, size_t size) {
  const auto are_same = [&](size_t at) { return std::memcmp(one + at, other + at, 4) == 0; };
  return size >= 4 && size <= 8 ? are_same(0) && are_same(size - 4)
                                : std::memcmp(one, other, size) == 0;
}

ZoneLink& LinkOf(const StateRecord& record) {
  return *reinterpret_cast<ZoneLink*>(const_cast<char*>(record.zone.end()));
}

}  // namespace

uint64_t HashOfKey(absl::string_view key) { return XXH3_64bits(key.data(), key.size()); }

void StateRecord::Write(ByteWriter& out) const {
  char* next = out.Room(1 + kMaxVarintBytes + key.size());
  *next = static_cast<char>(parent_shard);
  next = PutVarint(next + 1, 2 * key.size() + (zone.empty() ? 0 : 1));
  out.Keep(std::copy(key.begin(), key.end(), next));
  if (zone.empty()) return;
  const ZoneLink link;
  out.Text(zone);
  out.Raw({reinterpret_cast<const char*>(&link), sizeof(link)});
}

StateRecord StateRecord::At(const char* bytes) {
  StateRecord record{static_cast<uint8_t>(*bytes)};
  const char* next = bytes + 1;
  const size_t header = TakeSize(next);
  record.key = {next, header / 2};
  next += header / 2;
  if (header % 2 == 1) {
    const size_t size = TakeSize(next);
    record.zone = {next, size};
    record.is_covered = LinkOf(record).is_covered;
    next += size + sizeof(ZoneLink);
  }
  record.size = static_cast<uint32_t>(next - bytes);
  return record;
}

bool StateShard::HasKey(uint32_t offset, absl::string_view key) const {
  const char* next = records_.data() + offset + 1;
  return TakeSize(next) / 2 == key.size() && AreSameBytes(next, key.data(), key.size());
}

StateShard::Added StateShard::Add(const char* record, uint64_t hash, uint32_t level_start) {
  const StateRecord added = StateRecord::At(record);
  bool is_new = false;
  const auto entry = index_.lazy_emplace(Wanted{hash, added.key}, [&](const auto& construct) {
    is_new = true;
    construct(Entry{end()});
  });
  if (is_new) {
    records_.append(record, added.size);
    return Added::kState;
  }
  if (added.zone.empty()) return Added::kNothing;
  for (uint32_t next = entry->offset; next != ZoneLink::kLast; next = LinkOf(At(next)).earlier) {
    if (Zone::Includes(At(next).zone, added.zone)) return Added::kNothing;
  }
  uint32_t next = std::exchange(entry->offset, end());
  records_.append(record, added.size);
  ZoneLink* kept = &LinkOf(At(entry->offset));
  while (next != ZoneLink::kLast) {
    const StateRecord older = At(next);
    const uint32_t offset = std::exchange(next, uint32_t{LinkOf(older).earlier});
    if (Zone::Includes(added.zone, older.zone)) {
      // One of an earlier level is still expanded, since it gives shorter traces.
      LinkOf(older).is_covered = offset >= level_start;
    } else {
      std::exchange(kept, &LinkOf(older))->earlier = offset;
    }
  }
  kept->earlier = ZoneLink::kLast;
  return Added::kZone;
}

}  // namespace statehive::verify
