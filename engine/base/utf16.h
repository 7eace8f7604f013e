// Strings are stored as UTF-8, but JavaScript measures and orders them in UTF-16 units.
// Every function here needs valid UTF-8.
#ifndef STATEHIVE_ENGINE_BASE_UTF16_H_
#define STATEHIVE_ENGINE_BASE_UTF16_H_

#include <cstddef>

#include "absl/strings/string_view.h"

namespace statehive {

inline bool IsUtf8Continuation(char byte) { return (byte & 0xc0) == 0x80; }

size_t Utf16Length(absl::string_view utf8);

struct Utf8Offset {
  size_t bytes = 0;
  bool splits_character = false;  // If so, `bytes` is just past that character.
};
// The byte offset at which the first `units` UTF-16 units of the text end.
Utf8Offset OffsetOfUtf16Index(absl::string_view utf8, size_t units);

// Negative, zero or positive as `a` sorts before, with or after `b`.
int CompareAsUtf16(absl::string_view a, absl::string_view b);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BASE_UTF16_H_
