// Writes a value as its difference from another, so that a small change to a large value takes few
// bytes. A plain value, as in value_codec.h, is a valid patch too. docs/storage-format.md has the
// bytes.
//
// These functions keep no state.
#ifndef STATEHIVE_ENGINE_VALUE_VALUE_PATCH_H_
#define STATEHIVE_ENGINE_VALUE_VALUE_PATCH_H_

#include <cstddef>

#include "engine/value/bytes.h"
#include "engine/value/value.h"

namespace statehive {

// A smaller value is quicker to write whole.
inline bool IsWorthPatching(const Value& value) {
  constexpr size_t kLeastBytes = 64;
  return value.on_heap() && value.byte_size() >= kLeastBytes;
}

// Unlike ==, this compares the order of members and the sign of zero too.
bool AreIdentical(const Value& a, const Value& b);

// Writes what turns `base` into `value`.
void WritePatch(ByteWriter& out, const Value& base, const Value& value);
// Changes `value`, which is the base, in place. It rejects a patch that does not fit.
void ApplyPatch(ByteReader& in, Value& value);
// False if what comes next is a plain value, which needs no base.
bool StartsWithPatch(const ByteReader& in);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_VALUE_VALUE_PATCH_H_
