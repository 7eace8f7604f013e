// Numbers the names of one world, and knows what each stands for in each definition.
//
// Not thread-safe.
#ifndef STATEHIVE_EMBED_NAMES_H_
#define STATEHIVE_EMBED_NAMES_H_

#include <deque>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "embed/include/statehive.h"
#include "engine/records/definition.h"

namespace statehive::embed {

// The names of one version of a definition.
struct Vocabulary {
  // These give kNone for a name that it lacks.
  int SlotOf(statehive_name name) const { return name < slots.size() ? slots[name] : kNone; }
  int TagOf(statehive_name name) const { return name < tags.size() ? tags[name] : kNone; }

  statehive_name definition = 0;
  // By the layout's numbers.
  std::vector<statehive_name> states;
  std::vector<statehive_name> actions;
  std::vector<statehive_name> tasks;
  std::vector<int> plain_stacks;  // By tag: its limit of stacks if IsPlainTag holds, or else 0.
  // By name.
  std::vector<int> slots;
  std::vector<int> tags;
};

class Names {
 public:
  Names() { Intern(""); }

  // `text` must be valid UTF-8.
  statehive_name Intern(absl::string_view text);
  bool Knows(absl::string_view text) const { return numbers_.contains(text); }
  bool Knows(statehive_name name) const { return name < entries_.size(); }
  // The name must be known.
  const std::string& text(statehive_name name) const { return entries_[name].text; }
  const Value& value(statehive_name name) const { return entries_[name].value; }

  // Call it for each version as it is loaded, in the order of their ids.
  void Learn(const Definition& definition);
  const Vocabulary& Of(const Definition& definition) const { return vocabularies_[definition.id]; }

 private:
  struct Entry {
    std::string text;
    Value value;
  };

  std::deque<Entry> entries_;
  absl::flat_hash_map<absl::string_view, statehive_name> numbers_;
  std::vector<Vocabulary> vocabularies_;
};

}  // namespace statehive::embed

#endif  // STATEHIVE_EMBED_NAMES_H_
