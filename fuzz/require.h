// How a fuzz target reports that the code under test broke a promise. It keeps no state.
#ifndef STATEHIVE_FUZZ_REQUIRE_H_
#define STATEHIVE_FUZZ_REQUIRE_H_

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/string_view.h"
#include "engine/base/text.h"

namespace statehive {

inline absl::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void Require(bool holds, absl::string_view promise, absl::string_view evidence = "") {
  if (holds) return;
  std::cerr << "Broken promise: " << promise << ": " << absl::CHexEscape(evidence) << "\n";
  std::abort();
}

// A message goes into protobuf, logs and terminals, whatever the input that it quotes.
inline void RequirePlainText(absl::string_view message) {
  const auto is_control = [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; };
  Require(IsValidUtf8(message) && std::ranges::none_of(message, is_control),
          "a message is plain text", message);
}

}  // namespace statehive

#endif  // STATEHIVE_FUZZ_REQUIRE_H_
