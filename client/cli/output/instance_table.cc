#include "client/cli/output/instance_table.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/output/print.h"

namespace statehive::cli {
namespace {

constexpr size_t kMaxSortedRows = 10'000;

}  // namespace

std::string InstanceTable::Add(const v1::ListInstancesResponse& page) {
  for (const v1::Instance& instance : page.instances()) {
    layout_.Widen(rows_.emplace_back(
        Row{Printable(instance.id()),
            absl::StrCat(Printable(instance.definition()), " v", instance.version()),
            FormatStatus(instance.status()), FormatTime(instance.transition_time()),
            FormatNames(instance.states())}));
  }
  return has_begun_ || rows_.size() > kMaxSortedRows ? TakeLines() : "";
}

std::string InstanceTable::Finish() {
  if (sort_by_id_)
    std::ranges::sort(rows_, {}, [](const Row& row) { return NaturalOrder(row[0]); });
  return rows_.empty() ? "" : TakeLines();
}

std::string InstanceTable::TakeLines() {
  std::string lines;
  if (!std::exchange(has_begun_, true)) {
    const Row header = {"ID", "DEFINITION", "STATUS", "SINCE", "STATE"};
    layout_.Widen(header);
    layout_.AppendLine(header, lines);
  }
  for (const Row& row : rows_) layout_.AppendLine(row, lines);
  rows_.clear();
  return lines;
}

}  // namespace statehive::cli
