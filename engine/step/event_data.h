// Wraps event data that is not an object, since the API, messages and the store carry only objects.
// The value becomes the one member of an object, under the empty key: 250 is {"": 250}.
#ifndef STATEHIVE_ENGINE_STEP_EVENT_DATA_H_
#define STATEHIVE_ENGINE_STEP_EVENT_DATA_H_

#include <utility>

#include "engine/value/value.h"

namespace statehive {

inline Value WrapEventData(Value data) {
  if (data.is_object() || data.is_undefined()) return data;
  Value wrapped = Value::Object();
  wrapped.Set("", std::move(data));
  return wrapped;
}

inline const Value& UnwrapEventData(const Value& data) {
  const Value::Members members = data.members();
  return members.size() == 1 && members[0].key.string().empty() ? members[0].value : data;
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_STEP_EVENT_DATA_H_
