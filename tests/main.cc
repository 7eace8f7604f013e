// The main function of every C++ test program.
#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  const int failed = RUN_ALL_TESTS();
  const char* no_skip = std::getenv("STATEHIVE_NO_SKIP");
  if (no_skip != nullptr && std::string_view(no_skip) == "1" &&
      testing::UnitTest::GetInstance()->skipped_test_count() > 0) {
    std::cerr << "A test was skipped, and STATEHIVE_NO_SKIP=1.\n";
    return EXIT_FAILURE;
  }
  return failed;
}
