// A real PostgreSQL for the tests of this program.
#ifndef STATEHIVE_TESTS_SERVER_STORE_SCRATCH_POSTGRES_H_
#define STATEHIVE_TESTS_SERVER_STORE_SCRATCH_POSTGRES_H_

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "server/store/postgres/postgres_connection.h"
#include "tests/server/store/temp_folder.h"

namespace statehive {

class ScratchPostgres {
 public:
  // It starts on first use, and stops with the program.
  static ScratchPostgres& Get() {
    static ScratchPostgres postgres;
    return postgres;
  }

  std::string url() const { return address_.url; }
  absl::Status Run(const char* sql) {
    return connection_.Run(sql, {}, [] { return false; }).status();
  }
  void Empty() { EXPECT_EQ(Run("DROP SCHEMA IF EXISTS statehive CASCADE"), absl::OkStatus()); }

 private:
  ScratchPostgres() {
    std::string script = STATEHIVE_SOURCE_DIR "/scripts/scratch-postgres";
    std::string folder = folder_ / "";
    std::string port = std::to_string(FreePort());
    std::string quiet = "--log_min_messages=panic";
    char* arguments[] = {script.data(), folder.data(), port.data(), quiet.data(), nullptr};
    EXPECT_EQ(posix_spawn(&process_, script.c_str(), nullptr, nullptr, arguments, environ), 0);
    address_ =
        PostgresAddress::Parse(absl::StrCat("postgresql://hive@127.0.0.1:", port, "/postgres"))
            .value();
    for (int tries = 0; tries < 3000 && !Run("SELECT").ok(); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  ~ScratchPostgres() {
    kill(process_, SIGQUIT);
    waitpid(process_, nullptr, 0);
  }

  static int FreePort() {
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    EXPECT_EQ(bind(probe, reinterpret_cast<sockaddr*>(&address), size), 0);
    getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size);
    close(probe);
    return ntohs(address.sin_port);
  }

  TempFolder folder_;
  pid_t process_ = 0;
  PostgresAddress address_;
  PostgresConnection connection_{address_};
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SERVER_STORE_SCRATCH_POSTGRES_H_
