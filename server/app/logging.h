// The server's log, on stderr. Start it before any thread starts; logging is then thread-safe.
#ifndef STATEHIVE_SERVER_APP_LOGGING_H_
#define STATEHIVE_SERVER_APP_LOGGING_H_

namespace statehive {

// Sends spdlog's lines, and those of gRPC and Protobuf, there as text or as JSON objects.
void StartLogging(bool json);

}  // namespace statehive

#endif  // STATEHIVE_SERVER_APP_LOGGING_H_
