#include "engine/row/layout.h"

#include <algorithm>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"

namespace statehive {
namespace {

int WordsForBits(int bits) { return (bits + 63) / 64; }

// Gives the byte slots or the word slots their offsets from `start`, and gives the room they take.
int PlaceSlots(Layout& layout, bool bytes, int start) {
  const auto owner = [](const Layout::Slot& slot) { return slot.lasting ? kRoot : slot.state; };
  std::vector<int> need(layout.states.size());
  std::vector<Layout::Slot*> placed;
  for (Layout::Slot& slot : layout.slots) {
    if ((slot.kind == Layout::Slot::Kind::kByte) != bytes) continue;
    slot.offset = need[owner(slot)];
    need[owner(slot)] += bytes ? 1 : layout.SlotWords(slot);
    placed.push_back(&slot);
  }
  const std::vector<int> shared = layout.ShareAmongStates(need);
  for (Layout::Slot* slot : placed) slot->offset += start + shared[owner(*slot)];
  return shared.back();
}

}  // namespace

int SymbolTable::Add(absl::string_view name) {
  const auto [entry, added] = numbers_.try_emplace(name, size());
  if (added) names_.emplace_back(name);
  return entry->second;
}

int Layout::FindPublicVariable(absl::string_view name) const {
  const int slot = variables.Find(name);
  return slot != kNone && IsPublicVariable(slot) ? slot : kNone;
}

std::vector<std::string> Layout::PublicVariableNames() const {
  std::vector<std::string> names;
  for (int slot = 0; slot < variables.size(); ++slot) {
    if (IsPublicVariable(slot)) names.push_back(variables[slot]);
  }
  return names;
}

std::string Layout::TimerKey(int timer) const {
  const Timer& entry = timers[timer];
  return entry.state == kRoot ? entry.name : absl::StrCat(paths[entry.state], "/", entry.name);
}

int Layout::SlotWords(const Slot& slot) const {
  if (slot.kind != Slot::Kind::kSiblingSet) return 1;
  const int parent = states[slot.state].parent;
  return WordsForBits(states[parent].end - parent);
}

std::vector<int> Layout::ShareAmongStates(const std::vector<int>& need) const {
  const int count = static_cast<int>(states.size());
  std::vector<int> below(count);
  for (int state = count - 1; state > kRoot; --state) {
    const int parent = states[state].parent;
    const int extent = need[state] + below[state];
    below[parent] =
        states[parent].parallel ? below[parent] + extent : std::max(below[parent], extent);
  }
  std::vector<int> start(count + 1);
  for (int state = kRoot; state < count; ++state) {
    int next = start[state] + need[state];
    for (int child = state + 1; child < states[state].end; child = states[child].end) {
      start[child] = next;
      if (states[state].parallel) next += need[child] + below[child];
    }
  }
  start[count] = need[kRoot] + below[kRoot];
  return start;
}

void Layout::ArrangeVisiblePart() {
  state_words = WordsForBits(static_cast<int>(states.size()));
  tags_word = kStatesWord + state_words;
  timers_word = tags_word + WordsForBits(8 * tags.size());
  engine_word = timers_word + 2 * timer_capacity;
  granting_states.assign(tags.size(), {});
  for (int state = 0; state < std::ssize(states); ++state) {
    for (const int tag : states[state].tags) granting_states[tag].push_back(state);
    if (!states[state].tags.empty()) states_grant_tags = true;
  }
}

void Layout::Arrange() {
  const int count = static_cast<int>(states.size());
  std::vector<int> need(count);
  for (const Timer& timer : timers) ++need[timer.state];
  timer_capacity = ShareAmongStates(need).back();
  ArrangeVisiblePart();

  need.assign(count, 1);
  need[kRoot] = 0;  // No metric asks when the root was entered.
  const std::vector<int> entered = ShareAmongStates(need);
  for (int state = 0; state < count; ++state) {
    states[state].entered_word = engine_word + entered[state];
  }

  int next = engine_word + entered.back();
  next += PlaceSlots(*this, /*bytes=*/false, next);
  next += WordsForBits(8 * PlaceSlots(*this, /*bytes=*/true, 8 * next));
  values_word = next;
  row_words = values_word + variables.size();
}

absl::StatusOr<int> FindStateByPath(const Layout& layout, absl::string_view path, int base) {
  int state =
      base == kRoot ? kNone : layout.paths.Find(absl::StrCat(layout.paths[base], ".", path));
  if (state == kNone) state = layout.paths.Find(path);
  if (state != kNone && state != kRoot) return state;
  const std::vector<std::string>& paths = layout.paths.names();
  const std::string suffix = absl::StrCat(".", path);
  const auto deeper = std::ranges::find_if(
      paths, [&](const std::string& other) { return absl::EndsWith(other, suffix); });
  return absl::NotFoundError(absl::StrCat(
      "no state ", Quote(path),
      deeper != paths.end() ? "; did you mean " + Quote(*deeper) + "?" : DidYouMean(path, paths)));
}

absl::StatusOr<int> FindTagByName(const Layout& layout, absl::string_view name) {
  const int tag = layout.tags.Find(name);
  if (tag != kNone) return tag;
  return absl::NotFoundError(absl::StrCat("the definition names no tag ", Quote(name),
                                          DidYouMean(name, layout.tags.names())));
}

std::string ChildPath(absl::string_view parent_path, absl::string_view name) {
  return absl::StrCat(parent_path, parent_path.empty() ? "" : ".",
                      absl::StrReplaceAll(name, {{".", "\\."}}));
}

std::string TagTimerName(absl::string_view tag) { return absl::StrCat("tag/", tag); }

bool IsEventWildcard(absl::string_view pattern) {
  return pattern == "*" || absl::EndsWith(pattern, ".*");
}

bool EventMatches(absl::string_view pattern, absl::string_view name) {
  if (pattern == "*") return true;
  if (!absl::ConsumeSuffix(&pattern, ".*")) return pattern == name;
  return absl::ConsumePrefix(&name, pattern) && (name.empty() || name.front() == '.');
}

}  // namespace statehive
