// Runs the built statehive-server for a test, on a manual clock and a store of its own, with the
// definitions of tests/e2e/machines.

#ifndef STATEHIVE_TESTS_CLIENT_TEST_SERVER_H_
#define STATEHIVE_TESTS_CLIENT_TEST_SERVER_H_

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>

#include "client/lib/client.h"
#include "gtest/gtest.h"

namespace statehive::client {

class TestServer {
 public:
  TestServer();
  ~TestServer();

  const std::string& address() const { return address_; }

  // After Kill(), starts the server again with the same address and store.
  void Start();
  void Kill();
  void Restart();
  // Makes the server stop answering, with its connections left open.
  void Freeze() const;

 private:
  const std::filesystem::path folder_;
  std::string address_ = "127.0.0.1:0";
  pid_t pid_ = 0;
};

// Polls, and returns false if `condition` is still not true after half a minute.
bool Eventually(const std::function<bool()>& condition);

class WithServer : public testing::Test {
 protected:
  // Makes PREFIX-1 to PREFIX-count, where PREFIX is the name of the definition.
  void CreateNumbered(const std::string& definition, int count);
  v1::Instance Get(const std::string& id);
  // The number of "add" events that a counter has applied.
  int CountOf(const std::string& id);
  void Send(const std::string& id, const std::string& event);

  TestServer server_;
  const Client client_{{.address = server_.address()}};
};

}  // namespace statehive::client

#endif  // STATEHIVE_TESTS_CLIENT_TEST_SERVER_H_
