// Carries out one move on a snapshot, with the engine's own Stepper. Around the steps it does what
// a World does: it fires timers, and delivers, holds or returns messages.
//
// Not thread-safe: each thread has its own.
#ifndef STATEHIVE_ENGINE_VERIFY_PERFORMER_H_
#define STATEHIVE_ENGINE_VERIFY_PERFORMER_H_

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "engine/step/trail.h"
#include "engine/verify/model/plain_row.h"
#include "engine/verify/snapshot.h"

namespace statehive::verify {

// What a thread has come across, apart from states.
struct Findings {
  Trail trail;
  std::vector<std::vector<uint8_t>> entered;  // By role and state. The trail lacks these.
  std::vector<uint8_t> reached;               // By rule: whether its condition has held.
  std::set<std::string> gaps;                 // What was not tried in full.
};

// A random choice that a move made, as a scenario's `chance` gives it.
struct Chance {
  double value = 0;
  // For a random delay, in place of the value.
  bool is_delay = false;
  Micros least = 0;
  Micros most = 0;
};

class Performer final : private Probe {
 public:
  // A random delay ends at this rank, plus its number among those of the move.
  static constexpr Micros kFirstRandomRank = kFirstRank + (1 << 20);

  struct Result {
    std::string failure;  // Why a step failed. The snapshot is then of no use.
    Outcome outcome = Outcome::kApplied;
    bool changed = false;
    bool has_effects = false;  // It entered or left a state, published an action or sent.
    bool woke = false;
    std::vector<Chance> chances;
  };

  // A move may have several steps. `between_steps` is called after each but the last.
  Performer(const Model& model, Findings& findings, std::function<void()> between_steps);

  // Go through the outcomes of a move's random choices like this:
  //
  //   performer.ResetChoices();
  //   do performer.Perform(...); while (performer.NextChoices());
  void ResetChoices() {
    choices_.clear();
    runs_ = 0;
  }
  bool NextChoices();

  // `position` is that of the instance `id` in the snapshot, or kNone. `delays` has the lengths of
  // the random delays, or is empty to leave them open. Letters are added at the end.
  const Result& Perform(const std::string& id, int position, const Move& move,
                        absl::Span<const Micros> delays, Snapshot& snapshot);
  // Where the instance is afterwards, or kNone.
  int position() const { return position_; }

 private:
  struct Choice {
    int taken = 0;
    int count = 0;
  };

  double Fraction(double drawn) override;
  int Pick(int count, int drawn) override;
  Micros Delay(Micros least, Micros most, Micros drawn) override;
  void Note(Reading reading, absl::string_view name) override;
  int Choose(int count, int otherwise);
  void NoteEventData(absl::string_view name);
  void NoteMissingField(absl::string_view path);
  const Role::Event* FindEvent(absl::string_view name) const;

  Instance& instance() { return snapshot_->instances[position_]; }
  bool is_frozen() { return position_ != kNone && IsFrozen(instance().row.view().status()); }
  bool can_go_on() const { return position_ != kNone && result_.failure.empty(); }

  void Dispatch(const Move& move);
  template <typename Operation>
  void Step(Operation operation);
  void AfterStep();
  void AddInstance(int role);
  void ActOnTask(const Move& move);
  void Tick();
  void FireDueTimers();
  void FireCalendar(const Calendar& calendar);
  void Deliver(const std::string& sender);
  void Hand(const Letter& letter);
  void Obey(const Letter& letter, const FamilyMessage& order);
  void Return(const Letter& letter, absl::string_view reason);
  void EmptyMailbox(std::vector<Letter> mailbox);

  const Model& model_;
  Findings& findings_;
  const std::function<void()> between_steps_;
  Stepper stepper_;
  std::vector<Choice> choices_;
  size_t runs_ = 0;

  // Of the move that is being performed.
  Snapshot* snapshot_ = nullptr;
  const std::string* id_ = nullptr;
  const Move* move_ = nullptr;
  const Role* role_ = nullptr;
  int position_ = kNone;
  absl::Span<const Micros> delays_;
  size_t next_choice_ = 0;
  size_t next_delay_ = 0;
  const Role::Event* event_read_ = nullptr;  // The client's event whose data was read last.
  Result result_;
};

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_PERFORMER_H_
