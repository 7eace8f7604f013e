#include "engine/verify/violation.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/base/check.h"
#include "engine/verify/explorer.h"

namespace statehive::verify {
namespace {

// Makes the moves of a path again, with a zone that records what they ask of the times.
class Retracer {
 public:
  explicit Retracer(const Model& model) : model_(model), explorer_(model) {
    state_.setup_left = static_cast<int>(model.problem.setup.size());
    state_.zone.recording.emplace();
  }

  // Takes the first edge that is wanted.
  void Follow(absl::FunctionRef<bool(const Edge&)> is_wanted) {
    std::optional<Snapshot> next;
    explorer_.Expand(state_, [&](const Edge& edge) {
      if (next.has_value() || !is_wanted(edge)) return;
      next = *edge.to;
      const int position = state_.Find(edge.id);
      violation_.trace.push_back(
          {.id = edge.id,
           .move = edge.move,
           .role = position == kNone ? kNone : state_.instances[position].role,
           .outcome = edge.result.outcome});
      violation_.id = edge.id;
      violation_.message = edge.result.failure;
      steps_.push_back({{edge.moments.begin(), edge.moments.end()}, edge.result.chances});
    });
    Check(next.has_value(), "a move that was made once can be made again");
    state_ = *std::move(next);
    KeepRecording();
  }

  Violation Conclude(Violation::Kind kind) {
    violation_.kind = kind;
    if (kind == Violation::Kind::kFailure)
      Follow([](const Edge& edge) { return !edge.result.failure.empty(); });
    if (kind == Violation::Kind::kNever) DescribeNever();
    if (kind == Violation::Kind::kLate) WaitUntilLate();
    if (kind == Violation::Kind::kDeadEnd) DescribeDeadEnd();
    SetTimes();
    return std::move(violation_);
  }

 private:
  struct Step {
    std::vector<int> moments;  // As in Edge.
    std::vector<Chance> chances;
  };

  // Takes what the zone has recorded, so that the copies of it stay small.
  void KeepRecording() {
    Timeline& latest = state_.zone.recording->timeline;
    for (Timeline::Resumption& resumption : std::exchange(latest.resumptions, {})) {
      resumption.bounds_before += timeline_.bounds.size();
      timeline_.resumptions.push_back(std::move(resumption));
    }
    std::ranges::copy(std::exchange(latest.bounds, {}), std::back_inserter(timeline_.bounds));
    timeline_.moment_count = latest.moment_count;
  }

  void DescribeNever() {
    const Rule& rule = *explorer_.judge().Inspect(state_);
    explorer_.judge().ForEachMatch(rule, state_,
                                   [&](const std::string& id) { violation_.id = id; });
    violation_.predicate = &rule.condition;
    violation_.message = absl::StrCat(rule.condition.front().text.where, ": ",
                                      TextOf(rule.condition), " holds, and never should");
  }

  void DescribeDeadEnd() {
    violation_.message = "a dead end: nothing more can happen";
    for (const Instance& instance : state_.instances) {
      if (instance.row.view().status() == RunStatus::kRunning) violation_.id = instance.id;
    }
  }

  void WaitUntilLate() {
    const Obligation& overdue = *FindOverdue(state_);
    const Rule& rule = model_.rules[overdue.rule];
    Zone& zone = state_.zone;
    zone.Limit(overdue.moment, Zone::kNow, -1);
    for (const Instance& instance : state_.instances) {
      if (!instance.deadlines.empty() && instance.pause_moment == kNone)
        zone.Limit(Zone::kNow, instance.deadlines.front(), -1);
    }
    steps_.push_back({{zone.recording->moments[Zone::kNow]}});
    KeepRecording();
    violation_.trace.push_back({overdue.id, {Move::Kind::kWait}});
    violation_.id = overdue.id;
    violation_.predicate = &rule.goal;
    violation_.message = absl::StrCat(rule.condition.front().text.where, ": ", TextOf(rule.goal),
                                      " does not follow within ", FormatDuration(rule.within),
                                      " of ", TextOf(rule.condition));
  }

  void SetTimes() {
    const std::optional<std::vector<Micros>> times = timeline_.Solve();
    violation_.has_times = times.has_value();
    const auto time_of = [&](int moment) { return times.has_value() ? (*times)[moment] : 0; };
    for (size_t at = 0; at < steps_.size(); ++at) {
      TraceStep& step = violation_.trace[at];
      auto moment = steps_[at].moments.begin();
      const Micros time = time_of(*moment);
      step.time = time - time_of(0);
      for (const Chance& chance : steps_[at].chances) {
        step.chances.push_back(chance.is_delay
                                   ? static_cast<double>(time_of(*++moment) - time) / kMillisecond
                                   : chance.value);
      }
    }
  }

  const Model& model_;
  Explorer explorer_;
  Snapshot state_;
  Timeline timeline_;
  std::vector<Step> steps_;
  Violation violation_;
};

}  // namespace

const Obligation* FindOverdue(const Snapshot& snapshot) {
  for (const Obligation& obligation : snapshot.obligations) {
    if (snapshot.zone.Allows(obligation.moment, Zone::kNow, -1)) return &obligation;
  }
  return nullptr;
}

bool LeadsTo(const Model& model, const Edge& edge, const StateRecord& record) {
  if (edge.to == nullptr || !edge.result.failure.empty() || edge.to->zone.bytes() != record.zone)
    return false;
  BitWriter key;
  WriteSnapshot(model, *edge.to, key);
  return key.bytes() == record.key;
}

Violation Retrace(const Model& model, const std::vector<StateRecord>& path, Violation::Kind kind) {
  Retracer retracer(model);
  for (size_t at = 1; at < path.size(); ++at)
    retracer.Follow([&](const Edge& edge) { return LeadsTo(model, edge, path[at]); });
  return retracer.Conclude(kind);
}

}  // namespace statehive::verify
