// The content of a machine's diagram, independent of the output format.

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
  std::optional<bool> sideways;   // Left to right. The default for trees only.
};

// All its text is printable and short, but not yet escaped for any output format.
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
    Lines conditions;   // What a state tree requires to select the state.
    Lines details;      // Actions, tasks, tags and the like.
    Lines transitions;  // The transitions that are not drawn as arrows.
    bool accepting = false;
    // These two list only the states that are shown.
    std::vector<int> children;
    std::vector<int> initial;
  };

  // All the transitions from one state to another.
  struct Arrow {
    int source = kRoot;
    int target = kRoot;
    Lines label;
    // An arrow cannot join a box to one inside it. Instead it starts at an "any state" mark inside
    // its source (from_any), or ends at the start mark of its target (to_start).
    bool from_any = false;
    bool to_start = false;
  };

  // Whether children lie inside their parent, as in a statechart, or hang from it.
  bool nested = false;
  bool sideways = false;
  std::vector<Box> boxes;  // Indexed like the outline's states.
  std::vector<Arrow> arrows;
  std::vector<Box> notes;  // About the machine as a whole.
};

// Takes time linear in the outline. NOT_FOUND if there is no such state as `options.around`.
absl::StatusOr<Picture> MakePicture(const std::string& name, const Outline& outline,
                                    const PictureOptions& options);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DIAGRAM_PICTURE_H_
