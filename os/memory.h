// How much memory this process has, and how much it may have. Thread-safe.
#ifndef STATEHIVE_OS_MEMORY_H_
#define STATEHIVE_OS_MEMORY_H_

#include <cstdint>

namespace statehive {

// Nine tenths of the memory that this process's cgroup, or else the machine, has.
uint64_t DefaultMemoryLimit();

// The process's resident size, or 0 if the system does not tell. It takes a few microseconds.
uint64_t ResidentBytes();

// Gives back to the system the memory that has been freed. It can take many milliseconds.
void ReleaseFreedMemory();

}  // namespace statehive

#endif  // STATEHIVE_OS_MEMORY_H_
