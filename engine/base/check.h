// Stops the program when one of its own rules is broken, since going on could store or publish a
// wrong result. It is on in every build. Bad input is never a broken rule: give a Status for that.
//
//   Check(bytes_ >= freed, "an outbox frees only what it holds");
#ifndef STATEHIVE_ENGINE_BASE_CHECK_H_
#define STATEHIVE_ENGINE_BASE_CHECK_H_

#include <cstdio>
#include <cstdlib>

namespace statehive {

inline void Check(bool holds, const char* rule, const char* file = __builtin_FILE(),
                  int line = __builtin_LINE()) {
  if (holds) [[likely]] {
    return;
  }
  std::fprintf(stderr, "%s:%d: a bug in statehive has broken this rule: %s\n", file, line, rule);
  std::abort();
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BASE_CHECK_H_
