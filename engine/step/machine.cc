#include "engine/step/machine.h"

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"

namespace statehive {

absl::Status Machine::Validate(RowView row) const {
  const Layout& layout = parts_.layout;
  absl::Status status;
  row.ForEachActive([&](int state) {
    const int child = row.ActiveChild(state);
    if (child == kNone || layout.states[state].parallel) return;
    const int other = row.FirstActive(layout.states[child].end, layout.states[state].end);
    if (other == kNone) return;
    status.Update(absl::FailedPreconditionError(absl::StrCat(Quote(layout.paths[child]), " and ",
                                                             Quote(layout.paths[other]),
                                                             " cannot be active together")));
  });
  return status;
}

}  // namespace statehive
