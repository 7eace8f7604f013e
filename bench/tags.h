#ifndef STATEHIVE_BENCH_TAGS_H_
#define STATEHIVE_BENCH_TAGS_H_

#include <string>

#include "engine/value/value.h"

namespace statehive::bench {

// Measures changing and querying tags, on one worker thread to match EnTT. `path` is that of
// machines/tagged.yaml. Not thread-safe.
Value MeasureTags(const std::string& path, int count);

}  // namespace statehive::bench

#endif  // STATEHIVE_BENCH_TAGS_H_
