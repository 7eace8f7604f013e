// Watches a server's memory: it logs when growth begins or ceases to be refused, and gives freed
// memory back to the system once a good part of the limit is in use.
//
// Not thread-safe.
#ifndef STATEHIVE_SERVER_HIVE_MEMORY_WATCH_H_
#define STATEHIVE_SERVER_HIVE_MEMORY_WATCH_H_

#include "engine/instances/memory_limit.h"
#include "server/hive/options.h"

namespace statehive {

class MemoryWatch {
 public:
  MemoryWatch(MemoryLimit& limit, const HiveOptions& options) : limit_(limit), options_(options) {}

  // Call it a few times a second.
  void Review();

 private:
  MemoryLimit& limit_;
  const HiveOptions& options_;
  bool told_near_ = false;
  Micros next_release_ = 0;
  Micros next_urgent_release_ = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_HIVE_MEMORY_WATCH_H_
