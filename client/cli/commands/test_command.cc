// `statehive test`: finds scenario files, runs them, and reports the results and the coverage.

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/global_options.h"
#include "client/cli/output/text.h"
#include "client/cli/scenario/reports.h"
#include "client/cli/scenario/runner.h"

namespace statehive::cli {
namespace {

struct TestOptions {
  std::vector<std::string> paths;  // Files, and folders to search.
  std::string filter;
  std::string junit_path;
  bool require_coverage = false;
  bool explain = false;
};

bool HasScenarioSuffix(const std::string& path) {
  return absl::EndsWithIgnoreCase(path, ".test.yaml") ||
         absl::EndsWithIgnoreCase(path, ".test.yml") ||
         absl::EndsWithIgnoreCase(path, ".test.json");
}

absl::StatusOr<std::vector<std::string>> ScenarioFilesIn(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator next(folder, error), end;
       !error && next != end; next.increment(error)) {
    // Skip hidden files: editors and archivers leave some with the same suffixes.
    if (next->path().filename().string().starts_with('.')) {
      next.disable_recursion_pending();
    } else if (HasScenarioSuffix(next->path())) {
      files.push_back(next->path().lexically_normal());
    }
  }
  if (error)
    return absl::NotFoundError(absl::StrCat("cannot search ", folder, ": ", error.message()));
  if (files.empty()) {
    return absl::NotFoundError(
        absl::StrCat("no scenario file in ", folder,
                     "; their names end in .test.yaml, .test.yml or .test.json"));
  }
  std::ranges::sort(files);
  return files;
}

absl::StatusOr<std::vector<std::string>> FindScenarioFiles(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (!std::filesystem::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    const absl::StatusOr<std::vector<std::string>> found = ScenarioFilesIn(path);
    if (!found.ok()) return found.status();
    files.insert(files.end(), found->begin(), found->end());
  }
  return files;
}

struct Totals {
  void Add(const FileResult& result) {
    errors += result.error.empty() ? 0 : 1;
    for (const ScenarioResult& scenario : result.scenarios) {
      ++(scenario.failure.empty() ? passed : failed);
    }
  }
  std::string ToString() const {
    return absl::StrCat(
        passed, " passed, ", failed, " failed",
        errors == 0 ? "" : absl::StrCat(", ", Plural(errors, "file"), " did not load"),
        gaps == 0 ? "" : absl::StrCat(", ", Plural(gaps, "part"), " not reached"));
  }

  size_t passed = 0;
  size_t failed = 0;
  size_t errors = 0;
  size_t gaps = 0;
};

int RunTests(const TestOptions& options, const GlobalOptions& globals) {
  const absl::StatusOr<std::vector<std::string>> files = FindScenarioFiles(options.paths);
  if (!files.ok()) return FailWith(files.status().message());

  Coverage coverage;
  Totals totals;
  std::vector<FileResult> results;
  for (const std::string& path : *files) {
    results.push_back(RunScenarioFile(path, {options.filter, options.explain}, coverage));
    totals.Add(results.back());
    std::cout << FormatFileResult(results.back(), globals.json) << std::flush;
  }
  if (totals.passed + totals.failed + totals.errors == 0) {
    return FailWith(absl::StrCat("no scenario has \"", options.filter, "\" in its name"));
  }
  // With --filter, gaps in coverage are expected, so list them only if coverage is required.
  if (options.filter.empty() || options.require_coverage) {
    for (const Coverage::File& file : coverage.ByFile()) {
      totals.gaps += file.gaps.size();
      std::cout << FormatCoverage(file, globals.json);
    }
  }
  if (!globals.json) std::cout << totals.ToString() << '\n';

  if (!options.junit_path.empty() &&
      !(std::ofstream(options.junit_path) << ToJunitXml(results) << std::flush)) {
    return FailWith(absl::StrCat("cannot write ", options.junit_path, ": ", std::strerror(errno)));
  }
  if (totals.failed + totals.errors > 0) return EXIT_FAILURE;
  if (totals.gaps == 0 || !options.require_coverage) return EXIT_SUCCESS;
  return FailWith("--require-coverage: add scenarios for what is listed as not reached");
}

}  // namespace

void DeclareTest(CommandLine& cli) {
  const CommandSpec test =
      cli.Add("test", "Run scenario files, and list what they did not reach",
              "test door.test.yaml\ntest machines --junit results.xml --require-coverage");
  TestOptions& options = test.Handle(RunTests);
  test.Texts("PATH", "A scenario file, or a folder to search for *.test.yaml", options.paths)
      .Variadic(/*at_least=*/1)
      .Required();
  test.Text("--filter", "Only the scenarios with this in their names", options.filter);
  test.Text("--junit", "Also write the results here, as JUnit XML", options.junit_path)
      .ValueName("FILE");
  test.Switch("--require-coverage", "Exit 1 if a state, transition or node was not reached",
              options.require_coverage);
  test.Switch("--explain", "Show the reasoning of a step that fails", options.explain);
}

}  // namespace statehive::cli
