#include "client/cli/scenario/coverage.h"

#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "engine/analysis/flaws.h"

namespace statehive::cli {

const std::string& Coverage::PathOf(absl::string_view as_written) {
  const auto [entry, is_new] = paths_.try_emplace(std::string(as_written));
  if (is_new) {
    std::error_code error;
    entry->second = std::filesystem::proximate(entry->first, error).string();
    if (error) entry->second = entry->first;
  }
  return entry->second;
}

void Coverage::Add(const Describable& definition, const Trail& trail) {
  ForEachOutline(definition, [&](const Outline& outline) {
    std::map<std::pair<absl::string_view, Part>, int> uses;
    const auto add = [&](const Location& at, const char* kind, std::string label, const void* key) {
      Part part{at.line, at.column, kind, std::move(label), 0};
      const int use = ++uses[{at.path, part}];
      std::get<4>(part) = use;
      reached_[PathOf(at.path)][part] |= trail.Has(key);
    };
    const char* kind = outline.kind == Outline::Kind::kBehaviorTree ? "node" : "state";
    for (int next = kRoot + 1; next < std::ssize(outline.states); ++next) {
      const Outline::State& state = outline.states[next];
      if (!state.is_history()) add(state.location, kind, outline.Label(next), state.key);
    }
    for (const Outline::Transition& transition : outline.transitions) {
      add(transition.location, "transition", outline.Label(transition), transition.key);
    }
  });
}

std::vector<Coverage::File> Coverage::ByFile() const {
  std::vector<File> files;
  for (const auto& [path, parts] : reached_) {
    File& file = files.emplace_back(File{path});
    for (const auto& [part, reached] : parts) {
      const auto& [line, column, kind, label, use] = part;
      ++file.counts[kind].total;
      if (reached) {
        ++file.counts[kind].reached;
      } else {
        file.gaps.push_back(
            {kind, use == 1 ? label : absl::StrCat(label, ", in use ", use), line, column});
      }
    }
  }
  return files;
}

}  // namespace statehive::cli
