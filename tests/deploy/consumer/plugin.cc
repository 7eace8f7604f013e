#include <iostream>

#include "client/lib/client.h"

int CycleALight(const char* address) {
  const statehive::client::Client client({.address = address});
  statehive::v1::SendEventRequest request;
  request.set_instance_id("from-cpp");
  request.set_event("cycle");
  request.mutable_create_if_missing()->set_definition("traffic-light");
  const auto response = client.SendEvent(request);
  if (!response.ok()) {
    std::cerr << response.status() << "\n";
    return 1;
  }
  std::cout << response->instance().states(0) << "\n";
  return 0;
}
