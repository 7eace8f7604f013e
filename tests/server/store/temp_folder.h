// Files for tests that need a real disk.
#ifndef STATEHIVE_TESTS_SERVER_STORE_TEMP_FOLDER_H_
#define STATEHIVE_TESTS_SERVER_STORE_TEMP_FOLDER_H_

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace statehive {

// Removed, with all that it holds, at the end of its life.
class TempFolder {
 public:
  TempFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_ = testing::TempDir() + "statehive-XXXXXX";
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SERVER_STORE_TEMP_FOLDER_H_
