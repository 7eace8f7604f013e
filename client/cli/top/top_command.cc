// `statehive top`: shows the server's statistics on a full screen, or prints them as reports.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <future>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/command_context.h"
#include "client/cli/commands.h"
#include "client/cli/output/text.h"
#include "client/cli/top/report.h"
#include "client/cli/top/terminal.h"

namespace statehive::cli {
namespace {

struct TopOptions {
  std::string definition;
  absl::Duration interval = absl::Seconds(1);
  bool once = false;
};

// The wait for a key, and so how soon the screen shows a new window size or a new reading.
constexpr absl::Duration kKeyTimeout = absl::Milliseconds(50);
constexpr absl::Duration kSilenceToReport = absl::Seconds(2);

absl::StatusOr<Reading> TakeReading(const client::Client& client, const TopOptions& options) {
  absl::StatusOr<v1::GetStatsResponse> stats = client.GetStats(options.definition);
  if (!stats.ok()) return stats.status();
  return Reading{*std::move(stats), absl::Now()};
}

absl::StatusOr<Reading> TakeNextReading(const client::Client& client, const TopOptions& options) {
  if (!client.cancellation().SleepFor(options.interval)) return absl::CancelledError();
  return TakeReading(client, options);
}

absl::Status PrintReports(const TopOptions& options, CommandContext& context, Reading earlier) {
  while (true) {
    absl::StatusOr<Reading> later = TakeNextReading(context.client(), options);
    if (!later.ok()) return later.status();
    const TopReport report = MakeTopReport(earlier, *later, /*with_color=*/false);
    context.Print(later->stats,
                  absl::StrCat(absl::StrJoin(report.summary, "\n"), "\n",
                               absl::StrJoin(report.rows, "\n"), options.once ? "\n" : "\n\n"));
    if (absl::Status flushed = context.Flush(); !flushed.ok() || options.once) return flushed;
    earlier = *std::move(later);
  }
}

// The full-screen view. It takes readings on another thread, so that keys work even while the
// server does not answer.
class TopScreen {
 public:
  TopScreen(const TopOptions& options, const CommandContext& context, Reading first)
      : options_(options),
        server_(context.globals().server),
        interrupt_(context.client().cancellation()),
        client_(context.client().WithCancellation(quit_)),
        latest_(std::move(first)),
        report_(MakeTopReport(latest_, latest_, with_color_)) {}

  void Run() {
    std::future<absl::StatusOr<Reading>> next;
    const absl::Cleanup end_the_reading = [&] { quit_.Cancel(); };
    while (!interrupt_.cancelled()) {
      if (!next.valid()) {
        next = std::async(std::launch::async, [&] { return TakeNextReading(client_, options_); });
      }
      terminal_.Draw(Lines());
      const Terminal::Key key = terminal_.ReadKey(kKeyTimeout);
      if (key == Terminal::Key::kQuit) return;
      Scroll(key);
      if (next.wait_for(std::chrono::seconds(0)) == std::future_status::ready) Take(next.get());
    }
  }

 private:
  void Take(absl::StatusOr<Reading> reading) {
    failure_ = reading.status();
    if (!reading.ok()) return;
    report_ = MakeTopReport(latest_, *reading, with_color_);
    latest_ = *std::move(reading);
  }

  int RowsThatFit() const {
    return std::max<int>(1, Terminal::size().rows - std::ssize(report_.summary) - 1);
  }

  void Scroll(Terminal::Key key) {
    using enum Terminal::Key;
    const int step = key == kPageUp || key == kPageDown ? RowsThatFit() : 1;
    if (key == kUp || key == kPageUp) first_row_ -= step;
    if (key == kDown || key == kPageDown) first_row_ += step;
  }

  std::string Heading(int end_row) const {
    const std::string start = absl::StrCat("statehive top  ", Printable(server_), "  ");
    if (!failure_.ok()) return absl::StrCat(start, "RETRYING: ", Printable(failure_.message()));
    if (absl::Now() - latest_.taken > options_.interval + kSilenceToReport) {
      return start + "RETRYING: the server does not answer";
    }
    if (end_row - first_row_ == std::ssize(report_.rows)) return start + "q quits";
    return absl::StrCat(start, "q quits, ↑↓ scroll: rows ", first_row_ + 1, "-", end_row, " of ",
                        report_.rows.size());
  }

  std::vector<std::string> Lines() {
    const int count = std::min<int>(RowsThatFit(), std::ssize(report_.rows));
    first_row_ = std::clamp<int>(first_row_, 0, std::ssize(report_.rows) - count);
    std::vector<std::string> lines = {Heading(first_row_ + count)};
    lines.insert(lines.end(), report_.summary.begin(), report_.summary.end());
    const auto first = report_.rows.begin() + first_row_;
    lines.insert(lines.end(), first, first + count);
    return lines;
  }

  const TopOptions& options_;
  const std::string server_;
  const bool with_color_ = absl::NullSafeStringView(std::getenv("NO_COLOR")).empty();
  const client::Cancellation interrupt_;
  const client::Cancellation quit_;
  const client::Client client_;
  Terminal terminal_;
  Reading latest_;
  TopReport report_;
  absl::Status failure_;
  int first_row_ = 0;
};

absl::Status Top(const TopOptions& options, CommandContext& context) {
  if (!options.definition.empty()) {
    if (auto known = context.client().GetDefinition(options.definition); !known.ok()) {
      return known.status();
    }
  }
  absl::StatusOr<Reading> first = TakeReading(context.client(), options);
  if (!first.ok()) return first.status();
  if (options.once || context.globals().json || !Terminal::IsAvailable()) {
    return PrintReports(options, context, *std::move(first));
  }
  TopScreen(options, context, *std::move(first)).Run();
  return absl::OkStatus();
}

}  // namespace

void DeclareTop(CommandLine& cli) {
  const CommandSpec top = cli.Add("top", "Show counts by state, rates and tick health, live",
                                  "top\ntop elevator-door --once");
  TopOptions& options = top.Handle(Top);
  top.Text("DEFINITION", "Show only this one", options.definition);
  const auto set_interval = [&](absl::Duration interval) { options.interval = interval; };
  top.Duration("--interval", "Between readings (default 1s)", set_interval,
               /*min=*/absl::Milliseconds(100));
  top.Switch("--once", "Print one report, after one interval", options.once);
}

}  // namespace statehive::cli
