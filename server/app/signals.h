// What the server does on a signal. These are for the main thread only.
#ifndef STATEHIVE_SERVER_APP_SIGNALS_H_
#define STATEHIVE_SERVER_APP_SIGNALS_H_

namespace statehive {

// Call it before any thread starts, since threads inherit the signal mask. SIGHUP is kept for
// AwaitReloadSignal. SIGTERM and SIGINT end the process at once, as a server that is still starting
// has nothing to lose, and may be waiting for its database.
void HandleSignals();

// From now on SIGTERM and SIGINT only make AwaitReloadSignal give false.
void DeferStopSignals();
// Gives true after a SIGHUP.
bool AwaitReloadSignal();

}  // namespace statehive

#endif  // STATEHIVE_SERVER_APP_SIGNALS_H_
