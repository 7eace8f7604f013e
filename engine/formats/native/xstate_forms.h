// Rewrites a statechart's other spellings as those that native_chart.h reads: XState 4's, and the
// output of JSON.stringify(machine) in XState 4 and 5.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_XSTATE_FORMS_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_XSTATE_FORMS_H_

#include "engine/formats/native/native_reader.h"

namespace statehive {

struct XstateDialect {
  bool is_version4 = false;  // If set, transitions follow XState 4's rules.
};

XstateDialect NormalizeXstate(NativeReader& reader, DocumentNode& root);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_XSTATE_FORMS_H_
