#include "engine/base/diagnostics.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"

namespace statehive {
namespace {

constexpr size_t kMaxErrors = 10;
constexpr size_t kMaxWarnings = 100;
constexpr size_t kMaxReportBytes = 2000;

Diagnostic DiagnosticAt(const Location& where, absl::string_view message) {
  return {std::string(where.path), where.line, where.column, std::string(message)};
}

// Skips repeats: a subtree is loaded once for each use, and reports the same thing each time.
void AddOnce(std::vector<Diagnostic>& list, Diagnostic diagnostic) {
  const bool known = std::ranges::any_of(list, [&](const Diagnostic& other) {
    return other.line == diagnostic.line && other.column == diagnostic.column &&
           other.message == diagnostic.message;
  });
  if (!known) list.push_back(std::move(diagnostic));
}

}  // namespace

std::string Diagnostic::ToString() const {
  return absl::StrCat(path, ":", line, ":", column, ": ", message);
}

void Diagnostics::Error(const Location& where, absl::string_view message) {
  // Repeats count toward the limit, since each may have cost a search for a suggestion.
  if (!full()) errors_.push_back(DiagnosticAt(where, message));
}

void Diagnostics::Warn(const Location& where, absl::string_view message) {
  if (warnings_.size() < kMaxWarnings) AddOnce(warnings_, DiagnosticAt(where, message));
}

void Diagnostics::Merge(const Diagnostics& other) {
  for (const auto& [path, line, column, message] : other.errors_)
    Error({path, line, column}, message);
  for (const auto& [path, line, column, message] : other.warnings_)
    Warn({path, line, column}, message);
}

bool Diagnostics::full() const { return errors_.size() >= kMaxErrors; }

absl::Status Diagnostics::status() const {
  if (ok()) return absl::OkStatus();
  std::vector<Diagnostic> sorted;
  for (const Diagnostic& error : errors_) AddOnce(sorted, error);
  std::ranges::stable_sort(sorted, {}, [](const Diagnostic& error) {
    return std::tie(error.path, error.line, error.column);
  });
  std::string report;
  for (const Diagnostic& error : sorted) {
    if (report.size() > kMaxReportBytes) break;
    absl::StrAppend(&report, report.empty() ? "" : "\n", error.ToString());
  }
  return absl::InvalidArgumentError(report);
}

}  // namespace statehive
