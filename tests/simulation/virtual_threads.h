// Runs threaded code so that a seed fixes everything about it. Only one thread runs at a time, the
// seed picks which goes next, and the clocks are virtual: they jump ahead whenever all threads
// wait.
//
// The server needs no hooks for this. The test program has its own pthread_create, pthread_join,
// mutex locking, condition variables, nanosleep and clock_gettime, which take the C library's
// place. So code under test must not block in any other way, such as on a futex or a socket.
#ifndef STATEHIVE_TESTS_SIMULATION_VIRTUAL_THREADS_H_
#define STATEHIVE_TESTS_SIMULATION_VIRTUAL_THREADS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace statehive {

// `run` must join every thread that it starts. If all threads wait for ever, the program aborts.
void RunOnVirtualThreads(uint64_t seed, absl::FunctionRef<void()> run);

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SIMULATION_VIRTUAL_THREADS_H_
