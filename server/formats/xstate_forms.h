// Rewrites a statechart's other spellings as those that native_chart.h reads: XState 4's, and the
// output of JSON.stringify(machine) in XState 4 and 5.
#ifndef STATEHIVE_SERVER_FORMATS_XSTATE_FORMS_H_
#define STATEHIVE_SERVER_FORMATS_XSTATE_FORMS_H_

#include "server/formats/native_reader.h"

namespace statehive {

struct XstateDialect {
  bool is_version4 = false;  // Its transitions then follow that version's rules.
};

XstateDialect NormalizeXstate(NativeReader& reader, DocumentNode& root);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_FORMATS_XSTATE_FORMS_H_
