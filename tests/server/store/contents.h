// Writing to a store, and reading it, as plain strings.
#ifndef STATEHIVE_TESTS_SERVER_STORE_CONTENTS_H_
#define STATEHIVE_TESTS_SERVER_STORE_CONTENTS_H_

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/store/store.h"

namespace statehive {

inline JournalEntry Entry(Position start, std::string bytes) {
  return {start, std::make_shared<const std::string>(std::move(bytes))};
}

// Each as "start:bytes".
inline std::vector<std::string> EntriesOf(Store& store, Position from = 0,
                                          size_t max_bytes = SIZE_MAX) {
  const absl::StatusOr<std::vector<JournalEntry>> entries = store.ReadJournal(from, max_bytes);
  if (!entries.ok()) return {entries.status().ToString()};
  std::vector<std::string> lines;
  for (const JournalEntry& entry : *entries) {
    lines.push_back(absl::StrCat(entry.start, ":", *entry.bytes));
  }
  return lines;
}

// Each as "key=bytes".
inline std::vector<std::string> BlobsOf(Store& store, absl::string_view prefix = "") {
  std::vector<std::string> lines;
  const absl::Status read =
      store.ReadBlobs(prefix, [&](absl::string_view key, absl::string_view bytes) {
        lines.push_back(absl::StrCat(key, "=", bytes));
        return absl::OkStatus();
      });
  EXPECT_EQ(read, absl::OkStatus());
  return lines;
}

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SERVER_STORE_CONTENTS_H_
