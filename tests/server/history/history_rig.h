// A Rig with the archive and subscriptions, and short ways to call them.
#ifndef STATEHIVE_TESTS_SERVER_HISTORY_HISTORY_RIG_H_
#define STATEHIVE_TESTS_SERVER_HISTORY_HISTORY_RIG_H_

#include <sstream>
#include <string>
#include <vector>

#include "server/history/history_keeper.h"
#include "server/history/history_queries.h"
#include "server/history/manifest.h"
#include "server/query/backup.h"
#include "tests/server/hive/rig.h"

namespace statehive {

inline constexpr Micros kDay = kSecond * 3600 * 24;

class HistoryRig : public Rig {
 public:
  HistoryRig() { options.make_keeper = MakeHistoryKeeper; }

  absl::StatusOr<v1::ReadHistoryResponse> Past(absl::string_view id,
                                               v1::ReadHistoryRequest request = {}) {
    request.set_instance_id(std::string(id));
    ByteWriter bytes;
    if (absl::Status read = ReadHistory(*hive(), request, bytes); !read.ok()) return read;
    v1::ReadHistoryResponse response;
    EXPECT_TRUE(response.ParseFromString(bytes.ToString()));
    return response;
  }

  // Of all its changes that are kept, oldest first.
  std::vector<int64_t> Revisions(absl::string_view id, int page_size = 0) {
    std::vector<int64_t> revisions;
    v1::ReadHistoryRequest request;
    request.set_limit(page_size);
    do {
      const v1::ReadHistoryResponse page = Past(id, request).value();
      for (int at = page.changes_size() - 1; at >= 0; --at) {
        if (!page.changes(at).has_refusal()) revisions.push_back(page.changes(at).revision());
      }
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return {revisions.rbegin(), revisions.rend()};
  }

  v1::ExplainChangeResponse Explained(absl::string_view id, int64_t revision) {
    v1::ExplainChangeRequest request;
    request.set_instance_id(std::string(id));
    request.set_revision(revision);
    v1::ExplainChangeResponse response;
    EXPECT_EQ(ExplainChange(*hive(), request, response), absl::OkStatus());
    return response;
  }

  // Starts `copy` on a backup of this rig.
  void CopyInto(HistoryRig& copy) {
    std::stringstream file;
    const auto write = [&](absl::string_view chunk) { return (file << chunk).good(); };
    ASSERT_EQ(WriteBackup(*hive(), write), absl::OkStatus());
    ASSERT_EQ(RestoreBackup(file, *copy.store), absl::OkStatus());
    copy.options = options;
    copy.Start();
  }
};

class HistoryTest : public testing::Test, public HistoryRig {};

// From `first` to `last`.
inline std::vector<int64_t> Range(int64_t first, int64_t last) {
  std::vector<int64_t> numbers;
  while (first <= last) numbers.push_back(first++);
  return numbers;
}

}  // namespace statehive

#endif  // STATEHIVE_TESTS_SERVER_HISTORY_HISTORY_RIG_H_
