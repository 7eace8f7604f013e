// What a diagram of a machine has in it, whichever language then writes it down.

#ifndef STATEHIVE_CLIENT_CLI_DIAGRAM_PICTURE_H_
#define STATEHIVE_CLIENT_CLI_DIAGRAM_PICTURE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/step/outline.h"

namespace statehive::cli {

struct PictureOptions {
  std::optional<int> max_states;  // Also bounds the arrows, and the lines in a box.
  std::string around;             // The path of the state to keep in view; empty for the root.
  std::optional<bool> sideways;   // By default a tree is, and a statechart is not.
};

// Every text is printable and short, but not yet escaped for any language.
struct Picture {
  using Lines = std::vector<std::string>;

  struct Box {
    bool has_only_title() const {
      return conditions.empty() && details.empty() && transitions.empty();
    }

    bool shown = false;
    Outline::State::Type type = Outline::State::Type::kAtomic;
    int parent = kNone;
    std::string title;
    Lines conditions;   // For selecting it, in a state tree.
    Lines details;      // What it does and holds.
    Lines transitions;  // Those that have no arrow.
    bool accepting = false;
    // Of these, only the states that are shown.
    std::vector<int> children;
    std::vector<int> initial;
  };

  // All the transitions from one state to another.
  struct Arrow {
    int source = kRoot;
    int target = kRoot;
    Lines label;
    // No arrow can join a box to one inside it. So it starts at a mark "any state" within its
    // source, or ends at the start of its target.
    bool from_any = false;
    bool to_start = false;
  };

  // Whether children lie inside their parent, as in a statechart, or hang from it.
  bool nested = false;
  bool sideways = false;
  std::vector<Box> boxes;  // By state of the outline.
  std::vector<Arrow> arrows;
  std::vector<Box> notes;  // On the machine as a whole.
};

// Takes time linear in the outline. NOT_FOUND if there is no such state as `options.around`.
absl::StatusOr<Picture> MakePicture(const std::string& name, const Outline& outline,
                                    const PictureOptions& options);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DIAGRAM_PICTURE_H_
