#include "client/cli/verify/verdict.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/output/text.h"
#include "client/cli/scenario/coverage.h"
#include "engine/value/json.h"

namespace statehive::cli {
namespace {

std::vector<std::string> ListUnreachable(const verify::Model& model, const verify::Report& report) {
  Coverage coverage;
  for (const verify::Role& role : model.roles) {
    for (const Trail& trail : report.trails) coverage.Add(*role.machine, trail);
  }
  std::vector<std::string> lines;
  for (const Coverage::File& file : coverage.ByFile()) {
    for (const auto& [kind, label, line, column] : file.gaps)
      lines.push_back(absl::StrCat(file.path, ":", line, ":", column, ": the ", kind, " ", label));
  }
  return lines;
}

absl::string_view NameOfVerdict(Verdict::Kind kind) {
  if (kind == Verdict::Kind::kHolds) return "holds";
  return kind == Verdict::Kind::kViolated ? "violated" : "incomplete";
}

void AppendSection(absl::string_view heading, const std::vector<std::string>& lines,
                   std::string& text) {
  absl::StrAppend(&text, Printable(heading), "\n");
  for (const std::string& line : lines) absl::StrAppend(&text, "  ", Printable(line), "\n");
}

Value JsonLinesOf(const std::vector<std::string>& lines) {
  Value array = Value::Array();
  for (const std::string& line : lines) array.Append(Value::String(Printable(line)));
  return array;
}

Value JsonFindingsOf(const std::vector<Verdict::Finding>& findings) {
  Value array = Value::Array();
  for (const auto& [message, counterexample] : findings) {
    Value object = Value::Object();
    object.Set("message", Value::String(Printable(message)));
    object.Set("trace", JsonLinesOf(counterexample.lines));
    array.Append(std::move(object));
  }
  return array;
}

}  // namespace

Verdict MakeVerdict(const Subject& subject, const verify::Report& report,
                    const std::string& scenario_path) {
  Verdict verdict{.counts = report.counts,
                  .dead_ends = report.dead_ends,
                  .gaps = report.gaps,
                  .fixed = subject.model->fixed};
  if (report.ran_to_the_end && report.gaps.empty())
    verdict.unreachable = ListUnreachable(*subject.model, report);
  for (const verify::Violation& violation : report.violations) {
    Verdict::Finding finding{violation.message};
    if (!violation.trace.empty())
      finding.counterexample = MakeCounterexample(subject, violation, scenario_path);
    // A step that was not tried could be the way out of a dead end.
    const bool is_sure = violation.kind == verify::Violation::Kind::kDeadEnd
                             ? finding.counterexample.is_confirmed && !report.missed_moves
                             : finding.counterexample.is_confirmed || violation.trace.empty();
    (is_sure ? verdict.violations : verdict.suspicions).push_back(std::move(finding));
  }
  if (!verdict.violations.empty()) {
    verdict.kind = Verdict::Kind::kViolated;
  } else if (!verdict.gaps.empty() || !verdict.suspicions.empty()) {
    verdict.kind = Verdict::Kind::kIncomplete;
    if (verdict.gaps.empty())
      verdict.gaps.emplace_back("the search took a path that could not be played with real times");
  }
  return verdict;
}

std::string FormatCounts(const verify::Counts& counts) {
  return absl::StrCat(
      Plural(counts.states, "state"),
      counts.zones > counts.states ? absl::StrCat(" in ", counts.zones, " zones") : "", ", ",
      Plural(counts.transitions, "transition"));
}

std::string Verdict::ToText() const {
  std::string text;
  AppendSection("Held fixed:", fixed, text);
  if (!unreachable.empty()) AppendSection("Never reached:", unreachable, text);
  for (const auto& [message, counterexample] : violations)
    AppendSection("Violation: " + message, counterexample.lines, text);
  for (const auto& [message, counterexample] : suspicions)
    AppendSection("Not confirmed: " + message, counterexample.lines, text);
  if (!gaps.empty()) AppendSection("Not covered:", gaps, text);
  return absl::StrCat(text, NameOfVerdict(kind), ": ", FormatCounts(counts),
                      dead_ends > 0 ? ", " + Plural(dead_ends, "dead end") : "", "\n");
}

std::string Verdict::ToJsonLine() const {
  Value object = Value::Object();
  object.Set("verdict", Value::String(NameOfVerdict(kind)));
  for (const auto& [key, count] : {std::pair("states", counts.states),
                                   {"transitions", counts.transitions},
                                   {"zones", counts.zones},
                                   {"deadEnds", dead_ends}}) {
    object.Set(key, Value::Number(static_cast<double>(count)));
  }
  object.Set("violations", JsonFindingsOf(violations));
  object.Set("notConfirmed", JsonFindingsOf(suspicions));
  object.Set("notCovered", JsonLinesOf(gaps));
  object.Set("heldFixed", JsonLinesOf(fixed));
  object.Set("neverReached", JsonLinesOf(unreachable));
  return ToJson(object) + "\n";
}

}  // namespace statehive::cli
