// Makes the text of a diagram's boxes and arrows.

#ifndef STATEHIVE_CLIENT_CLI_DIAGRAM_LABELS_H_
#define STATEHIVE_CLIENT_CLI_DIAGRAM_LABELS_H_

#include <string>

#include "absl/strings/string_view.h"
#include "client/cli/diagram/picture.h"
#include "engine/step/outline.h"

namespace statehive::cli {

// Makes `text` printable, cuts it if it is very long, and adds it as one or more short lines. Lines
// after the first are indented. So is the first, if it `continues` the line before.
void AddWrapped(absl::string_view text, Picture::Lines& lines, bool continues = false);

// A box with a state's own title, conditions and details. `name` is the title of the root.
Picture::Box LabelState(const std::string& name, const Outline& outline, int state);

// A transition reads `trigger [guard] → targets / actions`. A part that it lacks is empty.
struct TransitionWords {
  std::string trigger;
  std::string guard;
  std::string targets;
  std::string actions;
};
TransitionWords WordTransition(const Outline& outline, size_t transition);

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_DIAGRAM_LABELS_H_
