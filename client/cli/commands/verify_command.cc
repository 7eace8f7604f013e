// `statehive verify`: searches every state of a definition, on all cores, and gives the verdict.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/global_options.h"
#include "client/cli/output/text.h"
#include "client/cli/shared_flags.h"
#include "client/cli/verify/verdict.h"
#include "engine/base/byte_size.h"
#include "os/memory.h"

namespace statehive::cli {
namespace {

int CountCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

struct VerifyOptions {
  std::string file;
  std::vector<std::string> with_files;
  std::vector<std::string> tries;
  std::string counterexample_path;
  int threads = CountCores();
  int max_depth = verify::SearchOptions().max_depth;
  absl::Duration max_time = absl::Minutes(10);
  uint64_t max_bytes = DefaultMemoryLimit() / 2;
};

void RunOnThreads(int thread_count, int count, verify::SearchOptions::Job job) {
  std::atomic<int> next = 0;
  const auto work = [&](int thread) {
    for (int index = next++; index < count; index = next++) job(index, thread);
  };
  std::vector<std::jthread> threads;
  for (int thread = 1; thread < std::min(thread_count, count); ++thread)
    threads.emplace_back(work, thread);
  work(0);
}

// On a terminal it keeps one line up to date. Elsewhere it adds a line now and then.
class SearchProgress {
 public:
  ~SearchProgress() {
    if (is_shown_ && is_terminal_) std::cerr << "\r\x1b[K";
  }

  void Show(const verify::Counts& counts) {
    if (absl::Now() < shown_at_ + absl::Milliseconds(is_terminal_ ? 500 : 10'000)) return;
    shown_at_ = absl::Now();
    is_shown_ = true;
    std::cerr << (is_terminal_ ? "\r\x1b[K" : "") << FormatCounts(counts) << ", depth "
              << counts.depth << ", " << (counts.bytes >> 20) << " MiB"
              << (is_terminal_ ? "" : "\n");
  }

 private:
  const bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  absl::Time shown_at_ = absl::Now();
  bool is_shown_ = false;
};

verify::Report SearchWithinLimits(const verify::Model& model, const VerifyOptions& options) {
  SearchProgress progress;
  const auto start = std::chrono::steady_clock::now();
  return verify::Search(model).Run(
      {.threads = options.threads,
       .run_in_parallel = [&](int count, auto job) { RunOnThreads(options.threads, count, job); },
       .show_progress = [&](const verify::Counts& counts) { progress.Show(counts); },
       .is_out_of_time =
           [&] {
             return absl::FromChrono(std::chrono::steady_clock::now() - start) > options.max_time;
           },
       .max_depth = options.max_depth,
       .max_bytes = options.max_bytes});
}

int Verify(const VerifyOptions& options, const GlobalOptions& globals) {
  const absl::StatusOr<Subject> subject =
      ReadSubject(options.file, options.with_files, options.tries);
  if (!subject.ok()) {
    std::cerr << PrintableLines(subject.status().message()) << '\n';
    return EXIT_FAILURE;
  }
  const std::string& path = options.counterexample_path;
  const Verdict verdict = MakeVerdict(*subject, SearchWithinLimits(*subject->model, options),
                                      path.empty() ? options.file : path);
  std::cout << (globals.json ? verdict.ToJsonLine() : verdict.ToText()) << std::flush;
  const std::string scenario =
      verdict.violations.empty() ? "" : verdict.violations.front().counterexample.scenario;
  if (!path.empty() && !scenario.empty() && !(std::ofstream(path) << scenario << std::flush))
    return FailWith(absl::StrCat("cannot write ", path, ": ", std::strerror(errno)));
  return static_cast<int>(verdict.kind);
}

}  // namespace

void DeclareVerify(CommandLine& cli) {
  constexpr int kMostThreads = 1024;
  const CommandSpec verify =
      cli.Add("verify", "Prove a definition right for every order and timing of events",
              "verify lift.yaml\nverify crossing.test.yaml --counterexample flaw.test.yaml");
  verify.AppendHelp("It exits with 0 for `holds`, 1 for `violated` and 3 for `incomplete`.");
  VerifyOptions& options = verify.Handle(Verify);
  verify
      .Text("FILE", "A definition, or a scenario file whose setup creates instances", options.file)
      .Required();
  AddWithFiles(verify, options.with_files);
  verify.Texts("--try", "Also let clients do this at any time", options.tries)
      .OneOf({"pause", "stop", "restart", "delete"});
  verify
      .Text("--counterexample", "On a violation, write a scenario that fails",
            options.counterexample_path)
      .ValueName("FILE");
  verify.Int32(
      "--threads", "Default: one for each core", [&](int count) { options.threads = count; }, 1,
      kMostThreads);
  verify.Duration(
      "--max-time", "Give up after so long (default: 10m)",
      [&](absl::Duration time) { options.max_time = time; }, absl::Milliseconds(1));
  verify.Count("--max-depth", "Give up past so many steps", options.max_depth, INT32_MAX);
  verify
      .Parsed("--max-memory", "Give up when the states take so much (default: about half of all)",
              [&](const std::string& text) {
                const absl::StatusOr<uint64_t> bytes = ParseByteSize(text);
                options.max_bytes = bytes.value_or(0);
                return bytes.status();
              })
      .ValueName("SIZE");
}

}  // namespace statehive::cli
