// Makes text that came from users safe to show on a terminal, and lays it out.

#ifndef STATEHIVE_CLIENT_CLI_OUTPUT_TEXT_H_
#define STATEHIVE_CLIENT_CLI_OUTPUT_TEXT_H_

#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace statehive::cli {

// Escapes whatever could move the cursor, start a line or reorder one: control characters,
// direction overrides, and bytes that are not UTF-8.
std::string Printable(absl::string_view text);

// Like Printable(), but keeps line breaks and tabs.
std::string PrintableLines(absl::string_view text);

// Writes "statehive: MESSAGE" to stderr, escaped, and returns EXIT_FAILURE.
int FailWith(absl::string_view message);

// "1 state", "2 states".
std::string Plural(size_t count, absl::string_view noun);

// A key that sorts "light-9" before "light-10".
inline auto NaturalOrder(absl::string_view id) {
  const size_t digits = id.find_last_not_of("0123456789") + 1;
  return std::make_tuple(id.substr(0, digits), id.size(), id);
}

// One line for each row, with columns aligned by display width. Cells must be printable already.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows);

// Lays a table out a line at a time, for one that is too long to hold. Columns only ever widen.
class TableLayout {
 public:
  void Widen(absl::Span<const std::string> row);
  void AppendLine(absl::Span<const std::string> row, std::string& out) const;

 private:
  std::vector<size_t> widths_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_OUTPUT_TEXT_H_
