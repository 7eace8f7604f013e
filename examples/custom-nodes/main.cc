// A server with nodes of its own. It takes the flags of statehive-server:
//
//   cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build
//   build/custom-nodes-server --store memory --definitions .
#include <utility>

#include "nodes.h"
#include "server/app/server_main.h"

int main(int argc, char** argv) {
  statehive::NodeRegistry nodes;
  nodes.Add<statehive::example::Countdown>("Countdown");
  nodes.Add<statehive::example::Orbit>("Orbit");
  nodes.Add<statehive::example::InSunlight>("InSunlight");
  return statehive::ServerMain(argc, argv, std::move(nodes));
}
