#include "client/cli/top/report.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/output/print.h"

namespace statehive::cli {
namespace {

constexpr int kBarCells = 10;
constexpr char kRowFormat[] = "%10s  %s %9s %9s %9s  %s";

// 1234567 becomes "1,234,567".
std::string WithCommas(int64_t number) {
  std::string digits = absl::StrCat(number);
  for (int at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string ShareBar(int64_t part, int64_t whole) {
  const double share = static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
  const int filled = std::clamp<int>(std::lround(share * kBarCells), part > 0 ? 1 : 0, kBarCells);
  std::string bar;
  for (int cell = 0; cell < kBarCells; ++cell) bar += cell < filled ? "■" : "·";
  return bar;
}

int64_t SumOfValues(const auto& counts) {
  int64_t sum = 0;
  for (const auto& [name, count] : counts) sum += count;
  return sum;
}

// One definition's counters, or how much they grew between two readings.
struct Flows {
  void Add(const v1::DefinitionStats& stats, int64_t sign) {
    for (const auto& [outcome, count] : stats.events()) {
      events += sign * count;
      if (outcome != "applied") declined += sign * count;
    }
    for (const v1::TransitionCount& move : stats.transitions()) {
      transitions += sign * move.count();
      out_of[move.from()] += sign * move.count();
      into[move.to()] += sign * move.count();
    }
  }

  int64_t events = 0;
  int64_t declined = 0;
  int64_t transitions = 0;
  absl::flat_hash_map<std::string, int64_t> into;
  absl::flat_hash_map<std::string, int64_t> out_of;
};

// How much each bucket grew. Empty if any count went down, as after a restart.
std::vector<uint64_t> GainOfBuckets(const v1::Histogram& earlier, const v1::Histogram& later) {
  std::vector<uint64_t> gain(later.counts().begin(), later.counts().end());
  for (int i = 0; i < std::min(earlier.counts_size(), later.counts_size()); ++i) {
    if (gain[i] < earlier.counts(i)) return {};
    gain[i] -= earlier.counts(i);
  }
  return gain;
}

// Such as "half ≤ 1ms, 99% ≤ 5ms". These are bucket bounds, since a histogram has no exact times.
std::string DescribeTimes(const v1::Histogram& earlier, const v1::Histogram& later) {
  const std::vector<uint64_t> gain = GainOfBuckets(earlier, later);
  const uint64_t total = std::reduce(gain.begin(), gain.end());
  const auto& bounds = later.bounds_seconds();
  if (total == 0 || bounds.empty()) return "none";
  const auto percentile = [&](uint64_t percent) {
    int bucket = 0;
    for (uint64_t seen = gain[0]; seen * 100 < total * percent;) seen += gain[++bucket];
    const double bound = bounds[std::min(bucket, bounds.size() - 1)];
    return absl::StrFormat("%s %gms", bucket < bounds.size() ? "≤" : ">", bound * 1000);
  };
  return absl::StrCat("half ", percentile(50), ", 99% ", percentile(99));
}

class TopReporter {
 public:
  TopReporter(const Reading& earlier, const Reading& later, bool with_color)
      : before_(earlier.stats),
        now_(later.stats),
        seconds_(absl::ToDoubleSeconds(later.taken - earlier.taken)),
        with_color_(with_color) {
    for (const v1::DefinitionStats& stats : now_.definitions()) flows_[stats.name()].Add(stats, 1);
    for (const v1::DefinitionStats& stats : before_.definitions()) {
      if (flows_.contains(stats.name())) flows_[stats.name()].Add(stats, -1);
    }
  }

  TopReport Make() {
    TopReport report;
    report.summary = {
        DescribeTotals(),
        absl::StrCat("Ticks    ", DescribeTicks()),
        absl::StrCat("Timers   lateness: ",
                     DescribeTimes(before_.timer_lateness(), now_.timer_lateness())),
        absl::StrCat("Commits  ", DescribeTimes(before_.commit_duration(), now_.commit_duration())),
        "",
        Styled(kReversed, absl::StrFormat(kRowFormat, "INSTANCES", "SHARE     ", "IN/s", "OUT/s",
                                          "EVENTS/s", "DEFINITION AND STATE"))};
    for (const v1::DefinitionStats& stats : now_.definitions()) AddRows(stats, report.rows);
    if (report.rows.empty())
      report.rows = {"no definitions yet; add one with `statehive put FILE`"};
    return report;
  }

 private:
  static constexpr int kBold = 1;
  static constexpr int kReversed = 7;
  static constexpr int kRed = 31;
  static constexpr int kGreen = 32;
  static constexpr int kYellow = 33;

  std::string Styled(int style, const std::string& text) const {
    return with_color_ ? absl::StrCat("\x1b[", style, "m", text, "\x1b[m") : text;
  }

  std::string Rate(int64_t gain) const {
    if (seconds_ <= 0 || gain < 0) return "-";
    const double rate = static_cast<double>(gain) / seconds_;
    return gain > 0 && rate < 10 ? absl::StrFormat("%.1f", rate) : WithCommas(std::llround(rate));
  }

  std::string DescribeTotals() {
    int64_t instances = 0;
    Flows all;
    for (const v1::DefinitionStats& stats : now_.definitions()) {
      const Flows& flows = flows_[stats.name()];
      instances += SumOfValues(stats.by_status());
      all.events += flows.events;
      all.declined += flows.declined;
      all.transitions += flows.transitions;
    }
    return absl::StrCat(Styled(kBold, WithCommas(instances)), " instances, ",
                        Styled(kBold, Rate(all.events)), " events/s (", Rate(all.declined),
                        " declined), ", Styled(kBold, Rate(all.transitions)), " transitions/s, ",
                        now_.watchers(), " watchers", DescribeMissingNodes());
  }

  std::string DescribeMissingNodes() const {
    if (now_.missing_nodes().empty()) return "";
    return Styled(kRed, "; without " + Printable(absl::StrJoin(now_.missing_nodes(), ", ")));
  }

  std::string DescribeTicks() const {
    if (now_.timers_held()) return Styled(kRed, "timers are held; see `statehive accept-clock`");
    const auto overruns = static_cast<int64_t>(now_.tick_overruns() - before_.tick_overruns());
    const std::string times = DescribeTimes(before_.tick_duration(), now_.tick_duration());
    std::string health = Styled(kGreen, "keeping up");
    if (times == "none") health = "idle";
    if (overruns > 0) health = Styled(kRed, absl::StrCat("overrunning ", Rate(overruns), "/s"));
    if (now_.manual_clock()) health = "manual clock";
    return absl::StrCat(health, " at ", now_.tick_rate(), " Hz; ",
                        times == "none" ? "" : times + "; ", WithCommas(now_.tick_overruns()),
                        " overruns in all");
  }

  // Such as "  3 paused, 1 faulted".
  std::string DescribeStatuses(const v1::DefinitionStats& stats) const {
    std::string out;
    for (const auto& [status, count] :
         std::map<std::string, int64_t>(stats.by_status().begin(), stats.by_status().end())) {
      if (status == "running" || count == 0) continue;
      const std::string part = absl::StrCat(WithCommas(count), " ", Printable(status));
      absl::StrAppend(&out, out.empty() ? "  " : ", ",
                      Styled(status == "faulted" ? kRed : kYellow, part));
    }
    return out;
  }

  void AddRows(const v1::DefinitionStats& stats, std::vector<std::string>& rows) {
    Flows& flows = flows_[stats.name()];
    const int64_t total = SumOfValues(stats.by_status());
    rows.push_back(
        Styled(kBold, absl::StrFormat(kRowFormat, WithCommas(total), std::string(kBarCells, ' '),
                                      "", "", Rate(flows.events), Printable(stats.name()))) +
        DescribeStatuses(stats));
    if (total == 0) return;
    for (const auto& [state, count] :
         std::map<std::string, int64_t>(stats.by_state().begin(), stats.by_state().end())) {
      rows.push_back(absl::StrFormat(kRowFormat, WithCommas(count), ShareBar(count, total),
                                     Rate(flows.into[state]), Rate(flows.out_of[state]), "",
                                     "  " + Printable(state)));
    }
  }

  const v1::GetStatsResponse& before_;
  const v1::GetStatsResponse& now_;
  const double seconds_;
  const bool with_color_;
  absl::flat_hash_map<std::string, Flows> flows_;  // By definition.
};

}  // namespace

TopReport MakeTopReport(const Reading& earlier, const Reading& later, bool with_color) {
  return TopReporter(earlier, later, with_color).Make();
}

}  // namespace statehive::cli
