#include "engine/base/utf16.h"

#include <algorithm>

namespace statehive {
namespace {

bool StartsSurrogatePair(unsigned char byte) { return byte >= 0xf0; }

size_t UnitsStartedBy(char byte) {
  return (IsUtf8Continuation(byte) ? 0 : 1) + (StartsSurrogatePair(byte) ? 1 : 0);
}

// In UTF-16, U+E000 to U+FFFF sort after surrogate pairs. Their UTF-8 starts with 0xee or 0xef.
int Utf16Rank(unsigned char byte) { return byte == 0xee || byte == 0xef ? byte + 0x100 : byte; }

}  // namespace

size_t Utf16Length(absl::string_view utf8) {
  size_t units = 0;
  for (const char byte : utf8) units += UnitsStartedBy(byte);
  return units;
}

Utf8Offset OffsetOfUtf16Index(absl::string_view utf8, size_t units) {
  size_t bytes = 0;
  size_t passed = 0;
  while (bytes < utf8.size() && (passed < units || IsUtf8Continuation(utf8[bytes]))) {
    passed += UnitsStartedBy(utf8[bytes++]);
  }
  return {.bytes = bytes, .splits_character = passed > units};
}

int CompareAsUtf16(absl::string_view a, absl::string_view b) {
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (in_a == a.end()) return in_b == b.end() ? 0 : -1;
  if (in_b == b.end()) return 1;
  return Utf16Rank(*in_a) - Utf16Rank(*in_b);
}

}  // namespace statehive
