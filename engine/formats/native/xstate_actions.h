// Reads an action that is written as a name or as `{type: …}`: one of the user's, or one of
// XState's own, such as `xstate.assign` and `xstate.raise`, in the forms that they have in JSON.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_XSTATE_ACTIONS_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_XSTATE_ACTIONS_H_

#include "engine/formats/native/native_reader.h"

namespace statehive {

Action ReadNamedAction(NativeReader& reader, const DocumentNode& node);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_XSTATE_ACTIONS_H_
