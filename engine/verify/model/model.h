// What is to be verified: the definitions, all that may happen to their instances, and the rules
// that must hold. docs/verifying.md says what each of these means to a user.
//
// A Model does not change once it is made, so threads share it.
#ifndef STATEHIVE_ENGINE_VERIFY_MODEL_MODEL_H_
#define STATEHIVE_ENGINE_VERIFY_MODEL_MODEL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/loader.h"
#include "engine/lifecycle/stepper.h"
#include "engine/verify/model/code_facts.h"
#include "engine/verify/model/row_codec.h"

namespace statehive::verify {

// Something that happens to one instance.
struct Move {
  enum class Kind : uint8_t {
    kCreate,
    kSend,
    kSet,
    kTag,
    kClaim,
    kComplete,
    kFail,
    kControl,
    // These need no client.
    kFire,  // Its timers that are due.
    kCalendar,
    kTick,
    kDeliver,
    kWait,  // Only time passes.
  };

  Kind kind = Kind::kWait;
  std::string name;    // The definition, the event or the task; for kDeliver, the sender.
  Value data;          // As in Command::data.
  int number = kNone;  // Of the task or the calendar, or a Control.
  bool no_retry = false;
  Micros duration = 0;           // Of a tag.
  std::vector<int> assumptions;  // Those of the model that may rule it out.
};

// Its first words in `statehive run`, such as `send open` or `complete Charge failure`.
std::string WordsOf(const Move& move);

struct SetupStep {
  std::string id;
  Move move;
};

struct Problem {
  struct Definition {
    LoadedDefinition loaded;
    DefinitionSource source;
  };
  std::vector<Definition> definitions;
  std::vector<SetupStep> setup;  // The first is a kCreate.
  VerifySpec spec;               // About all instances together.
  int tick_rate = 60;
};

// A definition, with what clients do to its instances.
struct Role {
  struct Event {
    std::string name;
    std::vector<Move> moves;  // One for each value of its data.
    const ValueType* type = nullptr;
    std::string gap;      // What to say if its data is read, unless every value is tried.
    std::string pattern;  // Set if it stands for all the names that a wildcard matches.
  };
  struct Input {
    int slot = kNone;
    std::vector<Value> values;
    bool changes = true;  // If not, it is only given at creation.
    std::vector<int> assumptions;
    std::string gap;  // What to say when it is tried, unless `values` has all.
  };
  struct Task {
    std::vector<Move> moves;
    std::string gap;  // What to say if its output is read, unless every value is tried.
    bool has_typed_output = false;  // If so, every value of a success is tried all the same.
  };

  std::string name;
  const Machine* machine = nullptr;
  RowCodec codec;
  CodeFacts facts;
  std::vector<Event> events;
  // For each state, `event_words` words with a bit for each event that it may take.
  std::vector<uint64_t> events_of_states;
  size_t event_words = 0;
  std::vector<Input> inputs;
  std::vector<Task> tasks;   // Numbered as in the layout.
  std::vector<Move> others;  // Controls and tags.
  std::vector<int> ignored;  // Slots.
  bool keeps_initial_variables = false;
  bool has_shared_timers = false;
};

// An expression about one instance.
struct Term {
  VerifySpec::Text text;                         // With no id, it is about the rule's own instance.
  std::vector<std::optional<Program>> programs;  // By role.
};
using Predicate = std::vector<Term>;  // All hold.
std::string TextOf(const Predicate& predicate);

struct Rule {
  enum class Kind : uint8_t { kNever, kReach, kLeadsTo };
  Kind kind = Kind::kNever;
  int role = kNone;  // It holds for each instance of this role, or else once for all.
  Predicate condition;
  Predicate goal;
  Micros within = 0;
};

struct Assumption {
  VerifySpec::Text command;
  int role = kNone;
  Predicate during;
};

struct Model {
  // INVALID_ARGUMENT if a `verify` key names what is not there.
  static absl::StatusOr<std::unique_ptr<const Model>> Of(Problem problem);

  int FindRole(absl::string_view name) const;

  Problem problem;
  std::vector<Role> roles;  // Numbered as the definitions.
  std::vector<Rule> rules;
  std::vector<Assumption> assumptions;
  bool no_dead_end = false;
  bool spawns = false;
  // These two are kNever if nothing bounds them, or if no timer could tell.
  Micros latency = kSecond;
  Micros tick_period = kNever;
  std::optional<int> in_flight;

  std::set<std::string> gaps;      // Why no search of it can be complete.
  std::vector<std::string> fixed;  // What the search does not vary, in words.
};

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_MODEL_MODEL_H_
