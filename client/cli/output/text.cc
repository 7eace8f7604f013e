#include "client/cli/output/text.h"

#include <algorithm>
#include <clocale>
#include <cstdint>
#include <cstdlib>
#include <cwchar>
#include <iostream>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/base/text.h"

namespace statehive::cli {
namespace {

std::string EscapeText(absl::string_view text, bool keep_layout) {
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
  std::string out(text.begin(), std::ranges::find_if_not(text, is_plain));
  text.remove_prefix(out.size());
  while (!text.empty()) {
    const auto first_byte = static_cast<uint8_t>(text.front());
    const std::optional<char32_t> code = ConsumeCharacter(text);
    const bool layout = first_byte == '\n' || first_byte == '\t';
    if (!code.has_value()) {
      absl::StrAppendFormat(&out, "\\x%02x", first_byte);
    } else if (!IsControlCharacter(*code) || (layout && keep_layout)) {
      AppendCharacter(*code, out);
    } else if (layout) {
      out += first_byte == '\n' ? "\\n" : "\\t";
    } else {
      absl::StrAppendFormat(&out, "\\u%04x", static_cast<uint32_t>(*code));
    }
  }
  return out;
}

// The number of terminal columns that `text` takes: two for a CJK character, none for an accent.
size_t DisplayWidth(absl::string_view text) {
  if (std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; })) return text.size();
  // wcwidth() follows the thread's locale, but our output is UTF-8 whatever the user's locale is.
  static auto* const kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const previous = uselocale(kUtf8);  // Changes nothing if the system lacks that locale.
  size_t width = 0;
  while (!text.empty()) {
    const int columns = wcwidth(static_cast<wchar_t>(ConsumeCharacter(text).value_or(U'?')));
    width += columns < 0 ? 1 : columns;  // Negative for a character that the locale does not know.
  }
  uselocale(previous);
  return width;
}

}  // namespace

std::string Printable(absl::string_view text) { return EscapeText(text, /*keep_layout=*/false); }

std::string PrintableLines(absl::string_view text) {
  return EscapeText(text, /*keep_layout=*/true);
}

int FailWith(absl::string_view message) {
  std::cerr << "statehive: " << Printable(message) << '\n';
  return EXIT_FAILURE;
}

std::string Plural(size_t count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

void TableLayout::Widen(absl::Span<const std::string> row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (size_t i = 0; i < row.size(); ++i) widths_[i] = std::max(widths_[i], DisplayWidth(row[i]));
}

void TableLayout::AppendLine(absl::Span<const std::string> row, std::string& out) const {
  const size_t line = out.size();
  for (size_t i = 0; i < row.size(); ++i) {
    out.append(row[i]).append(widths_[i] - DisplayWidth(row[i]) + 2, ' ');
  }
  while (out.size() > line && absl::ascii_isspace(out.back())) out.pop_back();
  out.push_back('\n');
}

std::string FormatTable(const std::vector<std::vector<std::string>>& rows) {
  TableLayout layout;
  for (const std::vector<std::string>& row : rows) layout.Widen(row);
  std::string out;
  for (const std::vector<std::string>& row : rows) layout.AppendLine(row, out);
  return out;
}

}  // namespace statehive::cli
