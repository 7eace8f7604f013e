// A hint to the processor's cache, for loops over many rows.
#ifndef STATEHIVE_ENGINE_BASE_PREFETCH_H_
#define STATEHIVE_ENGINE_BASE_PREFETCH_H_

namespace statehive {

// Starts bringing `address` into the cache.
inline void PrefetchLine(const void* address) {
  __builtin_prefetch(address);
  // Without this, GCC decides that a function which only prefetches has no effect, and drops its
  // calls.
  asm volatile("");
}

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_BASE_PREFETCH_H_
