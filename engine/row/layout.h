// What each word of an instance's row means. A layout is plain data and is stored with its
// definition, so rows and their history can be read without the code that compiled them.
//
//   revision and status | transition time | active states | tags | timers   what clients see
//   entry times | slots                                                      the engine's own
//   rare fields | variables | hidden variables | transient variables         values
#ifndef STATEHIVE_ENGINE_ROW_LAYOUT_H_
#define STATEHIVE_ENGINE_ROW_LAYOUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace statehive {

inline constexpr int kNone = -1;
inline constexpr int kRoot = 0;

// Numbers names from 0, in the order in which they are added.
class SymbolTable {
 public:
  int Add(absl::string_view name);  // Gives the existing number for a known name.
  int Find(absl::string_view name) const {
    // Most tables are this small, and then comparing each name is quicker than hashing.
    if (names_.size() <= 6) {
      for (size_t i = 0; i < names_.size(); ++i) {
        if (absl::string_view(names_[i]) == name) return static_cast<int>(i);
      }
      return kNone;
    }
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? kNone : found->second;
  }

  const std::string& operator[](int number) const { return names_[number]; }
  const std::vector<std::string>& names() const { return names_; }
  int size() const { return static_cast<int>(names_.size()); }

 private:
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, int> numbers_;
};

struct Layout {
  static constexpr int kRevisionWord = 0;
  static constexpr int kTransitionTimeWord = 1;
  static constexpr int kStatesWord = 2;
  static constexpr int kRareFieldsSlot = 0;

  // States are numbered in document order, so the descendants of a state are a range.
  struct State {
    int parent = kNone;
    int end = 0;  // One past the last descendant.
    int entered_word = 0;
    bool parallel = false;
    bool accepting = false;
    std::vector<int> tags;
  };

  // A migration finds a timer, task or slot by its state and its name within that state.
  struct Timer {
    // The numbers are stored.
    enum class Kind : uint8_t {
      kEngine,
      kWait,
      kTimeout,
      kLease,
      kExpiry,
      kTag,
      kSystem,
      kRetry,
      kAttemptTimeout,
      kPostbox,
      kCalendar,
    };
    static constexpr int kKindCount = 11;

    int state = kRoot;
    std::string name;
    Kind kind = Kind::kEngine;
    int task = kNone;  // Set if it is one of a task's timers.
  };
  struct Task {
    int state = kRoot;
    std::string name;
    std::string public_name;  // The name that workers see.
  };
  struct Slot {
    enum class Kind : uint8_t {
      kByte,
      kWord,
      kSiblingSet,  // For a history: a bit for each descendant of the state's parent.
    };
    int state = kRoot;
    std::string name;
    Kind kind = Kind::kWord;
    // Whether the slot keeps its value while its state is inactive. If not, it shares its place
    // with the slots of states that cannot be active at the same time.
    bool lasting = false;
    // From the start of the row: in bytes for kByte, else in words. Slots of one kind that are
    // added in a row are adjacent, if they are all lasting or all of one state.
    int offset = 0;
  };

  // Whether `state` is `ancestor` or below it.
  bool Contains(int ancestor, int state) const {
    return state >= ancestor && state < states[ancestor].end;
  }
  // The slot of the public variable `name`, or kNone.
  int FindPublicVariable(absl::string_view name) const;
  bool IsPublicVariable(int slot) const {
    return slot != kRareFieldsSlot && (slot < hidden_slot || slot >= transient_slot);
  }
  std::vector<std::string> PublicVariableNames() const;
  std::string TimerKey(int timer) const;  // Such as `open/after/5s`.
  int SlotWords(const Slot& slot) const;
  int stored_words() const { return values_word + transient_slot; }

  // Allots `need[state]` units to each state, and gives where each state's units start. States that
  // can be active together never overlap. The last element of the result is the total.
  std::vector<int> ShareAmongStates(const std::vector<int>& need) const;
  // Computes every offset and size from the lists below.
  void Arrange();
  // The part of Arrange that needs only the states, the tags and the timer capacity.
  void ArrangeVisiblePart();

  SymbolTable paths;  // Of the states. The root's is empty.
  std::vector<State> states;
  std::vector<Timer> timers;
  std::vector<Task> tasks;
  std::vector<Slot> slots;
  // By slot. The names of the rare fields' slot and of hidden variables start with a NUL.
  SymbolTable variables;
  int hidden_slot = 0;
  int transient_slot = 0;
  SymbolTable events;
  SymbolTable actions;
  SymbolTable tags;
  std::vector<std::vector<int>> granting_states;  // By tag.
  bool states_grant_tags = false;

  int state_words = 0;
  int tags_word = 0;  // A byte for each tag, which counts its added stacks.
  int timers_word = 0;
  int timer_capacity = 0;
  int engine_word = 0;
  int values_word = 0;
  int row_words = 0;
};

// Both give NOT_FOUND, with a suggestion, for an unknown name. `path` is looked for below `base`
// first, then from the root.
absl::StatusOr<int> FindStateByPath(const Layout& layout, absl::string_view path, int base = kRoot);
absl::StatusOr<int> FindTagByName(const Layout& layout, absl::string_view name);

// The path of the state called `name` below `parent_path`; a dot in the name becomes `\.`.
std::string ChildPath(absl::string_view parent_path, absl::string_view name);

// The name of the timer that removes a tag with a duration.
std::string TagTimerName(absl::string_view tag);

// The events of calendars are named with this, the schedule, a dot and a number.
inline constexpr absl::string_view kCalendarEventPrefix = "xstate.at.";

// Whether an event's name matches `pattern`, which is a name, `*` or `prefix.*`.
bool EventMatches(absl::string_view pattern, absl::string_view name);
bool IsEventWildcard(absl::string_view pattern);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_ROW_LAYOUT_H_
