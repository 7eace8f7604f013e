#include "engine/base/text.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/base/utf16.h"

namespace statehive {
namespace {

constexpr size_t kMaxQuotedBytes = 200;
constexpr size_t kMaxSuggestedBytes = 100;

void AppendQuotedCharacter(char32_t c, std::string& out) {
  if (c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t') {
    out += absl::CEscape(std::string(1, static_cast<char>(c)));
  } else if (DisturbsOutput(c)) {
    absl::StrAppendFormat(&out, "\\u%04x", static_cast<uint32_t>(c));
  } else {
    AppendCharacter(c, out);
  }
}

// Counts insertions, deletions, replacements and swaps of neighbours.
size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> before_last(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before_last.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before_last[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

bool IsValidUtf8(absl::string_view text) {
  text.remove_prefix(std::ranges::find_if_not(text, absl::ascii_isascii) - text.begin());
  while (!text.empty()) {
    if (!ConsumeCharacter(text)) return false;
  }
  return true;
}

std::optional<char32_t> ConsumeCharacter(absl::string_view& text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned character = 0;
  const bool valid = rapidjson::UTF8<>::Decode(stream, &character);
  text.remove_prefix(valid ? stream.Tell() : 1);
  return valid ? std::optional<char32_t>(character) : std::nullopt;
}

void AppendCharacter(char32_t character, std::string& out) {
  struct Stream {
    void Put(char byte) { text.push_back(byte); }
    std::string& text;
  } stream{out};
  rapidjson::UTF8<>::Encode(stream, character);
}

bool DisturbsOutput(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

std::string Quote(absl::string_view text) {
  std::string out = "\"";
  for (absl::string_view rest = text; !rest.empty();) {
    const unsigned char first_byte = rest.front();
    const std::optional<char32_t> character = ConsumeCharacter(rest);
    if (text.size() - rest.size() > kMaxQuotedBytes) return out + "…\"";
    if (character) {
      AppendQuotedCharacter(*character, out);
    } else {
      absl::StrAppendFormat(&out, "\\x%02x", first_byte);
    }
  }
  return out + '"';
}

std::string QuoteIfNeeded(absl::string_view name) {
  const bool is_simple = !name.empty() && name.size() <= kMaxSuggestedBytes &&
                         std::ranges::all_of(name, [](char next) {
                           return absl::ascii_isalnum(next) || next == '_' || next == '.';
                         });
  return is_simple ? std::string(name) : Quote(name);
}

std::string DidYouMean(absl::string_view name, absl::Span<const std::string> candidates) {
  if (name.size() > kMaxSuggestedBytes) return "";
  const std::string lower_name = absl::AsciiStrToLower(name);
  const std::string* best = nullptr;
  size_t too_far = (name.size() + 1) / 3 + 1;
  for (const std::string& candidate : candidates) {
    const size_t longer = std::max(name.size(), candidate.size());
    if (longer - std::min(name.size(), candidate.size()) >= too_far || candidate == name) continue;
    const size_t distance = EditDistance(lower_name, absl::AsciiStrToLower(candidate));
    if (distance < too_far) {
      too_far = distance;
      best = &candidate;
    }
  }
  return best == nullptr ? "" : absl::StrCat("; did you mean ", Quote(*best), "?");
}

LineCounter::Position LineCounter::At(size_t offset) {
  for (; counted_ < std::min(offset, text_.size()); ++counted_) {
    if (text_[counted_] == '\n') {
      position_ = {.line = position_.line + 1, .column = 1};
    } else if (!IsUtf8Continuation(text_[counted_])) {
      ++position_.column;
    }
  }
  return position_;
}

}  // namespace statehive
