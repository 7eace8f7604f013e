#include "engine/verify/mover.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive::verify {
namespace {

// The search does not go past so many messages from one sender to one receiver, or delayed events.
constexpr size_t kMaxWaiting = 8;

auto RouteOf(const Letter& letter) {
  return std::pair<absl::string_view, absl::string_view>(letter.sender, letter.message.to.string());
}

}  // namespace

Mover::Mover(const Model& model, Findings& findings, Judge& judge)
    : model_(model),
      findings_(findings),
      judge_(judge),
      performer_(model, findings, [this] { LookBetweenSteps(); }),
      has_obligations_(std::ranges::count(model.rules, Rule::Kind::kLeadsTo, &Rule::kind) > 0) {}

// No scenario can look at an instance there, so it could not show a violation.
void Mover::LookBetweenSteps() {
  if (has_obligations_ && to_.setup_left == 0) judge_.UpdateObligations(to_);
  if (const Rule* rule = judge_.Inspect(to_)) {
    findings_.gaps.insert(absl::StrCat(
        rule->condition.front().text.where, ": ", TextOf(rule->condition),
        " holds for an instant, between timers or messages that come together; as an invariant, "
        "it gives a trace"));
  }
}

void Mover::Try(const Snapshot& from, const Zone& when, const std::string& id, int position,
                const Move& move, EdgeVisitor visit) {
  from_ = &from;
  when_ = &when;
  id_ = &id;
  position_ = position;
  move_ = &move;
  visit_ = &visit;
  old_ = {};
  if (position != kNone) {
    const Instance& instance = from.instances[position];
    old_ = instance.deadlines;
    if (instance.pause_moment != kNone) {
      when_ = &(resumed_ = when);
      resumed_.Resume(instance.pause_moment, old_);
    }
  }
  // First the old deadlines stay as ranks, far off, but for the one that is due.
  Deadlines ranks;
  for (size_t rank = 0; move.kind == Move::Kind::kFire && rank < old_.size(); ++rank)
    ranks.push_back(rank == 0 ? kStepTime : kFirstRank + static_cast<Micros>(rank));
  performer_.ResetChoices();
  do {
    const Performer::Result& result = Run(ranks, {});
    const bool fell_asleep = move.kind == Move::Kind::kTick;
    if (result.changed || fell_asleep || !result.failure.empty() ||
        to_.setup_left < from.setup_left)
      TryTimings(result);
  } while (performer_.NextChoices());
}

const Performer::Result& Mover::Run(absl::Span<const Micros> old_deadlines,
                                    absl::Span<const Micros> delays) {
  to_.setup_left = from_->setup_left - (from_->setup_left > 0 && move_->kind < Move::Kind::kFire);
  to_.instances = from_->instances;
  if (!to_.letters.empty() || !from_->letters.empty()) to_.letters = from_->letters;
  if (has_obligations_) to_.obligations = from_->obligations;
  if (!old_deadlines.empty()) {
    Instance& instance = to_.instances[position_];
    ReplaceDeadlines(*model_.roles[instance.role].machine, instance.row.row(),
                     [&](Micros rank) { return old_deadlines[rank - kFirstRank]; });
  }
  const Performer::Result& result = performer_.Perform(*id_, position_, *move_, delays, to_);
  if (performer_.position() != kNone && result.failure.empty()) {
    Instance& instance = to_.instances[performer_.position()];
    const Role& role = model_.roles[instance.role];
    const MutableRow row = instance.row.row();
    MakePlain(*role.machine, row, role.keeps_initial_variables);
    for (const int slot : role.ignored) row.values()[slot] = role.machine->parts().defaults[slot];
  }
  return result;
}

// In order, and each only once.
Mover::Deadlines Mover::DeadlinesAfter() {
  Deadlines deadlines;
  if (performer_.position() == kNone) return deadlines;
  Instance& instance = to_.instances[performer_.position()];
  ReplaceDeadlines(*model_.roles[instance.role].machine, instance.row.row(),
                   [&](Micros deadline) { return deadlines.emplace_back(deadline); });
  std::ranges::sort(deadlines);
  deadlines.erase(std::unique(deadlines.begin(), deadlines.end()), deadlines.end());
  return deadlines;
}

