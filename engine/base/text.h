// Checks users' text, and puts it safely into messages.
#ifndef STATEHIVE_ENGINE_BASE_TEXT_H_
#define STATEHIVE_ENGINE_BASE_TEXT_H_

#include <cstddef>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace statehive {

bool IsValidUtf8(absl::string_view text);

// Takes one character off the front of `text`, which must not be empty. Where that is not valid
// UTF-8, it takes one byte and gives nothing.
std::optional<char32_t> ConsumeCharacter(absl::string_view& text);
void AppendCharacter(char32_t character, std::string& out);

// True for control characters, and for those that break a line or reorder the text around them.
bool DisturbsOutput(char32_t c);

// In double quotes, with control characters and invalid bytes escaped, and cut past 200 bytes.
std::string Quote(absl::string_view text);

// As a key of YAML in a message: a simple name as it is, and any other in quotes.
std::string QuoteIfNeeded(absl::string_view name);

// `; did you mean "opening"?`, or empty when no candidate is close to `name`.
std::string DidYouMean(absl::string_view name, absl::Span<const std::string> candidates);

// Turns byte offsets, asked for in rising order, into lines and columns of characters, from 1.
class LineCounter {
 public:
  struct Position {
    int line = 1;
    int column = 1;
  };

  explicit LineCounter(absl::string_view utf8) : text_(utf8) {}
  Position At(size_t offset);

 private:
  absl::string_view text_;
  size_t counted_ = 0;
  Position position_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BASE_TEXT_H_
