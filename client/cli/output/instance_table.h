// The table that `list` prints. A short one is held back and sorted. A long one is given out as it
// comes, so that it takes no more memory than a short one.

#ifndef STATEHIVE_CLIENT_CLI_OUTPUT_INSTANCE_TABLE_H_
#define STATEHIVE_CLIENT_CLI_OUTPUT_INSTANCE_TABLE_H_

#include <array>
#include <string>
#include <vector>

#include "client/cli/output/text.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive::cli {

class InstanceTable {
 public:
  explicit InstanceTable(bool sort_by_id) : sort_by_id_(sort_by_id) {}

  // Both give the lines that are ready.
  std::string Add(const v1::ListInstancesResponse& page);
  std::string Finish();

 private:
  using Row = std::array<std::string, 5>;

  std::string TakeLines();

  const bool sort_by_id_;
  bool has_begun_ = false;
  TableLayout layout_;
  std::vector<Row> rows_;
};

}  // namespace statehive::cli

#endif  // STATEHIVE_CLIENT_CLI_OUTPUT_INSTANCE_TABLE_H_
