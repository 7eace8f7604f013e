#include "client/cli/scenario/reports.h"

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/output/text.h"
#include "engine/value/json.h"

namespace statehive::cli {
namespace {

bool HasFailed(const ScenarioResult& scenario) { return !scenario.failure.empty(); }

std::string FileResultAsJson(const FileResult& result) {
  const Value path = Value::String(Printable(result.path));
  std::string lines;
  for (const ScenarioResult& scenario : result.scenarios) {
    Value line = Value::Object();
    line.Set("file", path);
    line.Set("line", Value::Number(scenario.line));
    line.Set("scenario", Value::String(scenario.name));
    line.Set("passed", Value::Bool(!HasFailed(scenario)));
    if (HasFailed(scenario)) line.Set("failure", Value::String(scenario.failure));
    absl::StrAppend(&lines, ToJson(line), "\n");
  }
  if (result.error.empty()) return lines;
  Value line = Value::Object();
  line.Set("file", path);
  line.Set("error", Value::String(result.error));
  return absl::StrCat(lines, ToJson(line), "\n");
}

std::string CoverageAsJson(const Coverage::File& file) {
  Value line = Value::Object();
  line.Set("coverage", Value::String(Printable(file.path)));
  for (const auto& [kind, count] : file.counts) {
    Value counted = Value::Object();
    counted.Set("reached", Value::Number(count.reached));
    counted.Set("total", Value::Number(count.total));
    line.Set(kind + "s", counted);
  }
  Value gaps = Value::Array();
  for (const Coverage::Gap& gap : file.gaps) {
    Value missed = Value::Object();
    missed.Set("kind", Value::String(gap.kind));
    missed.Set("label", Value::String(gap.label));
    missed.Set("line", Value::Number(gap.line));
    missed.Set("column", Value::Number(gap.column));
    gaps.Append(missed);
  }
  line.Set("unreached", gaps);
  return ToJson(line) + "\n";
}

// `problem` is "failure" or "error".
void AddJunitProblem(pugi::xml_node test, const char* problem, const std::string& text) {
  pugi::xml_node node = test.append_child(problem);
  node.append_attribute("message") = text.substr(0, text.find('\n')).c_str();
  node.text() = text.c_str();
}

void AddJunitSuite(pugi::xml_node suites, const FileResult& result) {
  const std::string path = Printable(result.path);
  const int errors = result.error.empty() ? 0 : 1;
  pugi::xml_node suite = suites.append_child("testsuite");
  suite.append_attribute("name") = path.c_str();
  suite.append_attribute("tests") = result.scenarios.size() + errors;
  suite.append_attribute("failures") = std::ranges::count_if(result.scenarios, HasFailed);
  suite.append_attribute("errors") = errors;
  const auto add_test = [&](const std::string& name, absl::Duration time) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("name") = name.c_str();
    test.append_attribute("classname") = path.c_str();
    test.append_attribute("file") = path.c_str();
    test.append_attribute("time") = absl::StrFormat("%.3f", absl::ToDoubleSeconds(time)).c_str();
    return test;
  };
  for (const ScenarioResult& scenario : result.scenarios) {
    pugi::xml_node test = add_test(Printable(scenario.name), scenario.time);
    test.append_attribute("line") = scenario.line;
    if (HasFailed(scenario)) AddJunitProblem(test, "failure", scenario.failure);
  }
  if (errors > 0) AddJunitProblem(add_test("(loading)", {}), "error", result.error);
}

}  // namespace

std::string FormatFileResult(const FileResult& result, bool json) {
  if (json) return FileResultAsJson(result);
  const std::string path = Printable(result.path);
  std::string text;
  for (const ScenarioResult& scenario : result.scenarios) {
    if (!HasFailed(scenario)) continue;
    absl::StrAppend(&text, "FAIL  ", path, ": ", Printable(scenario.name), "\n", scenario.failure,
                    "\n");
  }
  if (!result.error.empty()) absl::StrAppend(&text, "ERROR ", path, "\n", result.error, "\n\n");
  if (!text.empty() || result.scenarios.empty()) return text;
  return absl::StrCat("ok    ", path, ": ", Plural(result.scenarios.size(), "scenario"), "\n");
}

std::string FormatCoverage(const Coverage::File& file, bool json) {
  if (json) return CoverageAsJson(file);
  const std::string path = Printable(file.path);
  const auto show = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, entry.second.reached, " of ", Plural(entry.second.total, entry.first));
  };
  std::string text = absl::StrCat(path, ": ", absl::StrJoin(file.counts, ", ", show), "\n");
  for (const Coverage::Gap& gap : file.gaps) {
    absl::StrAppend(&text, "  ", path, ":", gap.line, ":", gap.column, ": no scenario reached the ",
                    gap.kind, " ", Printable(gap.label), "\n");
  }
  return text;
}

std::string ToJunitXml(const std::vector<FileResult>& results) {
  pugi::xml_document document;
  const pugi::xml_node suites = document.append_child("testsuites");
  for (const FileResult& result : results) AddJunitSuite(suites, result);
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace statehive::cli
