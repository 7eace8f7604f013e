// Bounds on definitions and instances. Those on values and on a step's work are in engine/value and
// engine/expr.
#ifndef STATEHIVE_ENGINE_ROW_LIMITS_H_
#define STATEHIVE_ENGINE_ROW_LIMITS_H_

#include <cstddef>

namespace statehive {

inline constexpr size_t kMaxIdBytes = 255;
inline constexpr size_t kMaxNameBytes = 1024;  // Of a state, event, action, task, tag or reason.
inline constexpr int kMaxStates = 100'000;
inline constexpr int kMaxStateDepth = 64;
// These two keep every change small enough to send. A larger change would block its watchers.
inline constexpr size_t kMaxInstanceBytes = 1'000'000;
inline constexpr size_t kMaxChangeBytes = 1'000'000;

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_ROW_LIMITS_H_