void Mover::TryTimings(const Performer::Result& result) {
  to_.zone = *when_;
  delay_ends_.clear();
  for (const Chance& chance : result.chances) {
    if (chance.is_delay) delay_ends_.push_back(to_.zone.Add(chance.least, chance.most));
  }
  wakes_ = result.woke && move_->kind != Move::Kind::kTick;
  if (!result.failure.empty() || (old_.empty() && delay_ends_.empty())) return Finish(result, {});

  // A deadline that was cancelled can still have mattered: it decides whether a shared timer keeps
  // its place among those that are due with it, and whether a tick changed anything.
  const bool shares =
      position_ != kNone && model_.roles[from_->instances[position_].role].has_shared_timers;
  const bool all_matter = shares || move_->kind == Move::Kind::kTick;
  Moments order;
  Moments fresh;
  absl::InlinedVector<Known, 8> known;
  for (const Micros deadline : DeadlinesAfter()) {
    if (deadline >= Performer::kFirstRandomRank) {
      fresh.push_back(delay_ends_[deadline - Performer::kFirstRandomRank]);
    } else if (deadline >= kFirstRank) {
      order.push_back(old_[deadline - kFirstRank]);
    } else {
      fresh.push_back(to_.zone.Add(deadline - kStepTime, deadline - kStepTime));
    }
    const bool is_old = deadline >= kFirstRank && deadline < Performer::kFirstRandomRank;
    known.push_back({deadline, is_old ? order.back() : fresh.back()});
  }
  if (all_matter) order.assign(old_.begin() + (move_->kind == Move::Kind::kFire), old_.end());
  const bool has_one_order = delay_ends_.empty() && (order.empty() || (fresh.empty() && !shares));
  if (has_one_order) return Finish(result, known);
  Place(Zone(to_.zone), order, fresh);
}

// `order` has moments from the earliest to the latest, no two of which are equal.
void Mover::Place(const Zone& zone, const Moments& order, absl::Span<const int> unplaced) {
  if (unplaced.empty()) {
    RunAt(zone, order, /*latest=*/false);
    // An event that a step both delays and cancels may move a shared timer, if it is the first.
    if (performer_.position() == kNone) return;
    const Instance& after = to_.instances[performer_.position()];
    if (model_.roles[after.role].has_shared_timers && after.row.view().armed(1).timer != kNone)
      RunAt(zone, order, /*latest=*/true);
    return;
  }
  const int moment = unplaced.front();
  Zone rest = zone;  // In which it is after those so far.
  for (size_t place = 0;; ++place) {
    const bool is_last = place == order.size();
    if (Zone before = rest; is_last || before.Limit(moment, order[place], -1)) {
      Moments longer = order;
      longer.insert(longer.begin() + place, moment);
      Place(before, longer, unplaced.subspan(1));
    }
    if (is_last) return;
    if (Zone tied = rest; tied.Equate(moment, order[place]))
      Place(tied, order, unplaced.subspan(1));
    if (!rest.Limit(order[place], moment, -1)) return;
  }
}

// Runs the move again at one timing of the zone: that with the earliest deadlines, or the latest.
void Mover::RunAt(const Zone& zone, const Moments& order, bool latest) {
  const auto left = [&](int moment) {
    return latest ? zone.bound(moment, Zone::kNow) : -zone.bound(Zone::kNow, moment);
  };
  Deadlines old_deadlines;
  for (const int moment : old_) old_deadlines.push_back(kStepTime + left(moment));
  Deadlines delays;
  for (const int moment : delay_ends_) delays.push_back(left(moment));
  absl::InlinedVector<Known, 8> known;
  for (const int moment : order) known.push_back({kStepTime + left(moment), moment});
  const Performer::Result& result = Run(old_deadlines, delays);
  to_.zone = zone;
  Finish(result, known);
}

