// The whole server. A program with C++ nodes of its own needs only this:
//
//   int main(int argc, char** argv) {
//     statehive::NodeRegistry nodes;
//     nodes.Add<Countdown>("Countdown");
//     return statehive::ServerMain(argc, argv, std::move(nodes));
//   }
#ifndef STATEHIVE_SERVER_APP_SERVER_MAIN_H_
#define STATEHIVE_SERVER_APP_SERVER_MAIN_H_

#include "engine/step/nodes.h"

namespace statehive {

// Serves until SIGTERM or SIGINT, and gives the exit code. Call it before any thread starts.
int ServerMain(int argc, char** argv, NodeRegistry nodes = {});

}  // namespace statehive

#endif  // STATEHIVE_SERVER_APP_SERVER_MAIN_H_