void Mover::RankDeadlines(Instance& instance, absl::Span<const Known> known) {
  instance.deadlines.clear();
  instance.pause_moment = kNone;
  if (instance.row.view().armed(0).timer == kNone) return;
  const Deadlines deadlines = DeadlinesAfter();
  for (const Micros deadline : deadlines) {
    const auto* const found = std::ranges::find(known, deadline, &Known::deadline);
    const Micros delay = deadline - kStepTime;
    instance.deadlines.push_back(found != known.end() ? found->moment : to_.zone.Add(delay, delay));
  }
  ReplaceDeadlines(*model_.roles[instance.role].machine, instance.row.row(), [&](Micros deadline) {
    return kFirstRank + (std::ranges::find(deadlines, deadline) - deadlines.begin());
  });
  if (IsFrozen(instance.row.view().status()) && !deadlines.empty())
    instance.pause_moment = to_.zone.Pause(instance.deadlines);
}

// Gives false if a queue that was long has grown.
bool Mover::SortLetters() {
  bool is_within_limit = true;
  for (Letter& letter : to_.letters) {
    if (letter.moment == kNone && model_.latency != kNever && model_.latency > 0)
      letter.moment = to_.zone.Add(model_.latency, model_.latency);
    const auto count = [&](const Snapshot& snapshot) -> size_t {
      return std::ranges::count(snapshot.letters, RouteOf(letter), RouteOf);
    };
    if (to_.letters.size() > kMaxWaiting && count(*from_) >= kMaxWaiting &&
        count(to_) > count(*from_) && !model_.in_flight.has_value()) {
      findings_.gaps.insert(absl::StrCat(
          "the messages from ", Quote(letter.sender), " to ", Quote(letter.message.to.string()),
          " keep growing; bound them with `verify.inFlight`, `latency` or `assume`"));
      is_within_limit = false;
    }
  }
  std::ranges::stable_sort(to_.letters, {}, RouteOf);
  return is_within_limit;
}

void Mover::LetTimePass() {
  if (to_.setup_left > 0 || (model_.latency == 0 && !to_.letters.empty())) return;
  absl::InlinedVector<int, 16> deadlines;
  for (const Instance& instance : to_.instances) {
    if (!instance.deadlines.empty() && instance.pause_moment == kNone)
      deadlines.push_back(instance.deadlines.front());
    if (instance.tick_moment != kNone) deadlines.push_back(instance.tick_moment);
  }
  for (const Letter& letter : to_.letters) {
    if (letter.moment != kNone) deadlines.push_back(letter.moment);
  }
  to_.zone.LetTimePass(deadlines);
}

void Mover::Finish(const Performer::Result& result, absl::Span<const Known> known) {
  Zone& zone = to_.zone;
  if (zone.recording.has_value()) {
    moments_ = {zone.recording->moments[Zone::kNow]};
    for (const int moment : delay_ends_) moments_.push_back(zone.recording->moments[moment]);
  }
  if (!result.failure.empty()) return (*visit_)({*id_, *move_, result, &to_, moments_});

  bool goes_on = to_.letters.empty() || SortLetters();
  if (performer_.position() != kNone) {
    Instance& instance = to_.instances[performer_.position()];
    RankDeadlines(instance, known);
    instance.is_awake |= wakes_;
    if (!instance.is_awake || move_->kind == Move::Kind::kTick) instance.tick_moment = kNone;
    if (instance.is_awake && instance.tick_moment == kNone && model_.tick_period != kNever)
      instance.tick_moment = zone.Add(model_.tick_period, model_.tick_period);
    const bool posts = !instance.deadlines.empty();
    if (instance.mailbox.size() > kMaxWaiting ||
        (posts && CountDelayedEvents(instance.row.view()) > kMaxWaiting)) {
      findings_.gaps.insert(
          absl::StrCat("the ", instance.mailbox.size() > kMaxWaiting ? "mailbox" : "delayed events",
                       " of ", Quote(*id_), " went past ", kMaxWaiting, " and may keep growing"));
      goes_on = false;
    }
  }
  if (has_obligations_ && to_.setup_left == 0) judge_.UpdateObligations(to_);
  for (Obligation& obligation : to_.obligations) {
    const Micros within = model_.rules[obligation.rule].within;
    if (obligation.moment == kNone) obligation.moment = zone.Add(within, within);
  }
  if (model_.spawns) RenumberTokens(to_);
  if (zone.size() > 1 || zone.recording.has_value()) {
    RenumberMoments(to_);
    LetTimePass();
  }
  (*visit_)({*id_, *move_, result, goes_on ? &to_ : nullptr, moments_});
}

}  // namespace statehive::verify
